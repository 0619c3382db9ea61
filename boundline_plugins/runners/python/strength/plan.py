"""The changed statements of some files, each with its sites, and the files' text with markers at them."""

import ast
import functools
import itertools
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import attrs

from boundline_core.api import FileChange, Statement
from boundline_plugins._shared.source.files import PythonFunction, last_name
from boundline_plugins._shared.text.wording import gist
from boundline_plugins.runners.python.strength import faults
from boundline_plugins.runners.python.strength.definitions import Step, shape
from boundline_plugins.runners.python.strength.edits import (
    Edit,
    Unreadable,
    discount_moved,
    edits_of,
    own_expressions,
)
from boundline_plugins.runners.python.strength.faults import Site
from boundline_plugins.runners.python.strength.markers import MarkedText

_TOO_NEW = "the Python that Boundline runs on cannot parse it"
_RESTORE = "try: exec({!r}, globals())\nexcept Exception: pass\n"
_MOST_RESTORED = 20


class Revert(NamedTuple):
    """The old text of one definition, and the lines that it replaces."""

    path: str
    line: int
    end_line: int
    text: str


@attrs.frozen(kw_only=True)
class Target:
    statement: Statement
    sites: list[Site]
    arms: list[tuple[int, Statement]] = attrs.Factory(list)  # each with its site
    revert: Revert | None = None
    entry: int | None = None  # a site by which all tests come that may notice the revert
    is_shared: bool = False  # it may run once, for the good of many tests


@attrs.frozen
class Plan:
    targets: list[Target] = attrs.Factory(list)
    texts: dict[FileChange, str] = attrs.Factory(dict)
    unreadable: list[Statement] = attrs.Factory(list)


@functools.lru_cache(maxsize=1)
def plan_for(watched: tuple[FileChange, ...]) -> Plan:
    files = [file for file in watched if file.path.endswith(".py")]
    try:
        return _plan(files)
    except RecursionError:  # a very long chain of `elif` or `+`
        return Plan(unreadable=[_unreadable(file) for file in files if not file.is_deleted])


def _unreadable(file: FileChange) -> Statement:
    line = next((number for number, _ in file.added_lines()), 1)
    return Statement(path=file.path, line=line, end_line=line, state="unmeasured", note=_TOO_NEW)


def _plan(files: list[FileChange]) -> Plan:
    plan, edits = Plan(), {}
    for file in files:
        try:
            edits[file] = edits_of(file)
        except Unreadable:
            plan.unreadable.append(_unreadable(file))
    all_edits = [edit for found in edits.values() for edit in found]
    discount_moved(all_edits)
    new_nodes = [edit.new.nodes[0] for edit in all_edits if edit.new and not edit.old]
    created = {node.name for node in new_nodes if isinstance(node, PythonFunction)}
    sites = itertools.count(1)
    for file, found in edits.items():
        present = [edit for edit in found if edit.new]
        if present and present[0].new:
            text = MarkedText(present[0].new.lines, sites)
            for edit in present:
                plan.targets.extend(_targets(file.path, edit, text, created, is_alone=len(all_edits) == 1))
            plan.texts[file] = str(text)
    return plan


def _targets(path: str, edit: Edit, text: MarkedText, created: set[str], *, is_alone: bool) -> list[Target]:
    assert edit.new
    decorators = getattr(edit.new.nodes[0], "decorator_list", ())
    is_cached = any("cache" in last_name(decorator) for decorator in decorators)
    targets = []
    for step in edit.added:
        if not step.is_exempt and (sites := faults.mark(step, edit, text)):
            statement, arms = _statement(path, step.node, sites[0].line), list(_arms(path, step, edit, text))
            is_shared = is_cached or not step.in_function
            targets.append(Target(statement=statement, sites=sites, arms=arms, is_shared=is_shared))

    is_whole_change = targets and is_alone  # which the proof has reverted already
    revert = None if is_whole_change or _is_extraction(edit, created) else _revert(path, edit)
    has_lost_more = not targets or len(edit.removed) > len(edit.added)
    entry = _mark_entry(edit, text) if revert and has_lost_more else None
    if entry and not targets:  # statements were only removed or reordered, or the signature has changed
        place = next((step.node for step in edit.added), edit.new.nodes[0])
        targets.append(Target(statement=_statement(path, place), sites=[Site(entry)], is_shared=is_cached))
    return [attrs.evolve(target, revert=revert, entry=entry) for target in targets]


def _statement(path: str, node: ast.AST, changed_line: int = 0) -> Statement:
    if isinstance(node, ast.match_case):
        node = node.pattern
    assert isinstance(node, ast.stmt | ast.ExceptHandler | ast.expr | ast.pattern)
    end_line = node.end_lineno or node.lineno
    if isinstance(getattr(node, "body", None), list) or isinstance(node, ast.Match):
        end_line = max([node.lineno, *(each.end_lineno or 0 for each in own_expressions(node))])
    line = changed_line or node.lineno
    return Statement(path=path, line=line, end_line=end_line, column=node.col_offset, state="executed")


def _arms(path: str, step: Step, edit: Edit, text: MarkedText) -> Iterator[tuple[int, Statement]]:
    """Mark the new parts of a statement that need not run when it does."""
    for node in own_expressions(step.node):
        if isinstance(node, ast.IfExp | ast.Lambda) and shape(node, edit.renamed) not in edit.old_expressions:
            kind, arms = (
                ("arm", [node.body, node.orelse]) if isinstance(node, ast.IfExp) else ("lambda", [node.body])
            )
            for arm in arms:
                note = f"the {kind} `{gist(ast.unparse(arm), 40)}` of"
                yield text.around(arm), attrs.evolve(_statement(path, arm), state="not-executed", note=note)


def _revert(path: str, edit: Edit) -> Revert | None:
    if not (edit.old and edit.new and edit.new.is_named):
        return None
    steps = edit.added + edit.removed
    raises_otherwise = any(isinstance(step.node, ast.Raise) for step in edit.removed)
    if steps and all(step.is_exempt for step in steps) and not raises_otherwise:
        return None
    line, end_line = edit.new.span
    indent = edit.new.lines[line - 1].removesuffix(edit.new.lines[line - 1].lstrip())
    old = edit.old.nodes[0]
    # What the module has lost comes back too, or a test would only notice a missing name.
    restoring = "".join(_RESTORE.format(ast.unparse(node)) for node in edit.lost[:_MOST_RESTORED])
    return Revert(path, line, end_line, textwrap.indent(restoring + ast.unparse(old), indent))


def _mark_entry(edit: Edit, text: MarkedText) -> int | None:
    """Mark the first thing that a function does."""
    assert edit.new
    if not isinstance(edit.new.nodes[0], PythonFunction):
        return None
    for step in edit.new.steps()[1:]:
        match node := step.node:
            case ast.If(test=value) | ast.While(test=value) | ast.Match(subject=value):
                return text.around(value)
            case ast.For(iter=value) | ast.AsyncFor(iter=value):
                return text.around(value)
            case ast.With() | ast.AsyncWith():
                return text.around(node.items[0].context_expr)
            case ast.Try():
                continue
            case ast.stmt() if not hasattr(node, "body") and set(step.place) == {"body"}:
                return text.before(node)
        return None
    return None


def _is_extraction(edit: Edit, created: set[str]) -> bool:
    """Return whether some of a function's work has gone to a new one, which no test can show."""
    calls = (node for step in edit.added for node in own_expressions(step.node) if isinstance(node, ast.Call))
    return bool(edit.removed) and any(last_name(call) in created for call in calls)
