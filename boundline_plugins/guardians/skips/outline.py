"""The tests that a file declares, and the marks on them. Indentation tells which holds which."""

import bisect
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

import attrs

from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.syntax import STRINGS
from boundline_plugins.guardians.skips.dialects import JAVASCRIPT, PYTHON, Dialect, Kind

_SET_UP = re.compile(r"(?i)set_?up\w*|TestMain")  # a skip in one of these is a skip of all around it
_BRANCH = re.compile(rb"\b(if|unless|else|elif|elsif|except|catch|rescue|case)\b|&&|\?")
_ALIAS = re.compile(rb"^(?!pytestmark)(\w+)\s*=\s*(?:\w+\.)+(?:skip\w*|xfail)\b", re.MULTILINE)
_IMPORT = re.compile(rb"^[ \t]*from (?:pytest|unittest)[\w.]* import (\([^)]*|.*)", re.MULTILINE)
_IMPORTED_SKIP = re.compile(rb"\b(skip\w*|xfail|expectedFailure|SkipTest)\b(?:\s+as\s+(\w+))?")
_RENAMED_PYTEST = re.compile(rb"\bimport pytest as (\w+)")
_SUBSCRIPT = re.compile(rb"""(?<=\w)\[["'`](\w+)["'`]\]""")
_LINE = re.compile(rb"^([ \t]*)(\S.*)", re.MULTILINE)
_CONTINUES = (b")", b"]", b"}", b"{", b"#")  # at a block's own depth, these do not end it
_DEEPEST = 20  # of the declarations around one

Names = tuple[str, ...]  # of a declaration, after those around it. The file itself has none.


class Mark(NamedTuple):
    kind: Kind
    line: int
    test: Names

    @property
    def name(self) -> str:
        return self.test[-1] if self.test else ""


@attrs.frozen
class _Line:
    start: int
    indent: int
    around: Names  # the declarations that it lies in, or begins
    is_conditional: bool


