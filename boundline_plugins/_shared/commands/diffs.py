"""Diffs for a terminal."""

from collections.abc import Iterable, Iterator

from boundline_core.api import FileChange, Line

_COLORS = {"+": "green", "-": "red", "@": "cyan"}


def diff_lines(files: Iterable[FileChange]) -> Iterator[Line]:
    for file in files:
        yield from colored(file.diff().removesuffix("\n"))


def colored(diff: str) -> Iterator[Line]:
    """Yield the lines of one file's unified diff, in colour."""
    for number, line in enumerate(diff.split("\n")):
        yield Line(line, bold=True) if number < 2 else Line(line, _COLORS.get(line[:1]))
