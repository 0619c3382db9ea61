"""Letting a person overrule the examiner, whose tests can be wrong."""

import re
from collections.abc import Sequence

import attrs

from boundline_core.api import Attempt, Checks, Finding, Flow, Outcome, Services, Task, TestResult
from boundline_plugins._shared.sessions.exams import Exam, ExamFile, TestsDropped, current_exam, is_result_of
from boundline_plugins._shared.text.wording import gist, some
from boundline_plugins.stages.standard.exam.additions import code_of, without_tests
from boundline_plugins.stages.standard.exam.placing import put_in_place, shared_paths, take_back

_DISPUTE = re.compile(r"(?m)^\W*DISPUTE:\W*(.*)")
_FAILURES = ("new-failure", "flaky")
_ADVICE = (
    "An examiner wrote this test from the goal, and you cannot see or change it. Change the source so "
    "that it passes. If it contradicts the goal, leave it failing, and end with a line that begins "
    "`DISPUTE:` and says why."
)

_Name = tuple[str, ...]


def told(task: Task, services: Services) -> Task:
    """Return the task with the examiner's failures as the worker may hear them: by name and message."""
    exam, findings = current_exam(services), []
    names = [test[-1] for file in exam.files for test in file.tests] if exam else []
    names += [file.path for file in exam.files if file.old is None] if exam else []
    for finding in task.findings:
        if finding.rule in _FAILURES and any(_names(finding, name) for name in names):
            finding = attrs.evolve(finding, fix=_ADVICE, command="")
        findings.append(finding)
    if findings and (shared := shared_paths(services)):
        message = (
            f"The examiner has written in {some(shared)} too, and your work was judged with its text there."
        )
        fix = "If a test of yours fails only then, give its fixtures and data files other names."
        findings.append(
            Finding(rule="disputed-test", severity="warning", guardian="examiner", message=message, fix=fix)
        )
    return attrs.evolve(task, findings=tuple(findings))


def hear_appeal(outcome: Outcome, task: Task, flow: Flow, attempt: Attempt) -> Outcome:
    """Ask the operator about tests that alone hold up the work, if the worker cannot or will not fix that."""
    was_told = any(finding.fix == _ADVICE for finding in task.findings)
    dispute = _DISPUTE.search(outcome.summary)
    is_disputed = was_told and bool(dispute or outcome.status == "gave_up")
    if outcome.status != "finished" and not (is_disputed or (was_told and attempt.is_last)):
        return outcome
    while (exam := current_exam(attempt.services)) and (blockers := attempt.judge()):
        failing = _failing(exam, blockers, flow, attempt.services)
        is_unfixable = not any(blocker.rule in _FAILURES for blocker in blockers)
        if not (failing and (is_disputed or is_unfixable or attempt.is_last)):
            return outcome
        if is_disputed:
            cause = f"The worker disputes this: {gist(dispute[1] if dispute else outcome.summary, 300)}"
        else:
            cause = "The worker cannot change that." if is_unfixable else "No attempt is left."
        if refusal := _ask(failing, blockers, cause, flow):
            attempt.services.record("exam.upheld", f"The examiner's tests stand. {refusal}")
            return Outcome(summary=outcome.summary)
        _drop(failing, flow, attempt.services.branch(f"drop@{flow.verdict.tree[:12]}"))
    return Outcome(summary=outcome.summary) if exam else outcome


def _names(finding: Finding, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", finding.message))


def _failing(
    exam: Exam, blockers: Sequence[Finding], flow: Flow, services: Services
) -> dict[ExamFile, list[_Name]]:
    """Return the examiner's tests that block the work, or nothing if anything else does too."""
    failing: dict[ExamFile, list[_Name]] = {}
    own = {file.path: file for file in exam.files if file.old is None}
    for blocker in blockers:
        if blocker.rule not in _FAILURES and blocker.path in own:  # such as a linter's objection
            failing[own[blocker.path]] = list(own[blocker.path].tests)
        elif blocker.rule not in _FAILURES:
            return {}
    for result in _failures(flow, services) if any(each.rule in _FAILURES for each in blockers) else ():
        found = [
            (file, test) for file in exam.files for test in file.tests if is_result_of(result, file, test)
        ]
        if not found and result.path in own:  # it does not load
            found = [(own[result.path], test) for test in own[result.path].tests]
        if not found:
            return {}
        for file, test in found:
            failing[file] = list(dict.fromkeys([*failing.get(file, ()), test]))
    return failing


def _failures(flow: Flow, services: Services) -> list[TestResult]:
    runner, failures = services.get(Checks), []
    for check in services.settings.checks:
        now, before = (
            runner.recorded(check, flow.verdict.tree),
            runner.recorded(check, services.change().base),
        )
        old = {test.id for test in before.tests if test.failing} if before else set()
        failures += [test for test in (now.tests if now else ()) if test.failing and test.id not in old]
    return failures


def _ask(
    failing: dict[ExamFile, list[_Name]], blockers: Sequence[Finding], cause: str, flow: Flow
) -> str | None:
    risks = []
    for file, tests in failing.items():
        for test in tests:
            line, code = code_of(file.path, file.new, test)
            said = (each.detail or each.message for each in blockers if _names(each, test[-1]))
            risks.append(
                Finding(
                    severity="risk",
                    guardian="examiner",
                    rule="disputed-test",
                    path=file.path,
                    line=line,
                    message=f"The examiner's {test[-1]} holds up the work.",
                    fix="Approve if the test is wrong, which drops it. Reject if it is right.",
                    detail=f"{code}\n{next(said, blockers[0].message)}",
                )
            )
    names = some(
        [test[-1] for tests in failing.values() for test in tests] or [file.path for file in failing]
    )
    return flow.ask(f"Only the examiner's tests stand in the way: {names}. {cause} Drop them?", risks)


def _drop(failing: dict[ExamFile, list[_Name]], flow: Flow, services: Services) -> None:
    exam, files = current_exam(services), []
    assert exam
    for file in exam.files:
        left = tuple(test for test in file.tests if test not in failing.get(file, ()))
        if file not in failing:
            files.append(file)
        elif left:
            new = without_tests(file.path, file.new, failing[file])
            files.append(attrs.evolve(file, new=new, tests=left))
    dropped = tuple(f"{file.path}::{'::'.join(test)}" for file, tests in failing.items() for test in tests)
    take_back(flow, services)
    summary = f"Dropped on your word: {some(dropped)}."
    services.emit(TestsDropped(summary=summary, dropped=dropped, files=tuple(files)))
    put_in_place(flow, services)
