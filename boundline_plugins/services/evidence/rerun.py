"""`evidence verify --rerun`: running a receipt's checks again, and comparing."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from boundline_core.api import Check, CheckResult, Workspace, dump, load
from boundline_plugins._shared.runners.environment import CANNOT_START
from boundline_plugins._shared.runners.results import ids
from boundline_plugins._shared.secrets.scrubber import ELIDED, Scrubber
from boundline_plugins._shared.text.wording import some
from boundline_plugins.services.evidence.receipt import Outcome, Receipt
from boundline_plugins.services.evidence.service import outcome_of, test_name

_PROGRAM = re.compile(rf"((?:^|[;&|(])\s*(?:\w+=\S*\s+)*){ELIDED}")


def runnable(root: Path, receipt: Receipt) -> list[Check]:
    """Return the receipt's checks in a form that can run here.

    For one that lost a path or a secret, that is the workspace's own, or else the program on the PATH.
    """
    scrubber, checks = Scrubber(root), []
    own = Workspace(root).rules().settings.checks
    whole = {load(scrubber.data(dump(check)), Check): check for check in own}
    for check in (record.check for record in receipt.checks):
        prepare = check.prepare and _PROGRAM.sub(r"\1", check.prepare)
        on_path = attrs.evolve(check, command=_PROGRAM.sub(r"\1", check.command), prepare=prepare)
        checks.append(whole.get(check, on_path))
    return checks


def mismatches(root: Path, receipt: Receipt, results: Sequence[CheckResult]) -> Iterator[str]:
    """Yield each way in which the new results do not confirm the receipt."""
    scrubber = Scrubber(root)
    if not results:
        yield "The receipt names no check, so there is nothing to repeat."
    for record, result in zip(receipt.checks, results, strict=True):
        if problem := _problem(record.after, outcome_of(result, scrubber), result):
            yield f"`{result.command}` {problem}."
    if any(result.exit_code in CANNOT_START for result in results):
        return
    passed = {_function(test_name(id, scrubber)) for result in results for id in ids(result, "passed")}
    others = {test_name(id, scrubber) for result in results for id in ids(result, "failed", "skipped")}
    lost = [test.id for test in receipt.proven_by if test.id in others or _function(test.id) not in passed]
    if lost:
        yield f"The proof rests on tests that did not pass: {some(lost)}."


def _function(test_id: str) -> str:
    """Return the id without its parameters, which may differ from run to run."""
    return test_id.partition("[")[0]


def _problem(then: Outcome | None, now: Outcome, result: CheckResult) -> str | None:
    if now.passed:
        return "passed no test" if then and then.tests_passed and not now.tests_passed else None
    if now.exit_code in CANNOT_START:
        return "cannot start here. Install the project's environment first"
    failing = ids(result, "failed", "unloadable")
    is_faulty = result.report and result.report.fault
    if then and not then.passed and then.exit_code == now.exit_code and not is_faulty:
        fewer = 0 < len(failing) == len(now.failing) and set(now.failing) <= set(then.failing)
        if fewer or now.failing_hash == then.failing_hash:
            return None  # the receipt names these failures as tolerated
    return f"does not pass: {some(failing) or now.summary}"
