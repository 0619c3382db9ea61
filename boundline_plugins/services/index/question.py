"""What a query asks for. It has no syntax: quotes and operators only separate words."""

import itertools
import re
from typing import NamedTuple

from boundline_plugins.services.index.filters import Role
from boundline_plugins.services.index.terms import hashed, is_significant, parts, term, words

MOST_WORDS = 300
_AS_CODE = re.compile(r"(?<=[`.'\"@:])\w+|\b\w+(?=[`(]|\.\w)")
_FILE = re.compile(r"[\w.@+/-]*[./][\w.@+/-]*\w")
_KIND = re.compile(r"(?i)(?:the )?(?:(tests?)|docs?|documentation) (?:about|for|of|on) ")
#: What any goal may say, whatever code it is about.
_BOILERPLATE = """add allow also avoid better bug correct doesn don dont ensure feat fix handle improve
    instead issue make more now only properly refactor remove some support update use"""


class Term(NamedTuple):
    word: str
    weight: float


class Question(NamedTuple):
    text: str
    terms: dict[int, Term]
    pairs: set[tuple[int, int]]  # of terms that follow each other
    names: dict[int, str]  # the words that look like identifiers, by their exact hash
    distinctive: set[int]  # those of the names that are too long to be a coincidence, or the whole query
    files: set[str]  # the words that look like paths
    wanted: Role | None  # as in "tests for the cart"


def understand(query: str) -> Question:
    tokens = [token[:300] for token in query.split(maxsplit=MOST_WORDS)[:MOST_WORDS]]
    text, wanted = " ".join(tokens), None
    if kind := _KIND.match(text):
        text, wanted = text[kind.end() :], Role.TEST if kind[1] else Role.ASIDE
    given = words(text)[:MOST_WORDS]
    pieces = [piece for word in given for piece in parts(word) if is_significant(piece)]
    compounds = [word for word in given if len(parts(word)) > 1]
    capitalised = [word for word in given[1:] if word[0].isupper()]
    names = {*compounds, *capitalised, *_AS_CODE.findall(text), *(given if len(given) == 1 else ())}
    return Question(
        text=text,
        terms=_terms(pieces, compounds),
        pairs=set(itertools.pairwise(map(term, pieces))),
        names={hashed(name): name for name in names},
        distinctive={hashed(name) for name in compounds if len(parts(name)) > 2 or len(given) == 1},
        files={path.removeprefix("./") for path in _FILE.findall(text.replace("\\", "/"))},
        wanted=wanted,
    )


def _terms(pieces: list[str], compounds: list[str]) -> dict[int, Term]:
    """Weigh the terms to search for. Where two are the same, the later kind wins."""
    boilerplate = set(map(term, _BOILERPLATE.split()))
    terms = {}
    for first, second in itertools.pairwise(pieces):  # "time zone" finds `timezone`
        terms[term(first + second)] = Term(f"{first} {second}", 0.2)
    for piece in pieces:
        terms[term(piece)] = Term(piece, 0.2 if term(piece) in boilerplate else 1.0)
    for word in compounds:
        terms[term("".join(parts(word)))] = Term(word, 0.5)
    return terms
