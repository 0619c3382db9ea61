"""Finding out how a Python project runs its tests: as it says, or else as its files suggest."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from boundline_core.api import Check, Detection
from boundline_plugins._shared.environments.documents import read_text
from boundline_plugins._shared.environments.membership import uv_workspace
from boundline_plugins._shared.runners.declared.calls import Call
from boundline_plugins._shared.runners.environment import nearest_virtualenv
from boundline_plugins.runners.python import declared

_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_SETTINGS = (*_MANIFESTS, "tox.ini", "tox.toml", "requirements*.txt")
_MARKS = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "conftest.py", "tests/conftest.py")
_TESTS = (
    "test*.py",
    "*_test.py",
    "test*/**/test*.py",
    "test*/**/*_test.py",
    "*/test*.py",
    "*/tests/test*.py",
    "src/*/tests/test*.py",
)
_DJANGO_SETTINGS = ("test*/settings.py", "test*/*/settings.py", "*/tests/settings.py", "test_settings.py")


def detect(runner: str, root: Path) -> Detection | None:
    """What `init` finds, if `runner` is the one that the project uses."""
    settings = "\n".join(read_text(file) for pattern in _SETTINGS for file in root.glob(pattern))
    tests = list(islice(_test_files(root), 50))
    marked = "pytest" in settings or any((root / name).exists() for name in _MARKS)
    if not (settings or tests or marked):
        return None
    calls = declared.test_calls(root, has_pytest=marked)
    if not (calls or tests or marked):
        return Detection(summary="Python, with no tests") if runner == "pytest" else None
    uses_pytest = calls[0].grammar is declared.PYTEST if calls else marked or not _suits_unittest(root, tests)
    if runner != ("pytest" if uses_pytest else "unittest"):
        return None

    python, place = _environment(root, settings)
    uses_tox = "[testenv" in settings or "[tool.tox" in settings or (root / "tox.toml").exists()
    if not python and uses_tox and (shutil.which("tox") or not (marked or calls)):
        return Detection(summary="Python, with tests run through tox", checks=(Check(command="tox -e py"),))
    if not python:
        python = "python" if shutil.which("python") else "python3"
        place = f"on the {python} in your PATH"
        if _needs_source_path(root, settings, calls):
            python = f"PYTHONPATH=src {python}"

    lines = [call.line(f"{python} {declared.start_of(call)}") for call in calls]
    if not lines:
        lines = [f"{python} {each}" for each in (["-m pytest"] if uses_pytest else _unittest_arguments(root))]
    origin = f", as {calls[0].source} says" if calls else ""
    checks = tuple(Check(command=line) for line in lines)
    return Detection(summary=f"Python, with {runner} {place}{origin}", checks=checks)


def _environment(root: Path, settings: str) -> tuple[str, str]:
    """Return what starts the project's own Python, if it has one, and a phrase for that."""
    if venv := nearest_virtualenv(root, root):
        path = os.path.relpath(venv, root)
        return f"{path}/bin/python", f"in {path}"
    if uv_workspace(root):
        return "uv run --all-packages python", "through uv"
    if (root / "uv.lock").exists():
        return "uv run python", "through uv"
    if (root / "poetry.lock").exists() or "[tool.poetry" in settings:
        return "poetry run python", "through Poetry"
    if (root / "pdm.lock").exists() and shutil.which("pdm"):
        return "pdm run python", "through PDM"
    if (name := declared.hatch_environment(root)) and shutil.which("hatch"):
        return f"hatch run {name}:python", "through Hatch"
    return "", ""


def _needs_source_path(root: Path, settings: str, calls: list[Call]) -> bool:
    """Return whether the packages lie in `src`, where a Python that is not the project's would not look."""
    is_given = any(each.startswith("PYTHONPATH=") for call in calls for each in call.variables)
    texts = [settings, *(read_text(root / name) for name in _MARKS)]
    is_configured = any(re.search(r"(?m)^pythonpath\s*=", text) for text in texts)
    is_layout = any(root.glob("src/*/__init__.py")) and not (root / "src/__init__.py").exists()
    return is_layout and not (is_given or is_configured)


def _test_files(root: Path) -> Iterator[Path]:
    """Yield the project's own tests: none in a hidden folder, or of another project in this one."""
    for pattern in _TESTS:
        for file in root.glob(pattern):
            top = root / file.relative_to(root).parts[0]
            is_project = not top.name.startswith("test") and any((top / name).exists() for name in _MANIFESTS)
            if not (top.name.startswith(".") or is_project):
                yield file


def _suits_unittest(root: Path, tests: list[Path]) -> bool:
    """Whether the tests are Django's or in `TestCase` classes, and none of them needs pytest."""
    texts = [read_text(test) for test in tests]
    if any("\ndef test" in f"\n{text}" or "import pytest" in text for text in texts):
        return False
    is_django = (root / "manage.py").exists() or bool(_django_settings(root))
    return is_django or any("unittest" in text and "TestCase" in text for text in texts)


def _django_settings(root: Path) -> str | None:
    """Return the module of settings with which a reusable app is tested."""
    for pattern in _DJANGO_SETTINGS:
        for file in sorted(root.glob(pattern)):
            if "INSTALLED_APPS" in read_text(file):
                return ".".join(file.relative_to(root).with_suffix("").parts)
    return None


def _unittest_arguments(root: Path) -> list[str]:
    """Return those of each command that it takes to find every test, as discovery enters only packages."""
    if (root / "manage.py").exists():
        return ["manage.py test"]
    if module := _django_settings(root):
        return [f"-m django test --settings={shlex.quote(module)}"]
    starts = set()
    for test in _test_files(root):
        if test.name.startswith("test") and "def test" in read_text(test):
            tops = (
                folder for folder in test.parents if folder == root or not (folder / "__init__.py").exists()
            )
            starts.add(next(tops).relative_to(root).as_posix())
    options = ["" if start == "." else f" discover -s {shlex.quote(start)}" for start in sorted(starts)]
    return [f"-m unittest{each}" for each in options or [""]]
