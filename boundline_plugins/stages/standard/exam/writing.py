"""Having the examiner work, and keeping only what it adds on the test side."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from boundline_core.api import FileChange, Finding, Flow, Outcome, Patch, Services
from boundline_plugins._shared.prompts.tasks import fenced
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.sessions.exams import ExamFile, ExamWritten, TestsDropped, current_exam
from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.kinds import is_code
from boundline_plugins._shared.source.parsers import language_of
from boundline_plugins._shared.text.wording import gist, some
from boundline_plugins.stages.standard.exam.additions import added_tests, without_other_edits

T = TypeVar("T")


def beside_examiner(flow: Flow, services: Services, work: Callable[[], T]) -> T:
    """Do `work`. If the session has an examiner, and it has yet to write its tests, it does so meanwhile."""
    if not services.settings.examiner:
        return work()
    outcome = work() if current_exam(services) else _examine(flow, services, work)
    while (exam := current_exam(services)) and not (exam.files or exam.is_overruled):
        risk = Finding(
            severity="risk",
            guardian="examiner",
            rule="not-examined",
            message=f"The examiner wrote no test. {gist(exam.written.said, 200)}".strip(),
            fix="Approve to go on without its tests. Reject to have it try again.",
            detail=exam.written.said,
            key=str(exam.written.seq),
        )
        if flow.ask(f"{risk.message} Go on without it?", [risk]):
            _examine(flow, services, Outcome)
        else:
            services.emit(TestsDropped(summary="The work goes on unexamined.", dropped=(), files=()))
    return outcome


def _examine(flow: Flow, services: Services, meanwhile: Callable[[], T]) -> T:
    instructions = Path(__file__).with_name("instructions.md").read_text()
    number = len(ExamWritten.among(services.events_after(0))) + 1
    patch, outcome = flow.examine(f"{instructions}\n{fenced(str(services.goal))}", number, meanwhile)
    services.emit(_written(patch, services))
    return outcome


def _written(patch: Patch, services: Services) -> ExamWritten:
    files = tuple(_kept(patch, services))
    # Where single tests cannot be told apart, any code may hold some.
    if not any(file.tests or (is_code(file.path) and not language_of(file.path)) for file in files):
        files = ()
    kept = [file.path for file in files]
    summary = f"The examiner has written tests in {some(kept)}." if files else "The examiner wrote no test."
    if dropped := [file.path for file in patch.files if file.path not in kept]:
        summary += f" Its edits to {some(dropped)} are not kept, as they add no test."
    return ExamWritten(
        summary=summary,
        passed=bool(files),
        examiner=str(services.settings.examiner),
        goal=str(services.goal),
        said=patch.outcome.summary,
        files=files,
    )


def _kept(patch: Patch, services: Services) -> Iterator[ExamFile]:
    edited = [file.path for file in patch.files if not file.is_new]
    on_test_side = test_paths(services, [file.path for file in patch.files]) - services.ignored_among(edited)
    for file in patch.files:
        if file.path in on_test_side and _is_text(file):
            old = None if file.old is None else file.old.decode()
            new = without_other_edits(file.path, old, (file.new or b"").decode())
            if new != old:
                tests = added_tests(Source(file.path, file.old), Source(file.path, new.encode()))
                yield ExamFile(path=file.path, old=old, new=new, tests=tuple(test.names for test in tests))


def _is_text(file: FileChange) -> bool:
    if not file.after or file.after.is_link or not file.is_protected:
        return False
    return all(side.decode(errors="replace").encode() == side for side in (file.old or b"", file.new or b""))
