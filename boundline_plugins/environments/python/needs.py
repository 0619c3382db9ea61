"""Where a Python project declares what its tests need: in extras, groups, files, or a task runner."""

import configparser
import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from boundline_plugins._shared.environments.documents import read_text, read_toml, strings, table_at
from boundline_plugins.environments.python.manifests import Requirement, by_group, parsed

#: By extra or group, as an option of uv's, or by the path of a file. What is always installed is under "".
Groups = dict[str, list[Requirement]]

_FOR_TESTS = re.compile(r"(unit-?)?test(s|ing)?")
_FOR_DEVELOPMENT = re.compile(r"dev(el(op(ment)?)?)?|local|ci")
_FOR_RUNNING = ("requirements.txt", "requirements/base.txt", "requirements/common.txt")
_FILES = ("*requirements*.txt", "requirements/*.txt", "test/requirements.txt", "tests/requirements.txt")


def groups_in(folder: Path) -> Groups:
    """Return the extras and groups of a project's manifests."""
    groups: Groups = {"": []}
    for name in ("pyproject.toml", "setup.cfg", "setup.py"):
        for group, members in _read(folder / name).items():
            groups.setdefault(group, []).extend(members)
    for name, lines in table_at(read_toml(folder / "pyproject.toml"), "tool", "poetry", "extras").items():
        groups[f"--extra={name}"] = list(parsed(strings(lines)))
        optional = {each.name for each in groups[f"--extra={name}"]}
        groups[""] = [each for each in groups[""] if each.name not in optional]
    return groups


def files_in(folder: Path) -> Groups:
    """Return the files of requirements, by their paths from the project's folder."""
    files = sorted(file for pattern in _FILES for file in folder.glob(pattern))
    return {file.relative_to(folder).as_posix(): _read(file).get("", []) for file in files}


def for_running(files: Groups) -> list[str]:
    return [path for path in _FOR_RUNNING if path in files]


def for_tests(groups: Mapping[str, Sequence[Requirement]]) -> list[str]:
    """Return those that are named for tests, and one with pytest if they lack it. Or else those for `dev`."""
    chosen = [group for group in groups if _FOR_TESTS.fullmatch(_purpose(group))]
    development = [group for group in groups if _FOR_DEVELOPMENT.fullmatch(_purpose(group))]
    if any(has_pytest(groups[group]) for group in chosen):
        return chosen
    smallest_first = sorted(groups, key=lambda group: len(groups[group]))
    with_pytest = [group for group in (*development, *smallest_first) if has_pytest(groups[group])]
    return list(filter(None, [*chosen, *with_pytest[:1]])) or development


def has_pytest(requirements: Iterable[Requirement]) -> bool:
    return any(each.name == "pytest" for each in requirements)


def of_task_runners(folder: Path) -> list[Requirement]:
    """Return what Hatch or tox would add for the tests, but for what depends on a matrix or a variable."""
    hatch = table_at(read_toml(folder / "hatch.toml"), "envs")
    tools = table_at(read_toml(folder / "pyproject.toml"), "tool")
    lines = strings(table_at(tools, "tox", "env_run_base").get("deps"))
    for name in ("hatch-test", "test", "tests", "default"):
        if settings := table_at(hatch or table_at(tools, "hatch", "envs"), name):
            lines += strings(settings.get("dependencies")) + strings(settings.get("extra-dependencies"))
            break
    tox = configparser.ConfigParser(interpolation=None)
    with contextlib.suppress(configparser.Error):
        tox.read_string(read_text(folder / "tox.ini"))
        lines += tox.get("testenv", "deps", fallback="").splitlines()
    return list(parsed([line for line in lines if not re.search(r"[{}]|:\s", line)]))


def _purpose(group: str) -> str:
    """Return the name of an extra or group, or what is left of a file's path without `requirements`."""
    return re.sub(r"^--\w+=|[-_./]?requirements[-_./]?|\.?txt$", "", group).replace("_", "-").lower()


def _read(file: Path) -> Groups:
    """A malformed file says nothing. Its installer will say why."""
    try:
        return by_group(file.name, file.read_bytes())
    except (OSError, ValueError, TypeError, AttributeError, RecursionError):
        return {}
