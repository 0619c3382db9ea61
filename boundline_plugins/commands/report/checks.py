"""Each check and its tests: at the baseline, and on the files that were judged last."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from boundline_core.api import CheckRan, CheckResult, Event, VerdictReached
from boundline_plugins._shared.sessions.check_events import BaselineRecorded
from boundline_plugins.commands.report.inputs import SessionData


class TestRow(NamedTuple):
    """A test that is worth a row: it proves the change, it fails, or its outcome has changed."""

    id: str
    before: str  # an outcome; "absent"; or "" if the check did not name its tests
    after: str
    proves: bool
    message: str


class BeforeAndAfter(NamedTuple):
    command: str
    before: CheckResult | None
    after: CheckResult | None
    rows: Sequence[TestRow]
    unchanged: int  # the other tests


def checks_of(session: SessionData) -> list[BeforeAndAfter]:
    baselines, latest = _runs_by_check(session.events)
    proving = set(session.status.proven_by)
    found = []
    for check in {**latest, **baselines}:
        before, after = _result(baselines.get(check)), _result(latest.get(check))
        if known := after or before:
            found.append(_compare(known.command, before, after, proving))
    return found


def _runs_by_check(events: Sequence[Event]) -> tuple[dict[str, CheckRan | None], dict[str, CheckRan]]:
    """Return each check's run at the baseline, and its run on the tree that was judged last."""
    runs: dict[tuple[str, str], CheckRan] = {}
    baselines: dict[str, CheckRan | None] = {}
    for event in events:
        if (run := CheckRan.view(event)) and not (run.partial or run.is_control):
            runs[run.check, run.tree] = run
        elif baseline := BaselineRecorded.view(event):
            baselines[baseline.check] = runs.get((baseline.check, baseline.tree))
    verdicts = VerdictReached.among(events)
    judged_tree = verdicts[-1].verdict.tree if verdicts else None
    return baselines, {run.check: run for run in runs.values() if run.tree == judged_tree}


def _result(run: CheckRan | None) -> CheckResult | None:
    return run.result if run else None


def _compare(
    command: str, before: CheckResult | None, after: CheckResult | None, proving: Collection[str]
) -> BeforeAndAfter:
    old = {test.id: test for test in before.tests} if before else {}
    new = {test.id: test for test in after.tests} if after else {}
    rows = []
    for id, test in (old | new).items():
        was = old[id].outcome if id in old else _outcome_if_missing(before)
        now = new[id].outcome if id in new else _outcome_if_missing(after)
        if id in proving or test.failing or (was and now and was != now):
            rows.append(TestRow(id, was, now, id in proving, test.message if test.failing else ""))
    rows.sort(key=lambda row: (row.after == "passed", not row.proves, row.id))
    return BeforeAndAfter(command, before, after, rows, len(old | new) - len(rows))


def _outcome_if_missing(result: CheckResult | None) -> str:
    return "absent" if result and result.report else ""
