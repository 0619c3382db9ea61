"""Putting the examiner's tests among the worker's files for a verdict, and taking them out again."""

import hashlib
import itertools
import posixpath
import re
from collections.abc import Mapping

from boundline_core.api import Edit, Flow, Services, StateChanged, WriteFinished
from boundline_plugins._shared.sessions.exams import ExamFile, current_exam
from boundline_plugins._shared.source.kinds import is_code
from boundline_plugins.stages.standard.exam.additions import with_additions, with_tests_renamed

_PLACING = "exam/place"


def put_in_place(flow: Flow, services: Services) -> None:
    exam, contents, placed = current_exam(services), dict[str, str | None](), _still_placed(services)
    for file in exam.files if exam else ():
        if file.path not in placed:
            contents |= _joined(file, _read(file.path, services), services)
    contents = {path: text for path, text in contents.items() if text != _read(path, services)}
    flow.put(contents, "put the examiner's tests in place", services.branch(_PLACING))


def take_back(flow: Flow, services: Services) -> None:
    """Set the tests aside, once. When an attempt is replayed, they may rightly be back."""

    def restore(own: Services) -> bool:
        placed = _still_placed(own)
        flow.revert(placed, "set the examiner's tests aside", own)
        return bool(placed)

    if services.settings.examiner:
        services.branch("exam").remember("set aside", bool, restore)


def shared_paths(services: Services) -> list[str]:
    """Return the files that both sides had written when the work was last judged."""
    exam, shared = current_exam(services), []
    for edits in _placements(services)[-1:]:
        for file in exam.files if exam else ():
            theirs = edits[file.path].before if file.path in edits else None
            if theirs and theirs.digest != hashlib.sha256((file.old or "").encode()).hexdigest():
                shared.append(file.path)
    return shared


def _joined(file: ExamFile, present: str | None, services: Services) -> dict[str, str]:
    """Return what is to be written where the worker has left `present`."""
    if present in (None, file.old, file.new):
        return {file.path: file.new}
    assert present is not None
    if file.old is None and (file.tests or not is_code(file.path)):  # both have chosen the same name
        return {_free_name(file.path, services): present, file.path: file.new}
    theirs = with_tests_renamed(file.path, present, file.tests)
    return {file.path: with_additions(theirs, file.old or "", file.new)}


def _placements(services: Services) -> list[Mapping[str, Edit]]:
    """Return those since the session was last completed. What landed then is the project's own."""
    ends = [event.seq for event in services.events_of(StateChanged) if event.state == "completed"]
    writes = WriteFinished.among(services.events_after(max(ends, default=0)))
    return [write.edits for write in writes if f"/{_PLACING}#" in write.key]


def _still_placed(services: Services) -> dict[str, Edit]:
    placed, entries = dict[str, Edit](), services.entries()
    for edits in _placements(services):
        placed |= {
            path: edit for path, edit in edits.items() if edit.after and edit.after == entries.get(path)
        }
    return placed


def _read(path: str, services: Services) -> str | None:
    file = services.root / path
    return file.read_bytes().decode(errors="surrogateescape") if file.is_file() else None


def _free_name(path: str, services: Services) -> str:
    """Return a name like `test_a_2.py`, `a_2_test.go` or `a_2.test.ts`, which a runner finds as well."""
    folder, name = posixpath.split(path)
    names = (
        re.sub(r"(?=(_test|\.test|\.spec)?\.\w+$)|$", f"_{n}", name, count=1) for n in itertools.count(2)
    )
    paths = (posixpath.join(folder, each) for each in names)
    return next(each for each in paths if not (services.root / each).exists())
