"""The packages that a Python project's manifests and lock files declare."""

import ast
import configparser
import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import tomli

from boundline_plugins._shared.environments.documents import by_name, value_at, version_of

PATTERNS = (
    *("pyproject.toml", "setup.cfg", "setup.py"),
    *("*requirements*.txt", "constraints*.txt", "uv.lock", "poetry.lock"),
)
_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)\s*((?:[\[(<>=!~;@].*)?)")
_LOCAL = {"editable", "virtual", "directory"}


class Requirement(NamedTuple):
    name: str  # normalised
    wanted: str  # all that follows the name, such as "[cli]>=2"
    group: str = ""  # as an option of uv's, such as "--extra=test"


def declared(path: str, content: bytes) -> dict[str, str]:
    if path.endswith(".lock"):
        return by_name(_locked(tomli.loads(content.decode("utf-8-sig"))))
    found = requirements(path, content)
    return by_name((each.name, re.sub(r"^==\s*", "", each.wanted)) for each in found)


def requirements(path: str, content: bytes) -> list[Requirement]:
    """Return what a manifest requires. Raise `ValueError` if it is malformed."""
    text = content.decode("utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    match posixpath.basename(path):
        case "pyproject.toml":
            return list(_in_pyproject(tomli.loads(text)))
        case "setup.cfg":
            lines = _in_setup_cfg(text)
        case "setup.py":
            lines = _in_setup_py(text)
        case _:
            lines = text.replace("\\\r\n", " ").replace("\\\n", " ").splitlines()
    return list(_parsed(lines))


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _parsed(lines: list[Any], group: str = "") -> Iterator[Requirement]:
    """Pass over comments, options, paths, and the tables by which one group includes another."""
    for line in lines:
        if isinstance(line, str) and (
            match := _REQUIREMENT.fullmatch(re.split(r"\s(#|--)", line)[0].strip())
        ):
            yield Requirement(normalised(match[1]), match[2], group)


def _in_pyproject(document: dict[str, Any]) -> Iterator[Requirement]:
    yield from _parsed(value_at(document, "project", "dependencies") or [])
    for name, lines in (value_at(document, "project", "optional-dependencies") or {}).items():
        yield from _parsed(lines, f"--extra={name}")
    for name, lines in document.get("dependency-groups", {}).items():
        yield from _parsed(lines, f"--group={name}")
    for key in ("dev-dependencies", "override-dependencies", "constraint-dependencies"):
        yield from _parsed(value_at(document, "tool", "uv", key) or [])

    poetry = value_at(document, "tool", "poetry") or {}
    tables = {"": poetry.get("dependencies", {}) | poetry.get("dev-dependencies", {})}
    for name, group in poetry.get("group", {}).items():
        tables[f"--group={name}"] = group.get("dependencies", {})
    for group, table in tables.items():
        for name, entry in table.items():
            if name != "python":
                yield Requirement(normalised(name), version_of(entry), group)


def _in_setup_cfg(text: str) -> list[str]:
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError from error
    values = [parser.get("options", "install_requires", fallback="")]
    if parser.has_section("options.extras_require"):
        values += parser["options.extras_require"].values()
    return "\n".join(values).splitlines()


def _in_setup_py(text: str) -> list[str]:
    """Return the requirements that are written out in the call."""
    try:
        nodes = ast.walk(ast.parse(text))
    except SyntaxError as error:
        raise ValueError from error
    lists = []
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg in ("install_requires", "extras_require"):
            lists += node.value.values if isinstance(node.value, ast.Dict) else [node.value]
    items = [item for each in lists if isinstance(each, ast.List | ast.Tuple) for item in each.elts]
    return [str(item.value) for item in items if isinstance(item, ast.Constant)]


def _locked(lock: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield each package but the project's own. One from git has its commit too."""
    for package in lock.get("package", ()):
        source = package.get("source", {})
        if _LOCAL.isdisjoint({*source, source.get("type")}):
            commit = source.get("resolved_reference") or source.get("git", "").partition("#")[2]
            yield normalised(package["name"]), f"{package.get('version', '')} {commit[:7]}".strip()
