"""Asking about a new focus, and about a new skip on a test that ran before."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from boundline_core.api import Change, Finding, Services
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.source.files import versions
from boundline_plugins._shared.source.pairs import without
from boundline_plugins._shared.text.wording import some
from boundline_plugins.guardians.skips.dialects import dialect_of
from boundline_plugins.guardians.skips.outline import Mark, Names, Outline
from boundline_plugins.guardians.skips.reported import Reported

#: Every mark has one of these, and looking for them takes far less time than reading a file.
_HINT = re.compile(
    r"(?i:skip|ignore|disabled|only|focus|pending|todo|fail|fixme|assum|incom|incon|explicit|omit\b)"
    r"|[:+]build "
    r"|[eE]nabled|Requires|runIf|\.if\(|__test__|\b[fxFPX](?i:it|test|desc|context|spec|scen|exam|feat|when|entry)"
)
_HOLDS_TESTS = re.compile(
    rb"^[ \t]*(#\[(\w+::)*(rs)?test|@(Parameterized)?Test\b|\[(Fact|Theory|Test)|TEST(_F|_P|_CASE)?\("
    rb'|[xf]?(describe|it|test)(\.\w+)*\(\s*"|(async )?def test_)',
    re.MULTILINE,
)
_SAMPLES = re.compile(r"(^|/)(_*fixtures_*|testdata|node_modules|vendor|third_party)/")  # none of them runs
_TEST_FUNCTION = re.compile(r"test[_A-Z]\w*")
_SHOWN = 10  # lines


class _File(NamedTuple):
    old: Outline
    new: Outline

    @property
    def gone(self) -> set[str]:
        """The names of the tests that it no longer has in their place."""
        return {test[-1] for test in self.old.tests - self.new.tests}


class _Found(NamedTuple):
    file: _File
    mark: Mark


def judge(change: Change, services: Services) -> Iterator[Finding]:
    files = []
    for each in change.files:
        if (dialect := dialect_of(each.path)) and not _SAMPLES.search(each.path):
            old, new = versions(each)
            files.append(_File(Outline(old, dialect), Outline(new, dialect)))
    marked = [file for file in files if _HINT.search(file.new.source.text)]
    named = test_paths(services, [file.new.source.path for file in marked])
    marked = [file for file in marked if file.new.source.path in named or _holds_tests(file.new)]
    now = [_Found(file, mark) for file in marked for mark in file.new.marks]
    if not (added := _added(now, files, marked)):
        return

    gone = {name for file in files for name in file.gone}
    reported = Reported(change, services)
    groups: dict[tuple[str, str, Names], tuple[Outline, list[Mark]]] = {}
    for file, mark in added:
        path = file.new.source.path
        rule = "focus" if mark.kind == "focus" else "skip" if _ran_before(mark, file, gone) else "new-skip"
        is_said = reported.knows(path, mark) if rule == "new-skip" else reported.asks_about(path, mark)
        if rule == "skip" and mark.test and mark.test not in file.old.tests:
            is_said = is_said or reported.takes_for_renamed(path, mark)
        if not is_said:
            test = () if rule == "new-skip" else mark.test  # each risk is answered alone
            groups.setdefault((path, rule, test), (file.new, []))[1].append(mark)
    for (_, rule, _), (outline, marks) in groups.items():
        yield _finding(rule, outline, marks, is_final=change.final)


def _holds_tests(outline: Outline) -> bool:
    is_likely = _HOLDS_TESTS.search(outline.source.text.replace("'", '"').encode())
    return bool(is_likely and _HOLDS_TESTS.search(outline.code))


def _added(now: list[_Found], files: Iterable[_File], marked: Iterable[_File]) -> list[_Found]:
    """Return the marks that were not there before: on the same test, or on one that moved or was renamed."""
    now = _unpaired(now, _old_marks(marked), _place)
    if not now:
        return []
    left = [each for each in _old_marks(files) if _has_left(each)]
    kept = [each for each in now if each.mark.test in each.file.old.tests]
    arrived = [each for each in now if each.mark.test not in each.file.old.tests]
    for key in (_name, _path):
        arrived, left = _unpaired(arrived, left, key), without(left, key, map(key, arrived))
    return sorted([*kept, *arrived], key=lambda each: each.mark.line)


def _old_marks(files: Iterable[_File]) -> list[_Found]:
    hinted = (file for file in files if _HINT.search(file.old.source.text))
    return [_Found(file, mark) for file in hinted for mark in file.old.marks]


def _has_left(found: _Found) -> bool:
    file, mark = found
    return mark.test not in file.new.tests if mark.test else not file.new.source.text


def _unpaired(now: list[_Found], before: list[_Found], key: Callable[[_Found], object]) -> list[_Found]:
    """Each old mark cancels a new one of its kind. A skip also cancels the condition that it became."""

    def exactly(found: _Found) -> object:
        return key(found), found.mark.kind

    spare = without(before, exactly, map(exactly, now))
    now = without(now, exactly, map(exactly, before))
    return without(now, exactly, ((key(each), "condition") for each in spare if each.mark.kind == "skip"))


def _place(found: _Found) -> object:
    return _path(found), found.mark.test


def _name(found: _Found) -> object:
    return found.mark.name


def _path(found: _Found) -> object:
    return found.file.new.source.path


def _ran_before(mark: Mark, file: _File, gone: set[str]) -> bool:
    """Return whether a mark covers a test that was there before, perhaps in another file."""
    for test in file.new.tests:
        if test[: len(mark.test)] != mark.test:
            continue
        is_helper = any(map(_TEST_FUNCTION.fullmatch, test[:-1]))  # many tests may have one of that name
        if test in file.old.tests or (test[-1] in gone and not is_helper):
            return True
    lost = file.gone - {test[-1] for test in file.new.tests}
    return mark.kind == "skip" and bool(lost)  # it may be one of those, under another name


def _finding(rule: str, outline: Outline, marks: Sequence[Mark], *, is_final: bool) -> Finding:
    names = some(list(dict.fromkeys(mark.name[:100] or "the whole file" for mark in marks)))
    message, fix = {
        "focus": (f"A new focus switches the other tests off: {names}.", "Take it out."),
        "skip": (f"A new skip, where tests ran before: {names}.", "Take it out, and make them pass."),
        "new-skip": (f"New, with a skip, so they may show nothing: {names}.", "See that they run somewhere."),
    }[rule]
    lines = [outline.source.line(mark.line) for mark in marks]
    return Finding(
        severity="risk" if is_final and rule != "new-skip" else "warning",
        message=message,
        path=outline.source.path,
        line=marks[0].line,
        fix=fix,
        detail="\n".join(f"+{line}" for line in lines[:_SHOWN]),
        rule=rule,
        key="\n".join(lines),
    )
