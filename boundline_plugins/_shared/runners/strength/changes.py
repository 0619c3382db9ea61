"""Finding the statements that a change really adds or edits, and reporting on them."""

import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Literal, NamedTuple

import attrs

from boundline_core.api import FileChange, Invocation, Statement
from boundline_plugins._shared.runners.strength.exemptions import is_exempt_file
from boundline_plugins._shared.runners.strength.units import Unit, find_units
from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.parsers import language_of

_OTHER_PLATFORM = "it may be for another platform"


class Changed(NamedTuple):
    source: Source
    unit: Unit
    note: str = ""  # which part of its line it is

    @property
    def path(self) -> str:
        return self.source.path


@attrs.frozen
class Doubt:
    """Why coverage cannot tell whether a statement ran."""

    cause: str
    pending: bool = False  # a run of its own can


def watched_files(invocation: Invocation, language: str) -> list[FileChange]:
    return [file for file in invocation.watched if language_of(file.path) == language]


def changed_statements(invocation: Invocation, language: str) -> list[Changed]:
    """Return the changed units of the watched files that need a test: in a run for `pending`, only those."""
    watched = watched_files(invocation, language)
    if not watched:
        return []
    deleted = [file for file in invocation.edits if file.is_deleted and language_of(file.path) == language]
    old = [each for file in (*watched, *deleted) for each in _units(file.path, file.old)]
    new = [each for file in watched for each in _units(file.path, file.new)]
    found = list(_with_branches(new, _edited(old, new)))
    if invocation.pending:
        wanted = {(each.path, each.line - 1, each.column) for each in invocation.pending}
        return [each for each in found if (each.path, *each.unit.start) in wanted]
    return found


def describe(
    changed: Iterable[Changed], has_run: Callable[[Changed], bool | Doubt | None]
) -> tuple[Statement, ...]:
    """Return what `has_run` says of each unit. It gives None for one that is another check's business."""
    statements, unexecuted = [], set[Unit]()
    for each in changed:
        unit, answer = each.unit, has_run(each)
        if answer is False:
            unexecuted.add(unit)
        is_implied = bool(each.note) and unit.owner in unexecuted
        if answer is None or is_implied:
            continue
        if answer is False and unit.is_for_platform:
            answer = Doubt(_OTHER_PLATFORM)
        state: Literal["executed", "not-executed", "unmeasured"]
        if isinstance(answer, Doubt):
            state, note = "unmeasured", answer.cause
        else:
            state, note = ("executed", "") if answer else ("not-executed", each.note)
        statements.append(
            Statement(
                path=each.path,
                line=unit.start[0] + 1,
                end_line=unit.end[0] + 1,
                column=unit.start[1],
                state=state,
                note=note,
                pending=isinstance(answer, Doubt) and answer.pending,
            )
        )
    return tuple(statements)


@functools.lru_cache(maxsize=32)  # each is read before the run, and again after it
def _units(path: str, content: bytes | None) -> list[Changed]:
    source = Source(path, content)
    if is_exempt_file(source):
        return []
    return [Changed(source, unit) for unit in find_units(source.syntax)]


def _edited(old: list[Changed], new: list[Changed]) -> set[Unit]:
    """Return the new units that have no twin among the old. One in the same place is the likeliest twin."""
    places: list[Callable[[Changed], Hashable]] = [
        lambda each: (each.path, each.unit.function, *(each.unit.owner.tokens if each.unit.owner else ())),
        lambda each: (each.path, each.unit.function),
        lambda each: (),
    ]
    for place in places:
        twins = defaultdict[Hashable, list[Changed]](list)
        for each in old:
            twins[place(each), *each.unit.tokens].append(each)
        single = []
        for each in new:
            if spare := twins[place(each), *each.unit.tokens]:
                spare.pop()
            else:
                single.append(each)
        old, new = [each for spare in twins.values() for each in spare], single
    return {each.unit for each in new}


def _with_branches(units: list[Changed], edited: set[Unit]) -> Iterator[Changed]:
    """Yield the edited units, and the first of the branch behind each edited condition."""
    entered = set[Unit | None]()
    for each in units:
        unit = each.unit
        is_first = unit.role == "branch" and unit.owner not in entered
        if unit.role == "branch":
            entered.add(unit.owner)
        is_behind_edit = unit.owner in edited and (is_first or unit.role.endswith("arm"))
        if unit.needs_test and (unit in edited or is_behind_edit):
            yield each._replace(note=_note(each, is_edited=unit in edited))


def _note(each: Changed, *, is_edited: bool) -> str:
    unit, content = each.unit, each.source.syntax.content
    shares_line = content[unit.node.start_byte - unit.start[1] : unit.node.start_byte].strip()
    if unit.role.endswith("arm") or (unit.role and shares_line):
        return f"the {unit.role} in"
    return "" if is_edited else "the branch at"
