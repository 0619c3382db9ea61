"""The diff, as numbered rows. Secrets are found in whole files, as a hunk may hold only part of one."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs

from boundline_core.api import BoundlineError, FileChange, Redactor
from boundline_plugins._shared.secrets.patterns import find_secrets
from boundline_plugins._shared.source.alignment import Aligner
from boundline_plugins.commands.report.inputs import SessionData
from boundline_plugins.commands.report.marks import Margin, Sign

MOST_BYTES, ROWS_OF_A_FILE = 1_000_000, 1000


class Limit(NamedTuple):
    files: int
    rows: int


class Row(NamedTuple):
    kind: str  # add, del, same or gap
    old: int | None = None
    new: int | None = None
    text: str = ""
    note: str = ""  # about the line's end


@attrs.frozen
class FileDiff:
    path: str
    what: str
    note: str = ""
    rows: Sequence[Row] = ()
    cut: int = 0  # rows
    added: int = 0
    removed: int = 0
    signs: Mapping[int, Sequence[Sign]] = attrs.Factory(dict)  # by line of the new file


class Diff(NamedTuple):
    files: Sequence[FileDiff]
    cut: int  # files


def diff_of(
    files: Sequence[FileChange], session: SessionData, limit: Limit, margin: Margin | None = None
) -> Diff:
    found, room = [], limit.rows
    for file in files[: limit.files]:
        diff = _diff(file, session, min(room, ROWS_OF_A_FILE), limit)
        if margin:
            diff = attrs.evolve(
                diff, signs=margin.signs(file.path, [row.new for row in diff.rows if row.new])
            )
        found.append(diff)
        room -= len(diff.rows)
    return Diff(found, len(files) - len(found))


def _diff(file: FileChange, session: SessionData, room: int, limit: Limit) -> FileDiff:
    what = "modified"
    if file.is_new or file.is_deleted:
        what = "added" if file.is_new else "deleted"
    if file.path in session.secret_files:
        return FileDiff(file.path, what, "This file is for secrets, so its content is not shown.")
    if file.path in session.ignored_files:
        return FileDiff(file.path, what, "Git ignores this file, so only `boundline diff` shows its content.")
    if not file.is_protected:
        return FileDiff(
            file.path, what, "This file is too large for checkpoints, so its content is not known."
        )
    if not room:
        return FileDiff(file.path, what, f"Not shown: the diff is cut at {limit.rows:,} lines.")
    try:
        old, new = file.old or b"", file.new or b""
    except BoundlineError as error:
        return FileDiff(file.path, what, str(error))
    if b"\0" in old or b"\0" in new:
        return FileDiff(file.path, what, f"A binary file: {len(old):,} bytes before, {len(new):,} after.")
    if max(len(old), len(new)) > MOST_BYTES:
        return FileDiff(file.path, what, f"Not shown: the file is over {MOST_BYTES:,} bytes.")
    rows = list(_rows(old.decode(errors="replace"), new.decode(errors="replace"), session.redactor))
    added, removed = (sum(row.kind == kind for row in rows) for kind in ("add", "del"))
    note = "" if rows else "An empty file."
    if file.before and file.after and file.before.mode != file.after.mode:
        note = f"Its mode changed from {file.before.mode:o} to {file.after.mode:o}."
    return FileDiff(file.path, what, note, rows[:room], len(rows[room:]), added, removed)


def _rows(old: str, new: str, redactor: Redactor) -> Iterator[Row]:
    before, after = (_lines(_masked(text, redactor)) for text in (old, new))
    show_line_ends = bool(old and new) and ("\r\n" in old) != ("\r\n" in new)

    def row(kind: str, first: int | None, second: int | None, line: str) -> Row:
        if not line.endswith("\n"):
            note = "no newline at end"
        else:
            note = "CRLF" if show_line_ends and line.endswith("\r\n") else ""
        return Row(kind, first, second, line.removesuffix("\r\n").removesuffix("\n"), note)

    for number, hunk in enumerate(Aligner(_lines(old), _lines(new)).get_grouped_opcodes()):
        if number:
            yield Row("gap")
        for tag, start, end, new_start, new_end in hunk:
            if tag == "equal":
                for old_index, new_index in enumerate(range(new_start, new_end), start):
                    yield row("same", old_index + 1, new_index + 1, after[new_index])
                continue
            for index in range(start, end):
                yield row("del", index + 1, None, before[index])
            for index in range(new_start, new_end):
                yield row("add", None, index + 1, after[index])


def _lines(text: str) -> list[str]:
    """Return the lines with their ends. Unlike `splitlines`, this breaks only where git does."""
    return io.StringIO(text, newline="\n").readlines()


def _masked(text: str, redactor: Redactor) -> str:
    """Return the text without its secrets, and with as many lines as it had."""
    parts, position = [], 0
    for secret in find_secrets(text):
        parts += [text[position : secret.start], re.sub(".+", "[secret]", text[secret.start : secret.end])]
        position = secret.end
    return "\n".join(map(redactor.mask, "".join([*parts, text[position:]]).split("\n")))
