"""The packages that a Python project's manifests and lock files declare."""

import ast
import configparser
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import tomli

from boundline_plugins._shared.environments.documents import by_name, table_at, value_at, version_of

PATTERNS = (
    *("pyproject.toml", "setup.cfg", "setup.py"),
    *("*requirements*.txt", "constraints*.txt", "uv.lock", "poetry.lock"),
)
_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)\s*((?:[\[(<>=!~;@].*)?)")
_LOCAL = {"editable", "virtual", "directory"}
_Lines = tuple[str, list[Any]]  # a group, and its requirements as they are written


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
    return [each for members in by_group(path, content).values() for each in members]


def by_group(path: str, content: bytes) -> dict[str, list[Requirement]]:
    """As `requirements`, by extra or group. One whose members are not written out is there, and empty."""
    text = content.decode("utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    match posixpath.basename(path):
        case "pyproject.toml":
            return _in_pyproject(tomli.loads(text))
        case "setup.cfg":
            return _grouped(_in_setup_cfg(text))
        case "setup.py":
            return _grouped(_in_setup_py(text))
        case _:
            return _grouped([("", text.replace("\\\r\n", " ").replace("\\\n", " ").splitlines())])


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def parsed(lines: list[Any], group: str = "") -> Iterator[Requirement]:
    """Pass over comments, options, paths, and the tables by which one group includes another."""
    for line in lines:
        if isinstance(line, str) and (
            match := _REQUIREMENT.fullmatch(re.split(r"\s(#|--)", line)[0].strip())
        ):
            yield Requirement(normalised(match[1]), match[2], group)


def _grouped(lists: Iterable[_Lines]) -> dict[str, list[Requirement]]:
    groups = defaultdict[str, list[Requirement]](list)
    for group, lines in lists:
        groups[group] += parsed(lines, group)
    return groups


def _in_pyproject(document: dict[str, Any]) -> dict[str, list[Requirement]]:
    groups = _grouped(_lists_in_pyproject(document))
    poetry = value_at(document, "tool", "poetry") or {}
    tables = {"": poetry.get("dependencies", {}) | poetry.get("dev-dependencies", {})}
    for name, group in poetry.get("group", {}).items():
        tables[f"--group={name}"] = group.get("dependencies", {})
    for group, table in tables.items():
        members = groups.setdefault(group, [])
        for name, entry in table.items():
            if name != "python":
                members.append(Requirement(normalised(name), version_of(entry), group))
    return groups


def _lists_in_pyproject(document: dict[str, Any]) -> Iterator[_Lines]:
    yield "", value_at(document, "project", "dependencies") or []
    for name, lines in (value_at(document, "project", "optional-dependencies") or {}).items():
        yield f"--extra={name}", lines
    for name in table_at(document, "tool", "setuptools", "dynamic", "optional-dependencies"):
        yield f"--extra={name}", []
    for name, lines in document.get("dependency-groups", {}).items():
        yield f"--group={name}", lines
    for key in ("dev-dependencies", "override-dependencies", "constraint-dependencies"):
        yield "", value_at(document, "tool", "uv", key) or []


def _in_setup_cfg(text: str) -> Iterator[_Lines]:
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError from error
    yield "", parser.get("options", "install_requires", fallback="").splitlines()
    if parser.has_section("options.extras_require"):
        for name, value in parser["options.extras_require"].items():
            yield f"--extra={name}", value.splitlines()


def _in_setup_py(text: str) -> Iterator[_Lines]:
    """Yield the requirements that are written out in the call."""
    try:
        nodes = ast.walk(ast.parse(text))
    except SyntaxError as error:
        raise ValueError from error
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg in ("install_requires", "extras_require"):
            if isinstance(node.value, ast.Dict):
                for key, value in zip(node.value.keys, node.value.values, strict=True):
                    yield f"--extra={key.value!s}" if isinstance(key, ast.Constant) else "", _constants(value)
            else:
                yield "", _constants(node.value)


def _constants(node: ast.expr) -> list[str]:
    items = node.elts if isinstance(node, ast.List | ast.Tuple) else []
    return [str(item.value) for item in items if isinstance(item, ast.Constant)]


def _locked(lock: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield each package but the project's own. One from git has its commit too."""
    for package in lock.get("package", ()):
        source = package.get("source", {})
        if _LOCAL.isdisjoint({*source, source.get("type")}):
            commit = source.get("resolved_reference") or source.get("git", "").partition("#")[2]
            yield normalised(package["name"]), f"{package.get('version', '')} {commit[:7]}".strip()
