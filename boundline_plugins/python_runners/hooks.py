"""Getting the probe into the tests' process, through the environment alone."""

import os
import re
import shutil
from pathlib import Path

import attrs

from boundline_core.api import Invocation

PROBE = "boundline_probe"


def runs_pytest(command: str) -> bool:
    return bool(re.search(r"(^|[\s/;&|(])py\.?test($|[\s;&|)])", command))


def runs_unittest(command: str) -> bool:
    return bool(re.search(r"\s-m\s*unittest($|[\s;&|)])", command))


def probe_was_lost(output: str) -> bool:
    """A script that sets PYTHONPATH itself hides the probe, and pytest then refuses to start."""
    return f"No module named '{PROBE}'" in output


def hook_pytest(invocation: Invocation) -> Invocation:
    return _prepend(_with_probe(invocation), "PYTEST_PLUGINS", PROBE, ",")


def hook_unittest(invocation: Invocation) -> Invocation:
    if runs_pytest(invocation.command) and not runs_unittest(invocation.command):
        return invocation
    (invocation.scratch / "sitecustomize.py").write_text(f"import {PROBE}\n{PROBE}.watch_unittest()\n")
    return _with_probe(invocation)


def _with_probe(invocation: Invocation) -> Invocation:
    target = invocation.scratch / f"{PROBE}.py"
    if target.exists():
        return invocation
    shutil.copyfile(Path(__file__).with_name("probe.py"), target)
    folder = str(invocation.scratch)
    command = re.sub(r"(?<![\w$])PYTHONPATH=", r'\g<0>"$BOUNDLINE_PROBE":', invocation.command)
    invocation = attrs.evolve(invocation, command=command, env={**invocation.env, "BOUNDLINE_PROBE": folder})
    invocation = _prepend(invocation, "PYTHONPATH", folder, os.pathsep)
    return _prepend(invocation, "TOX_OVERRIDE", "testenv.pass_env+=PYTEST_PLUGINS,PYTHONPATH", ";")


def _prepend(invocation: Invocation, name: str, value: str, separator: str) -> Invocation:
    present = invocation.env.get(name, os.environ.get(name))
    return attrs.evolve(
        invocation, env={**invocation.env, name: separator.join(filter(None, [value, present]))}
    )
