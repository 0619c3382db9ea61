"""The order in which guardians run, and their time limit."""

import collections
import functools
import graphlib
from collections.abc import Callable, Iterator, Sequence

from boundline_core.errors import BoundlineError
from boundline_core.records.capabilities import Guardian
from boundline_core.system import threads


def in_order(guardians: Sequence[Guardian]) -> list[Guardian]:
    """By name, each behind those in its `after`."""
    named = {guardian.name: guardian for guardian in guardians}
    sorter = graphlib.TopologicalSorter({name: named.keys() & set(named[name].after) for name in named})
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        raise BoundlineError(
            f"These guardians each ask to run after the next: {', '.join(error.args[1])}.",
            code="plugin_broken",
            next_command="boundline plugins",
        ) from None
    ordered = []
    while ready := sorted(sorter.get_ready()):
        ordered += [named[name] for name in ready]
        sorter.done(*ready)
    return ordered


def next_wave(waiting: Sequence[Guardian]) -> list[Guardian]:
    """Return those that wait for no other: the quick ones, or the slow if none of those is left."""
    names = {guardian.name for guardian in waiting}
    ready = [guardian for guardian in waiting if names.isdisjoint(guardian.after)]
    return [guardian for guardian in ready if not guardian.slow] or ready


def side_by_side(wave: Sequence[Guardian], call: Callable[[Guardian], None], limit: float) -> list[Guardian]:
    """Call each in a thread of its own, and return those that ran out of time."""
    ended = threads.run_in_parallel([functools.partial(call, guardian) for guardian in wave], limit)
    return [guardian for guardian, thread in zip(wave, ended, strict=True) if thread.stopped]


def in_turn(wave: Sequence[Guardian], call: Callable[[Guardian], None], limit: float) -> Iterator[Guardian]:
    """As `side_by_side`, on one thread: most action guardians take less time than a thread does to start."""
    waiting, begun = collections.deque(wave), list[Guardian]()

    def work() -> None:
        while waiting:
            threads.raise_if_cancelled()
            threads.reset_timeout()
            begun.append(waiting.popleft())
            call(begun[-1])

    while waiting:
        if threads.run_in_parallel([work], limit)[0].stopped:
            yield from begun[-1:]
