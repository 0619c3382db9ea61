"""`--race`: each worker makes the attempt, and the best one's work is kept."""

from collections.abc import Sequence

import attrs

from boundline_core.api import Attempt, Finding, Flow, Outcome, Racer, Services, Standing, Task
from boundline_plugins._shared.review.standings import scores_of
from boundline_plugins.stages.standard import exam
from boundline_plugins.stages.standard.tries import KeptInPlace, edits_of, make_tries


def race(task: Task, flow: Flow, attempt: Attempt) -> Outcome:
    services, settings = attempt.services, attempt.services.settings
    earlier = services.remember("the race before", tuple[Standing, ...], lambda own: _take_back(flow, own))
    racers = [
        _racer(worker, attrs.evolve(task, candidate=number), earlier, services)
        for number, worker in enumerate([settings.worker, *settings.race], 1)
    ]
    try:
        patches = make_tries(racers, flow, attempt)
    except KeptInPlace as kept:
        patches = [kept.patch]

    ranked = sorted(
        zip(scores_of(patches, services), patches, strict=True),
        key=lambda each: (each[0].merit, each[0].tidiness),
    )
    standings = [
        Standing(
            number=patch.number,
            worker=racers[patch.number - 1].worker,
            rank=score.rank,
            cause=score.cause.partition("\n")[0],
            tests_passed=score.tests_passed,
            tests=score.tests,
            findings=score.findings,
            lines=score.lines,
            effort=patch.effort,
            edits=edits_of(patch),
        )
        for score, patch in ranked
    ]
    winner = ranked[0][1]
    attempt.keep_winner(winner, standings)
    return winner.outcome


def _take_back(flow: Flow, services: Services) -> tuple[Standing, ...]:
    """Undo the lead of a race that nobody has passed, and return its standings if each can go on."""
    standings, entries = flow.open_race, services.entries()
    if not standings:
        return ()
    lead = standings[0].edits
    for standing in standings:
        for path, edit in standing.edits.items():
            if entries.get(path) != (lead[path].after if path in lead else edit.before):
                return ()  # the user's edits have come in since
    flow.revert(lead, "let each racer go on with its own work", services)
    return standings


def _racer(worker: str, task: Task, earlier: Sequence[Standing], services: Services) -> Racer:
    """Return a worker with its own edits and findings from the attempt before, if it took part in that."""
    own = next((each for each in earlier if (each.number, each.worker) == (task.candidate, worker)), None)
    if earlier and own is not earlier[0]:  # the task has the findings about the lead
        findings = own.findings if own else ()
        if own and own.rank in ("failed", "gave_up"):
            findings = (Finding(rule="failed", message=own.cause, guardian="worker"),)
        task = exam.told(attrs.evolve(task, findings=findings), services)
    return Racer(worker=worker, task=task, edits=own.edits if own else {})
