"""The list of cases that a test runs over, where it is written out."""

from collections.abc import Mapping

from boundline_plugins._shared.source.assertions.terms import Term

_WHOLE = {"items", "entries", "iter", "into_iter", "enumerate", "sorted", "list", "tuple", "copied", "cloned"}


def table_of(cases: Term, variables: Mapping[str, Term]) -> Term | None:
    """Return a list of the rows, or None if they are computed."""
    if cases.kind in ("name", "member"):
        value = variables.get(cases.head)
        return table_of(value, {}) if value and value.kind not in ("name", "member") else None
    if cases.kind == "list":
        return cases
    if cases.kind == "call" and cases.name in _WHOLE:
        inner = cases.arguments[0] if cases.arguments else cases.receiver
        return table_of(inner, variables) if inner else None
    if cases.kind == "operator" and cases.head == "+":
        halves = [table_of(part, variables) for part in cases.parts]
        rows = [row for half in halves if half for row in half.parts]
        return Term("list", "", rows, cases.line) if all(halves) else None
    is_slice = cases.kind == "operator" and cases.head == "[]"
    if is_slice or cases.name in ("slice", "filter", "skip", "take"):  # no row is sure to run
        whole = cases.parts[0] if is_slice else cases.receiver
        return Term("list", line=cases.line) if whole and table_of(whole, variables) else None
    return None
