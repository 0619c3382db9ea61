"""What every event has."""

import datetime
from collections.abc import Mapping
from typing import Any

import attrs

CORE = "core"


@attrs.frozen(kw_only=True)
class Event:
    """Something that happened. `source` is `core`, or a plugin such as `guardians.checks`."""

    seq: int
    time: str
    source: str
    kind: str
    summary: str
    data: Mapping[str, Any]


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
