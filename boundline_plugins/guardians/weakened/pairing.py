"""Finding, for each assertion of an old test, the one that stands for it now."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from boundline_plugins._shared.source.assertions.records import Assertion, Claim, Function, Precision
from boundline_plugins._shared.source.assertions.terms import FALSE, NULL, TRUE, Term, features, values
from boundline_plugins._shared.source.hunks import words
from boundline_plugins.guardians.weakened.gains import Gains

_MOST_COMPARED = 40  # new assertions, with one that was rewritten
_LEAST_TEXT = 6  # characters, for a text to be known again within another

Key = Callable[[Assertion], Hashable]

_SAME: tuple[Key, ...] = (
    lambda each: (each.claim.key, each.claim.slack, each.conditions),
    lambda each: each.claim.key,
    lambda each: each.written.key,
)
_SAME_SUBJECT: tuple[Key, ...] = (
    lambda each: (each.claim.subject.key, each.claim.relation),
    lambda each: each.claim.subject.key,
    lambda each: (each.written.subject.key, each.written.relation),
    lambda each: each.written.subject.key,
)


class Pair(NamedTuple):
    before: Assertion
    now: Assertion | None  # None if it is gone
    holder: Function


def pair(old: Function, successors: list[Function], gains: Gains) -> Iterator[Pair]:
    """Leaves out the assertions that live on in a form that cannot be compared, such as a helper's call."""
    holders = {assertion: function for function in successors for assertion in function.assertions}
    free, left = dict.fromkeys(holders), dict.fromkeys(old.assertions)

    def take(keys: tuple[Key, ...]) -> Iterator[Pair]:
        for key in keys:
            alike = defaultdict(list)
            for assertion in sorted(free, key=lambda each: (each.claim.precision, -each.line)):
                alike[key(assertion)].append(assertion)
            for before in sorted(left, key=lambda each: -each.claim.precision):
                if alike[key(before)]:
                    now = alike[key(before)].pop()
                    del left[before], free[now]
                    yield Pair(before, now, holders[now])

    yield from take(_SAME)
    for before in list(left):
        if moved := gains.same_as(before):
            del left[before]
            yield Pair(before, *moved)
    added = list(free)[:_MOST_COMPARED]
    for before in list(left):
        if _is_covered(before, added):
            del left[before]
    yield from take((*_SAME_SUBJECT, _with_same_values))

    exact = {each.claim.subject.key for each in holders if each.claim.precision == Precision.EXACT}
    is_reshaped = bool(old.tables or old.unread_tables) != any(
        each.tables or each.unread_tables for each in successors
    )
    for before in left:
        if before.claim.precision < Precision.EXACT and before.claim.subject.key in exact:
            continue
        is_a_row = gains.has_case(_case(before.claim)) or gains.has_case(_case(before.written))
        now = _most_alike(
            before, added if is_a_row or is_reshaped else [each for each in added if each in free]
        )
        if now:
            free.pop(now, None)
            yield Pair(before, now, holders[now])
        elif not is_a_row:
            yield Pair(before, None, successors[0])


def holds(outer: Term, inner: Term) -> bool:
    return outer.size > inner.size and any(term.key == inner.key for term in outer.walk())


def _is_covered(before: Assertion, added: list[Assertion]) -> bool:
    """Whether a helper checks it now, or an assertion of the whole, or assertions of all its parts."""
    parts = []
    for now in added:
        if now.conditions > before.conditions:
            continue
        if _has_its_text(before, now):
            return True
        if now.claim.precision != Precision.EXACT:
            continue
        if now.claim.relation == "helper" and before.claim.relation != "helper":
            if now.claim.subject.name == before.helper or _is_given_to(now, before):
                return True
        elif _is_whole(now.claim, before.claim) or _is_whole(now.written, before.written):
            return True
        elif holds(now.claim.subject, before.claim.subject):
            parts.append(now.claim)
    expected = values(features(before.claim.expected))
    checked = features(*(term for part in parts for term in (part.subject, part.expected)))
    return len(parts) > 1 and before.claim.expected.kind in ("list", "call") and expected <= checked


def _is_given_to(helper: Assertion, before: Assertion) -> bool:
    given = features(*helper.claim.subject.parts[1:], *helper.written.subject.parts[1:])
    return bool(given & before.features)


def _is_whole(now: Claim, before: Claim) -> bool:
    return holds(before.subject, now.subject) and bool(now.expected.parts or now.expected.kind == "string")


def _has_its_text(before: Assertion, now: Assertion) -> bool:
    """Whether the text that was expected is now within an error's pattern, or within a longer exact text."""
    text = before.claim.expected
    if (
        text.kind != "string"
        or len(text.head) < _LEAST_TEXT
        or now.claim.subject.key == before.claim.subject.key
    ):
        return False
    is_strict = now.claim.relation == "raises" or now.claim.precision == Precision.EXACT
    others = (each.head for each in now.claim.expected.walk() if each.kind == "string")
    is_within = any(text.head in other.replace("\\", "") for other in others)
    return is_strict and is_within and now.claim.expected.key != text.key


def _most_alike(before: Assertion, candidates: list[Assertion]) -> Assertion | None:
    """One that is as exact goes first, as a looser one may have been added beside it."""
    scores = {each: score for each in candidates if (score := _likeness(before, each))}
    return max(
        scores, key=lambda each: (each.claim.precision >= before.claim.precision, scores[each]), default=None
    )


def _likeness(before: Assertion, now: Assertion) -> float:
    """Return 0 unless the two have the same input or the same result, or neither spells out its values."""
    old, new = before.claim, now.claim
    shared = len(before.features & now.features) / (len(before.features | now.features) or 1)
    if holds(new.subject, old.subject) or holds(old.subject, new.subject):
        return 1 + shared
    is_unrelated = features(old.subject).isdisjoint(features(new.subject))
    if is_unrelated and old.subject.parts and old.expected.key in (TRUE.key, FALSE.key, NULL.key):
        return 0  # such a result alone is no likeness
    inputs, new_inputs = values(features(old.subject)), values(features(new.subject))
    is_as_exact = new.precision >= old.precision
    same_result = (
        old.expected.key == new.expected.key or before.written.expected.key == now.written.expected.key
    )
    same_input = inputs <= new_inputs or new_inputs <= inputs or _is_reworded(inputs, new_inputs)
    are_spelled_out = values(features(old.expected)) and values(features(new.expected))
    if are_spelled_out and not inputs:  # then only the names tell what it is about
        same_input = features(old.subject) <= features(new.subject)
    if is_as_exact and (same_result or same_input or "helper" in (old.relation, new.relation)):
        return 0.01 + shared
    return shared if shared > 0.5 or (same_input and shared > 0.3) else 0


def _is_reworded(old: frozenset[str], new: frozenset[str]) -> bool:
    """Whether a long input has kept most of its words."""
    before, now = words(" ".join(old - new)), words(" ".join(new - old))
    return len(before) > 3 and 3 * len(before & now) > 2 * len(before | now)


def _case(claim: Claim) -> frozenset[str]:
    """Return its values, and the name of the function or the field that it is about."""
    found = values(features(claim.subject, claim.expected))
    return found | features(claim.subject) & {claim.subject.name} if claim.subject.parts else found


def _with_same_values(assertion: Assertion) -> Hashable:
    """The key under which an assertion is known when a name in it has changed."""
    claim = assertion.claim
    inputs = values(features(claim.subject))
    return (inputs, claim.relation, claim.expected.key) if inputs else assertion
