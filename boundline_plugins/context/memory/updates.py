"""When a run ends: keeping the fixes that it confirmed, and dropping those that did not help it."""

import functools
from collections.abc import Callable, Iterator, Sequence

import attrs

from boundline_core.api import BoundlineError, Event, Services
from boundline_plugins._shared.wording import count, gist
from boundline_plugins.context.memory import history, store
from boundline_plugins.context.memory.history import Moment
from boundline_plugins.context.memory.patterns import LONGEST, Pattern, likeness
from boundline_plugins.context.memory.redaction import scrubber
from boundline_plugins.context.memory.source import origin_of
from boundline_plugins.context.memory.store import Learning

MOST_MISSES = 3  # in a row
MOST_HELPS = 20
MOST_NEW = 10  # from one session


def learn(services: Services) -> None:
    events = [event for event in services.events_after(0) if event.source == "core"]
    *earlier, ending = [event for event in events if event.data.get("state") in ("completed", "failed")]
    if any(event.seq > ending.seq for event in services.events("learnt")):
        return  # and what the operator has forgotten since stays forgotten
    try:
        old = {each.id: each for each in store.read(services.workspace)}
    except BoundlineError:
        return  # the pack has said so, and the file stays as it is
    completed = ending.data["state"] == "completed"
    if not (old or completed):
        return
    scrub = scrubber(services)
    moments = history.moments(events, services, scrub)
    shown = _shown(events, after=earlier[-1].seq if earlier else 0)
    known = {
        id: _weighed(each, shown[origin_of(each)], moments, ending) if origin_of(each) in shown else each
        for id, each in old.items()
    }
    new = list(_confirmed(moments, events, ending, services, scrub)) if completed else []
    for each in new:
        known[each.id] = attrs.evolve(each, helped=known[each.id].helped) if each.id in known else each
    useless = [id for id, each in known.items() if len(each.missed) >= MOST_MISSES]
    if known != old:
        store.write(services.workspace, (each for id, each in known.items() if id not in useless))
        fresh = [each.id for each in new if each.id not in old]
        told = []
        if fresh:
            told.append(f"Learnt the fix for {count(len(fresh), 'failure')}: `boundline memory list`.")
        told += [f"Forgot the learning {id}, which did not help in {MOST_MISSES} runs." for id in useless]
        services.record("learnt", " ".join(told), learnt=fresh, forgotten=useless)


def _shown(events: Sequence[Event], *, after: int) -> dict[str, int]:
    """What a worker was shown in this run, and when it first was."""
    packs = [each for each in events if each.kind == "context.packed" and each.seq > after]
    return {
        item["origin"]: pack.seq
        for pack in reversed(packs)
        if pack.data["step"]
        for item in pack.data["items"]
        if item["source"] == "memory" and item["characters"]
    }


def _weighed(learning: Learning, shown: int, moments: Sequence[Moment], ending: Event) -> Learning:
    """A run that failed for another reason, or before any verdict, says nothing about it."""
    if not moments or moments[-1].seq < shown:
        return learning
    stands = any(likeness(learning.pattern, failure) for failure in moments[-1].failures)
    if ending.data["state"] == "failed" and stands:
        return attrs.evolve(learning, missed=tuple(sorted({*learning.missed, ending.time})))
    if ending.data["state"] == "completed" and not stands:
        helped = sorted({*learning.helped, ending.time})[-MOST_HELPS:]
        return attrs.evolve(learning, helped=tuple(helped), missed=())
    return learning


def _confirmed(
    moments: Sequence[Moment],
    events: Sequence[Event],
    ending: Event,
    services: Services,
    scrub: Callable[[str], str],
) -> Iterator[Learning]:
    if not (moments and (verdict := moments[-1].verdict) and verdict.proof != "unverified"):
        return
    goal = [event.data["goal"] for event in events if event.kind in ("session.started", "goal.revised")][-1]
    changed = functools.cache(lambda old, new: history.changed_files(old, new, services))
    taken: list[Pattern] = []
    for failure in _mended(moments):
        if len(taken) < MOST_NEW and not any(likeness(failure, each) for each in taken):
            fix, paths = history.fix_for(failure, changed(*_span(failure, moments)), scrub)
            if paths:
                taken.append(failure)
                yield Learning(
                    id=store.id_of(failure),
                    pattern=failure,
                    goal=gist(scrub(goal), LONGEST),
                    fix=fix,
                    paths=paths,
                    confirmed=ending.time,
                )


def _span(failure: Pattern, moments: Sequence[Moment]) -> tuple[str, str]:
    """The trees before and after its fix. Rejected edits stay on disk, so they may be half of it."""
    had = [each for each in moments if failure in each.failures]
    before = next((each for each in reversed(had) if each.is_accepted), had[0])
    after = next((each for each in moments if each.seq > had[-1].seq and each.is_accepted), moments[-1])
    return before.tree, after.tree


def _mended(moments: Sequence[Moment]) -> Iterator[Pattern]:
    """Each failure that is gone for good.

    Not a test that a plan wrote ahead of its source, a flaky one, or one that was taken away.
    """
    findings = [each for moment in moments if moment.verdict for each in moment.verdict.findings]
    flaky = " ".join(each.message for each in findings if each.rule == "flaky")
    final = moments[-1]
    standing = {each.name for each in final.failures}
    for failure in dict.fromkeys(each for m in moments if not m.is_accepted for each in m.failures):
        if failure.name in standing or failure.name in flaky:
            continue
        if not failure.subjects or any(test.startswith(failure.name) for test in final.passed):
            yield failure
