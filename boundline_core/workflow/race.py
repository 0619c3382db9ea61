"""Giving one task to several workers at once, each in its own checkout."""

import contextlib
import functools
import time
from collections.abc import Mapping, Sequence

import attrs

from boundline_core.checkout.changes import file_changes
from boundline_core.errors import BoundlineError, Exit, Suspend, error_of, some
from boundline_core.records.changes import Patch
from boundline_core.records.races import Effort, Racer
from boundline_core.records.tasks import Outcome, Task
from boundline_core.records.tree import Edit, inverted
from boundline_core.runtime.budget import BUDGETS
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import Services
from boundline_core.storage import fingerprint
from boundline_core.system import threads
from boundline_core.workflow.context import with_context
from boundline_core.workflow.side import Side, open_side

_EVERYONES_STOPS = (*BUDGETS.values(), "price_unknown", "disk_full", "checkout_lost")


@attrs.frozen
class _Result:
    """It is remembered in the journal, so its fields keep their names."""

    outcome: Outcome
    edits: dict[str, Edit]
    effort: Effort


def side_by_side(runtime: Runtime, services: Services, racers: Sequence[Racer]) -> list[Patch]:
    """Return what each has made of the files as they are. None of it is made here, or judged."""
    numbers = some([str(racer.task.candidate) for racer in racers], len(racers))
    results = services.remember(f"tries {numbers}", list[_Result], lambda own: _race(runtime, own, racers))
    return [
        Patch(
            number=racer.task.candidate,
            outcome=result.outcome,
            files=file_changes(runtime.checkout, result.edits),
            effort=result.effort,
        )
        for racer, result in zip(racers, results, strict=True)
    ]


def _race(runtime: Runtime, services: Services, racers: Sequence[Racer]) -> list[_Result]:
    """One that cannot go on loses. But a question or a budget stops the run, once the others have ended."""
    checkout, scope = runtime.checkout, services._scope.name
    so_far = services.remember(
        "the work so far", dict[str, Edit], lambda _: checkout.edits_since_base(checkout.snapshot())
    )
    stops: list[Suspend | BoundlineError] = []

    def run(side: Side, racer: Racer) -> _Result:
        began = time.monotonic()
        try:
            outcome = _work(side, racer, scope, so_far)
        except (Suspend, BoundlineError) as stop:
            outcome = Outcome(status="failed", summary=str(error_of(stop)))
            if error_of(stop).code != "limit_reached":  # a reasoning profile's, which ends only the try
                stops.append(stop)
        return _result(side, outcome, so_far, time.monotonic() - began)

    with contextlib.ExitStack() as opened:
        works = []
        for racer in racers:
            number, selection = racer.task.candidate, runtime.selection.for_worker(racer.worker)
            name, title = f"try-{number}-{fingerprint([scope, racer.worker])[:8]}", f"{number} {racer.name}"
            works.append(
                functools.partial(
                    run, opened.enter_context(open_side(runtime, selection, name, title)), racer
                )
            )
        ended = threads.run_in_parallel(works)

    shared = [stop for stop in stops if _is_for_everyone(error_of(stop))]
    if shared or len(stops) == len(racers):
        raise (shared or stops)[-1]  # of two questions, the later is the one that waits
    return [thread.result for thread in ended if thread.result]


def _work(side: Side, racer: Racer, scope: str, so_far: Mapping[str, Edit]) -> Outcome:
    def task_for(services: Services) -> Task:
        return with_context(side.runtime, services, attrs.evolve(racer.task, context=()))

    start = _followed_by(so_far, racer.edits)
    return side.work(f"{scope}/try-{racer.task.candidate}", task_for, start)


def _result(side: Side, outcome: Outcome, so_far: Mapping[str, Edit], seconds: float) -> _Result:
    session = side.runtime.session
    back = inverted(so_far)
    edits = _followed_by(back, session.touched) if session.ledger.by_path else {}
    if large := [path for path, edit in edits.items() if not edit.is_protected]:
        summary = f"Its work cannot leave its checkout, as `max_file_mb` is too low for {some(large)}."
        outcome, edits = Outcome(status="failed", summary=summary), {}
    spent = session.spending
    cost = None if spent.unpriced else round(spent.cost, 6)
    return _Result(outcome, edits, Effort(tokens=spent.tokens, cost=cost, seconds=round(seconds, 1)))


def _followed_by(first: Mapping[str, Edit], second: Mapping[str, Edit]) -> dict[str, Edit]:
    edits = dict(first)
    for path, edit in second.items():
        edits[path] = Edit(first.get(path, edit).before, edit.after)
    return {path: edit for path, edit in edits.items() if edit.before != edit.after}


def _is_for_everyone(error: BoundlineError) -> bool:
    return error.exit_code in (Exit.WAITING, Exit.BUG) or error.code in _EVERYONES_STOPS
