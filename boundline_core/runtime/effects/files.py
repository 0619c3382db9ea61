"""Reading and writing files: all that was asked for, or nothing."""

from __future__ import annotations

import contextlib
import errno
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import attrs

from boundline_core.checkout import writes
from boundline_core.checkout.changes import file_changes, replaced_file
from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.paths import locate
from boundline_core.checkout.surroundings import withhold_if_ignored
from boundline_core.errors import EffectError
from boundline_core.journal.events.effects import ReadFinished, WriteFinished, WriteStarted
from boundline_core.records.changes import Action, FileChange, Revision
from boundline_core.records.tree import Edit, Entry, parents
from boundline_core.runtime.effects.effect import Effect
from boundline_core.storage import MB, digest

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime

MAX_TEXT_BYTES = 5 * MB
_PATH_ERRORS = (
    *(errno.EACCES, errno.EEXIST, errno.EISDIR, errno.ELOOP),
    *(errno.ENAMETOOLONG, errno.ENOTDIR, errno.EPERM, errno.EROFS),
)

_UNDECODED = re.compile("[\udc80-\udcff]")


def read(effect: Effect, path: str) -> str:
    @_blaming_the_path(path)
    def perform() -> ReadFinished:
        located = check_read(effect, _in_checkout(effect.runtime, path), effect.summary)
        content = _text_bytes(effect.runtime, located)
        if content is None:
            raise EffectError(f"{path} does not exist.")
        text = _UNDECODED.sub("\ufffd", content.decode(errors="surrogateescape"))
        seen = (
            {located: digest(content)} if effect.scope.guarded else {}
        )  # a worker has not seen a guardian's
        return ReadFinished(summary=effect.summary, **effect.identity, path=located, result=text, seen=seen)

    return effect.settle(ReadFinished, perform).result


def check_read(effect: Effect, path: str, summary: str) -> str:
    """Return the plain form of `path`, if the guardians allow reading it."""
    located = locate(effect.runtime.checkout.root, path, writing=False)
    effect.guard(Action(kind="read", summary=summary, path=located), detail=located)
    return located


def revise(effect: Effect, revisions: Sequence[Revision]) -> None:
    def perform() -> WriteFinished:
        moved = [attrs.evolve(each, path=_in_checkout(effect.runtime, each.path)) for each in revisions]
        edits = plan_revisions(effect, moved)
        with _blaming_the_path(", ".join(edits)):
            return _write(effect, edits)

    with effect.runtime.file_lock.hold(exclusive=True):
        effect.settle(WriteFinished, perform)


def _in_checkout(runtime: Runtime, path: str) -> str:
    """Take an absolute path in the user's workspace for the same path in the checkout."""
    return runtime.paths.moved_to(runtime.checkout.root, path) if path.startswith("/") else path


def plan_revisions(effect: Effect, revisions: Sequence[Revision]) -> dict[str, Edit]:
    """Return the edits that these would make, if the guardians allow them."""
    runtime, checkout = effect.runtime, effect.runtime.checkout
    found: dict[str, Entry | None] = {}
    contents: dict[str, bytes | None] = {}
    for index, revision in enumerate(revisions):
        with _blaming_the_path(revision.path, index):
            path = locate(checkout.root, revision.path, follow=revision.revise is not None)
            if path not in found:
                found[path] = _as_last_seen(effect, path)
            try:
                contents[path] = _revised(runtime, revision, path, found[path], contents)
            except EffectError:
                if found[path] and revision.verb == "edit" and path not in runtime.session.seen:
                    check_read(effect, path, f"read {path}")  # the refusal may quote the file
                raise
    with _blaming_the_path(", ".join(contents)):
        edits = {path: checkout.plan_edit(path, found[path], new) for path, new in contents.items()}
        effect.guard(*map(_write_action, file_changes(checkout, edits)), detail=edits)
    return edits


def move(effect: Effect, edits: Mapping[str, Edit]) -> None:
    """Take back or repeat edits that are stored. The guardians have judged the effects that made them."""

    @_blaming_the_path(", ".join(edits))
    def perform() -> WriteFinished:
        if lost := [path for path, edit in edits.items() if not edit.is_protected]:
            raise EffectError(f"{lost[0]} is larger than `max_file_mb`.")
        return _write(effect, edits, moved=True)

    with effect.runtime.file_lock.hold(exclusive=True):
        effect.settle(WriteFinished, perform)


