"""Finding out how a Python project runs its tests."""

import os
import shlex
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from boundline_core.api import Check, Detection
from boundline_plugins._shared.environments.membership import uv_workspace
from boundline_plugins._shared.runners.environment import nearest_virtualenv

_SETTINGS = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "requirements*.txt")
_TESTS = (
    "test*.py",
    "*_test.py",
    "test*/**/test*.py",
    "test*/**/*_test.py",
    "*/test*.py",
    "*/tests/test*.py",
    "src/*/tests/test*.py",
)


def detect(runner: str, root: Path) -> Detection | None:
    """What `init` finds, if `runner` is the one that the project uses."""
    settings = "\n".join(_text(file) for pattern in _SETTINGS for file in root.glob(pattern))
    tests = list(islice(_test_files(root), 50))
    marked = "pytest" in settings or any(
        (root / name).exists()
        for name in ("pytest.ini", "pytest.toml", ".pytest.toml", "conftest.py", "tests/conftest.py")
    )
    if not (tests or marked):
        return Detection(summary="Python, with no tests") if settings and runner == "pytest" else None
    if runner != ("unittest" if not marked and _suits_unittest(root, tests) else "pytest"):
        return None

    uses_tox = "[testenv" in settings or "[tool.tox" in settings or (root / "tox.toml").exists()
    if venv := nearest_virtualenv(root, root):
        path = os.path.relpath(venv, root)
        python, place = f"{path}/bin/python", f"in {path}"
    elif uv_workspace(root):
        python, place = "uv run --all-packages python", "through uv"
    elif (root / "uv.lock").exists():
        python, place = "uv run python", "through uv"
    elif (root / "poetry.lock").exists() or "[tool.poetry" in settings:
        python, place = "poetry run python", "through Poetry"
    elif uses_tox and (shutil.which("tox") or not marked):
        return Detection(summary="Python, with tests run through tox", checks=(Check(command="tox -e py"),))
    else:
        python = "python" if shutil.which("python") else "python3"
        place = f"on the {python} in your PATH"
    arguments = "-m pytest" if runner == "pytest" else _unittest_arguments(root, tests[0])
    return Detection(
        summary=f"Python, with {runner} {place}", checks=(Check(command=f"{python} {arguments}"),)
    )


def _test_files(root: Path) -> Iterator[Path]:
    for pattern in _TESTS:
        for file in root.glob(pattern):
            if not file.relative_to(root).parts[0].startswith("."):
                yield file


def _suits_unittest(root: Path, tests: list[Path]) -> bool:
    """Whether the tests are Django's or in `TestCase` classes, and none of them needs pytest."""
    texts = [_text(test) for test in tests]
    if any("\ndef test" in f"\n{text}" or "import pytest" in text for text in texts):
        return False
    return (root / "manage.py").exists() or any("unittest" in text and "TestCase" in text for text in texts)


def _unittest_arguments(root: Path, test: Path) -> str:
    if (root / "manage.py").exists():
        return "manage.py test"
    top = test.relative_to(root).parts[0]
    discoverable = test.parent == root or (root / top / "__init__.py").exists()
    return "-m unittest" if discoverable else f"-m unittest discover -s {shlex.quote(top)}"


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
