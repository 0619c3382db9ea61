"""Judging a read or a write."""

import os
import posixpath
from collections.abc import Iterable, Iterator

from boundline_core.api import (
    Action,
    AttemptFinished,
    AttemptResumed,
    AttemptStarted,
    EffectFinished,
    FileChange,
    Finding,
    PlanningDocumentsNoted,
    Services,
    Settings,
    StageStarted,
    WriteFinished,
)
from boundline_plugins._shared.secrets.sensitive import SECRET_FILE, PrivateFiles, listed, sensitive_kind
from boundline_plugins._shared.source.kinds import is_code, is_document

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
            yield Finding(
                severity="risk", rule="secret-file", message=message, path=path, always=f"read {path}"
            )
        elif private_among([path], services):
            message = f"It would read {path}, which git ignores and which may hold secrets."
            yield Finding(
                severity="risk", rule="private-file", message=message, path=path, always=f"read {path}"
            )
    elif kind := sensitive_kind(path):
        yield question(file, f"It would {action.summary}, {kind}.")
    elif settings.shadow != "strict" and _is_drafting(file, services):
        return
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
    known = _planning_documents(services)
    for effect in services.events_of(EffectFinished):
        known.update(path for path, edit in effect.edits.items() if not edit.before)
    return [path for path in found if path not in known]


def denial(path: str) -> Finding:
    return Finding(
        rule="denied-path", message=f"{path} is among the `deny_paths`.", path=path, fix="Leave it as it was."
    )


def question(file: FileChange, message: str) -> Finding:
    lines = file.diff().removesuffix("\n").split("\n")
    if (more := len(lines) - MOST_DIFF_LINES) > 0:
        lines[MOST_DIFF_LINES:] = [f"[And {more:,} more lines.]"]
    always = f"{'delete' if file.is_deleted else 'write'} {file.path}"
    key = file.after.digest if file.after else ""
    return Finding(
        severity="risk",
        rule="file-change",
        message=message,
        path=file.path,
        detail="\n".join(lines),
        always=always,
        key=key,
    )


def _is_drafting(file: FileChange, services: Services) -> bool:
    """Return whether, outside any attempt, this replaces a planning document or files another beside it."""
    documents = _planning_documents(services)
    if not documents or _is_amid_attempt(services):
        return False
    if file.path in documents:
        return True
    folders = tuple(f"{posixpath.dirname(path)}/" for path in documents if is_document(path))
    is_beside = file.path.startswith(folders) and not is_code(file.path)
    return is_beside and (file.is_new or _is_workers_own(file.path, services))


def _planning_documents(services: Services) -> set[str]:
    return {path for event in services.events_of(PlanningDocumentsNoted) for path in event.paths}


def _is_amid_attempt(services: Services) -> bool:
    for event in reversed(services.events_after(0)):
        if isinstance(event, AttemptStarted | AttemptResumed | AttemptFinished | StageStarted):
            return isinstance(event, AttemptStarted | AttemptResumed)
    return False


def _is_workers_own(path: str, services: Services) -> bool:
    """Return whether the worker wrote this file from nothing, and nobody has changed it since."""
    writes = reversed(services.events_of(WriteFinished))
    written = next((write.edits[path].after for write in writes if path in write.edits), None)
    if written is None:
        return False
    now = next((file for file in services.change().files if file.path == path), None)
    return bool(now and now.is_new and now.after and now.after.digest == written.digest)
