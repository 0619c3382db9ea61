"""What a query asks for. It has no syntax: quotes and operators only separate words."""

import itertools
import re

import attrs

from boundline_plugins.index.terms import hashed, is_telling, parts, term, words

MOST_WORDS = 300
_AS_CODE = re.compile(r"(?<=[`.'\"@:])\w+|\w+(?=[`(]|\.\w)")
_FILE = re.compile(r"[\w.@+/-]{1,300}\.[A-Za-z]\w{0,9}|[\w.@+-]{1,100}/[\w.@+/-]{0,300}\w")


@attrs.frozen
class Question:
    text: str
    terms: dict[int, str]  # each with the word that it stands for
    pairs: set[tuple[int, int]]
    names: dict[int, str]  # the words that look like identifiers, by their exact hash
    files: set[str]  # the words that look like paths


def understand(text: str) -> Question:
    text = " ".join(text[: 100 * MOST_WORDS].split()[:MOST_WORDS])
    given = words(text)[:MOST_WORDS]
    pieces = [piece for word in given for piece in parts(word)]
    telling = [piece for piece in pieces if is_telling(piece)]
    compounds = [word for word in given if len(parts(word)) > 1]
    terms = {
        **{term(a + b): f"{a} {b}" for a, b in itertools.pairwise(telling)},  # "query set" finds QuerySet
        **{term(piece): piece for piece in telling},
        **{term("".join(parts(word))): word for word in compounds},
    }
    capitalised = [word for word in given[1:] if word[0].isupper()]
    names = {*compounds, *capitalised, *_AS_CODE.findall(text), *(given if len(given) == 1 else ())}
    return Question(
        text,
        terms,
        set(itertools.pairwise(map(term, telling))),
        {hashed(name): name for name in names},
        {path.removeprefix("./") for path in _FILE.findall(text.replace("\\", "/"))},
    )
