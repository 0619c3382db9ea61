"""Work that is held up only by what failed before it began. That may be no part of the goal."""

from collections.abc import Iterator
from typing import NamedTuple

from boundline_core.api import (
    AttemptFinished,
    AttemptStarted,
    BoundlineError,
    CheckRan,
    CheckResult,
    Event,
    Exit,
    FeedbackGiven,
    PlanAdopted,
    RestoreFinished,
    RunStarted,
    Services,
    VerdictReached,
    WorkReturned,
)
from boundline_plugins._shared.runners.results import WHOLE_SUITE, without_noise
from boundline_plugins._shared.sessions.check_events import BaselineRecorded
from boundline_plugins._shared.text.wording import some

_TOLERATE = "boundline run --allow-old-failures"


class _Remaining(NamedTuple):
    """The old failures that an attempt left."""

    names: list[str]
    are_untouched: bool  # each fails just as it did at the baseline


def require_progress(services: Services) -> None:
    """Stop if the worker has been told of the old failures, and its next attempt did nothing about them."""
    events = _since_the_step_began(services)
    ends = [event for event in events if isinstance(event, AttemptFinished | RunStarted)]
    attempts = _counted(events)
    if len(attempts) < 2 or ends[-1] is not attempts[-1]:  # a new run gets its attempt
        return
    last, previous = (_remaining_after(attempt, events, services) for attempt in (attempts[-1], attempts[-2]))
    if last and last.are_untouched and last == previous:
        cause = "Not done: the last attempt made no progress on what still fails."
        raise _explained(cause, "old_failures", last)


def explain(error: BoundlineError, services: Services) -> None:
    """Raise a failed run's error again with the old failures named, if only they held up the work."""
    events = _since_the_step_began(services)
    if error.code not in ("attempts_exhausted", "worker_gave_up") or not (attempts := _counted(events)):
        return
    if remaining := _remaining_after(attempts[-1], events, services):
        raise _explained(str(error), error.code, remaining) from error


def are_now_tolerated(services: Services) -> bool:
    """Return whether the work waited for `--allow-old-failures`, and has it now. It needs only a verdict."""
    if not services.settings.allow_old_failures:
        return False
    events = _since_the_step_began(services)
    if not (attempts := _counted(events)) or not _rejection_for_old_failures(attempts[-1], events, services):
        return False
    for event in events:
        if event.seq > attempts[-1].seq:
            if isinstance(event, AttemptStarted):  # the worker was at it again, and may be halfway
                return False
            if isinstance(event, RunStarted) and event.settings["allow_old_failures"]:
                return True
    return False


def _explained(cause: str, code: str, remaining: _Remaining) -> BoundlineError:
    message = (
        f"{cause.rstrip()}\nOnly what failed before the work holds it up: {some(remaining.names, 10)}. "
        "If that is no part of the goal, --allow-old-failures tolerates it, and judges the work as it stands."
    )
    next_command = _TOLERATE if remaining.are_untouched else "boundline run"
    return BoundlineError(message, code=code, next_command=next_command, exit_code=Exit.REJECTED)


def _since_the_step_began(services: Services) -> list[Event]:
    events = services.events_after(0)
    for index in reversed(range(len(events))):
        event = events[index]
        has_passed = isinstance(event, AttemptFinished) and event.outcome == "passed"
        if has_passed or isinstance(event, PlanAdopted | FeedbackGiven | RestoreFinished | WorkReturned):
            return events[index + 1 :]
    return events


def _counted(events: list[Event]) -> list[AttemptFinished]:
    return [attempt for attempt in AttemptFinished.among(events) if attempt.outcome != "interrupted"]


def _rejection_for_old_failures(
    attempt: AttemptFinished, events: list[Event], services: Services
) -> AttemptFinished | None:
    """Return the last attempt that was judged, up to this one, if all that blocked it may be old."""
    judged = [each for each in _counted(events) if each.seq <= attempt.seq and each.outcome == "rejected"]
    if not judged:
        return None
    lines = {check.line for check in services.settings.checks}
    for finding in judged[-1].findings:
        may_be_old = finding.rule == "old-failure" or (
            finding.rule == "exit-status" and finding.command in lines
        )
        if finding.severity == "blocker" and not (finding.guardian == "checks" and may_be_old):
            return None
    return judged[-1]


def _remaining_after(attempt: AttemptFinished, events: list[Event], services: Services) -> _Remaining | None:
    """Return the old failures, if to tolerate them would let the work pass."""
    rejection = _rejection_for_old_failures(attempt, events, services)
    if not rejection or services.settings.allow_old_failures:
        return None
    tree = [each for each in VerdictReached.among(events) if each.seq < rejection.seq][-1].verdict.tree
    names, are_untouched, anything_passes = list[str](), True, False
    for before, now in _results(tree, services):
        if now is None or now.tree == before.tree:  # not all was run, or there is no work to complete
            return None
        anything_passes |= now.passed or any(test.outcome == "passed" for test in now.tests)
        failures = _failures(now)
        if not (now.passed or (failures and failures.keys() <= _failures(before).keys())):
            return None
        names += failures
        are_untouched &= failures.items() <= _failures(before).items()
    return _Remaining(names, are_untouched) if anything_passes and WHOLE_SUITE not in names else None


def _results(tree: str, services: Services) -> Iterator[tuple[CheckResult, CheckResult | None]]:
    """Yield, for each check that has run on this tree, its baseline and its result if it ran whole."""
    runs = [ran for ran in services.events_of(CheckRan) if not ran.is_control]
    whole = {(ran.check, ran.tree): ran for ran in runs if not ran.partial}
    baselines = {baseline.check: baseline.tree for baseline in services.events_of(BaselineRecorded)}
    for check in dict.fromkeys(ran.check for ran in runs if ran.tree == tree):
        if before := whole.get((check, baselines.get(check, ""))):
            now = whole.get((check, tree))
            yield before.result, now.result if now else None


def _failures(result: CheckResult) -> dict[str, str]:
    """Return the name of each failure, and what it says."""
    if result.report or result.passed:
        return {test.id: without_noise(test.message) for test in result.tests if test.failing}
    return {f"`{result.command}`": without_noise(result.output)}
