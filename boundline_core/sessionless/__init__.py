"""Guardians and services for commands that have no session, such as `check` and `index`."""
