"""Each check and its tests: at the baseline, and on the files that were judged last."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from boundline_core.api import CheckResult, load
from boundline_plugins.commands.report.inputs import Story


class Shift(NamedTuple):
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
    shifts: Sequence[Shift]
    steady: int  # the other tests


def checks_of(story: Story) -> list[BeforeAndAfter]:
    results: dict[tuple[str, str], Mapping[str, Any]] = {}
    baselines: dict[str, Mapping[str, Any] | None] = {}
    for event in story.events:
        data = event.data
        if (event.source, event.kind) == ("services.checks", "result") and not data["partial"]:
            results[data["check"], data["tree"]] = data["result"]
        elif (event.source, event.kind) == ("guardians.checks", "baseline"):
            baselines[data["check"]] = results.get((data["check"], data["tree"]))
    judged = [event.data["verdict"]["tree"] for event in story.core("verdict.reached")[-1:]]
    latest = {check: result for (check, tree), result in results.items() if tree in judged}
    proving = set(story.status.proven_by)
    found = []
    for check in {**latest, **baselines}:
        before, after = (
            load(side[check], CheckResult) if side.get(check) else None for side in (baselines, latest)
        )
        if known := after or before:
            found.append(_compare(known.command, before, after, proving))
    return found


def _compare(
    command: str, before: CheckResult | None, after: CheckResult | None, proving: Collection[str]
) -> BeforeAndAfter:
    old, new = ({test.id: test for test in side.tests} if side else {} for side in (before, after))
    lacking = ["absent" if side and side.report else "" for side in (before, after)]
    shifts = []
    for id, test in (old | new).items():
        was, now = old[id].outcome if id in old else lacking[0], new[id].outcome if id in new else lacking[1]
        if id in proving or test.failing or (was and now and was != now):
            shifts.append(Shift(id, was, now, id in proving, test.message if test.failing else ""))
    shifts.sort(key=lambda each: (each.after == "passed", not each.proves, each.id))
    return BeforeAndAfter(command, before, after, shifts, len(old | new) - len(shifts))
