"""Offering the fixes for failures that are like the current ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from boundline_core.api import BoundlineError, ContextItem, Services, Task
from boundline_plugins._shared.prompts.focus import failing_checks
from boundline_plugins._shared.sessions.initial_files import withheld
from boundline_plugins._shared.text.wording import count, gist
from boundline_plugins.context.memory import patterns, store
from boundline_plugins.context.memory.patterns import Pattern
from boundline_plugins.context.memory.redaction import scrubber

MOST_RECALLED = 3
MOST_LISTED = 10
QUOTED = 0.5  # the likeness of an error that the operator quotes


class _Match(NamedTuple):
    learning: store.Learning
    score: float
    why: str


def origin_of(learning: store.Learning) -> str:
    return f"Learning {learning.id}: an earlier fix for a like failure"


def recall(task: Task, services: Services) -> Iterator[ContextItem]:
    try:
        learnings = store.read(services.workspace)
    except BoundlineError as error:
        yield ContextItem(origin=store.FILE, left_out=str(error).replace(store.FILE, "it", 1), faulty=True)
        return
    if not learnings:
        return
    scrub = scrubber(services)
    now = [*patterns.of_checks(failing_checks(services), scrub), *patterns.of_findings(task.findings, scrub)]
    asked = " ".join(" ".join([task.goal, *(brief.text for brief in services.briefs)]).split())
    alike = []
    for learning in learnings:
        score, why = _relevance(learning.pattern, now, asked)
        if score:
            alike.append(_Match(learning, score, why))
    alike.sort(key=lambda match: (-match.score, len(match.learning.missed)))
    fixes: dict[str, str] = {}
    for learning, _, why in alike[:MOST_LISTED]:
        origin = origin_of(learning)
        if path := next((path for path in learning.paths if withheld(path, services)), None):
            yield ContextItem(origin=origin, left_out=f"it changes {path}, and {withheld(path, services)}")
        elif learning.fix in fixes:
            yield ContextItem(
                origin=origin, left_out=f"duplicate: learning {fixes[learning.fix]} has its fix"
            )
        elif len(fixes) >= MOST_RECALLED:
            yield ContextItem(origin=origin, left_out=f"{MOST_RECALLED} others are closer")
        else:
            fixes[learning.fix] = learning.id
            yield ContextItem(origin=origin, text=str(learning), why=why)
    if rest := len(learnings) - len(alike):
        yield ContextItem(
            origin=count(rest, "other learning" if alike else "learning"),
            left_out="nothing like it fails now",
        )


def _relevance(known: Pattern, now: Sequence[Pattern], asked: str) -> tuple[float, str]:
    """Return how like `known` the closest failure is, and why. A bug that no test shows may be quoted."""
    score, failure = max(((patterns.likeness(known, each), each) for each in now), default=(0, known))
    if score:
        return score, f"{failure.name} fails in a like way: {gist(failure.error, 80)}"
    is_quoted = known.error.startswith(f"{known.kind}: ") and known.error in asked
    return QUOTED if is_quoted else 0, "the goal or a brief quotes its error"
