"""What a session records of its examiner, for the stages, the guardian and the evidence."""

import re
from typing import NamedTuple

import attrs

from boundline_core.api import Event, PluginEvent, Services, TestResult


@attrs.frozen(kw_only=True)
class ExamFile:
    path: str
    old: str | None  # None if the examiner has created it
    new: str  # which only adds to that
    tests: tuple[tuple[str, ...], ...]  # the name of each that it adds, after those of the groups around it


class ExamWritten(PluginEvent, kind="exam.written"):
    """The examiner has finished, and this is what is kept of its work."""

    examiner: str
    goal: str
    said: str
    files: tuple[ExamFile, ...]


class TestsDropped(PluginEvent, kind="exam.dropped"):
    """The operator has overruled the examiner."""

    __test__ = False

    dropped: tuple[str, ...]
    files: tuple[ExamFile, ...]  # as they are now


class Exam(NamedTuple):
    written: ExamWritten
    files: tuple[ExamFile, ...]
    dropped: tuple[str, ...] = ()
    is_overruled: bool = False


def current_exam(services: Services) -> Exam | None:
    exam = exam_among(services.events_after(0)) if services.settings.examiner else None
    return exam if exam and exam.written.goal == services.goal else None


def exam_among(events: list[Event]) -> Exam | None:
    """Return the latest exam. Only a stage or a service can have recorded one, and no worker."""
    exam = None
    for event in events:
        if not event.source.startswith(("stages.", "services.")):
            continue
        if written := ExamWritten.view(event):
            exam = Exam(written, written.files)
        elif exam and (drop := TestsDropped.view(event)):
            exam = Exam(exam.written, drop.files, exam.dropped + drop.dropped, is_overruled=True)
    return exam


def is_result_of(result: TestResult, file: ExamFile, test: tuple[str, ...]) -> bool:
    """Return whether a result is that of one of a file's tests, or of one of its cases."""
    id, names = result.id.replace("\\", ""), [name.replace("\\", "") for name in test]
    parts = re.split(r"%[a-z#]|\$\{[^}]*\}|\$[\w.]+", names[-1])  # a title may be a template
    is_named = re.search(rf"(^|::|\.| > ){'.*'.join(map(re.escape, parts))}($|[\[/]|::)", id)
    is_in_groups = all(group in id for group in names[:-1] if not re.search("[%$]", group))
    return result.path in (None, file.path) and bool(is_named) and is_in_groups
