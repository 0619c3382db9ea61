"""The `examiner` guardian: the examiner's tests must have run. Whether they pass is for `checks` to say."""

from collections.abc import Iterator

from boundline_core.api import Change, Checks, Finding, Guardian, Measurement, Services, hookimpl
from boundline_plugins._shared.sessions.exams import Exam, current_exam, is_result_of
from boundline_plugins._shared.text.wording import count, some


def judge(change: Change, services: Services) -> Iterator[Finding | Measurement]:
    if not applies(change, services):
        return
    exam = current_exam(services)
    if exam is None:
        message = "The examiner has not worked, as this workflow has no stage that calls it."
        yield Finding(severity="risk", rule="not-examined", message=message, fix="Add the stage `verify`.")
    elif not (exam.files or exam.dropped):
        yield Measurement(name="examiner", summary="the examiner wrote no test, and you went on without")
    else:
        yield from _results(exam, change, services)


def _results(exam: Exam, change: Change, services: Services) -> Iterator[Finding | Measurement]:
    runner = services.get(Checks)
    runs = filter(None, (runner.recorded(check, change.tree) for check in services.settings.checks))
    passes = [test for run in runs for test in run.tests if test.outcome == "passed"]
    written = passed = 0
    for file in exam.files:
        unseen = [test for test in file.tests if not any(is_result_of(each, file, test) for each in passes)]
        written, passed = written + len(file.tests), passed + len(file.tests) - len(unseen)
        if unseen and passes:  # or else the checks name no tests
            yield Finding(
                severity="risk",
                rule="not-examined",
                path=file.path,
                message=f"No check has run the examiner's {some([test[-1] for test in unseen])}.",
                fix="Take back whatever skips or hides them.",
            )
    summary = f"the examiner's {count(written, 'test')} {'passes' if passed == 1 else 'pass'}"
    if passed < written:
        summary = f"{passed:,} of {summary}"
    if not (passes and written):
        summary = "the examiner's tests are in place, though no check names them" if exam.files else ""
    if exam.dropped:
        summary = ", and ".join(filter(None, [summary, f"you dropped the examiner's {some(exam.dropped)}"]))
    counts = {"written": written + len(exam.dropped), "passed": passed, "dropped": len(exam.dropped)}
    yield Measurement(name="examiner", summary=summary, counts=counts)


def applies(change: Change, services: Services) -> bool:
    return bool(services.settings.examiner and services.goal and change.final and change.evidence)


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [Guardian(name="examiner", check=judge, after=("checks",), slow=True, applies=applies)]
