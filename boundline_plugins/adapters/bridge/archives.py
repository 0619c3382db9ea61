"""Following planning documents that an adapter moves, copies or packs, which is no work on the goal."""

import contextlib
import posixpath
import re
from collections.abc import Collection, Iterator

from boundline_core.api import BoundlineError, Checkpoints, EffectFinished, FileChange, Flow, Services
from boundline_plugins._shared.source.kinds import is_code, is_document
from boundline_plugins.adapters.bridge.artifacts import FEATURE_POINTER

_ARCHIVE = re.compile(r"\.(zip|tar|tgz|gz|bz2|xz|zst)$")
_RECORDS = re.compile(r"(^|/)\.?(\w*specs?|archived?|plans?|proposals?|tasks)/", re.IGNORECASE)
_TICK = re.compile(r"\[[ xX]\]|\W")


def note_moves(flow: Flow, services: Services, *, is_leased: bool) -> None:
    """Note as planning documents the files into which those have gone, and what was filed beside them.

    Without a lease every edit is the adapter's, and so a document that it moves is taken for one.
    """
    if is_leased and not flow.paperwork:
        return
    named = {path for step, _ in flow.steps for path in step.files}
    files = [file for file in services.change().files if not is_code(file.path) and file.path not in named]
    others = [file for file in files if file.path not in flow.paperwork]
    if not others:
        return
    documents = [_lines(content) for content in _versions(flow.paperwork, services)]
    gone = [path for path in flow.paperwork - {FEATURE_POINTER} if not (services.root / path).exists()]
    moved = {file.path for file in others if _holds(file, documents) or _may_be_one_of(file, gone)}
    for old in others:
        if old.is_deleted and is_document(old.path) and not is_leased:
            lines = [_lines(old.old)]
            if places := [new.path for new in others if _holds(new, lines)]:
                moved.update([old.path, *places])
    folders = {posixpath.dirname(path) for path in (*moved, *gone)} - {""}
    for file in others:  # such as a summary, or the folder's own data
        if (file.is_new or file.is_deleted) and posixpath.dirname(file.path) in folders:
            moved.add(file.path)
    if (moved or gone) and not is_leased:  # such as the spec into which it merges a proposal
        moved.update(file.path for file in others if _RECORDS.search(file.path))
    flow.note_paperwork(moved)


def _versions(paths: Collection[str], services: Services) -> Iterator[bytes]:
    """Yield the texts that these files have had, as one may be gone that was in no commit."""
    digests = {services.outset[path].digest for path in paths if path in services.outset}
    for event in services.events_of(EffectFinished):
        for path, edit in event.edits.items():
            if path in paths:
                digests.update(side.digest for side in (edit.before, edit.after) if side)
    for digest in digests:
        with contextlib.suppress(BoundlineError):  # it was too large for the checkpoints
            yield services.get(Checkpoints).get(digest)


def _lines(content: bytes | None) -> set[str]:
    """Return its lines without their ticks and their markup."""
    lines = (content or b"").decode(errors="replace").splitlines()
    return {_TICK.sub("", line).lower() for line in lines} - {""}


def _holds(file: FileChange, documents: list[set[str]]) -> bool:
    """Return whether the file has gained most of the lines of one of these documents."""
    added = _lines(file.new) - _lines(file.old)
    return any(2 * len(added & lines) > len(lines) for lines in documents)


def _may_be_one_of(file: FileChange, gone: Collection[str]) -> bool:
    """Return whether a new file is an archive, or has the name of a document that is gone."""
    name = posixpath.basename(file.path)
    is_alike = any(name.endswith(posixpath.basename(path)) or _ARCHIVE.search(name) for path in gone)
    return file.is_new and is_alike
