"""Judging a read or a write."""

import os
from collections.abc import Iterable, Iterator

from boundline_core.api import (
    Action,
    EffectFinished,
    FileChange,
    Finding,
    PlanningDocumentsNoted,
    Services,
    Settings,
    WriteFinished,
)
from boundline_plugins._shared.secrets.sensitive import SECRET_FILE, PrivateFiles, listed, sensitive_kind

MOST_DIFF_LINES = 500


def judge(action: Action, services: Services) -> Iterator[Finding]:
    path, file, settings = str(action.path), action.file, services.settings
    if listed(settings.deny_paths)(path):
        yield denial(path)
    elif not is_watched(path, settings):
        return
    elif file is None:
        if SECRET_FILE.search(path):
            message = f"It would read {path}, a file for secrets. Their values would be masked."
            yield Finding(severity="risk", message=message, path=path, always=f"read {path}")
        elif private_among([path], services):
            message = f"It would read {path}, which git ignores and which may hold secrets."
            yield Finding(severity="risk", message=message, path=path, always=f"read {path}")
    elif kind := sensitive_kind(path):
        yield question(file, f"It would {action.summary}, {kind}.")
    elif action.planning:
        yield question(file, f"It would {action.summary} while planning.")
    elif settings.shadow == "strict" or (file.is_deleted and not _is_workers_own(path, services)):
        yield question(file, f"It would {action.summary}.")


def is_watched(path: str, settings: Settings) -> bool:
    return settings.shadow != "off" and not listed(settings.allow_paths)(path)


def private_among(paths: Iterable[str], services: Services) -> list[str]:
    """Return the ignored files that take a question to read, beyond those that are named for secrets.

    Planning documents take none, nor does a file that the session has created.
    """
    private = PrivateFiles(services)
    found = [
        path
        for path in paths
        if (path in private or f"{path}/" in private.places)
        and not SECRET_FILE.search(path)
        and is_watched(path, services.settings)
        and os.path.lexists(services.root / path)
    ]
    if not found:
        return []
    known = {path for event in services.events_of(PlanningDocumentsNoted) for path in event.paths}
    for effect in services.events_of(EffectFinished):
        known.update(path for path, edit in effect.edits.items() if not edit.before)
    return [path for path in found if path not in known]


def denial(path: str) -> Finding:
    return Finding(message=f"{path} is among the `deny_paths`.", path=path, fix="Leave it as it was.")


def question(file: FileChange, message: str) -> Finding:
    lines = file.diff().removesuffix("\n").split("\n")
    if (more := len(lines) - MOST_DIFF_LINES) > 0:
        lines[MOST_DIFF_LINES:] = [f"[And {more:,} more lines.]"]
    always = f"{'delete' if file.is_deleted else 'write'} {file.path}"
    key = file.after.digest if file.after else ""
    return Finding(
        severity="risk", message=message, path=file.path, detail="\n".join(lines), always=always, key=key
    )


def _is_workers_own(path: str, services: Services) -> bool:
    """Return whether the worker wrote this file from nothing, and nobody has changed it since."""
    writes = reversed(services.events_of(WriteFinished))
    written = next((write.edits[path].after for write in writes if path in write.edits), None)
    if written is None:
        return False
    now = next((file for file in services.change().files if file.path == path), None)
    return bool(now and now.is_new and now.after and now.after.digest == written.digest)
