"""An examiner's additions to a file: finding them, and making them in another version of it."""

import ast
import re
from collections.abc import Collection, Iterator

from boundline_plugins._shared.source.alignment import Aligner
from boundline_plugins._shared.source.assertions.reader import functions_of
from boundline_plugins._shared.source.assertions.records import Function
from boundline_plugins._shared.source.files import PythonFunction, Source
from boundline_plugins._shared.source.syntax import line_of


def added_tests(old: Source, new: Source) -> list[Function]:
    known = {test.names for test in _tests(old)}
    return [test for test in _tests(new) if test.names not in known]


def without_other_edits(path: str, old: str | None, new: str) -> str:
    """Return `new`, less what it removes, rewrites or puts into an old test. It may widen an import."""
    if old is None:
        return new
    source, lines = Source(path, old.encode()), _lines(old)
    inside = {line for test in _tests(source) for line in _span(source, test)[1:]}
    for place, block in reversed(list(_blocks(old, new))):
        continues_a_test = (
            place and place - 1 in inside and _indent(block) >= _indent(lines[place - 1 : place])
        )
        if place not in inside and not (continues_a_test and source.language == "python"):
            lines[place:place] = block
    return "".join(lines)


def with_additions(text: str, old: str, new: str) -> str:
    """Return another version of `old` with the lines that `new` adds."""
    lines, places = _lines(text), dict[int, int]()
    for match in Aligner(_bare(_lines(old)), _bare(lines)).get_matching_blocks():
        places |= {match.a + offset: match.b + offset for offset in range(match.size)}
    for place, block in reversed(list(_blocks(old, new))):
        at = min((here for there, here in places.items() if there >= place), default=len(lines))
        if depth := _indent(block):  # it belongs to what stands before it, which may have grown
            at = max((here + 1 for there, here in places.items() if there < place), default=0)
            while _indent(lines[at:]) > depth:
                at += 1
        lines[at:at] = block
    return "".join(lines)


def with_tests_renamed(path: str, text: str, taken: Collection[tuple[str, ...]]) -> str:
    """Give another name to each test function that would hide one of the examiner's, or clash with it."""
    source, lines = Source(path, text.encode(errors="surrogateescape")), text.split("\n")
    for test in _tests(source):
        for index in _span(source, test) if test.names in taken else ():
            declaration = rf"\b(?:def|func|fn) +{re.escape(test.name)}\b"
            lines[index] = re.sub(declaration, r"\g<0>_2", lines[index])
    return "\n".join(lines)


def without_tests(path: str, text: str, names: Collection[tuple[str, ...]]) -> str:
    source, lines = Source(path, text.encode()), _lines(text)
    for test in reversed([test for test in _tests(source) if test.names in names]):
        span = _span(source, test)
        start = span.start
        while start and not lines[start - 1].strip():
            start -= 1
        del lines[start : span.stop]
        if source.language == "python" and start and _opens_an_empty_class(lines, start):
            lines.insert(start, f"{' ' * (_indent(lines[start - 1 : start]) + 4)}pass\n")
    return "".join(lines)


def code_of(path: str, text: str, names: tuple[str, ...]) -> tuple[int, str]:
    """Return the line on which a test begins, and its code."""
    source = Source(path, text.encode())
    span = next(_span(source, test) for test in _tests(source) if test.names == names)
    return span.start + 1, "".join(_lines(text)[span.start : span.stop])


def _tests(source: Source) -> list[Function]:
    found = functions_of(source, is_test_file=True) if source.language else []
    return sorted((function for function in found if function.is_test), key=lambda test: test.line)


def _span(source: Source, test: Function) -> range:
    """Return the indexes of a test's lines, with its decorators or attributes."""
    if source.language == "python":
        for node in ast.walk(source.tree):
            if isinstance(node, PythonFunction) and node.name == test.name:
                first = min(each.lineno for each in [node, *node.decorator_list])
                if first <= test.line <= (node.end_lineno or first):
                    return range(first - 1, node.end_lineno or first)
        return range(0)
    starting = (node for node in source.syntax.nodes[1:] if line_of(node) == test.line)
    end = next((node.end_point[0] for node in starting if not node.type.endswith("_list")), test.line - 1)
    first = test.line
    while source.line(first - 1).startswith("#["):
        first -= 1
    return range(first - 1, end + 1)


def _blocks(old: str, new: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each run of lines that `new` adds, with the index of the line of `old` that it stands before."""
    old_lines, new_lines, ending = _bare(_lines(old)), _bare(_lines(new)), "\r\n" if "\r\n" in old else "\n"
    for tag, start, end, new_start, new_end in Aligner(old_lines, new_lines).get_opcodes():
        block = [line + ending for line in new_lines[new_start:new_end]]
        is_import = all(line.startswith(("import ", "from ")) for line in old_lines[start:end] + block)
        if tag == "insert" or (tag == "replace" and is_import):
            yield end, block


def _opens_an_empty_class(lines: list[str], start: int) -> bool:
    header = lines[start - 1 : start]
    return header[0].lstrip().startswith("class ") and _indent(lines[start:]) <= _indent(header)


def _indent(lines: list[str]) -> int:
    return next((len(line) - len(line.lstrip()) for line in lines if line.strip()), 0)


def _bare(lines: list[str]) -> list[str]:
    return [line.rstrip("\r\n") for line in lines]


def _lines(text: str) -> list[str]:
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []
