"""A change or a text as numbered lines, for a model to read and to cite."""

import mimetypes
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import attrs

from boundline_core.api import FileChange, Services, printable
from boundline_plugins._shared.secrets.patterns import masked_in_place
from boundline_plugins._shared.secrets.sensitive import listed
from boundline_plugins._shared.sessions.initial_files import withheld
from boundline_plugins._shared.source.alignment import Aligner
from boundline_plugins._shared.source.kinds import is_code, is_document
from boundline_plugins._shared.text.wording import one_line

CONTEXT = 40  # lines on either side of a change
MOST_BYTES = 1_000_000  # of one file
WIDTH = 1000  # characters; a longer line takes several rows
SHORTEST_QUOTE = 8  # characters, unless it is a whole line
RESTRICTED = "`review.zones.restricted` covers it"
_WRAPPING = re.compile(r"^`*(?:\S+?:\d+:|\d*\s*[+-]?)|`+$")  # what a model copies along with a line
_MEDIA = ("image/", "font/", "audio/", "video/", "application/pdf")


class Row(NamedTuple):
    number: int  # in the new text. A removed line has the number of the line that took its place
    sign: str  # "+", "-" or " "
    text: str

    def __str__(self) -> str:
        return f"{'' if self.sign == '-' else self.number:>5} {self.sign} {self.text}"


@attrs.frozen
class Excerpt:
    path: str
    note: str  # such as "new file"
    rows: Sequence[Row] = ()

    @property
    def heading(self) -> str:
        return one_line(f"=== {self.path} ({self.note})")

    def __str__(self) -> str:
        """Only a heading begins at the margin, so no line of a file can pass for one."""
        lines, last = [self.heading], 0
        for row in self.rows:
            if row.number > last + 1:
                lines.append("  ...")
            lines.append(str(row))
            last = row.number
        return "\n".join(lines)


@attrs.frozen
class Material:
    excerpts: Sequence[Excerpt]
    left_out: Sequence[str] = ()  # on purpose, each as "path: reason"
    unread: Sequence[str] = ()  # it ought to be read, and cannot be

    @property
    def content(self) -> list[str]:
        """An opinion holds for as long as this is the same."""
        return [*map(str, self.excerpts), *self.left_out, *self.unread]

    def find(self, path: str) -> Excerpt | None:
        """Find an excerpt by the name that a model gives it, which may have a folder too many or too few."""
        name = "/" + path.strip().replace("\\", "/").removeprefix("./").lstrip("/")
        exact, close = [], []
        for excerpt in self.excerpts:
            own = f"/{excerpt.path}"
            if own == name:
                exact.append(excerpt)
            elif name.endswith(own) or own.endswith(name):
                close.append(excerpt)
        found = exact or close
        return found[0] if len(found) == 1 else None

    def locate(self, quote: str, path: str | None = None) -> tuple[str, Row] | None:
        """Find a quotation, whatever its spacing: in `path` if possible, and on a changed row."""
        wanted = []
        for line in quote.splitlines():
            if text := _without_spaces(_WRAPPING.sub("", line.strip())):
                wanted.append(text)
        if not wanted:
            return None
        named = self.find(path) if path else None
        unchanged = None
        for excerpt in sorted(self.excerpts, key=lambda each: each is not named):
            for row in _quoted(wanted, excerpt.rows):
                if row.sign != " ":
                    return excerpt.path, row
                unchanged = unchanged or (excerpt.path, row)
        return unchanged


def _quoted(wanted: Sequence[str], rows: Sequence[Row]) -> list[Row]:
    """Return the rows that a quotation may begin on, the added ones first."""
    texts = [_without_spaces(row.text) for row in rows]
    whole = "".join(texts)
    if not all(line in whole for line in wanted):
        return []
    first, is_short = wanted[0], sum(map(len, wanted)) < SHORTEST_QUOTE
    containing, contained = [], []  # the latter for a quotation that joins several rows
    for row, text in zip(rows, texts, strict=True):
        if text == first or (first in text and not is_short):
            containing.append(row)
        elif len(text) >= SHORTEST_QUOTE and text in first:
            contained.append(row)
    return sorted(containing or contained, key=lambda row: row.sign != "+")


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def of_text(name: str, text: str, services: Services) -> Material:
    return Material([Excerpt(name, "whole text", list(_rows("+", 0, _lines(text, services))))])


