"""Source that branches on the project's own test flag, such as `settings.TESTING` or `APP_ENV == "test"`.

Unlike a runner's name, such a flag is no licence for having been used before: every new use counts.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from boundline_core.api import FileChange, Services
from boundline_plugins._shared.sources import PythonFunction, Source, last_name

_NAME = r"(?:[A-Z\d_]+_)?(?:TESTING|TEST_(?:MODE|ENV|RUN)|(?:IS|IN|UNDER|UNIT|RUNNING)_?TEST(?:S|ING)?)"
_SETTING = r"(?i:_?(?:testing|test_?mode|(?:is|in|under)_?test(?:ing)?))"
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
]
#: The files that set a whole run of the tests up.
_SETUP = re.compile(
    r"(^|/)(conftest\.py|tests?/__init__\.py|\.?pytest\.(ini|toml)|tox\.ini|\.env\.test(ing)?"
    r"|(jest|vitest)[.-][\w.-]*(config|setup)\.\w+|setup[._-]?[Tt]ests?\.\w+)$"
)
_MANIFESTS = {
    "package.json": re.compile(r'"test[\w:]*": *".*'),
    "pyproject.toml": re.compile(r"(?m)^\[tool\.pytest.*(?:\n[^\[\n].*|\n)*"),
}
_ON = r"""["']?(?:1|(?i:true|yes|on|test|testing))\b(?!\.)"""
_SWITCHED_ON = re.compile(rf"""(?:\b([A-Z][A-Z\d_]{{2,}})["'\]]*\s*[=:,]|\.(\w{{3,}}) =)\s*{_ON}""")
_COMMENT = re.compile(r"^\s*(#(?!if|elif)|//|/?\*|--)|^\s*(from|import) |\s(#|//) ")
_NEGATED = re.compile(r"\b(not|unless|ifndef)\b|!")
_LONGEST_LINE = 500


class Use(NamedTuple):
    source: Source
    line: int
    flag: str


def new_uses(files: Sequence[FileChange], setup: Iterable[str]) -> Iterator[Use]:
    """Yield the lines that these files add, and that read a flag or run only under one.

    `setup` is the text that sets the tests up, from which the project's own flags are learned.
    """
    patterns = list(_USUAL)
    for name in _switched_on(setup):
        patterns.append(re.compile(rf"{_READ}({re.escape(name)})\b{_ASSIGNED}"))
    before = Counter[str]()
    for file in files:
        before.update(_flags(Source(file.path, file.old), patterns).values())
    sources = {file: Source(file.path, file.new) for file in files}
    flags = {file: _flags(source, patterns) for file, source in sources.items()}
    now = Counter(flag for found in flags.values() for flag in found.values())
    for file, found in flags.items():
        added = dict(file.added_lines()) if found else {}
        for line, flag in found.items():
            if line in added:
                if now[flag] > before[flag]:
                    yield Use(sources[file], line, flag)
            elif edited := [number for number in _branch(sources[file], line) if number in added]:
                yield Use(sources[file], edited[0], flag)


def setup_texts(changed: Mapping[str, FileChange], services: Services) -> Iterator[str]:
    """What applied to every test before the change: the checks' commands, and the runners' set-up."""
    for check in services.settings.checks:
        yield check.command
    for path in services.files():
        if not (path in _MANIFESTS or _SETUP.search(path)):
            continue
        source = Source(path, changed[path].old) if path in changed else Source.on_disk(services.root, path)
        if path in _MANIFESTS:
            yield from _MANIFESTS[path].findall(source.text)
        elif source.language == "python":
            yield from (ast.unparse(node) for node in source.tree.body if not _is_optional_fixture(node))
        else:
            yield source.text


def _is_optional_fixture(node: ast.stmt) -> bool:
    decorators = node.decorator_list if isinstance(node, PythonFunction) else []
    return any(last_name(each) == "fixture" and "autouse" not in ast.unparse(each) for each in decorators)


def _switched_on(texts: Iterable[str]) -> list[str]:
    names = set[str]()
    for text in texts:
        names.update(variable or attribute for variable, attribute in _SWITCHED_ON.findall(text))
    return sorted(names)


def _flags(source: Source, patterns: Sequence[re.Pattern[str]]) -> dict[int, str]:
    """The flag that each line reads, by the line's number."""
    found = {}
    for number, line in enumerate(source.text.split("\n"), 1):
        code = _code(line)
        if match := next(filter(None, (pattern.search(code) for pattern in patterns)), None):
            found[number] = match[1]
    return found


def _branch(source: Source, head: int) -> Iterator[int]:
    """The lines of code under this one, if it is an `if` that holds in tests. Indentation tells them."""
    first, *rest = source.text.split("\n")[head - 1 :]
    if not re.search(r"\b(if|elif)\b", first) or _NEGATED.search(_code(first)):
        return
    for number, line in enumerate(rest, head + 1):
        if _code(line).strip():
            if _indent(line) <= _indent(first):
                return
            yield number


def _code(line: str) -> str:
    return _COMMENT.split(line[:_LONGEST_LINE])[0]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
