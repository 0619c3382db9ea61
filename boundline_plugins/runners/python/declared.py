"""The calls of pytest, unittest and Django's runner that a project declares."""

import re
from pathlib import Path

from boundline_plugins._shared.environments.documents import read_toml, value_at
from boundline_plugins._shared.runners.declared.calls import Call, Grammar, declared_calls, is_own_path


def _is_label(word: str, folder: Path) -> bool:
    """Return whether a word is one of the project's paths or modules."""
    top = word.partition(".")[0]
    names = (top, f"{top}.py", f"src/{top}", f"tests/{top}")
    is_module = re.fullmatch(r"[\w.]+", word) and top and any(is_own_path(name, folder) for name in names)
    return bool(is_module) or is_own_path(word, folder)


PYTEST = Grammar(
    start=r"py\.?test",
    switches=r"--doctest-modules|--pyargs|--no-?migrations",
    options=r"-[ckmp]|--(ds|dc|ignore|ignore-glob|deselect|doctest-glob|import-mode|asyncio-mode)",
    subset=r"-[km]=(?!not ).*|--(co|collect-only|version|lf|benchmark-only|codspeed|splits.*|shard.*)",
    is_target=_is_label,
)
_UNITTEST = Grammar(
    start=r"unittest",
    switches=r"discover",
    options=r"-[spt]|--(start-directory|pattern|top-level-directory)",
    subset=r"-k",
    is_target=_is_label,
)
_DJANGO = Grammar(
    start=r"(django|django-admin(\.py)?|(?<!/)(\./)?(\w[\w-]*/)*manage\.py) test",
    switches=r"--no-?input",
    options=r"--(settings|configuration|pythonpath|pattern|exclude-tag|top-level-directory)",
    subset=r"-k|--tag.*",
    is_target=_is_label,
)
_OWN_RUNNER = Grammar(
    start=r"(?<!/)(\./)?(\w[\w-]*/)*run_?tests\.py", options=r"--settings", is_target=_is_label
)


def test_calls(folder: Path, *, has_pytest: bool) -> list[Call]:
    """Return the calls of one runner. Beside pytest, a `runtests.py` is a wrapper that may also lint."""
    calls = declared_calls(folder, PYTEST, _UNITTEST, _DJANGO, *([] if has_pytest else [_OWN_RUNNER]))
    runnable = [call for call in calls if _is_runnable(call, folder)]
    return [call for call in runnable if call.grammar is runnable[0].grammar]


def start_of(call: Call) -> str:
    """Return the arguments with which Python starts the runner."""
    if call.start.startswith("django"):
        return "-m django test"
    return call.start if ".py" in call.start else f"-m {call.start.replace('.', '')}"


def _is_runnable(call: Call, folder: Path) -> bool:
    """Return whether its script is there, or it names the settings that Django cannot do without."""
    if call.start.startswith("django"):
        return any("settings" in word.lower() for word in (*call.variables, *call.options))
    return ".py" not in call.start or is_own_path(call.start.split()[0], folder)


def hatch_environment(folder: Path) -> str | None:
    """Return Hatch's environment for the tests, unless that is a whole matrix."""
    in_project = value_at(read_toml(folder / "pyproject.toml"), "tool", "hatch", "envs")
    environments = read_toml(folder / "hatch.toml").get("envs") or in_project
    for name in ("test", "tests", "default"):
        settings = value_at(environments, name)
        if isinstance(settings, dict) and "matrix" not in settings and "pytest" in str(settings):
            return name
    return None
