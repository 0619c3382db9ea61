"""What the journal says of the current step: its commands, and the files that each of them changed."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from boundline_core import api


class CommandEdit(NamedTuple):
    """How a command came to change a path."""

    before: api.Entry | None  # the first of the commands that changed it
    is_ignored: bool  # by git; or it is a folder
    was_named: bool  # by a command, or an agent's request, that was approved or allowed
    by_call: bool  # of a program such as an adapter


def since_last_pass(events: Iterable[api.Event]) -> list[api.EffectEvent]:
    """Return the effects since the last step passed, less those on trees that were only tried.

    Outside an attempt only a trusted program counts: an adapter, or a worker that makes candidates for it.
    """
    effects: list[api.EffectEvent] = []
    trusted_keys: set[str] = set()
    is_working = False
    for event in events:
        match event:
            case api.EffectEvent() if not event.in_trial:
                if isinstance(event, api.ProcessStarted) and event.trusted:
                    trusted_keys.add(event.key)
                if is_working or event.key in trusted_keys:
                    effects.append(event)
            case api.AttemptStarted():
                is_working = True
            case api.RestoreFinished() | api.AttemptFinished(outcome="passed"):
                effects, is_working = [], False
    return effects


def edits_by_commands(effects: Sequence[api.EffectEvent], *, were_asked: bool) -> dict[str, CommandEdit]:
    """Return the paths that a command was the last to change, or changed in a candidate that was set aside.

    `were_asked` says that the model's commands ran only with the operator's leave.
    """
    latest: dict[str, CommandEdit] = {}
    set_aside: dict[str, CommandEdit] = {}
    approved_words: dict[str, list[str]] = {}  # of each command, by its key
    calls = {event.key for event in effects if isinstance(event, api.CallStarted)}
    for event in effects:
        match event:
            case api.ProcessStarted() if were_asked:
                approved_words[event.key] = words_from_model(event)
            case api.WriteStarted(moved=True):
                unnamed = {path: edit for path, edit in latest.items() if not edit.was_named}
                set_aside = unnamed | set_aside
            case api.EffectEnded():
                words = approved_words.get(event.key, [])
                for edits, is_ignored in (event.edits, False), (event.edits_around, True):
                    for path, edit in edits.items():
                        earlier = latest.pop(path, None)
                        if event.effect == "run":
                            latest[path] = CommandEdit(
                                before=earlier.before if earlier else edit.before,
                                is_ignored=is_ignored,
                                was_named=is_named(path, words) or _was_permitted(path, edit, event),
                                by_call=event.key in calls,
                            )
    return latest | set_aside


def has_outside_worker(effects: Iterable[api.EffectEvent]) -> bool:
    """Return whether a program, an agent or the host did the work, as the operator chose."""
    return any(
        isinstance(event, api.ProcessStarted) and event.trusted and not isinstance(event, api.CallStarted)
        for event in effects
    )


def words_from_model(started: api.ProcessStarted) -> list[str]:
    """Return the words of a command that a model wrote. Any other command has none."""
    if started.on_resume != "ask" or started.trusted:
        return []
    return re.findall(r"""[^\s;&|<>"']+""", started.command)


def is_named(path: str, words: Iterable[str]) -> bool:
    """Return whether one of the words is the path, a pattern for it, or a folder that holds it."""
    names = map(posixpath.normpath, words)
    return any(fnmatchcase(path, name) or path.startswith(f"{name}/") for name in names)


def _was_permitted(path: str, edit: api.Edit, ended: api.EffectEnded) -> bool:
    digest = edit.after.digest if edit.after else None
    return path in ended.permitted and ended.permitted[path] == digest