class Outline:
    def __init__(self, source: Source, dialect: Dialect) -> None:
        self.source, self._dialect = source, dialect
        self._content = source.text.encode()
        self._string_ends: dict[int, int] = {}

    @functools.cached_property
    def tests(self) -> set[Names]:
        """Every declaration, be it a test, a group of them or a helper."""
        return {line.around for line in self._lines if line.around}

    @functools.cached_property
    def marks(self) -> list[Mark]:
        found: dict[int, Mark] = {}
        above, within = self._patterns()
        for kind, match in self._matches(above):
            following = bisect.bisect_left(self._declarations, (match.end(), ""))
            if following < len(self._declarations):
                test = self._line_at(self._declarations[following][0]).around
                found.setdefault(match.start(), Mark(kind, self._number(match.start()), test))
        for kind, match in self._matches(within):
            line = self._line_at(match.start())
            is_conditional = kind == "skip" and line.is_conditional
            mark = Mark("condition" if is_conditional else kind, self._number(match.start()), line.around)
            found.setdefault(match.start(), mark)
        code_begins = len(self.code) - len(self.code.lstrip())
        for kind, pattern in self._dialect.header:
            if comment := _compiled(pattern).search(self._content, 0, code_begins):
                found[comment.start()] = Mark(kind, self._number(comment.start()), ())
                break
        return sorted(found.values(), key=lambda mark: mark.line)

    @functools.cached_property
    def code(self) -> bytes:
        """The content with blanks for comments, and a `"` and blanks for each string, however many lines."""
        code = bytearray(self._content)
        for start, end, is_string in self._texts():
            if is_string:
                code[start:end] = b'"'.ljust(end - start)
                self._string_ends[start] = end
            else:
                code[start:end] = re.sub(rb"[^\n]", b" ", self._content[start:end])
        for match in _SUBSCRIPT.finditer(self._content) if self._dialect is JAVASCRIPT else ():
            if match.start() + 1 in self._string_ends:  # `it["only"]` is `it.only`
                code[match.start() : match.end()] = (b"." + match[1]).rjust(len(match[0]))
        return bytes(code)

    def _texts(self) -> Iterator[tuple[int, int, bool]]:
        """Yield where each comment and each outermost string lies, and whether it is a string."""
        if self._dialect.text:
            for match in _compiled(self._dialect.text).finditer(self._content):
                yield *match.span(), not match[0].startswith((b"#", b"/", b"="))
            return
        syntax, end = self.source.syntax, 0
        for comment in syntax.comments:
            yield comment.start_byte, comment.end_byte, False
        for node in syntax.find(*STRINGS, "regex", "jsx_text"):
            if end <= node.start_byte < node.end_byte:
                end = node.end_byte
                yield node.start_byte, end, True

    def _patterns(self) -> tuple[dict[Kind, str], dict[Kind, str]]:
        """Return the dialect's `above` and `within`, in Python with any name that the file gives a skip."""
        above, within = dict(self._dialect.above), dict(self._dialect.within)
        if self._dialect is PYTHON:
            for alias in _ALIAS.findall(self.code):
                above["condition"] += rf"|@{alias.decode()}\b"
            for name, alias in _IMPORTED_SKIP.findall(b" ".join(_IMPORT.findall(self.code))):
                kind: Kind = "condition" if name in (b"skipIf", b"skipUnless") else "skip"
                above[kind] += rf"|@{(alias or name).decode()}\b"
                within[kind] += rf"|(?:\braise\s+|(?<![\w.@])){(alias or name).decode()}\("
            for alias in _RENAMED_PYTEST.findall(self.code):
                within["skip"] += rf"|\b{alias.decode()}\.(?:skip|xfail)\("
        return above, within

    def _matches(self, patterns: dict[Kind, str]) -> Iterator[tuple[Kind, re.Match[bytes]]]:
        for kind, pattern in patterns.items():
            for match in _compiled(pattern).finditer(self.code):
                yield kind, match

    @functools.cached_property
    def _declarations(self) -> list[tuple[int, str]]:
        """The offset and the name of each."""
        declarations = []
        for match in _compiled(self._dialect.declaration).finditer(self.code):
            start, end = match.span(match.lastindex or 0)
            written = self._content[start : self._string_ends.get(start, end)].decode(errors="replace")
            name = " ".join(written.strip("\"'`").replace("DISABLED_", "").split())
            if start in self._string_ends or not _SET_UP.fullmatch(name):
                declarations.append((match.start(), name))
        return declarations

    @functools.cached_property
    def _lines(self) -> list[_Line]:
        """Those that have code. A declaration or a branch holds the deeper lines that follow it."""
        lines, declared = [], 0
        blocks = [_Line(0, -1, (), False)]
        for match in _LINE.finditer(self.code):
            indent, text = len(match[1]), match[2]
            ends_from = indent + 1 if text.startswith(_CONTINUES) else indent
            while blocks[-1].indent >= ends_from:
                blocks.pop()
            around, is_conditional = blocks[-1].around, blocks[-1].is_conditional
            while declared < len(self._declarations) and self._declarations[declared][0] < match.end():
                around, is_conditional = (*around[-_DEEPEST:], self._declarations[declared][1]), False
                declared += 1
            lines.append(_Line(match.start(), indent, around, is_conditional or bool(_BRANCH.search(text))))
            blocks.append(lines[-1])
        return lines

    def _line_at(self, offset: int) -> _Line:
        return self._lines[bisect.bisect_right(self._lines, offset, key=lambda line: line.start) - 1]

    @functools.cached_property
    def _line_ends(self) -> list[int]:
        return [match.start() for match in re.finditer(b"\n", self._content)]

    def _number(self, offset: int) -> int:
        return bisect.bisect_left(self._line_ends, offset) + 1


def _compiled(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode(), re.MULTILINE)
