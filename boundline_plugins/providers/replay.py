"""The `replay` provider: the replies of a recorded run, in their order.

`replay:NAME` takes a session of this workspace, any session's folder of traces, or a recording:
a JSON file with `version` and `replies`.
"""

import json
from pathlib import Path

from boundline_core.api import (
    BoundlineError,
    Provider,
    Reply,
    Request,
    RequestFinished,
    Services,
    hookimpl,
    parse,
    read_events,
)
from boundline_plugins._shared.providers.errors import ANOTHER_MODEL, paused

VERSION = 1


def ready(name: str, workspace: Path) -> None:
    _replies(name, workspace)


def ask(request: Request, services: Services) -> Reply:
    replies = _replies(str(request.model), services.workspace)
    played = sum(answer.model == f"replay:{request.model}" for answer in services.events_of(RequestFinished))
    if played >= len(replies):
        message = f"The recording has only {len(replies)} replies, and all have been played."
        raise paused("recording_ended", message, ANOTHER_MODEL)
    return replies[played]


def _replies(name: str, workspace: Path) -> list[Reply]:
    session = workspace / ".boundline" / "traces" / name
    path = session if session.exists() else workspace / Path(name).expanduser()
    try:
        replies = _replies_in_journal(path) if path.is_dir() else _replies_in_file(path)
        if not replies:
            raise ValueError("it holds no reply")
        return replies
    except (OSError, ValueError, RecursionError, BoundlineError) as error:
        raise BoundlineError(
            f"{path} is not a recorded run: {str(error).rstrip('.')}.",
            code="recording_invalid",
            next_command="boundline run --model replay:SESSION",
        ) from None


def _replies_in_journal(folder: Path) -> list[Reply]:
    return [answer.result for answer in RequestFinished.among(read_events(folder))]


def _replies_in_file(file: Path) -> list[Reply]:
    if not file.is_file():
        raise ValueError("there is no such session or file")
    match json.loads(file.read_bytes()):
        case {"version": version, "replies": replies} if version == VERSION:
            return parse(replies or [], list[Reply], origin="it is malformed", key="replies", next_command="")
        case {"version": version, "replies": _}:
            raise ValueError(f"its version is {version!r}")
    raise ValueError("it needs the keys `version` and `replies`")


@hookimpl
def boundline_providers() -> list[Provider]:
    return [Provider(name="replay", ask=ask, ready=ready, caveat="recorded, not a live model", free=True)]
