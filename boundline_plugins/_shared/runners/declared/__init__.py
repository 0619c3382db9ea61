"""What a project says of how its tests are run: in tox, nox, its task runners, scripts and CI.

This is a stranger's text, and `init` trusts the checks that it writes. So no command is ever copied from
here: a caller finds the calls of a runner that it knows, and builds its own from the parts that it knows.
"""
