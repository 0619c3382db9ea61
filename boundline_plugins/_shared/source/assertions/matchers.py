"""The calls that assert: those of unittest, pytest, mocks, Jest, Chai, `node:assert`, testify and Rust."""

import re
from collections.abc import Sequence

from boundline_plugins._shared.source.assertions.conditions import (
    claims,
    comparison,
    near,
    negated,
    tolerance_of,
)
from boundline_plugins._shared.source.assertions.records import Claim, Precision
from boundline_plugins._shared.source.assertions.terms import FALSE, NOTHING, NULL, TRUE, Term, features

#: By a matcher's name, in lower case and without `assert`, `toBe`, `not` and underscores.
_OPERATORS = {
    "==": r"(deep|strict|list|dict|set|tuple|sequence|multiline|array|frame|series|json)*eq(l|uals?)?"
    r"(values|error)?|is|be|same|exactly|erroris|match(inline)?snapshot",
    "!=": r"ne",
    ">": r"greater(than)?(or)?(equal)?|above|least|gte?",
    "<": r"less(than)?(or)?(equal)?|below|most|lte?",
}
_CONSTANTS = {"true": TRUE, "false": FALSE} | dict.fromkeys(["isnone", "nil", "null", "undefined"], NULL)
_PARTS = re.compile(
    r"(error)?contains?(equal)?|includes?|match(es|object)?|regexp?|subset|haveproperty|property|like"
    r"|countequal|elementsmatch|members|(starts|ends)with"
)
_TYPES = re.compile(r"(is)?instance(of)?|(is)?type(of)?|an?|erroras|implements")
_RAISES = re.compile(r"(raises|warns)(regexp?)?|throws?(error|async)?|rejects|panics|deprecatedcall")
_CALLED = re.compile(r"(havebeen)?(last|nth)?(called|awaited|anycall|hascalls)(once)?(with|times)?")
_ANY_ERROR = {"Exception", "BaseException", "Error", "Warning"}
_ANY_TEXT = re.compile(r"[/^$.*+]*")
_PREFIX = re.compile(r"^(debug)?assert|^to(be(?=.))?")
_HELPER = re.compile(r"(?i)assert|^_*(check|verify|expect(?=.)|compare)(?!_?(output|call)$)")
_LIBRARIES = {"assert", "require"}
_ON_HANDLE = re.compile(
    r"is|not|true|false|truthy|falsy|ok|(not)?(deep|strict)*[eE]qual|throws\w*|regex|like"
)


def claims_of_call(call: Term, language: str) -> list[Claim]:
    """Return nothing for a call that is no assertion."""
    chain, arguments = call.chain, call.arguments
    name = _PREFIX.sub("", call.name.replace("_", "").lower())
    is_negated = "not" in chain[1:-1] or "not" in name
    name = name.replace("doesnot", "").replace("not", "")
    has_handle = language == "go" and bool(arguments) and arguments[0].name == "t"
    if chain[0] == "expect" and len(chain) > 1 and language == "js":
        return _expectation(call, name, is_negated)
    if call.name.startswith("assert_") and call.receiver and _CALLED.fullmatch(name):
        return _matcher(name, is_negated, [call.receiver, *call.parts[1:]], call, language)
    is_library = not _LIBRARIES.isdisjoint(chain[:-1]) or re.match("(debug_)?assert", call.name)
    is_on_handle = language == "js" and chain[:-1] == ["t"] and _ON_HANDLE.fullmatch(call.name)
    is_imported = language == "js" and re.fullmatch(r"(deep|strict)+equal", name) and len(chain) == 1
    if is_library or is_on_handle or is_imported or call.name in ("raises", "warns"):
        operands = arguments[1:] if has_handle else arguments
        if has_handle and name.startswith("equal") and name != "equalerror":
            operands = operands[1::-1]  # testify takes what is expected first
        if language == "python" and _RAISES.fullmatch(name):
            return [raising(call, Term("call", parts=operands[1:]) if operands[1:] else NOTHING)]
        if operands and (found := _matcher(name, is_negated, operands, call, language)):
            return found
    if has_handle or is_library or _HELPER.search(call.name):
        return [Claim(call, "helper", Precision.EXACT)]
    return []


def expects_error(call: Term) -> bool:
    """Whether this opens a block that must raise, or warn."""
    return call.kind == "call" and bool(
        _RAISES.fullmatch(_PREFIX.sub("", call.name.replace("_", "").lower()))
    )


