"""How far the proof reaches: a clause of the verdict, the counts, and a mark for each changed line."""

from collections import Counter
from collections.abc import Sequence

from boundline_core.api import TEST_STRENGTH, Mark, Measurement, Statement
from boundline_plugins._shared.text.wording import count, some

#: A statement's label in the diff. Where two share a line, the later of these stands.
_LABELS = {
    "pinned": "pinned",
    "executed": "executed",
    "not-pinned": "executed",
    "unneeded": "executed",
    "unmeasured": "not measured",
    "not-executed": "not executed",
}


def extent(statements: Sequence[Statement]) -> Measurement:
    labels = Counter(_LABELS[each.state] for each in statements)
    is_measured = labels["not measured"] < len(statements)
    was_varied = any(each.state in ("pinned", "not-pinned", "unneeded") for each in statements)
    counts = {
        "changed": len(statements),
        "executed": labels["executed"] + labels["pinned"] if is_measured else None,
        "pinned": labels["pinned"] if was_varied else None,
    }
    ranked = sorted(statements, key=lambda each: list(_LABELS).index(each.state))
    return Measurement(
        name=TEST_STRENGTH,
        summary=_clause(statements, was_varied) if is_measured else "test strength was not measured",
        counts=counts,
        marks=tuple(
            Mark(path=each.path, line=each.line, end_line=each.end_line, label=_LABELS[each.state])
            for each in ranked
        ),
    )


def _clause(statements: Sequence[Statement], was_varied: bool) -> str:
    verb, good = ("pin", "pinned") if was_varied else ("execute", "executed")
    left = [each for each in statements if _LABELS[each.state] != good]
    skipped = [each for each in left if each.state == "unmeasured" or (each.pending and was_varied)]
    total = count(len(statements), "changed statement")
    parts = [f"the tests {verb} {len(statements) - len(left):,} of {total}"]
    if places := dict.fromkeys(f"{each.path}:{each.line}" for each in left if each not in skipped):
        parts.append(f"not {some(places, 3)}")
    if skipped:
        parts.append(f"{len(skipped):,} not measured")
    return "; ".join(parts)
