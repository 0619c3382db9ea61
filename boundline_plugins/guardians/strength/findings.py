"""Pointing a reviewer, or the worker, at the statements that the tests leave open."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from boundline_core.api import Change, Finding, Statement
from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.text.wording import count, gist, some
from boundline_plugins.guardians.strength.trials import OUT_OF_TIME

MOST_FINDINGS = 20
_NEAR = 3  # lines between statements that one finding may span
_MORE_TIME = "`options.guardians.strength.seconds` can give them more."
_FIXES = {
    "not-executed": "Add a test that runs it, and not a mock of it.",
    "not-pinned": "Assert the exact result that depends on it.",
    "unneeded": "If it is needed, add a test that shows so. If not, take it back.",
}


def weaknesses(statements: Sequence[Statement], change: Change) -> Iterator[Finding]:
    sources = {file.path: Source(file.path, file.new) for file in change.files}
    groups = _groups(statements)
    for group in groups[:MOST_FINDINGS]:
        first = group[0]
        code = gist(sources[first.path].line(first.line), 80)
        yield _warning(first, _message(group, f"`{code}`"))
    if rest := [statement for group in groups[MOST_FINDINGS:] for statement in group]:
        places = some([f"{each.path}:{each.line}" for each in rest], 10)
        yield _warning(rest[0], f"The tests leave {count(len(rest), 'more statement')} open: {places}.")


def skipped(statements: Sequence[Statement], *, is_gate: bool) -> Iterator[Finding]:
    """Say what was not measured, and why. A gate cannot pass on that."""
    by_cause = defaultdict[str, list[Statement]](list)
    for statement in statements:
        if statement.pending or statement.state == "unmeasured":
            by_cause[statement.note or "the runner could not tell"].append(statement)
    for cause, left in by_cause.items():
        places = some([f"{each.path}:{each.line}" for each in left], 3)
        yield Finding(
            severity="risk" if is_gate else "observation",
            rule="not-measured",
            path=left[0].path,
            line=left[0].line,
            message=f"Not measured, as {cause}: {count(len(left), 'statement')} at {places}.",
            fix=_MORE_TIME if cause == OUT_OF_TIME else "",
        )


def _groups(statements: Sequence[Statement]) -> list[list[Statement]]:
    """Return the weak statements. Those that never ran, or are one unneeded edit, are grouped."""
    groups: list[list[Statement]] = []
    for before, statement in zip([None, *statements], statements, strict=False):
        if statement.state not in _FIXES:
            continue
        if before and statement.state != "not-pinned" and _continues(before, statement):
            groups[-1].append(statement)
        else:
            groups.append([statement])
    return groups


def _continues(before: Statement, statement: Statement) -> bool:
    is_alike = (before.path, before.state, before.note) == (statement.path, statement.state, statement.note)
    return is_alike and statement.line - before.end_line <= _NEAR


def _message(group: Sequence[Statement], code: str) -> str:
    first, more = group[0], f" and the {count(len(group) - 1, 'statement')} after it" if group[1:] else ""
    if first.state == "not-executed":
        return f"No test runs {first.note} {code}{more}." if first.note else f"No test runs {code}{more}."
    if first.state == "unneeded":
        return f"No test needs the edit at {code}: they pass {first.note or 'without it'}."
    return f"No test pins {code}: they pass {first.note or 'when it is wrong'}."


def _warning(statement: Statement, message: str) -> Finding:
    return Finding(
        severity="warning",
        rule=statement.state,
        path=statement.path,
        line=statement.line,
        message=message,
        fix=_FIXES[statement.state],
    )