def raising(call: Term, body: Term) -> Claim:
    """Return the claim of Python's `raises(Error, match=...)`."""
    text = call.arguments[1:2] if "Regex" in call.name else filter(None, [call.keyword("match")])
    return error_claim(body, [*call.arguments[:1], *text])


def error_claim(subject: Term, details: Sequence[Term]) -> Claim:
    """Each detail, such as the error's type or its text, makes the claim more exact."""
    telling = []
    for detail in details:
        is_any_text = detail.kind in ("string", "constant") and _ANY_TEXT.fullmatch(detail.head)
        is_any_type = detail.kind != "call" and _ANY_ERROR & features(detail)
        if not (is_any_text or is_any_type):
            telling.append(detail)
    precision = Precision(Precision.LOOSE + min(len(telling), 2))
    types = len(details[0].parts) if details and details[0].kind == "list" else 1
    is_object = bool(details) and any(part.kind == "pair" for part in details[0].parts)
    return Claim(subject, "raises", precision, Term("list", parts=details), None if is_object else types)


def _expectation(call: Term, name: str, is_negated: bool) -> list[Claim]:
    """Read `expect(subject).matcher(expected)`."""
    start = call
    while start.parts and start.parts[0].kind != "name":
        start = start.parts[0]
    if start.kind != "call" or not start.arguments:
        return []
    subject, arguments = start.arguments[0], call.arguments
    if name in _CONSTANTS:
        return [comparison("!=" if is_negated else "==", subject, _CONSTANTS[name])]
    found = _matcher(name, is_negated, [subject, *arguments], call, "js")
    return found or [Claim(Term("list", name, [subject, *arguments]), "helper", Precision.EXACT)]


def _matcher(name: str, is_negated: bool, operands: Sequence[Term], call: Term, language: str) -> list[Claim]:
    subject, rest = operands[0], operands[1:]
    expected = rest[0] if rest else NOTHING
    is_typed = language in ("go", "rust")
    if name == "" and rest and call.name == "not":
        return [comparison("!=", subject, expected)]
    if name in ("", "ok", "true", "truthy", "false", "falsy"):
        return claims(subject, name.startswith("fals") == is_negated, is_typed=is_typed)
    if name in ("havelength", "len", "length", "lengthof"):
        name, subject = "equal", Term("member", "length", [subject])
    if name in ("defined", "exist", "error", "noerror"):
        name, is_negated = "nil", is_negated == (name == "noerror")
    if name in _CONSTANTS:
        name, expected = "equal", _CONSTANTS[name]
    if name == "in":
        return [comparison("not in" if is_negated else "in", subject, expected)]
    for operator, pattern in _OPERATORS.items():
        if re.fullmatch(pattern, name):
            return claims(Term("operator", operator, [subject, expected]), not is_negated)
    claim = _inexact(name, subject, rest, call)
    if claim and is_negated:
        return [negated(claim)]
    return [claim] if claim else []


def _inexact(name: str, subject: Term, rest: Sequence[Term], call: Term) -> Claim | None:
    expected = rest[0] if rest else NOTHING
    if name in ("closeto", "almostequal", "arrayalmostequal"):
        if delta := call.keyword("delta"):
            return near(subject, expected, delta.number)
        given = call.keyword("places", "decimal") or (rest[1] if len(rest) > 1 else None)
        places = given.number if given else {"closeto": 2}.get(name, 7)
        return near(subject, expected, None if places is None else 10 ** -min(max(places, -99), 99))
    if name in ("indelta", "inepsilon", "allclose", "relativeeq", "absdiffeq"):
        return near(subject, expected, tolerance_of(call, *rest[1:2]))
    if _RAISES.fullmatch(name):
        return error_claim(subject, rest[:1])
    if _CALLED.fullmatch(name):
        details = name.endswith(("with", "call", "calls")) * 2 + ("once" in name or "times" in name)
        return Claim(subject, "called", Precision(Precision.LOOSE + details), Term("list", parts=rest))
    if _TYPES.fullmatch(name):
        return Claim(subject, "type", Precision.PARTIAL, expected)
    if _PARTS.fullmatch(name):
        return Claim(subject, "in", Precision.PARTIAL, expected)
    return Claim(subject, "empty", Precision.EXACT) if name in ("empty", "zero", "nan") else None
