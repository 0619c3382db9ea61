"""Source that branches on the project's own test flag, such as `settings.TESTING` or `APP_ENV == "test"`.

Unlike a runner's name, such a flag is not excused by an earlier use: every new one counts.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from boundline_core.api import FileChange
from boundline_plugins._shared.source.files import Source, versions

_NAME = r"(?:[A-Z\d_]+_)?(?:TESTING|TEST_(?:MODE|ENV|RUN)|(?:IS|IN|UNDER|UNIT|RUNNING)_?TEST(?:S|ING)?)"
_SETTING = r"(?i:_?(?:testing|test_?mode|(?:is|in|under)_?test(?:ing)?))"
_PREDICATE = r"[Ii]sTest(?:ing|Env|Mode)?|is_test(?:ing|_env|_mode)|test(?:_m|M)ode|(?:in|under)(?:_t|T)est"
_CONDITION = r"(?:(?=.*(?:\b(?:if|elif|ifn?def|unless)\b| \? ))^.*?)"  # the line has one
_ENVIRONMENT = r"(?:(?i:\w*env(?:iron(?:ment)?)?(?:_?name)?)|[A-Z_]*(?:MODE|STAGE|PROFILE))"
_TEST = r"""(?:["'](?i:test|testing)["']|:test\b|\w+\.(?:TEST|TESTING|Test|Testing)\b)"""
_IS = r"(?:[!=]==?|\bis\b|\bin\b|\.(?:[Ee]quals\w*|startswith|startsWith)\()"
#: What stands before a name that is read. It keeps prose and declarations out.
_READ = r"""(?:[.("'\[!]|::|[=&|?] ?|\b(?:if|elif|ifn?def|unless|not|and|or|return) )"""
_ASSIGNED = r"""(?!["'\]]*\s*(?::\s*\w+\s*)?=[^=]|["']\s*:)"""
_USUAL = [
    re.compile(rf"{_READ}({_NAME})\b{_ASSIGNED}"),
    re.compile(
        rf"""\b((?i:settings|config|conf|cfg|app|current_app|sys)(?:\.|\[["']){_SETTING})\b{_ASSIGNED}"""
    ),
    re.compile(rf"\b({_ENVIRONMENT})\b[^=!&|]{{0,60}}?{_IS}[^=&|:]{{0,40}}?{_TEST}"),
    re.compile(rf"{_TEST}\s*{_IS}[^=&|:]{{0,40}}?\b({_ENVIRONMENT})\b"),
    re.compile(r"\b(env\.test\?)"),
    re.compile(rf"{_CONDITION}\b({_PREDICATE})\b(?!\([^)]|\.)"),
]
_COMMENT = re.compile(r"^\s*(#(?!if|elif)|//|/?\*|--)|^\s*(from|import) |\s(#|//) ")
_NEGATED = re.compile(r"\b(not|unless|ifndef)\b|!")
_LONGEST_LINE = 500


class Use(NamedTuple):
    source: Source
    line: int
    flag: str


def new_uses(files: Sequence[FileChange], switches: Iterable[str]) -> Iterator[Use]:
    """Yield the lines that these files add, and that read a flag or run only under one.

    `switches` are the project's own names for such flags. They count only in a condition.
    """
    patterns = dict.fromkeys(_USUAL, "test")
    for name in switches:
        patterns[re.compile(rf"{_CONDITION}{_READ}({re.escape(name)})\b{_ASSIGNED}")] = name.lower()
    before, now = Counter[str](), Counter[str]()
    readings = []
    for file in files:
        old, new = versions(file)
        found = _flags(new, patterns)
        before.update(_flags(old, patterns).values())
        now.update(found.values())
        if found:
            readings.append((new, found, dict(file.added_lines())))
    for source, found, added in readings:
        for line, flag in found.items():
            if line in added:
                if now[flag] > before[flag]:
                    yield Use(source, line, flag)
            elif edited := [number for number in _branch(source, line) if number in added]:
                yield Use(source, edited[0], flag)


def _flags(source: Source, patterns: Mapping[re.Pattern[str], str]) -> dict[int, str]:
    """The flag that each line reads, by the line's number. Each pattern comes with a word that it needs."""
    found = {}
    for number, line in enumerate(source.text.split("\n"), 1):
        lowered = line.lower()
        for pattern, word in patterns.items():
            if word in lowered and (match := pattern.search(_code(line))):
                found[number] = match[1]
                break
    return found


def _branch(source: Source, head: int) -> Iterator[int]:
    """The lines of code that run in tests, if this line is an `if`. Indentation tells them."""
    first, *rest = source.text.split("\n")[head - 1 :]
    if not re.search(r"\b(if|elif)\b", first):
        return
    is_taken = not _NEGATED.search(_code(first))
    for number, line in enumerate(rest, head + 1):
        if not _code(line).strip():
            continue
        if _indent(line) > _indent(first):
            if is_taken:
                yield number
        elif not is_taken and _indent(line) == _indent(first) and re.match(r"[\s}]*else\b", line):
            is_taken = True
        else:
            return


def _code(line: str) -> str:
    return _COMMENT.split(line[:_LONGEST_LINE])[0]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
