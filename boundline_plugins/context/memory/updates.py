"""When a run ends: keeping the fixes that it confirmed, and dropping those that did not help it."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence

import attrs

from boundline_core.api import (
    BoundlineError,
    ContextPacked,
    PluginEvent,
    Services,
    StateChanged,
)
from boundline_plugins._shared.text.wording import count, gist
from boundline_plugins.context.memory import history, store
from boundline_plugins.context.memory.history import JudgedTree
from boundline_plugins.context.memory.patterns import LONGEST, Pattern, likeness
from boundline_plugins.context.memory.redaction import scrubber
from boundline_plugins.context.memory.source import origin_of
from boundline_plugins.context.memory.store import Learning

MOST_MISSES = 3  # in a row
MOST_HELPS = 20
MOST_NEW = 10  # from one session


class MemoryUpdated(PluginEvent, kind="learnt"):
    """The run that has just ended has changed the learnings."""

    learnt: tuple[str, ...]  # the ids of the new ones
    forgotten: tuple[str, ...]  # the ids of those that kept failing to help


def learn(services: Services) -> None:
    changes = services.events_of(StateChanged)
    *earlier, ending = [change for change in changes if change.state in ("completed", "failed")]
    if any(update.seq > ending.seq for update in services.events_of(MemoryUpdated)):
        return  # and what the operator has forgotten since stays forgotten
    with store.locked(services.workspace):
        _update(ending, earlier[-1].seq if earlier else 0, services)


def _update(ending: StateChanged, since: int, services: Services) -> None:
    """Rate and add learnings for the run that came after the event `since`."""
    try:
        old = {each.id: each for each in store.read(services.workspace)}
    except BoundlineError:
        return  # the pack has said so, and the file stays as it is
    completed = ending.state == "completed"
    if not (old or completed):
        return
    scrub = scrubber(services)
    trees = history.judged_trees(services, scrub)
    shown_at = _first_shown(services, after=since)
    updated = dict(old)
    for learning in old.values():
        if seq := shown_at.get(origin_of(learning)):
            updated[learning.id] = _rated(learning, seq, trees, ending)
    if completed:
        for learning in _new_learnings(trees, ending, services, scrub):
            helped = updated[learning.id].helped if learning.id in updated else ()
            updated[learning.id] = attrs.evolve(learning, helped=helped)
    if updated != old:
        _save(updated, old, services)


def _save(updated: Mapping[str, Learning], old: Mapping[str, Learning], services: Services) -> None:
    new = tuple(id for id in updated if id not in old)
    useless = tuple(id for id, learning in updated.items() if len(learning.missed) >= MOST_MISSES)
    store.write(services.workspace, (learning for id, learning in updated.items() if id not in useless))
    sentences = []
    if new:
        sentences.append(f"Learnt the fix for {count(len(new), 'failure')}: `boundline memory list`.")
    for id in useless:
        sentences.append(f"Forgot the learning {id}, which did not help in {MOST_MISSES} runs.")
    services.emit(MemoryUpdated(summary=" ".join(sentences), learnt=new, forgotten=useless))


def _first_shown(services: Services, *, after: int) -> dict[str, int]:
    """Return the origin of each learning that a worker was shown since `after`, and the `seq` of when."""
    shown_at: dict[str, int] = {}
    for pack in services.events_of(ContextPacked):
        if pack.seq > after and pack.step:
            for item in pack.items:
                if item["source"] == "memory" and item["characters"]:
                    shown_at.setdefault(item["origin"], pack.seq)
    return shown_at


def _rated(learning: Learning, shown_at: int, trees: Sequence[JudgedTree], ending: StateChanged) -> Learning:
    """Return the learning with this run counted as helped or missed.

    A run that failed for another reason, or before any verdict, says nothing about it.
    """
    if not trees or trees[-1].seq < shown_at:
        return learning
    still_fails = any(likeness(learning.pattern, failure) for failure in trees[-1].failures)
    if ending.state == "failed" and still_fails:
        return attrs.evolve(learning, missed=tuple(sorted({*learning.missed, ending.time})))
    if ending.state == "completed" and not still_fails:
        helped = sorted({*learning.helped, ending.time})[-MOST_HELPS:]
        return attrs.evolve(learning, helped=tuple(helped), missed=())
    return learning


def _new_learnings(
    trees: Sequence[JudgedTree], ending: StateChanged, services: Services, scrub: Callable[[str], str]
) -> Iterator[Learning]:
    """Yield a learning for each kind of failure that a verified run has fixed."""
    verdict = trees[-1].verdict if trees else None
    if verdict is None or verdict.proof == "unverified":
        return
    goal = str(services.goal)
    changed = functools.cache(lambda old, new: history.changed_files(old, new, services))
    taken: list[Pattern] = []
    for failure in _fixed_failures(trees):
        if len(taken) >= MOST_NEW or any(likeness(failure, each) for each in taken):
            continue
        fix, paths = history.fix_for(failure, changed(*_around_fix(failure, trees)), scrub)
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


def _around_fix(failure: Pattern, trees: Sequence[JudgedTree]) -> tuple[str, str]:
    """Return the trees before and after its fix. Rejected edits stay on disk, so they may be half of it."""
    failing = [tree for tree in trees if failure in tree.failures]
    before = next((tree for tree in reversed(failing) if tree.is_accepted), failing[0])
    after = next((tree for tree in trees if tree.seq > failing[-1].seq and tree.is_accepted), trees[-1])
    return before.id, after.id


def _fixed_failures(trees: Sequence[JudgedTree]) -> Iterator[Pattern]:
    """Yield each failure that is gone for good.

    That excludes a test that a plan wrote ahead of its source, a flaky one, and one that was removed.
    """
    failures: list[Pattern] = []
    flaky_messages = []
    for tree in trees:
        if not tree.is_accepted:
            failures += tree.failures
        if tree.verdict:
            flaky_messages += [each.message for each in tree.verdict.findings if each.rule == "flaky"]
    flaky = " ".join(flaky_messages)
    final = trees[-1]
    still_failing = {failure.name for failure in final.failures}
    for failure in dict.fromkeys(failures):
        if failure.name in still_failing or failure.name in flaky:
            continue
        if not failure.subjects or any(test.startswith(failure.name) for test in final.passed):
            yield failure
