"""What an agent has reported of its work, in whichever format."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, Literal

import attrs

from boundline_core.api import Usage

UpdateKind = Literal["said", "acted", "refused", "retrying"]
_SUBJECTS = ("command", "file_path", "filePath", "pattern", "path", "dir_path", "url", "query", "description")


@attrs.frozen(kw_only=True)
class Totals:
    """What a whole conversation has used, as some agents tell it."""

    tokens: Mapping[str, Mapping[str, int]] = attrs.Factory(dict)  # the counts of each model
    cost: float = 0

    @property
    def input_tokens(self) -> int:
        return sum(counts.get("input_tokens", 0) for counts in self.tokens.values())

    def __sub__(self, earlier: "Totals") -> "Totals":
        left = {
            model: Counter(counts) - Counter(earlier.tokens.get(model, {}))
            for model, counts in self.tokens.items()
        }
        return Totals(tokens=left, cost=round(self.cost - earlier.cost, 9))


@attrs.define
class Report:
    agent: str
    model: str = ""
    program: str = ""  # whose prices apply, where `agent` is only the protocol
    last_message: str = ""
    error: str = ""  # why it could not go on
    has_ended: bool = False
    has_acted: bool = False
    cost: float | None = None
    conversation: str = ""  # its id, as the agent gave it
    totals: Totals | None = None
    updates: list[tuple[UpdateKind, str]] = attrs.Factory(list)  # that have yet to be shown
    _counts: dict[str, Counter[str]] = attrs.Factory(dict)
    _total: Counter[str] = attrs.Factory(Counter)
    _models: dict[str, Counter[str]] = attrs.Factory(dict)
    _earlier: dict[str, Totals] = attrs.Factory(dict)  # of the conversation that it was asked to resume
    _has_gap: bool = False

    def resume(self, conversation: str, earlier: Totals | None, has_gap: bool) -> None:
        """Take what the conversation had used before. It `has_gap` if a turn since has told no totals."""
        self._earlier, self._has_gap = {conversation: earlier or Totals()}, has_gap

    def name_conversation(self, id: Any) -> None:
        """The first id counts, as a later one may be a subagent's."""
        if isinstance(id, str) and not self.conversation:
            self.conversation = id

    def share_of(self, totals: Totals, *, is_counted_live: bool = False) -> Totals:
        """Return the part of a conversation's totals that is this turn's, and has yet to be booked.

        If the agent's tokens are also counted as it works, those stand where the totals cannot be split.
        """
        self.totals, earlier = totals, self._earlier.get(self.conversation)
        if earlier is None:
            return totals
        if is_counted_live and self._has_gap:  # what was cut short is booked, and may be in the totals
            return Totals()
        counted = self._total["input_tokens"] if is_counted_live else 0
        if totals.cost < earlier.cost or totals.input_tokens < earlier.input_tokens + counted:
            self._earlier = {}  # it has begun to count anew
            return totals
        return totals - earlier

    def add_action(self, tool: str, subject: Any = None) -> None:
        if self.last_message.strip():
            self.updates.append(("said", self.last_message))
        self.updates.append(("acted", describe_call(tool, subject)))
        self.last_message, self.has_ended, self.has_acted = "", False, True

    def add_refusal(self, what: str) -> None:
        self.updates.append(("refused", what))

    def add_retry(self, cause: str) -> None:
        self.updates.append(("retrying", cause))

    def finish(self, error: str = "") -> None:
        self.has_ended, self.error = True, error

    def set_tokens(self, part: str | None, counts: Counter[str]) -> None:
        """Set the tokens of one part of the work, or with None of all of it, in place of earlier counts."""
        if part is not None:
            self._total += counts
            self._total -= self._counts.get(part, Counter())
            self._counts[part], self._models = counts, {}
        elif counts.total():
            self._counts, self._total, self._models = {}, counts, {}

    def set_tokens_by_model(self, models: Mapping[str, Mapping[str, int]]) -> None:
        """Set the tokens of all of the work, for each model that took part."""
        if used := {model: Counter(counts) for model, counts in models.items() if any(counts.values())}:
            self.set_tokens(None, sum(used.values(), Counter[str]()))
            self._models = used

    def set_cost(self, amount: Any) -> None:
        """Set the cost. Agents report 0 for a price that they do not know."""
        self.cost = dollars(amount) or self.cost

    @property
    def usage(self) -> Usage | None:
        if not (self._total.total() or self.cost):
            return None
        return Usage(model=self._label(self.model), cost=self.cost, **self._total)

    @property
    def usage_by_model(self) -> tuple[Usage, ...]:
        """Empty if the agent has named the cost, as no price is needed then."""
        models = {} if self.cost else self._models
        return tuple(Usage(model=self._label(model), cost=None, **counts) for model, counts in models.items())

    def _label(self, model: str) -> str:
        program = self.program or self.agent
        return f"{program}:{model}" if model else program


#: Adds one event to the report, and returns whether it knew the event.
Dialect = Callable[[Any, Report], bool]


def describe_call(tool: str, subject: Any) -> str:
    """Describe a tool call by its name and its most informative argument."""
    if isinstance(subject, dict):
        subject = next((subject[key] for key in _SUBJECTS if subject.get(key)), None)
    return f"{tool} {subject}" if isinstance(subject, str) else tool


def tokens(*, read: Any, written: Any, cached: Any = 0, stored: Any = 0) -> Counter[str]:
    """Return the counts of a `Usage`. `read` leaves out the tokens that were `cached` or `stored`."""
    return Counter(
        input_tokens=token_count(read) + token_count(cached) + token_count(stored),
        output_tokens=token_count(written),
        cached_tokens=token_count(cached),
        cache_write_tokens=token_count(stored),
    )


def dollars(value: Any) -> float:
    """Return the value, or 0 for whatever is no plausible cost."""
    return value if isinstance(value, int | float) and 0 < value < 1e9 else 0


def token_count(value: Any) -> int:
    """Return the value, or 0 for whatever is no plausible count."""
    return value if isinstance(value, int) and 0 < value < 10**12 else 0
