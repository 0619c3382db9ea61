"""The rows that a test's tables have lost."""

from collections import defaultdict

from boundline_plugins._shared.source.assertions.records import Function
from boundline_plugins._shared.source.assertions.terms import Term, features, values
from boundline_plugins._shared.source.pairs import without
from boundline_plugins.guardians.weakened.gains import Gains

_MOST_SHARERS = 30  # new rows that are looked at, for one feature


def dropped_rows(old: Function, successors: list[Function], gains: Gains) -> list[Term]:
    """Return those that were neither kept, moved, written out as assertions nor edited."""
    if sum(each.unread_tables for each in successors) > old.unread_tables:
        return []
    rows = [row for function in successors for row in function.rows]
    kept = {row.key for row in rows}
    added = without(rows, lambda row: row.key, [row.key for row in old.rows])
    sharers = defaultdict[str, list[Term]](list)
    cells = {row: features(row) for row in added}
    for row in added:
        for feature in _telling(cells[row]):
            sharers[feature].append(row)

    dropped = []
    spelled_out = frozenset[str]().union(*(each.features for each in successors if not each.tables))
    for row in old.rows:
        own = _telling(features(row))
        if row.key in kept or own <= spelled_out or gains.has_case(values(own)):
            continue
        near = [each for feature in sorted(own) for each in sharers[feature][:_MOST_SHARERS] if each in cells]
        edited = max(near, key=lambda each: len(own & cells[each]), default=None)
        if edited and (_is_same_input(row, edited) or _is_half_kept(own, _telling(cells[edited]))):
            del cells[edited]
        else:
            dropped.append(row)
    is_one_column = all(len(_telling(features(row))) < 2 for row in dropped)
    is_rewritten = len(dropped) > 1 and kept.isdisjoint(row.key for row in old.rows)
    return [] if (is_one_column or is_rewritten) and len(cells) >= len(dropped) else dropped


def _telling(found: frozenset[str]) -> frozenset[str]:
    """Every row has the names of the fields, so names count only where there are no values."""
    return values(found) or found


def _is_same_input(old: Term, new: Term) -> bool:
    return bool(old.parts and new.parts) and old.parts[0].key == new.parts[0].key


def _is_half_kept(old: frozenset[str], new: frozenset[str]) -> bool:
    return 2 * len(old & new) >= min(len(old), len(new))
