"""Reading and writing files: all that was asked for, or nothing."""

import contextlib
import errno
import re
from collections.abc import Iterator, Mapping, Sequence

from boundline_core.checkout import writes
from boundline_core.checkout.paths import locate
from boundline_core.errors import EffectError
from boundline_core.records.changes import Action, FileChange, Revision
from boundline_core.records.tree import Edit, Entry, parents
from boundline_core.runtime import recovery
from boundline_core.runtime.effects.effect import Effect
from boundline_core.runtime.runtime import Runtime
from boundline_core.storage import MB, digest

MAX_TEXT_BYTES = 5 * MB
_PATH_ERRORS = (
    *(errno.EACCES, errno.EEXIST, errno.EISDIR, errno.ELOOP),
    *(errno.ENAMETOOLONG, errno.ENOTDIR, errno.EPERM, errno.EROFS),
)
_UNDECODED = re.compile("[\udc80-\udcff]")


def read(effect: Effect, path: str) -> str:
    @_blaming_the_path(path)
    def perform() -> str:
        located = vet_reading(effect, path, effect.summary)
        content = _text_bytes(effect.runtime, located)
        if content is None:
            raise EffectError(f"{path} does not exist.")
        if effect.guarded:  # what a guardian reads, the worker has not seen
            effect.facts["seen"] = {located: digest(content)}
        return _UNDECODED.sub("\ufffd", content.decode(errors="surrogateescape"))

    return effect.settle(str, perform)


def vet_reading(effect: Effect, path: str, summary: str) -> str:
    located = locate(effect.runtime.layout.root, path, writing=False)
    effect.guard(Action(kind="read", summary=summary, path=located), edits=located)
    return located


def revise(effect: Effect, revisions: Sequence[Revision]) -> None:
    def perform() -> None:
        edits = vet(effect, revisions)
        with _blaming_the_path(", ".join(edits)):
            _write(effect, edits)

    with effect.runtime.changing.take(alone=True):
        effect.settle(type(None), perform)


def vet(effect: Effect, revisions: Sequence[Revision]) -> dict[str, Edit]:
    """The edits that these would make, if the guardians allow them."""
    runtime, found, contents = effect.runtime, dict[str, Entry | None](), dict[str, bytes | None]()
    for index, revision in enumerate(revisions):
        with _blaming_the_path(revision.path, index):
            path = locate(runtime.disk.root, revision.path, follow=revision.revise is not None)
            if path not in found:
                found[path] = _as_last_seen(effect, path)
            try:
                contents[path] = _revised(runtime, revision, path, found[path], contents)
            except EffectError:
                if found[path] and revision.verb == "edit" and path not in runtime.session.seen:
                    vet_reading(effect, path, f"read {path}")  # the refusal may quote the file
                raise
    with _blaming_the_path(", ".join(contents)):
        edits = {path: _prepare(runtime, path, found[path], new) for path, new in contents.items()}
        effect.guard(*map(_writing, runtime.files(edits)), edits=edits)
    return edits


def move(effect: Effect, edits: Mapping[str, Edit]) -> None:
    """Take back or repeat edits that are stored. The guardians have judged the effects that made them."""

    @_blaming_the_path(", ".join(edits))
    def perform() -> None:
        if lost := [path for path, edit in edits.items() if not edit.is_protected]:
            raise EffectError(f"{lost[0]} is larger than `max_file_mb`.")
        _write(effect, edits, moved=True)

    with effect.runtime.changing.take(alone=True):
        effect.settle(type(None), perform)


def _write(effect: Effect, wanted: Mapping[str, Edit], **intent: bool) -> None:
    disk, read = effect.runtime.disk, effect.runtime.checkpoints.get
    edits = writes.with_folders(disk, wanted)
    effect.record("started", edits=edits, **intent)
    for path, edit in wanted.items():
        if disk.entry(path) != edit.before:
            raise _stale(path)
    try:
        writes.apply(disk, edits, read)
    except OSError:
        writes.put_back(disk, edits, read)
        raise
    effect.facts["edits"] = edits


@contextlib.contextmanager
def trial(runtime: Runtime, contents: Mapping[str, bytes | None], notice: str) -> Iterator[None]:
    disk, touched = runtime.disk, runtime.session.touched
    if runtime.session.trial:
        raise EffectError("Trials cannot be nested.")
    edits = {}
    for name, new in contents.items():
        path = name if name in runtime.base.files or name in touched else locate(disk.root, name)
        original = runtime.as_kept(path, touched[path].before) if path in touched else None
        if Edit(runtime.base.files.get(path, original), found := disk.entry(path)).is_protected:
            edits[path] = _prepare(runtime, path, found, new)
    edits = writes.with_folders(disk, edits)
    runtime.record("trial.started", notice, edits=edits)
    try:
        writes.apply(disk, edits, runtime.checkpoints.get)
        yield
    finally:
        try:
            recovery.settle_effects(runtime)
        finally:
            recovery.end_trial(runtime)


