"""The check of a JavaScript package: its test script, or else its runner."""

import json
import re
from pathlib import Path

from boundline_core.api import BoundlineError, Check, Detection
from boundline_plugins._shared.environments.documents import read_json, value_at
from boundline_plugins._shared.environments.membership import node_workspace
from boundline_plugins._shared.runners.declared.calls import Grammar, declared_calls, is_own_path
from boundline_plugins._shared.runners.declared.scripts import is_no_check, named_script
from boundline_plugins.runners.scripts.node_builds import needs_build

_MANAGERS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_SCRIPTS = ("test", "test:unit", "test-unit", "unit", "test:run", "test:ci", "tests")
_IN_A_BROWSER = re.compile(r"\b(playwright|cypress|wdio|e2e)\b")
_WATCHES_OUTSIDE_CI = re.compile(r"\b(react-scripts|craco|react-app-rewired) test\b")
_RUNNERS = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha"}


def _is_tests(word: str, folder: Path) -> bool:
    """Return whether a word is one of the project's paths, or a pattern within one."""
    return is_own_path(word.partition("*")[0].rpartition("/")[0] if "*" in word else word, folder)


_CALL = Grammar(
    start=r"vitest|jest|mocha|node --test",
    switches=r"--recursive|--exit",
    options=r"-[cr]|--(config|require|import|ui|timeout|extension|dir)",
    subset=r"-[gt]|--(grep|shard|testNamePattern).*|bench",
    is_target=_is_tests,
)


def find(root: Path) -> Detection | None:
    manifest = root / "package.json"
    if not manifest.is_file():
        return None
    try:
        package = json.loads(manifest.read_bytes())
    except ValueError as error:
        message = f"{manifest} is not valid JSON: {error}."
        raise BoundlineError(message, code="input_invalid", next_command="boundline init") from None
    top, scripts = node_workspace(root) or root, value_at(package, "scripts")
    manager = _manager(top)
    if name := _test_script(scripts):
        summary = f"a {name} script for {manager}"
        command = f"{manager} test" if name == "test" and manager != "bun" else f"{manager} run {name}"
        commands = [_once(command, named_script(scripts, name), manager)]
    else:
        summary, commands = _runners(root, package, "yarn" if (top / ".pnp.cjs").exists() else "npx --no")
    prepare = f"{manager} run build" if commands and needs_build(root, package) else None
    checks = tuple(Check(command=command, prepare=prepare) for command in commands)
    return Detection(summary=f"JavaScript, with {summary}", checks=checks) if checks else None


def _manager(root: Path) -> str:
    named = str(value_at(read_json(root / "package.json"), "packageManager")).partition("@")[0]
    if named in ("npm", *_MANAGERS.values()):
        return named
    return next((name for lock, name in _MANAGERS.items() if (root / lock).exists()), "npm")


def _test_script(scripts: object) -> str | None:
    """Return the name of a script that runs the tests and ends, and needs no browser if any does not."""
    texts = {name: named_script(scripts, name) for name in _SCRIPTS if value_at(scripts, name)}
    usable = [name for name, text in texts.items() if not (is_no_check(text) or "no test specified" in text)]
    return min(usable, key=lambda name: bool(_IN_A_BROWSER.search(texts[name])), default=None)


def _once(command: str, script: str, manager: str) -> str:
    """Return the command for a tool that would otherwise go on to watch the files."""
    if _WATCHES_OUTSIDE_CI.search(script):
        return f"CI=true {command}"
    if re.fullmatch(r"ng test[^;&|\n]*", script) and "watch" not in script:
        return f"{command}{' --' if manager == 'npm' else ''} --watch=false"
    return command


def _runners(root: Path, package: object, launcher: str) -> tuple[str, list[str]]:
    """Return a phrase and the commands for the runners that the package has installed."""
    programs = {
        name: f"{launcher} {start}"
        for name, start in _RUNNERS.items()
        if value_at(package, "devDependencies", name) is not None
    }
    known = programs | {"node --test": "node --test"}
    if calls := [call for call in declared_calls(root, _CALL) if call.start in known]:
        # npx would take the options that come before any other argument for its own.
        lines = [call.line(known[call.start]) for call in calls]
        lines = [re.sub(r"\bnpx --no (?=\w+ -)", "npx --no -- ", line) for line in lines]
        return f"{calls[0].start}, as {calls[0].source} says", lines
    return " and ".join(programs), list(programs.values())
