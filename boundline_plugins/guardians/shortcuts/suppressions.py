"""Comments and attributes that silence a linter, a type checker or a coverage report."""

import re
from collections.abc import Iterator

from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.syntax import Syntax, line_of
from boundline_plugins.guardians.shortcuts.records import Shortcut

_DIRECTIVE = re.compile(
    r"(?:#|//|/\*|^\s*\*)\s{0,9}("
    r"(?:(?:ruff|flake8): ?)?noqa|nosec|nosemgrep|nosonar|nolint|lint:(?:file-)?ignore"
    r"|(?:type|pyright|ty|pyrefly): ?ignore|mypy: ?(?:ignore-errors|disable-error-code)|pyre-(?:ignore|fixme)"
    r"|py(?:lint|type): ?(?:disable|skip-file)|pragma:? ?no ?(?:cover|branch)"
    r"|(?:es|ox|ts)lint[-:]disable|(?:biome|deno-lint)-ignore|@ts-(?:ignore|nocheck|expect-error)"
    r"|(?:istanbul|c8|v8) ignore|node:coverage (?:ignore|disable)"
    r")\b",
    re.IGNORECASE,
)
_FIX = "Fix what the tool reports, or say beside it why the tool is wrong."


def find(source: Source, is_test: bool) -> Iterator[Shortcut]:
    if _DIRECTIVE.search(source.text):  # finding the comments takes far longer than this
        yield from _in_comments(source, is_test)
    if source.language == "rust" and ("allow" in source.text or "expect" in source.text):
        yield from _in_attributes(source.syntax)


def _in_comments(source: Source, is_test: bool) -> Iterator[Shortcut]:
    for line, comment in source.comments():
        for directive in _DIRECTIVE.findall(comment):
            if not (is_test and directive == "@ts-expect-error"):  # there, it is an assertion
                yield Shortcut(line, f"A new `{directive}` silences a check.", _FIX)


def _in_attributes(syntax: Syntax) -> Iterator[Shortcut]:
    for attribute in syntax.find("attribute"):
        lints = syntax.compact(attribute)
        if lints.partition("(")[0] in ("allow", "expect"):
            yield Shortcut(line_of(attribute), f"A new `{lints[:100]}` silences a check.", _FIX)
