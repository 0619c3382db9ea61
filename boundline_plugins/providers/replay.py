"""The `replay` provider: the replies of a recorded run, in their order.

`replay:NAME` takes a session of this workspace, any session's folder of traces, or a recording:
a JSON file with `version` and `replies`.
"""

import json
from pathlib import Path
from typing import Any

from boundline_core.api import (
    BoundlineError,
    Provider,
    Reply,
    Request,
    Services,
    hookimpl,
    parse,
    read_events,
)
from boundline_plugins._shared.providers.errors import ANOTHER_MODEL, paused

VERSION = 1


def ready(name: str, root: Path) -> None:
    _replies(name, root)


def ask(request: Request, services: Services) -> Reply:
    replies = _replies(str(request.model), services.root)
    answers = services.events("effect.finished", source="core")
    played = sum(event.data.get("model") == f"replay:{request.model}" for event in answers)
    if played >= len(replies):
        message = f"The recording has only {len(replies)} replies, and all have been played."
        raise paused("recording_ended", message, ANOTHER_MODEL)
    return replies[played]


def _replies(name: str, root: Path) -> list[Reply]:
    session = root / ".boundline" / "traces" / name
    path = session if session.exists() else root / Path(name).expanduser()
    try:
        if path.is_dir():
            finished = (event.data for event in read_events(path) if event.kind == "effect.finished")
            replies = [data["result"] for data in finished if "model" in data]
        else:
            replies = _recorded(path)
        if not replies:
            raise ValueError("it holds no reply")
        return parse(replies, list[Reply], origin="it is malformed", key="replies", next_command="")
    except (OSError, ValueError, RecursionError, BoundlineError) as error:
        raise BoundlineError(
            f"{path} is not a recorded run: {str(error).rstrip('.')}.",
            code="recording_invalid",
            next_command="boundline run --model replay:SESSION",
        ) from None


def _recorded(file: Path) -> Any:
    if not file.is_file():
        raise ValueError("there is no such session or file")
    match json.loads(file.read_bytes()):
        case {"version": version, "replies": replies} if version == VERSION:
            return replies
        case {"version": version, "replies": _}:
            raise ValueError(f"its version is {version!r}")
    raise ValueError("it needs the keys `version` and `replies`")


@hookimpl
def boundline_providers() -> list[Provider]:
    return [Provider(name="replay", ask=ask, ready=ready, caveat="recorded, not a live model", free=True)]
