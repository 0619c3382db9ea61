"""Whether one assertion lets more through than another, and how."""

import builtins
import re

from boundline_plugins._shared.source.assertions.records import Assertion, Claim, Precision
from boundline_plugins._shared.source.assertions.terms import FALSE, TRUE, Term, features, values
from boundline_plugins.guardians.weakened.pairing import holds

#: What these return is the same for many values.
_LOSSY = re.compile(
    r"(?i)len|length|size|count|type|typeof|bool|boolean|sorted|sort|tosorted|set|frozenset|keys|round|floor|abs"
    r"|tofixed|any|all|sum|min|max|(to_?)?(lower|upper)(case)?|casefold|[lr]?strip|trim(space)?|is_empty"
    r"|slice|substr(ing)?"
)
_SLACK = {"near": "has a wider tolerance", "raises": "accepts more kinds of error"}


def how_weaker(before: Assertion, now: Assertion, *, has_more_rows: bool) -> str:
    """Return the end of a sentence about `now`, or nothing if it is as strict."""
    old, new = before.claim, now.claim
    if now.conditions > before.conditions and not has_more_rows:  # or else some rows may call for it
        return "may now be passed over, or fail unnoticed"
    if "helper" in (old.relation, new.relation):
        return ""
    if new.precision == Precision.NONE:  # two calls that look alike may differ, as in the test of a cache
        is_tautology = old.subject.key == new.subject.key and old.expected.kind != "call"
        return "now compares the result with itself" if is_tautology else ""
    if new.precision < old.precision and not _is_as_good(old, new):
        return "accepts more errors" if new.relation == "raises" == old.relation else "is less exact"
    if old.relation == new.relation:
        if old.slack is not None and new.slack is not None and new.slack > old.slack:
            return _SLACK.get(new.relation, "accepts more values")
        if new.relation == "raises" and _is_base_class(old.expected, new.expected):
            return _SLACK["raises"]
        if new.relation in ("in", "raises") and _is_cut_short(old.expected, new.expected):
            return "looks for less of the text"
    if old.relation == "in" and new.relation == "type":
        return "checks only the type"
    return "checks only a part of the result" if _is_narrowed(old, new) else ""


def _is_as_good(old: Claim, new: Claim) -> bool:
    """Linters ask for `x` in the place of `x == True`. An error may become a result, and back."""
    if (old.relation == "raises") != (new.relation == "raises"):
        return new.precision > Precision.LOOSE or new.relation == "raises"
    is_boolean = old.relation == "==" and old.expected.key in (TRUE.key, FALSE.key)
    return is_boolean and new.expected.key == old.expected.key


def _is_base_class(old: Term, new: Term) -> bool:
    if not (old.parts and new.parts):
        return False
    narrow, broad = (getattr(builtins, term.parts[0].name, None) for term in (old, new))
    return isinstance(narrow, type) and isinstance(broad, type) and broad in narrow.__mro__[1:]


def _is_cut_short(old: Term, new: Term) -> bool:
    before, now = ([each.head for each in term.walk() if each.kind == "string"] for term in (old, new))
    return len(before) == len(now) == 1 and now[0] in before[0] and 2 * len(now[0]) < len(before[0])


def _is_narrowed(old: Claim, new: Claim) -> bool:
    """Whether the same result is now measured, put in order or picked from before it is compared."""
    if old.precision < Precision.NEAR or not holds(new.subject, old.subject):
        return False
    around = {term.head for term in new.subject.walk()} - {term.head for term in old.subject.walk()}
    if any(map(_LOSSY.fullmatch, around)):
        return True
    expected = values(features(old.expected))
    return old.expected.kind == "list" and values(features(new.subject, new.expected)) & expected < expected