def _writing(file: FileChange) -> Action:
    verb = "create" if file.is_new else "delete" if file.is_deleted else "edit"
    return Action(kind="write", summary=f"{verb} {file.path}", path=file.path, file=file)


def _as_last_seen(effect: Effect, path: str) -> Entry | None:
    """What is at `path`, provided that the worker has not read something else there."""
    entry, seen = effect.runtime.disk.entry(path), effect.runtime.session.seen.get(path)
    if effect.guarded and entry and not entry.is_link and seen not in (None, entry.digest):
        raise _stale(path)
    if entry and not entry.is_protected:
        raise EffectError(f"{path} is too large for a checkpoint, or unreadable, so it is not for a worker.")
    return entry


def _revised(
    runtime: Runtime, revision: Revision, path: str, found: Entry | None, staged: Mapping[str, bytes | None]
) -> bytes | None:
    root = runtime.layout.root
    if revision.revise is None:
        if staged.get(path, found) is None:
            raise EffectError(f"{path} {'is not a file' if (root / path).is_dir() else 'does not exist'}.")
        return None
    for place in (parent[:-1] for parent in parents(path)):
        if staged[place] is not None if place in staged else runtime.disk.entry(place):
            raise EffectError(f"{place} is a file, not a folder.")
    old = staged[path] if path in staged else _text_bytes(runtime, path)
    if revision.verb == "create":
        if old is not None:
            raise EffectError(f"{path} exists. Edit it, or delete it first.")
        if former := _former(runtime, path, found):
            old = runtime.disk.content(path) if found else runtime.checkpoints.get(former.digest)
            old = None if b"\0" in old else old
    text = None if old is None else old.decode(errors="surrogateescape")
    revised = revision.revise(runtime.redactor.mask(text))
    if revised is None:
        return None
    new = runtime.redactor.unmask(revised, text or "").encode(errors="surrogateescape")
    if len(new) > (limit := min(MAX_TEXT_BYTES, runtime.settings.max_file_mb * MB)):
        raise EffectError(f"{path} would be larger than {limit:,} bytes.")
    return new


def _text_bytes(runtime: Runtime, path: str) -> bytes | None:
    file = runtime.layout.root / path
    if not file.exists():
        return None
    runtime.conceal_secrets_in([path])
    if not file.is_file():
        raise EffectError(f"{path} is not a file.")
    if file.stat().st_size > MAX_TEXT_BYTES:
        raise EffectError(f"{path} is larger than {MAX_TEXT_BYTES:,} bytes.")
    content = file.read_bytes()
    if b"\0" in content:
        raise EffectError(f"{path} is not a text file, or is in UTF-16.")
    runtime.handling(path, content)
    return content


def _prepare(runtime: Runtime, path: str, before: Entry | None, new: bytes | None) -> Edit:
    """Store both sides of a write before it happens: no checkpoint, no edit."""
    if before:
        old = runtime.disk.content(path)
        if runtime.keep(old) != before.digest:
            raise _stale(path)
        runtime.handling(path, old)
    if new is None:
        return Edit(before, None)
    runtime.handling(path, new)
    name, original = runtime.keep(new), runtime.base.files.get(path)
    if original and original.digest == name and (before is None or before.is_link):
        return Edit(before, original)
    former = _former(runtime, path, before)
    return Edit(before, Entry(name, former.mode if former else writes.NEW_FILE))


def _former(runtime: Runtime, path: str, found: Entry | None) -> Entry | None:
    """The plain file that a write replaces, even if the session has deleted it first."""
    deeds = runtime.session.ledger.deeds.get(path)
    entry = found or (deeds[-1].edit.before if deeds and path in runtime.session.touched else None)
    return entry if entry and entry.is_protected and not entry.is_link else None


def _stale(path: str) -> EffectError:
    return EffectError(f"{path} has changed since it was read, so nothing was written. Read it again.")


@contextlib.contextmanager
def _blaming_the_path(path: str, index: int | None = None) -> Iterator[None]:
    """What is wrong with a path or a text is the worker's to mend. A full disk is not."""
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
