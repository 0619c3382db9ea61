"""What commands did that a worker would have had to ask for. It is asked about before the step passes."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from boundline_core.api import (
    Change,
    EffectEvent,
    Entry,
    FileChange,
    Finding,
    PluginEvent,
    ProcessStarted,
    Services,
    Settings,
)
from boundline_plugins._shared.secrets.sensitive import SECRET_FILE, listed, sensitive_kind
from boundline_plugins.guardians.shadow import ignored, step_effects
from boundline_plugins.guardians.shadow.files import denial, is_watched, question
from boundline_plugins.guardians.shadow.step_effects import CommandEdit

_RULES = re.compile(r"\.boundline/(config\.toml|workflows\.toml|guardians/)")  # the gate asks about these


class IgnoredMarked(PluginEvent, kind="ignored"):
    """The ignored files and folders that are there as an attempt begins."""

    paths: tuple[str, ...]


def mark(services: Services) -> None:
    is_at_risk = services.settings.shadow != "off" and not services.in_copy
    if is_at_risk and (paths := ignored.irreplaceable(services)):
        services.emit(IgnoredMarked(summary="", paths=tuple(paths)))


def judge(change: Change, services: Services) -> Iterator[Finding]:
    settings = services.settings
    effects = step_effects.since_last_pass(services.events_after(0))
    were_asked = not settings.sandbox or settings.shadow == "strict"
    edits = step_effects.edits_by_commands(effects, were_asked=were_asked)
    may_delete = step_effects.has_outside_worker(effects)  # its deletions are the operator's to undo

    yield from _in_the_tree(change.files, edits, settings, may_delete=may_delete)
    yield from _outside_the_tree(edits, services, may_delete=may_delete)
    if not (may_delete or services.in_copy):
        yield from _vanished(effects, services)


def _in_the_tree(
    files: Sequence[FileChange], edits: Mapping[str, CommandEdit], settings: Settings, *, may_delete: bool
) -> Iterator[Finding]:
    """Judge the files of the change that a command wrote or deleted. A move is no deletion."""
    new_contents = {file.after.digest for file in files if file.is_new and file.after}
    for file in files:
        path, edit = file.path, edits.get(file.path)
        if edit is None:
            continue
        verb = "deleted" if file.is_deleted else "wrote"
        was_moved = file.before and file.before.digest in new_contents
        is_lost = file.is_deleted and not (may_delete or edit.by_call or was_moved)
        if listed(settings.deny_paths)(path):
            yield denial(path)
        elif edit.was_named or not is_watched(path, settings) or _RULES.match(path):
            continue
        elif kind := sensitive_kind(path):
            yield question(file, f"A command {verb} {path}, {kind}.")
        elif is_lost or settings.shadow == "strict":
            yield question(file, f"A command {verb} {path}.")


def _outside_the_tree(
    edits: Mapping[str, CommandEdit], services: Services, *, may_delete: bool
) -> Iterator[Finding]:
    """Judge the ignored files that were there before a command changed them."""
    settings = services.settings
    for path, edit in edits.items():
        if not edit.is_ignored or not edit.before or path.endswith("/"):
            continue
        if _is_back(services.root / path, edit.before):
            continue
        if listed(settings.deny_paths)(path):
            yield denial(path)
        elif SECRET_FILE.search(path) and is_watched(path, settings) and not (edit.was_named or may_delete):
            message = f"A command changed or deleted {path}, a file for secrets."
            yield Finding(
                severity="risk", rule="secret-file", message=message, path=path, always=f"write {path}"
            )


def _vanished(effects: Sequence[EffectEvent], services: Services) -> Iterator[Finding]:
    """Ask about ignored paths that are gone. They are in no change, so their loss would pass unseen."""
    commands = ProcessStarted.among(effects)
    if not commands:
        return
    marks = [mark for mark in services.events_of(IgnoredMarked) if mark.seq < effects[0].seq]
    if not marks:
        return
    words = [word for command in commands for word in step_effects.words_from_model(command)]
    for path in marks[-1].paths:
        if os.path.lexists(services.root / path) or SECRET_FILE.search(path):
            continue
        if is_watched(path, services.settings) and not step_effects.is_named(path, words):
            message = f"{path}, which git ignores, is gone. `undo` may not bring it back."
            yield Finding(
                severity="risk", rule="ignored-file", message=message, path=path, always=f"delete {path}"
            )


def _is_back(file: Path, before: Entry) -> bool:
    return file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == before.digest