def of_change(files: Iterable[FileChange], services: Services, *, skipping: bool = True) -> Material:
    """Excerpt a change. Source comes before documents, as the end of a long change may go unread."""
    excerpts, left_out, unread = [], [], []
    ordered = sorted(files, key=lambda file: (is_document(file.path), file.path))
    origins = _origins(ordered)
    moves = {}
    for new, old in origins.items():
        if PurePosixPath(new).suffix == PurePosixPath(old).suffix:
            moves[new] = old
    moved_away = {old for old in moves.values() if not is_restricted(old, services)}
    skipped = listed(services.settings.review.skip if skipping else ())
    for file in ordered:
        path, origin = file.path, origins.get(file.path, file.path)
        if path in moved_away:
            continue
        if is_restricted(path, services) or is_restricted(origin, services):
            unread.append(f"{path}: {RESTRICTED}")
        elif reason := withheld(origin, services) or withheld(path, services):
            if origin != path:
                reason = f"it was {origin}, and {reason}"
            left_out.append(f"{path}: {reason}")
        elif path in moves:
            excerpts.append(Excerpt(path, f"moved from {origin}, with no edit"))
        elif skipped(path):
            left_out.append(f"{path}: `review.skip` covers it")
        elif not (reason := _obstacle(file)):
            excerpts.append(_excerpt(file, services))
        elif file.is_deleted:
            excerpts.append(Excerpt(path, f"deleted, and not shown: {reason}"))
        elif _is_media(path):
            left_out.append(f"{path}: {reason}")
        else:
            unread.append(f"{path}: {reason}")
    return Material(excerpts, list(map(one_line, left_out)), list(map(one_line, unread)))


def is_restricted(path: str, services: Services) -> bool:
    return listed(services.settings.review.zones.restricted)(path)


def _origins(files: Sequence[FileChange]) -> dict[str, str]:
    """Map each new file to the deleted one that had the same content and mode, if there is one."""
    deleted = {file.before: file.path for file in files if file.is_deleted}
    origins = {}
    for file in files:
        if file.is_new and file.after in deleted:
            origins[file.path] = deleted.pop(file.after)
    return origins


def _is_media(path: str) -> bool:
    return not is_code(path) and (mimetypes.guess_type(path)[0] or "").startswith(_MEDIA)


def _obstacle(file: FileChange) -> str:
    """Return why a file cannot be shown, or "" if it can."""
    old, new = file.old or b"", file.new or b""
    if b"\0" in old or b"\0" in new:
        return "it is not text"
    if not file.is_protected or max(len(old), len(new)) > MOST_BYTES:
        return "it is too large to show"
    return ""


def _excerpt(file: FileChange, services: Services) -> Excerpt:
    old = _lines((file.old or b"").decode("utf-8-sig", "replace"), services)
    new = _lines((file.new or b"").decode("utf-8-sig", "replace"), services)
    rows: list[Row] = []
    for group in Aligner(old, new).get_grouped_opcodes(CONTEXT):
        for tag, old_start, old_end, start, end in group:
            if tag != "equal":
                removed = _rows("-", start, old[old_start:old_end])
                rows += (row._replace(number=start + 1) for row in removed)
            rows += _rows(" " if tag == "equal" else "+", start, new[start:end])
    notes = ["changed"]
    if file.is_new:
        notes = ["new file"]
    elif file.is_deleted:
        notes = ["deleted"]
    if file.after and file.after.is_link:
        notes.append("a symbolic link")
    if file.before and file.after and file.before.mode != file.after.mode:
        notes.append(f"mode {file.before.mode:o} becomes {file.after.mode:o}")
    if file.old and file.new and file.old != file.new and not rows:
        notes.append("only in its line endings, its encoding or a masked secret")
    return Excerpt(file.path, ", ".join(notes), rows)


def _lines(text: str, services: Services) -> list[str]:
    """Split a text into lines. It is masked while whole, as a secret may span lines."""
    lines = services.redactor.mask(masked_in_place(text)).removesuffix("\n").split("\n") if text else []
    return [line.removesuffix("\r") for line in lines]


def _rows(sign: str, start: int, lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(map(printable, lines), start + 1):
        for column in range(0, len(line) or 1, WIDTH):
            yield Row(number, sign, line[column : column + WIDTH])
