"""Events about what models cost."""

from collections.abc import Mapping
from typing import TypedDict

from boundline_core.journal.events.base import EMPTY, CoreEvent, stored_as
from boundline_core.records.models import Usage


class Bill(TypedDict):
    """The fields of a `Billable` event that has a bill."""

    tokens: int
    cached_tokens: int
    cost: float | None
    unpriced: Mapping[str, tuple[int, ...]]


class Billable(CoreEvent):
    """An event that may add to what the session has spent."""

    tokens: int | None = None  # None if it adds nothing
    cached_tokens: int = 0
    cost: float | None = None  # in dollars. An unknown cost is None, never 0
    unpriced: Mapping[str, tuple[int, ...]] = EMPTY  # by model: the tokens read, written and cached


class RequestFailed(Billable, kind="request.failed"):
    """One try at a request has failed."""

    key: str
    code: str
    wait: float | None  # the seconds until the next try, if there is one


class UsageNoted(CoreEvent, kind="usage.noted"):
    """What an agent has used so far. It is billed only if a crash prevents its final report."""

    key: str
    usage: Usage


class UsageReported(Billable, kind="usage.reported"):
    """What an agent says that it has used."""

    key: str  # the scope that it ran in. For a reviewer, that is the key of the request
    model: str


class CallsPriced(CoreEvent, kind="calls.priced"):
    """The cost of all earlier calls to a model, now that its price is known."""

    model: str = stored_as("of")
    cost: float
