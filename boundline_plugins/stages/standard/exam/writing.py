"""Having the examiner work, and keeping only what it adds on the test side."""

from collections.abc import Callable, Iterator
from pathlib import Path

from boundline_core.api import FileChange, Flow, Outcome, Patch, Services
from boundline_plugins._shared.prompts.tasks import fenced
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.sessions.exams import ExamFile, ExamWritten, current_exam
from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.wording import count, some
from boundline_plugins.stages.standard.exam.additions import added_tests, without_other_edits


def beside_examiner(flow: Flow, services: Services, work: Callable[[], Outcome]) -> Outcome:
    """Do `work`. If the session has an examiner, and it has yet to write its tests, it does so meanwhile."""
    if not services.settings.examiner or current_exam(services):
        return work()
    instructions = Path(__file__).with_name("instructions.md").read_text()
    patch, outcome = flow.examine(f"{instructions}\n{fenced(str(services.goal))}", work)
    services.emit(_written(patch, services))
    return outcome


def _written(patch: Patch, services: Services) -> ExamWritten:
    files = tuple(_kept(patch, services))
    kept = {file.path for file in files}
    dropped = tuple(file.path for file in patch.files if file.path not in kept)
    tests = count(sum(len(file.tests) for file in files), "test")
    summary = (
        f"The examiner has written {tests}, in {some(kept)}." if files else "The examiner wrote no test."
    )
    if dropped:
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
