"""Putting the examiner's tests among the worker's files for a verdict, and taking them out again."""

import itertools
import posixpath
import re

from boundline_core.api import Flow, Services
from boundline_plugins._shared.sessions.exams import ExamFile, current_exam
from boundline_plugins.stages.standard.exam.additions import with_additions, without_additions


def put_in_place(flow: Flow, services: Services) -> None:
    exam, contents = current_exam(services), dict[str, str | None]()
    for file in exam.files if exam else ():
        present = _read(file.path, services)
        if present is None or present == file.old:
            contents[file.path] = file.new
        elif present != file.new and file.old is None and file.tests:  # the worker has chosen the same name
            contents |= {_free_name(file.path, services): present, file.path: file.new}
        elif present != file.new:
            theirs = without_additions(present, file.old or "", file.new)
            contents[file.path] = with_additions(theirs, file.old or "", file.new)
    _put(contents, "put the examiner's tests in place", flow, services)


def take_back(flow: Flow, services: Services) -> None:
    """Set the tests aside, once. When an attempt is replayed, they may rightly be back."""
    if services.settings.examiner:
        services.branch("exam").remember("set aside", bool, lambda own: _take_back(flow, own))


def _take_back(flow: Flow, services: Services) -> bool:
    exam, contents = current_exam(services), dict[str, str | None]()
    for file in exam.files if exam else ():
        present = _read(file.path, services)
        if present is not None and (theirs := _without(file, present)) != present:
            contents[file.path] = theirs
    _put(contents, "set the examiner's tests aside", flow, services)
    return bool(contents)


def _without(file: ExamFile, present: str) -> str | None:
    return file.old if present == file.new else without_additions(present, file.old or "", file.new)


def _put(contents: dict[str, str | None], summary: str, flow: Flow, services: Services) -> None:
    if services.settings.examiner:
        contents = {path: text for path, text in contents.items() if text != _read(path, services)}
        flow.put(contents, summary, services.branch(summary))


def _read(path: str, services: Services) -> str | None:
    file = services.root / path
    return file.read_bytes().decode(errors="surrogateescape") if file.is_file() else None


def _free_name(path: str, services: Services) -> str:
    """Return a name like `test_a_2.py`, `a_2_test.go` or `a_2.test.ts`, which a runner finds as well."""
    folder, name = posixpath.split(path)
    names = (re.sub(r"(?=(_test|\.test|\.spec)?\.\w+$)", f"_{n}", name, count=1) for n in itertools.count(2))
    paths = (posixpath.join(folder, each) for each in names)
    return next(each for each in paths if not (services.root / each).exists())
