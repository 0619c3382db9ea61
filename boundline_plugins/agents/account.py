"""What an agent has told of its work, whichever way it tells it."""

from collections import Counter
from collections.abc import Callable
from typing import Any, Literal

import attrs

from boundline_core.api import Usage

Kind = Literal["said", "acted", "refused", "retrying"]
_SUBJECTS = ("command", "file_path", "filePath", "pattern", "path", "dir_path", "url", "query", "description")


@attrs.define
class Account:
    agent: str
    model: str = ""
    words: str = ""  # its latest message
    error: str = ""  # why it could not go on
    has_ended: bool = False
    cost: float | None = None
    news: list[tuple[Kind, str]] = attrs.Factory(list)  # that the operator has yet to hear
    _counts: dict[str, Counter[str]] = attrs.Factory(dict)
    _total: Counter[str] = attrs.Factory(Counter)

    def acts(self, tool: str, subject: Any = None) -> None:
        if self.words.strip():
            self.news.append(("said", self.words))
        self.news.append(("acted", described(tool, subject)))
        self.words, self.has_ended = "", False

    def was_refused(self, what: str) -> None:
        self.news.append(("refused", what))

    def retries(self, cause: str) -> None:
        self.news.append(("retrying", cause))

    def ends(self, error: str = "") -> None:
        self.has_ended, self.error = True, error

    def used(self, part: str | None, *, read: Any, written: Any, cached: Any = 0, stored: Any = 0) -> None:
        """The tokens of one part of the work, or with None of all of it, in place of what was said before.

        `read` leaves out those that were `cached` or `stored`.
        """
        counts = Counter(
            input_tokens=token_count(read) + token_count(cached) + token_count(stored),
            output_tokens=token_count(written),
            cached_tokens=token_count(cached),
            cache_write_tokens=token_count(stored),
        )
        if part is not None:
            self._total += counts
            self._total -= self._counts.get(part, Counter())
            self._counts[part] = counts
        elif counts.total():
            self._counts, self._total = {}, counts

    def costs(self, dollars: Any) -> None:
        """Agents say 0 for a price that they do not know."""
        if isinstance(dollars, int | float) and 0 < dollars < 1e9:
            self.cost = dollars

    @property
    def usage(self) -> Usage | None:
        model = f"{self.agent}:{self.model}" if self.model else self.agent
        return Usage(model=model, cost=self.cost, **self._total) if self._total.total() or self.cost else None


#: Takes one event into the account, and returns whether it knew it.
Dialect = Callable[[Any, Account], bool]


def described(tool: str, subject: Any) -> str:
    """A tool call, by its name and the one argument that tells most."""
    if isinstance(subject, dict):
        subject = next((subject[key] for key in _SUBJECTS if subject.get(key)), None)
    return f"{tool} {subject}" if isinstance(subject, str) else tool


def token_count(value: Any) -> int:
    """Zero for whatever is no plausible count."""
    return value if isinstance(value, int) and 0 < value < 10**12 else 0
