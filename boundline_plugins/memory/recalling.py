"""Offering the fixes for failures that are like those of the moment."""

from collections.abc import Iterator

from boundline_core.api import BoundlineError, ContextItem, Services, Task
from boundline_plugins._shared.focus import failing_checks
from boundline_plugins._shared.outset import withheld
from boundline_plugins._shared.wording import count, gist
from boundline_plugins.memory import patterns, store
from boundline_plugins.memory.scrubbing import scrubber

MOST_RECALLED = 3
MOST_TOLD = 10


def origin_of(learning: store.Learning) -> str:
    return f"Learning {learning.id}: an earlier fix for a like failure"


def recall(task: Task, services: Services) -> Iterator[ContextItem]:
    try:
        learnings = store.read(services.workspace)
    except BoundlineError as error:
        reason = str(error).replace(store.FILE, "it", 1)
        advice = f" To start anew: `{error.next_command}`" * (error.code == "learnings_damaged")
        yield ContextItem(origin=store.FILE, left_out=reason + advice, faulty=True)
        return
    if not learnings:
        return
    scrub = scrubber(services)
    now = [*patterns.of_checks(failing_checks(services), scrub), *patterns.of_findings(task.findings, scrub)]
    scored = [
        (*max((patterns.likeness(each.pattern, failure), failure) for failure in now), each)
        for each in (learnings if now else ())
    ]
    alike = sorted((each for each in scored if each[0]), key=lambda each: (-each[0], len(each[2].missed)))
    fixes: dict[str, str] = {}
    for _, failure, learning in alike[:MOST_TOLD]:
        origin = origin_of(learning)
        if hidden := [
            f"it changes {path}, and {why}" for path in learning.paths if (why := withheld(path, services))
        ]:
            yield ContextItem(origin=origin, left_out=hidden[0])
        elif learning.fix in fixes:
            yield ContextItem(
                origin=origin, left_out=f"duplicate: learning {fixes[learning.fix]} has its fix"
            )
        elif len(fixes) >= MOST_RECALLED:
            yield ContextItem(origin=origin, left_out=f"{MOST_RECALLED} others are closer")
        else:
            fixes[learning.fix] = learning.id
            why = f"{failure.name} fails in a like way: {gist(failure.error, 80)}"
            yield ContextItem(origin=origin, text=str(learning), why=why)
    if rest := len(learnings) - len(alike):
        yield ContextItem(
            origin=count(rest, "other learning" if alike else "learning"),
            left_out="nothing like it fails now",
        )
