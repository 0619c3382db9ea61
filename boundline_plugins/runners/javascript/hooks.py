"""Getting the probe into the tests' process, through the environment alone."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import attrs

from boundline_core.api import Check, Invocation

# Under this name, coverage tools and transformers leave the probe alone.
PROBE = "node_modules/boundline-probe"

_SOURCE = Path(__file__).with_name("probe")
_LAUNCH = r"(^|[;&|(])\s*(\w+=\S*\s+)*((npx|yarn|pnpm)(\s+(exec|--?[\w-]+))*\s+)?(\S*/)?"
_COMMANDS = {
    "vitest": _LAUNCH + r"vitest($|[\s;&|)])",
    "jest": _LAUNCH + r"jest($|[\s;&|)])",
    "node-test": _LAUNCH + r"node\s([^;&|]*\s)?--test($|[\s;&|)])",
}
_OTHER_LANGUAGE = re.compile(r"(\S*/)?(python[\d.]*\s+-m\s*(pytest|unittest)|pytest|go|cargo)(\s[^;&|]*)?")

# A script that sets NODE_OPTIONS for itself drops the hook, so the `node` on its PATH puts it back.
_NODE = """\
#!/bin/sh
hook={hook}
case "$NODE_OPTIONS" in
  *"$hook"*) ;;
  *) [ -z "$BOUNDLINE_NODE_PROBE" ] || export NODE_OPTIONS="$hook $NODE_OPTIONS" ;;
esac
exec {node} "$@"
"""


def runs(runner: str, command: str) -> bool:
    """Return whether the command is sure to give this runner's report. An old mocha gives none."""
    return runner in _COMMANDS and bool(re.search(_COMMANDS[runner], command))


def load_failed(runner: str, check: Check, output: str) -> bool:
    """Whether a setup file or the settings have thrown. npm and its like print the script that they start."""
    commands = [check.command, *re.findall(r"(?m)^[>$] (.+)", output)]
    has_thrown = re.search(r"(?m)^ +(at|\u276f) .+:\d+:\d+", output)
    has_run = re.search(r"(?m)^\W*([Tt]ests:? +\d|\d+ passing)", output)  # though the probe saw nothing
    return bool(has_thrown and not has_run) and any(runs(runner, command) for command in commands)


def hook(runner: str, invocation: Invocation) -> Invocation:
    variables = {**os.environ, **invocation.env}
    path = variables.get("PATH") or os.defpath
    if (
        _OTHER_LANGUAGE.fullmatch(invocation.command)
        or not (node := shutil.which("node", path=path))
        # Its reporter would replace those of the project, one of which writes that file.
        or (runner == "vitest" and invocation.check.junit)
    ):
        return invocation
    env = dict(invocation.env)
    if not (folder := invocation.scratch / PROBE).exists():
        option = _install(folder, node, invocation)
        env["NODE_OPTIONS"] = f"{option} {variables.get('NODE_OPTIONS') or ''}".strip()
        env["PATH"] = f"{folder / 'bin'}{os.pathsep}{path}"
    env["BOUNDLINE_NODE_PROBE"] = f"{env.get('BOUNDLINE_NODE_PROBE') or ''} {runner}".strip()
    return attrs.evolve(invocation, env=env)


def _files(invocation: Invocation) -> list[str]:
    """The files that need run, or none for all. A test may need those before it, so files run whole."""
    paths = [test.path for test in invocation.only if test.path]
    return [str(invocation.root / path) for path in paths] if len(paths) == len(invocation.only) else []


def _install(folder: Path, node: str, invocation: Invocation) -> str:
    """Return the option that makes Node load the probe."""
    from boundline_plugins.runners.javascript.coverage import watching

    shutil.copytree(_SOURCE, folder, copy_function=shutil.copyfile)
    folder.chmod(0o700)
    option = f"--require={json.dumps(str(folder / 'preload.cjs'), ensure_ascii=False)}"
    # jest keys its cache by its settings, so this path must be the same in every run.
    setup = str(_SOURCE / "jest-setup.cjs")
    orders = {
        "hook": option,
        "only": _files(invocation),
        "jestSetup": setup,
        "watching": watching(invocation),
    }
    (folder / "orders.json").write_text(json.dumps(orders))
    (folder / "bin").mkdir()
    (folder / "bin/node").write_text(_NODE.format(hook=shlex.quote(option), node=shlex.quote(node)), "utf-8")
    (folder / "bin/node").chmod(0o700)
    return option
