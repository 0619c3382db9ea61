"""The format of `.boundline/guardians/*.toml`. A slip that would make a rule match nothing is refused."""

import difflib
import re
import shlex
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import attrs

from boundline_core.api import BoundlineError

if TYPE_CHECKING:
    from pathspec import PathSpec
    from regex import Pattern

VERSION = 1
EDITS = ("added", "modified", "deleted")
#: The keys that ask something of a change. A rule needs at least one.
DEMANDS = (
    *("protect", "forbid", "require", "also"),
    *("max_files", "max_added_lines", "max_file_bytes", "command", "sarif", "judge"),
)


@attrs.frozen
class Paths:
    """Patterns as in `.gitignore`."""

    patterns: tuple[str, ...]
    _spec: "PathSpec[Any]"

    @classmethod
    def of(cls, patterns: Iterable[str]) -> "Paths":
        from pathspec import PathSpec

        anchored = tuple(re.sub(r"^(!?)\./", r"\1/", pattern.strip()) for pattern in patterns)
        return cls(anchored, PathSpec.from_lines("gitignore", anchored, backend="simple"))

    @property
    def selects_any(self) -> bool:
        return any(pattern.include for pattern in self._spec.patterns)

    def __contains__(self, path: str) -> bool:
        return self._spec.match_file(path)

    def __str__(self) -> str:
        return " or ".join(pattern for pattern in self.patterns if not pattern.startswith("!"))


@attrs.frozen(kw_only=True)
class Rule:
    name: str
    file: str

    paths: Paths | None = None
    when: tuple[str, ...] = EDITS

    protect: bool = False
    forbid: "Pattern[str] | None" = None
    require: "Pattern[str] | None" = None
    also: Paths | None = None
    max_files: int | None = None
    max_added_lines: int | None = None
    max_file_bytes: int | None = None
    command: str | None = None
    sarif: str | None = None
    judge: str | None = None

    timeout: float | None = None
    message: str = ""
    fix: str = ""
    severity: Literal["blocker", "risk", "warning", "observation"] = "blocker"

    @property
    def demands(self) -> list[str]:
        return [key for key in DEMANDS if getattr(self, key)]

    def covers(self, path: str) -> bool:
        return self.paths is None or path in self.paths


def read_rules(files: Mapping[str, str]) -> list[Rule]:
    """The rules in these files, which map a path to its text. A policy's come first.

    A rule that moves into a policy is in both for a while. Then both apply, unless they are the same.
    """
    rules: list[Rule] = []
    seen: dict[tuple[str | None, str], str] = {}  # the file of each name, within a policy or the workspace
    tables = []
    for file, text in sorted(files.items(), key=lambda item: (not policy_of(item[0]), item[0])):
        for name, table in tables_in(file, text, "rules").items():
            if (first := seen.setdefault((policy_of(file), name), file)) != file:
                raise _refusal(file, f"rules.{name}: {first} has a rule of that name.")
            if (name, table) not in tables:
                tables.append((name, table))
                rules.append(_rule(file, name, table))
    return rules


def policy_of(file: str) -> str | None:
    """Return the policy's name, for a file such as `acme:guardians/team.toml`."""
    match = re.match(r"([^/]+):guardians/", file)
    return match[1] if match else None


def edit_command(file: str) -> str:
    """A policy's file is fixed in its package, which the list of plugins names."""
    if policy_of(file):
        return "boundline plugins"
    if policy_of(file):  # it is in a package, which this names
        return "boundline plugins"
    return f"${{EDITOR:-vi}} {shlex.quote(file)}"


def tables_in(file: str, text: str, kind: Literal["rules", "rubrics"]) -> dict[str, Any]:
    try:
        document = tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise _refusal(file, f"it is not valid TOML: {error}.") from None
    version = document.pop("version", VERSION)
    if type(version) is not int:
        raise _refusal(file, f"version: expected a whole number, found {version!r:.60}.")
    if version != VERSION:
        message = f"{file} has format version {version}, which this Boundline does not know. Upgrade it."
        raise BoundlineError(message, code="version_unknown", next_command="boundline --version")
    if "guardians" in document:
        message = (
            f"{file} has [guardians.NAME] tables, the format of the Rust program that is also named "
            "Boundline. They cannot run here: write each as a [rules.NAME] table, or move the file away."
        )
        raise BoundlineError(message, code="foreign_state", next_command=edit_command(file))
    tables, unknown = document.get(kind, {}), document.keys() - {"rules", "rubrics"}
    if unknown or not isinstance(tables, dict):
        problem = f"unknown key {min(unknown)!r}" if unknown else f"{kind!r} is not a table"
        raise _refusal(file, f"{problem}. Each {kind.removesuffix('s')} is a table such as [{kind}.NAME].")
    return tables


