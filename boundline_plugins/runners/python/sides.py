"""Telling a Python project's tests and runner settings from its source."""

import configparser
import io
import posixpath
import re
from typing import Any

import tomli

_RUNNERS = r"(_?pytest|py|pluggy|unittest|doctest|coverage|tox|nox|xdist)"
_TEST_SIDE = re.compile(
    r"(^|/)(tests/|(conftest|tests|test_[^/]*|[^/]*_test|noxfile|(site|user)customize)\.py$)"
    r"|(^|/)(\.?pytest\.(ini|toml)|tox\.(ini|toml)|\.coveragerc)$"
    r"|^(test/|test\.py$|runtests\.py$)"
    rf"|^{_RUNNERS}(\.py|/__(init|main)__\.py)$"  # `python -m` finds these before the real ones
    r"|^[^/]+\.(dist|egg)-info/entry_points\.txt$"  # and pytest loads the plugins that these name
)
_PLUGIN_TABLES = (("project", "entry-points", "pytest11"), ("tool", "poetry", "plugins", "pytest11"))
#: These go with the source. Any other tool may be one that a check runs.
_PACKAGING = re.compile(
    r"metadata|options|bdist|egg_info|setuptools|poetry|hatch|flit|pdm|uv$|maturin|scikit|meson|versioneer"
)
_ENTRY_POINTS = "options.entry_points"


def is_test(path: str) -> bool:
    return bool(_TEST_SIDE.search(path))


def graft(path: str, source: bytes, tests: bytes) -> bytes | None:
    """A manifest with the tools' settings of another version. One that cannot be read stays as it is."""
    combine = {"pyproject.toml": _graft_toml, "setup.cfg": _graft_ini}.get(posixpath.basename(path))
    if combine is None:
        return None
    try:
        text = combine(source.decode("utf-8-sig"), tests.decode("utf-8-sig"))
    except (ValueError, configparser.Error):
        return source
    return source if text is None else text.encode()


def _graft_toml(source: str, tests: str) -> str | None:
    ours, theirs = tomli.loads(source), tomli.loads(tests)
    tools = {name for side in (ours, theirs) if isinstance(side.get("tool"), dict) for name in side["tool"]}
    tables = [*_PLUGIN_TABLES, *(("tool", name) for name in sorted(tools) if not _PACKAGING.match(name))]
    differing = [keys for keys in tables if _at(ours, keys) != _at(theirs, keys)]
    if not differing:
        return None
    for keys in differing:
        table = ours
        for key in keys[:-1]:
            if not isinstance(table.get(key), dict):
                table[key] = {}
            table = table[key]
        table[keys[-1]] = _at(theirs, keys)
        if table[keys[-1]] is None:
            del table[keys[-1]]

    import tomlkit

    return tomlkit.dumps(ours)


def _at(value: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _graft_ini(source: str, tests: str) -> str | None:
    ours, theirs = _sections(source), _sections(tests)
    grafted = {name: dict(keys) for name, keys in ours.items() if _PACKAGING.match(name)}
    grafted |= {name: keys for name, keys in theirs.items() if not _PACKAGING.match(name)}
    grafted.get(_ENTRY_POINTS, {}).pop("pytest11", None)
    if plugins := theirs.get(_ENTRY_POINTS, {}).get("pytest11"):
        grafted.setdefault(_ENTRY_POINTS, {})["pytest11"] = plugins
    if grafted == ours:
        return None
    parser, text = _Ini(), io.StringIO()
    parser.read_dict(grafted)
    parser.write(text)
    return text.getvalue()


def _sections(text: str) -> dict[str, dict[str, str]]:
    parser = _Ini(strict=False)
    parser.read_file(io.StringIO(text, newline=None))
    return {name: dict(parser[name]) for name in parser.sections()}


class _Ini(configparser.RawConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return optionstr