def put(effect: Effect, contents: Mapping[str, str | None]) -> None:
    """Write text of a stage's own, which no action guardian judges. None deletes a file."""
    checkout = effect.runtime.checkout

    @_blaming_the_path(", ".join(contents))
    def perform() -> WriteFinished:
        edits = {}
        for name, text in contents.items():
            path = locate(checkout.root, name, follow=False)
            content = None if text is None else text.encode(errors="surrogateescape")
            edits[path] = checkout.plan_edit(path, checkout.disk.entry(path), content)
        return _write(effect, edits)

    with effect.runtime.file_lock.hold(exclusive=True):
        effect.settle(WriteFinished, perform)


def _write(effect: Effect, wanted: Mapping[str, Edit], *, moved: bool = False) -> WriteFinished:
    checkout = effect.runtime.checkout
    edits = writes.with_folders(checkout.disk, wanted)
    effect.runtime.record(WriteStarted(summary=effect.summary, **effect.identity, edits=edits, moved=moved))
    for path, edit in wanted.items():
        if checkout.disk.entry(path) != edit.before:
            raise writes.stale_file(path)
    try:
        checkout.apply(edits)
    except OSError:
        checkout.revert(edits)
        raise
    return WriteFinished(summary=effect.summary, **effect.identity, result=None, edits=edits)


def _write_action(file: FileChange) -> Action:
    verb = "create" if file.is_new else "delete" if file.is_deleted else "edit"
    return Action(kind="write", summary=f"{verb} {file.path}", path=file.path, file=file)


def _as_last_seen(effect: Effect, path: str) -> Entry | None:
    """Return what is at `path`, provided that the worker has not read something else there."""
    entry, seen = effect.runtime.checkout.disk.entry(path), effect.runtime.session.seen.get(path)
    if effect.scope.guarded and entry and not entry.is_link and seen not in (None, entry.digest):
        raise writes.stale_file(path)
    if entry and not entry.is_protected:
        raise EffectError(f"{path} is too large for a checkpoint, or unreadable, so it is not for a worker.")
    return entry


def _revised(
    runtime: Runtime, revision: Revision, path: str, found: Entry | None, staged: Mapping[str, bytes | None]
) -> bytes | None:
    """Return a file's new content, or None to delete it. `staged` has that of the revisions before."""
    checkout, redactor = runtime.checkout, runtime.secrets.redactor
    if revision.revise is None:
        if staged.get(path, found) is None:
            raise EffectError(
                f"{path} {'is not a file' if (checkout.root / path).is_dir() else 'does not exist'}."
            )
        return None

    for folder in parents(path):
        place = folder.removesuffix("/")
        is_file = staged[place] is not None if place in staged else checkout.disk.entry(place)
        if is_file:
            raise EffectError(f"{place} is a file, not a folder.")
    old = staged[path] if path in staged else _text_bytes(runtime, path)
    if revision.verb == "create":
        if old is not None:
            raise EffectError(f"{path} exists. Edit it, or delete it first.")
        old = _deleted_text(checkout, path, found)

    text = None if old is None else old.decode(errors="surrogateescape")
    revised = revision.revise(redactor.mask(text))
    if revised is None:
        return None
    new = redactor.unmask(revised, text or "").encode(errors="surrogateescape")
    if len(new) > (limit := min(MAX_TEXT_BYTES, runtime.settings.max_file_mb * MB)):
        raise EffectError(f"{path} would be larger than {limit:,} bytes.")
    return new


def _deleted_text(checkout: Checkout, path: str, found: Entry | None) -> bytes | None:
    """Return the text that the session has deleted at `path`, or is about to."""
    replaced = replaced_file(checkout.session, path, found)
    if not replaced:
        return None
    content = checkout.disk.content(path) if found else checkout.snapshots.get(replaced.digest)
    return None if b"\0" in content else content


def _text_bytes(runtime: Runtime, path: str) -> bytes | None:
    file = runtime.checkout.root / path
    if not file.exists():
        return None
    runtime.secrets.learn_from([path])
    if not file.is_file():
        raise EffectError(f"{path} is not a file.")
    if file.stat().st_size > MAX_TEXT_BYTES:
        raise EffectError(f"{path} is larger than {MAX_TEXT_BYTES:,} bytes.")
    content = file.read_bytes()
    if b"\0" in content:
        raise EffectError(f"{path} is not a text file, or is in UTF-16.")
    withhold_if_ignored(runtime.checkout, runtime.writer, path, content)
    return content


@contextlib.contextmanager
def _blaming_the_path(path: str, index: int | None = None) -> Iterator[None]:
    """Turn what is wrong with a path or a text into a refusal, for the worker to fix. A full disk is none."""
    try:
        yield
        return
    except EffectError as error:
        refusal = error
    except UnicodeError:
        refusal = EffectError(f"The text for {path} is not valid Unicode.")
    except OSError as error:
        if error.errno not in _PATH_ERRORS:
            raise
        refusal = EffectError(f"{path}: {error.strerror}.")
    refusal.index = index
    raise refusal
