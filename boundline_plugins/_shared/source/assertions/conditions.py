"""What a condition that must hold says of a value, and how exactly."""

import re

import attrs

from boundline_plugins._shared.source.assertions.records import Claim, Precision
from boundline_plugins._shared.source.assertions.terms import FALSE, NOTHING, NULL, TRUE, Term

_OPPOSITES = {"==": "!=", "is": "is not", "in": "not in", "<": ">=", ">": "<=", "&&": "||"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_EQUALS = re.compile(r"(?i)(is|deep|array_|strict)*(equals?|eq)|Is")
_CLOSE = re.compile(r"(is|all)close")
_TYPE = re.compile(r"isinstance|issubclass|isArray|hasattr|callable|As")
_PART = re.compile(
    r"(?i)(starts|ends)_?with|contains\w*|includes|has(prefix|suffix)?|issubset|issuperset|matches"
)
_PATTERN = re.compile(r"(full)?match|search|test|MatchString|is_match")
_PRESENCE = re.compile(r"is_(ok|err|some)")
_WILDCARD = re.compile(r"ANY|any|anything|\w+Containing|stringMatching|Anything\w*")
_EXPECTED = re.compile(r"(?i)want|expect|^exp$")
_MODULES = {"strings", "bytes", "slices", "maps", "reflect", "cmp", "errors"}
_DEFAULT_TOLERANCE = 1e-6


def claims(condition: Term, holds: bool = True, *, is_typed: bool = False) -> list[Claim]:
    """Split a condition into claims. Where it `is_typed`, nothing but `true` is true."""
    operator = condition.head if condition.kind == "operator" else ""
    if operator == "!":
        return claims(condition.parts[0], not holds, is_typed=is_typed)
    if operator not in _OPPOSITES or len(condition.parts) < 2:
        return [_predicate(condition, holds, is_typed)]
    operator = operator if holds else _OPPOSITES[operator]
    if operator not in ("&&", "||"):
        return [comparison(operator, condition.parts[0], condition.parts[1])]
    found = [claim for part in condition.parts for claim in claims(part, holds, is_typed=is_typed)]
    if operator == "&&":
        return found
    best = max(found, key=lambda claim: claim.precision)
    alternatives = sum(claim.slack or 1 if claim.relation == "either" else 1 for claim in found)
    return [Claim(best.subject, "either", min(best.precision, Precision.PARTIAL), condition, alternatives)]


def comparison(operator: str, left: Term, right: Term) -> Claim:
    if operator in ("in", "not in"):
        if right.kind == "list" and operator == "in" and not _is_expected(left):
            precision = Precision.EXACT if len(right.parts) == 1 else Precision.PARTIAL
            return Claim(left, "either", precision, right, len(right.parts))
        subject, part = (left, right) if _has_call(left) and not _has_call(right) else (right, left)
        return Claim(subject, operator, Precision.PARTIAL, part)
    if _is_expected(left) and not _is_expected(right):
        left, right = right, left
        operator = operator.translate(str.maketrans("<>", "><"))
    if operator in ("!=", "is not"):
        if right.key == NULL.key and left.kind == "call" and (claim := _known_predicate(left)):
            return claim
        return Claim(left, "!=", Precision.LOOSE, right)
    if operator in ("==", "is"):
        return _equality(operator, left, right)
    if left.name.lower() == "abs" and operator[0] == "<" and left.parts[-1].head == "-":
        difference = left.parts[-1].parts
        return near(difference[0], difference[-1], right.number)
    bound = right.number
    if left.name == "len" and left.arguments and (operator, bound) in ((">", 0), (">=", 1)):
        return Claim(left.arguments[0], "truth", Precision.LOOSE, TRUE)
    return Claim(
        left, operator[0], Precision.PARTIAL, right, bound if operator[0] == "<" else bound and -bound
    )


def near(subject: Term, expected: Term, tolerance: float | None) -> Claim:
    return Claim(subject, "near", Precision.NEAR, expected, tolerance)


def tolerance_of(call: Term, *positional: Term) -> float | None:
    """Return the widest tolerance that a call such as `approx` is given. None if it is not a plain number."""
    given = [call.keyword(name) for name in ("rel", "abs", "rel_tol", "abs_tol", "rtol", "atol", "epsilon")]
    numbers = [term.number for term in (*given, *positional) if term]
    return None if None in numbers else max(filter(None, numbers), default=_DEFAULT_TOLERANCE)


def _equality(operator: str, left: Term, right: Term) -> Claim:
    if right.name == "approx" and right.arguments:
        return near(left, right.arguments[0], tolerance_of(right, *right.arguments[1:]))
    if left.key == right.key:
        return Claim(left, "==", Precision.NONE, right)
    if wildcards := sum(
        term.kind != "call" and bool(_WILDCARD.fullmatch(term.name)) for term in right.walk()
    ):
        return Claim(left, "like", Precision.PARTIAL, right, wildcards)
    return Claim(left, "is" if operator == "is" and right.key != NULL.key else "==", Precision.EXACT, right)


def _predicate(term: Term, holds: bool, is_typed: bool) -> Claim:
    claim = _known_predicate(term) if term.kind == "call" and term.name else None
    if claim is None:
        if is_typed:
            return Claim(term, "==", Precision.EXACT, TRUE if holds else FALSE)
        return Claim(term, "truth", Precision.LOOSE, TRUE if holds else FALSE)
    return claim if holds else negated(claim)


def negated(claim: Claim) -> Claim:
    precision = Precision.LOOSE if claim.precision > Precision.PARTIAL else claim.precision
    return attrs.evolve(claim, relation=f"not {claim.relation}", precision=precision, slack=None)


def _known_predicate(call: Term) -> Claim | None:
    name, operands = call.name, call.arguments
    if call.receiver and call.receiver.name not in _MODULES and len(operands) < 2:
        operands = [call.receiver, *operands]
    if not operands:
        return None
    first, second = operands[0], operands[1] if len(operands) > 1 else NOTHING
    if _EQUALS.fullmatch(name):
        return comparison("==", first, second)
    if _CLOSE.fullmatch(name):
        return near(first, second, tolerance_of(call))
    if _TYPE.fullmatch(name):
        return Claim(
            first, "type", Precision.PARTIAL, second, len(second.parts) * (second.kind == "list") or 1
        )
    if _PART.fullmatch(name):
        return Claim(first, "in", Precision.PARTIAL, second)
    if _PATTERN.fullmatch(name) and len(operands) > 1:
        return Claim(second, "in", Precision.PARTIAL, first)
    return Claim(first, name, Precision.LOOSE) if _PRESENCE.fullmatch(name) else None


def _is_expected(term: Term) -> bool:
    if term.name == "approx" or (term.kind != "call" and _EXPECTED.search(term.name)):
        return True
    return not any(each.kind in ("name", "member") for each in term.walk())


def _has_call(term: Term) -> bool:
    return any(each.kind == "call" for each in term.walk())
