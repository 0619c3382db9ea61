"""Getting the probe into the tests' process, through the environment alone."""

import json
import os
import re
import shutil
from pathlib import Path

import attrs

from boundline_core.api import Check, Invocation
from boundline_plugins.runners.python.additions import find_added

PROBE = "boundline_probe"


def runs_pytest(command: str) -> bool:
    return bool(re.search(r"(^|[\s/;&|(])py\.?test($|[\s;&|)])", command))


def runs_unittest(command: str) -> bool:
    return bool(re.search(r"\s-m\s*unittest($|[\s;&|)])", command))


def probe_was_lost(output: str) -> bool:
    """A script that sets PYTHONPATH itself hides the probe, and pytest then refuses to start."""
    return f"No module named '{PROBE}'" in output


def pytest_load_failed(check: Check, output: str) -> bool:
    """Whether a `conftest.py`, a plugin or something that the settings name has raised an error."""
    said = r"(?m)^((Import)?Error while loading (conftest|plugin)|INTERNALERROR>|ERROR: while parsing)"
    return bool(re.search(said, output)) or "/_pytest/config/" in output


def unittest_load_failed(check: Check, output: str) -> bool:
    """Whether discovery has raised an error, or Django's setup has for its `test` command."""
    if re.search(r"(?m)^Ran \d+ tests? in ", output):  # they ran, and the probe did not see them
        return False
    is_django_test = re.search(r"(manage\.py|django(-admin)?)\s+test\b", f"{check.command}\n{output}")
    return "/unittest/loader.py" in output or bool(is_django_test and "/django/core/management/" in output)


def hook_pytest(invocation: Invocation) -> Invocation:
    return _prepend(_with_probe(invocation), "PYTEST_PLUGINS", f"{PROBE}.in_pytest", ",")


def hook_unittest(invocation: Invocation) -> Invocation:
    must_start_early = runs_unittest(invocation.command) or invocation.copy_of or invocation.watched
    if runs_pytest(invocation.command) and not must_start_early:
        return invocation
    (invocation.scratch / "sitecustomize.py").write_text(f"from {PROBE}.startup import start\nstart()\n")
    return _with_probe(invocation)


def _with_probe(invocation: Invocation) -> Invocation:
    from boundline_plugins.runners.python.strength import orders_for

    target = invocation.scratch / PROBE
    if target.exists():
        return invocation
    shutil.copytree(
        Path(__file__).with_name("probe"), target
    )  # with its bytecode, which may suit that Python
    added = find_added(invocation)
    orders = {
        "only": [test.id for test in invocation.only],
        "added": added.names,
        "witnesses": added.witnesses,
        "has_cwd": bool(invocation.check.cwd),
        "root": str(invocation.root.resolve()),
        "original": invocation.copy_of and str(invocation.copy_of.resolve()),
        **orders_for(invocation),
    }
    (invocation.scratch / "orders.json").write_text(json.dumps(orders))
    folder = str(invocation.scratch)
    command = re.sub(r"(?<![\w$])PYTHONPATH=", r'\g<0>"$BOUNDLINE_PROBE":', invocation.command)
    env = {**invocation.env, "BOUNDLINE_PROBE": folder}
    if invocation.stale_caches:
        env["PYTHONPYCACHEPREFIX"] = f"{folder}/bytecode"
    invocation = attrs.evolve(invocation, command=command, env=env)
    invocation = _prepend(invocation, "PYTHONPATH", folder, os.pathsep)
    return _prepend(
        invocation, "TOX_OVERRIDE", "testenv.pass_env+=PYTEST_PLUGINS,PYTHONPATH,PYTHONPYCACHEPREFIX", ";"
    )


def _prepend(invocation: Invocation, name: str, value: str, separator: str) -> Invocation:
    present = invocation.env.get(name, os.environ.get(name))
    return attrs.evolve(
        invocation, env={**invocation.env, name: separator.join(filter(None, [value, present]))}
    )