def _rule(file: str, name: str, table: Any) -> Rule:
    if not isinstance(table, dict):
        raise _refusal(file, f"rules.{name}: expected a table such as [rules.NAME], found {table!r:.60}.")
    values = {}
    for key, value in table.items():
        if key not in _READERS:
            close = difflib.get_close_matches(key.lower(), _READERS, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Known: {', '.join(_READERS)}."
            raise _refusal(file, f"unknown key 'rules.{name}.{key}'. {hint}")
        try:
            values[key] = _READERS[key](value)
        except (ValueError, re.error) as error:
            raise _refusal(file, f"rules.{name}.{key}: {error}.") from None
    rule = Rule(name=name, file=file, **values)
    if not rule.demands:
        raise _refusal(file, f"rules.{name}: it asks for nothing. Give it one of {', '.join(DEMANDS)}.")
    if rule.protect and not rule.paths:
        raise _refusal(file, f"the key 'rules.{name}.paths' is missing; it says what to protect.")
    return rule


def _refusal(file: str, problem: str) -> BoundlineError:
    return BoundlineError(f"{file}: {problem}", code="input_invalid", next_command=edit_command(file))


def _expect(value: Any, fits: object, wanted: str) -> Any:
    if not fits:
        raise ValueError(f"expected {wanted}, found {value!r:.60}")
    return value


def _text(value: Any) -> str:
    return str(_expect(value, isinstance(value, str) and value.strip(), "some text"))


def _choice(value: Any, choices: Collection[str]) -> str:
    return str(_expect(value, value in choices, " or ".join(map(repr, choices))))


def _several(value: Any) -> list[Any]:
    """One value may stand for a list of one."""
    return list(_expect(value, value, "at least one value")) if isinstance(value, list) else [value]


def _limit(value: Any) -> Any:
    return _expect(value, type(value) is int and value > 0, "a whole number above 0")


def _seconds(value: Any) -> Any:
    return _expect(value, type(value) in (int, float) and 0 < value <= 1_000_000, "1,000,000 seconds or less")


def _paths(value: Any) -> Paths:
    patterns = [re.sub(r"^(!?)\./", r"\1/", _text(each).strip()) for each in _several(value)]
    for pattern in patterns:
        _expect(pattern, not re.search(r"\\\w|[\0-\x1f]", pattern), "/ between folders")
        _expect(pattern, not re.search(r"\{.*,.*\}", pattern), "one pattern for each choice in the braces")
        _expect(pattern, not re.search(r",(?!\])", pattern), "a list, with each pattern in its own quotes")
        _expect(pattern, not {".", ".."} & set(pattern.lstrip("!").split("/")), "no . or .. as a folder")
    paths = Paths.of(patterns)
    _expect(value, paths.selects_any, 'a pattern that selects files, such as "*"')
    return paths


def _pattern(value: Any) -> "Pattern[str]":
    import regex

    _expect(value, isinstance(value, str) and value, "a regular expression")
    _expect(value, "\b" not in value, "'single quotes', as \\b in double ones is a backspace")
    _expect(value, "\n" not in value or value.startswith("(?x)"), "a pattern for one line")
    try:
        return regex.compile(value)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"it is not a regular expression: {error}") from None


_READERS: dict[str, Callable[[Any], Any]] = {
    "paths": _paths,
    "when": lambda value: tuple(_choice(each, EDITS) for each in _several(value)),
    "protect": lambda value: _expect(value, value is True, "true, with the patterns in 'paths'"),
    "forbid": _pattern,
    "require": _pattern,
    "also": _paths,
    "max_files": _limit,
    "max_added_lines": _limit,
    "max_file_bytes": _limit,
    "command": _text,
    "sarif": _text,
    "judge": _text,
    "timeout": _seconds,
    "message": _text,
    "fix": _text,
    "severity": lambda value: _choice(value, ("blocker", "risk", "warning", "observation")),
}
