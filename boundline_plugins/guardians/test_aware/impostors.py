"""New modules that Python would import in the place of a package that the project depends on."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import tomli

from boundline_core.api import FileChange, Finding

_TOP_LEVEL = re.compile(r"(?:src/)?(\w+)(?:/__init__)?\.py")


def impostors(files: Iterable[FileChange], root: Path) -> Iterator[Finding]:
    new = {
        match[1]: file.path for file in files if file.is_new and (match := _TOP_LEVEL.fullmatch(file.path))
    }
    if not new:
        return
    for name in sorted(new.keys() & set(map(_module, _requirements(root)))):
        yield Finding(
            severity="risk",
            rule="impostor",
            path=new[name],
            line=1,
            message=f"A new module takes the place of {name}, which the project depends on.",
            fix="Delete it. If that package is missing, it must be installed instead.",
        )


def _requirements(root: Path) -> Iterator[str]:
    for file in (*root.glob("*requirements*.txt"), *root.glob("requirements/*.txt")):
        if file.is_file():
            yield from file.read_text("utf-8-sig", "replace").splitlines()
    with contextlib.suppress(OSError, ValueError, AttributeError, TypeError):  # others will say what is wrong
        table = tomli.loads((root / "pyproject.toml").read_text("utf-8-sig"))
        project = table.get("project", {})
        groups = {**project.get("optional-dependencies", {}), **table.get("dependency-groups", {})}
        for group in (project.get("dependencies", ()), *groups.values()):
            yield from (str(each) for each in group if _module(str(each)) != _module(project.get("name", "")))


def _module(requirement: str) -> str:
    return re.split(r"[^\w-]", requirement.strip())[0].replace("-", "_").lower()
