"""Telling an open `NEEDS CLARIFICATION` from talk about that marker."""

import re

from boundline_plugins.adapters.speckit.documents import Document

_MOST_WRAPPED = 5  # lines
_LEAD = 160  # characters before a marker
_MARKER = re.compile(
    r"(?i:\[NEEDS[ _]CLARIFICATION(?:\]|\W*+(?P<question>[^\]]*+)\]?))"
    r"|(?:(?<=:)|(?<=\|))[* ]*+NEEDS CLARIFICATION"
)
_NO_QUESTION = re.compile(
    r"\W*((a|the|your|some|specific|open|here|question|reason|details|text)\W*)*", re.IGNORECASE
)
_EXAMPLE = re.compile(r"\b(e\.g\.|for example|such as|like)\W*$", re.IGNORECASE)
_AS_A_NOUN_BEFORE = re.compile(
    r"(\b(no|any|all|each|every|zero|remaining|unresolved) +|[\"'“])$", re.IGNORECASE
)
_AS_A_NOUN_AFTER = re.compile(
    r"[*_ ]*(markers?|tags?|items?|placeholders?|notes?|entries|remain\w*|left|(\w+ ){0,2}resolved)\b",
    re.IGNORECASE,
)
_AS_A_MARKER_AFTER = re.compile(r"[*_ ]*(marker|placeholder)s?\b", re.IGNORECASE)
_ADVICE = re.compile(
    r"\b(mark|flag|tag|use|write|add|resolve|remove|replace)[sd]?\b|^\W*\[[ x]\] (?!T\d)", re.IGNORECASE
)
_REQUIREMENT = re.compile(r"\b(MUST|SHALL|SHOULD|[A-Z]{1,3}(-\d+|\d{2,}))\b")


def open_questions(document: Document) -> list[tuple[int, str]]:
    """Return the number of each line that asks something of a person, and what it asks."""
    found = []
    for number, line in document.plain_lines():
        if any(_is_question(marker) for marker in _MARKER.finditer(line)):
            found.append((number, _question_at(number, document)))
    return found


def _question_at(number: int, document: Document) -> str:
    """Return a line with the rest of a marker that wraps, and without the start of a long paragraph."""
    text = document.lines[number - 1].strip()
    for line in document.lines[number : number + _MOST_WRAPPED]:
        if text.count("[") <= text.count("]") or not line.strip():
            break
        text += f" {line.strip()}"
    marker = _MARKER.search(text)
    start = marker.start() - _LEAD if marker else 0
    return f"...{text[start:]}" if start > 0 else text


def _is_question(marker: re.Match[str]) -> bool:
    before = marker.string[max(0, marker.start() - 300) : marker.start()]
    is_requirement = _REQUIREMENT.search(before) and not _AS_A_NOUN_BEFORE.search(before)
    if marker["question"]:
        is_example = _EXAMPLE.search(before) and not is_requirement
        return not (_NO_QUESTION.fullmatch(marker["question"][:100]) or is_example)
    if (is_requirement and not _AS_A_MARKER_AFTER.match(marker.string, marker.end())) or before.endswith(
        "? "
    ):
        return True
    if _AS_A_NOUN_AFTER.match(marker.string, marker.end()):
        return False
    is_value = before.rstrip("* ").endswith((":", "|"))
    if is_value or _REQUIREMENT.search(before):
        return True
    return not (_AS_A_NOUN_BEFORE.search(before) or _ADVICE.search(before) or _EXAMPLE.search(before))
