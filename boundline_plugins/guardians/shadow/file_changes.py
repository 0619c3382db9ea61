"""What commands did that a worker would have had to ask for. It is asked about before the step passes."""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from boundline_core.api import Change, Event, Finding, Services
from boundline_plugins._shared.secrets.sensitive import SECRET_FILE, listed, sensitive_kind
from boundline_plugins.guardians.shadow import ignored
from boundline_plugins.guardians.shadow.files import denial, is_watched, question

_RULES = re.compile(r"\.boundline/(config\.toml|workflows\.toml|guardians/)")  # the gate asks about these


class _Deed(NamedTuple):
    before: Mapping[str, Any] | None
    is_ignored: bool
    was_named: bool  # by a command, or an agent's request, that was approved or allowed
    by_call: bool


def mark(services: Services) -> None:
    """Note what is ignored and there, as an attempt begins."""
    if services.settings.shadow != "off" and (paths := ignored.precious(services)):
        services.record("ignored", "", paths=paths)


def judge(change: Change, services: Services) -> Iterator[Finding]:
    settings, events = services.settings, _of_this_step(services)
    deeds = _deeds(events, asked=not settings.sandbox or settings.shadow == "strict")
    # An outside worker's deletions are the operator's to undo, and so are an adapter's own.
    outside = any(event.data.get("trusted") and "turn" not in event.data for event in events)
    moved = {file.after.digest for file in change.files if file.is_new and file.after}
    for file in (file for file in change.files if file.path in deeds):
        path, verb = file.path, "deleted" if file.is_deleted else "wrote"
        is_moved = file.before and file.before.digest in moved
        lost = file.is_deleted and not (outside or deeds[path].by_call or is_moved)
        if listed(settings.deny_paths)(path):
            yield denial(path)
        elif deeds[path].was_named or not is_watched(path, settings) or _RULES.match(path):
            continue
        elif kind := sensitive_kind(path):
            yield question(file, f"A command {verb} {path}, {kind}.")
        elif lost or settings.shadow == "strict":
            yield question(file, f"A command {verb} {path}.")
    for path, deed in deeds.items():
        if deed.is_ignored and deed.before and not path.endswith("/") and not _is_back(path, deed, services):
            if listed(settings.deny_paths)(path):
                yield denial(path)
            elif SECRET_FILE.search(path) and is_watched(path, settings) and not (deed.was_named or outside):
                message = f"A command changed or deleted {path}, a file for secrets."
                yield Finding(severity="risk", message=message, path=path, always=f"write {path}")
    if not outside:
        yield from _vanished(events, services)


def _vanished(events: list[Event], services: Services) -> Iterator[Finding]:
    """What git ignores is in no change, so its loss would pass unseen."""
    commands = [event for event in events if event.kind == "effect.started" and "command" in event.data]
    if not commands:
        return
    words = [word for event in commands if _is_from_model(event) for word in _words(event)]
    marks = [event for event in services.events("ignored") if event.seq < events[0].seq]
    for path in marks[-1].data["paths"] if marks else ():
        is_gone = not os.path.lexists(services.root / path) and not SECRET_FILE.search(path)
        if is_gone and is_watched(path, services.settings) and not any(_names(each, path) for each in words):
            message = f"{path}, which git ignores, is gone. `undo` may not bring it back."
            yield Finding(severity="risk", message=message, path=path, always=f"delete {path}")


def _is_from_model(started: Event) -> bool:
    return started.data.get("on_resume") == "ask" and not started.data["trusted"]


def _words(started: Event) -> list[str]:
    return re.findall(r"""[^\s;&|<>"']+""", started.data["command"])


def _of_this_step(services: Services) -> list[Event]:
    """The effects since the last step passed, less those on trees that were only tried.

    Outside an attempt only a trusted program counts: an adapter, or a worker that drafts for it.
    """
    events: list[Event] = []
    programs: set[str] = set()
    working = in_trial = False
    for event in (event for event in services.events_after(0) if event.source == "core"):
        if event.kind.startswith("trial."):
            in_trial = event.kind == "trial.started"
        elif event.kind == "attempt.started":
            working = True
        elif event.kind == "restore.finished" or event.data.get("outcome") == "passed":
            events, working = [], False
        elif event.kind.startswith("effect.") and not in_trial:
            if event.data.get("trusted"):
                programs.add(event.data["key"])
            if working or event.data["key"] in programs:
                events.append(event)
    return events


def _deeds(events: list[Event], *, asked: bool) -> dict[str, _Deed]:
    """The paths that a command was the last to change, or changed in any candidate that was set aside."""
    deeds: dict[str, _Deed] = {}
    aside: dict[str, _Deed] = {}
    words: dict[str, list[str]] = {}  # of each command that was asked about, by its key
    calls = {event.data["key"] for event in events if "turn" in event.data}
    for event in events:
        data = event.data
        if event.kind == "effect.started":
            words[data["key"]] = _words(event) if asked and _is_from_model(event) else []
            if data.get("moved"):
                aside = {path: deed for path, deed in deeds.items() if not deed.was_named} | aside
            continue
        for key in ("edits", "edits_around"):
            for path, edit in data.get(key, {}).items():
                first = deeds.pop(path, None)
                if data["effect"] == "run":
                    named = any(_names(word, path) for word in words.get(data["key"], ()))
                    named |= data.get("permitted", {}).get(path, "") == (edit["after"] or {}).get("digest")
                    before = first.before if first else edit["before"]
                    deeds[path] = _Deed(
                        before, is_ignored=key != "edits", was_named=named, by_call=data["key"] in calls
                    )
    return deeds | aside


def _names(word: str, path: str) -> bool:
    word = posixpath.normpath(word)
    return fnmatchcase(path, word) or path.startswith(f"{word}/")


def _is_back(path: str, deed: _Deed, services: Services) -> bool:
    file, digest = services.root / path, (deed.before or {}).get("digest")
    return file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == digest
