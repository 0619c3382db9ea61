"""The literals in JavaScript, Go and Rust: those that source answers with, and those that tests ask about."""

import contextlib
import re
from collections.abc import Iterable, Iterator

from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.tokens import Tokens, unquoted
from boundline_plugins.guardians.test_aware.records import MOST_ATOMS, Atoms, Case, Example, number

_WORDS = {"true": "true", "false": "false", "null": "null", "undefined": "null", "None": "null"}
_FILLER = {
    *"()[]{},:-.!&",
    *("::", "new", "nil", "vec", "from", "into", "to_string", "to_owned", "string", "int"),
}
_EQUAL, _UNEQUAL = ("==", "==="), ("!=", "!==")
_ENDS = {";", ",", ":", "?", "{", "&&", "||", "=>", "=", "return", "if", "case", *_EQUAL, *_UNEQUAL}
_DECLARING = {"const", "let", "var", "mut", "if", "for", "_", "err"}
_LONGEST = 4 * MOST_ATOMS  # tokens in one literal, condition or statement

Branch = tuple[int, list[Atoms], Atoms, int]  # a place, the inputs that it tests for, their result, the table


def cases(source: Source) -> Iterator[Case]:
    tokens = source.tokens
    tests, functions = tokens.inline_tests(), list(tokens.functions())
    owners, end = dict[int, str](), 0
    for name, start, body in functions:
        if start >= end:
            end = tokens.after(body)
            owners |= dict.fromkeys(range(start, end), name)
    constants: list[Branch] = [
        (body, [()], _result(tokens, body), 0)
        for _, start, body in functions
        if not re.search(r"\( (& )?(self )?\)", tokens.text(start, body))
    ]
    for place, keys, value, table in (*_branches(tokens), *_entries(tokens), *constants):
        if value and place not in tests:
            yield from (Case(tokens.lines[place], key, value, owners.get(place, ""), table) for key in keys)


def examples(source: Source) -> Iterator[Example]:
    tokens, bound = source.tokens, dict[str, Atoms]()
    places = sorted(tokens.inline_tests()) if "#[cfg(test)]" in source.text else range(len(tokens))
    for start in places:
        if tokens.begins_line(start) or tokens[start - 1] == ";":
            span = _statement(tokens, start)
            sets = next((place for place in span[:6] if tokens[place] in ("=", ":=")), start - 1)
            names = frozenset(filter(str.isidentifier, tokens.words[sets + 1 : span.stop]))
            used = (atom for name in sorted(names) for atom in bound.get(name, ()))
            atoms = (*_atoms(tokens, span), *used)[:MOST_ATOMS]
            bound |= {
                name: atoms for name in tokens.words[start : max(start, sets)] if name not in _DECLARING
            }
            yield Example(tokens.lines[start], atoms, names)


def _statement(tokens: Tokens, start: int) -> range:
    """To the end of the line, of the brackets that it opens, and of a chain of calls. Not into a block."""
    stop = start
    for place in tokens.level(start, _LONGEST):
        ends = tokens[place] == ";" and tokens[start] != "if"
        if place > start and (ends or (tokens.begins_line(place) and tokens[place] != ".")):
            break
        stop = tokens.after(place)
    span = range(start, min(stop, start + _LONGEST))
    blocks = (
        n for n in span[1:] if tokens[n] == "{" and tokens[n - 1] not in "([,:=" and tokens.begins_line(n + 1)
    )
    return range(start, next(blocks, span.stop))


def _atoms(tokens: Tokens, span: Iterable[int]) -> Iterator[str]:
    for place in span:
        if (text := unquoted(word := tokens[place])) is not None:
            yield '"' + re.sub(r"\\([\"'`])", r"\1", text)
        elif word in _WORDS:
            yield _WORDS[word]
        elif word[:1].isdigit():
            with contextlib.suppress(ValueError):
                digits = re.sub(r"_|(n|[iuf](\d+|size))$", "", word)
                value = int(digits, 16) if digits.startswith("0x") else float(digits)
                yield number(-value if tokens[place - 1] == "-" else value)


def _literal(tokens: Tokens, span: range) -> Atoms:
    """Nothing, unless it is made of constants and constructors alone."""
    if len(span) > _LONGEST:
        return ()
    for place in span:
        word, following = tokens[place], tokens[place + 1]
        text = unquoted(word)
        named = following == ":" or (word[:1].isupper() and following in ("(", "{", "::"))
        plain = word in _FILLER or word in _WORDS or word[:1].isdigit() or named
        if not plain and (text is None or "${" in text):
            return ()
    return tuple(_atoms(tokens, span))


def _operand(tokens: Tokens, start: int) -> range:
    stop = start
    for place in tokens.level(start, 20):
        ends = tokens[place] in _ENDS and not (tokens[place] == "{" and _opens_value(tokens, place, start))
        if ends or (place > start and tokens.begins_line(place) and tokens[place].isidentifier()):
            break
        stop = tokens.after(place)
    return range(start, stop)


def _opens_value(tokens: Tokens, place: int, start: int) -> bool:
    return place == start or (tokens[start - 1] == "return" and tokens[place - 1].isidentifier())


def _result(tokens: Tokens, place: int) -> Atoms:
    """The literal that the statement or block here returns, assigns or ends in."""
    if tokens[place] == "{":
        place += 1
    if tokens[place] == "return":
        return _literal(tokens, _operand(tokens, place + 1))
    if tokens[place + 1] == "=":
        return _literal(tokens, _operand(tokens, place + 2))
    return _literal(tokens, _operand(tokens, place)) if tokens.language == "rust" else ()


def _keys(tokens: Tokens, condition: range, operators: tuple[str, ...] = _EQUAL) -> list[Atoms]:
    """Each set of literals that makes a condition true."""
    keys: list[Atoms] = [()]
    for place in condition[:_LONGEST]:
        if tokens[place] == "||":
            keys.append(())
        elif tokens[place] in operators and "typeof" not in (tokens[place - 2], tokens[place - 4]):
            before = range(place - 1, place) if tokens[place - 2] in {"(", *_ENDS} else range(0)
            keys[-1] += _literal(tokens, _operand(tokens, place + 1)) or _literal(tokens, before)
    return list(filter(None, keys))


def _branches(tokens: Tokens) -> Iterator[Branch]:
    begun = 0  # where the condition of a ternary would begin
    for place, word in enumerate(tokens.words):
        if word == "if" and tokens.language == "js":
            yield place, _keys(tokens, tokens.inside(place + 1)), _result(tokens, tokens.after(place + 1)), 0
        elif word in ("if", "switch", "match") and (block := _block(tokens, place)):
            if word == "if":
                yield place, _keys(tokens, range(place, block)), _result(tokens, block), 0
            else:
                yield from _arms(tokens, block)
        elif word == "?" and tokens.language == "js":
            condition, then = range(begun, place), _operand(tokens, place + 1)
            yield place, _keys(tokens, condition), _literal(tokens, then), 0
            if tokens[then.stop] == ":":
                otherwise = _literal(tokens, _operand(tokens, then.stop + 1))
                yield place, _keys(tokens, condition, _UNEQUAL), otherwise, 0
        if word in ("return", "=", "=>", "?", ":", ";", "{", "}"):
            begun = place


def _block(tokens: Tokens, start: int) -> int | None:
    most = 3 if tokens.language == "js" else 60
    return next((place for place in tokens.level(start, most) if tokens[place] == "{"), None)


def _arms(tokens: Tokens, block: int) -> Iterator[Branch]:
    labels, start = list[Atoms](), block + 1
    for place in tokens.level(block + 1, len(tokens)):
        if tokens[place] in (":", "=>", "|", ","):
            label = range(start, place)
            labels += filter(None, _keys(tokens, label) or [_literal(tokens, label)])
        if tokens[place] in (":", "=>") and tokens[place + 1] != "case":
            yield place, labels, _result(tokens, place + 1), block
            labels, start = [], place
        if tokens[place] in ("case", "|", ",", "{"):
            if tokens[place] in ",{" and tokens.language == "rust":
                labels = []
            start = tokens.after(place)


def _entries(tokens: Tokens) -> Iterator[Branch]:
    """Those of each object, Map or map in which a variable is looked up."""
    consulted = {word for place, word in enumerate(tokens.words) if _looks_up(tokens, place + 1)}
    name = ""
    for place, word in enumerate(tokens.words):
        if word in ("const", "let", "var", "static"):
            name = tokens[place + 1]
        elif word == ":=" or (word == "=" and not name):
            name = tokens[place - 1]
        elif word in ("{", "["):
            pairs = tokens[place - 2] in ("Map", ">", "from") and tokens[place - 1] == "("
            if word == "[" and not pairs:
                continue
            end = tokens.after(place)
            if name in consulted or _looks_up(tokens, end + 1 if tokens[end] == ")" else end):
                yield from _pairs(tokens, place)
            name = ""


def _looks_up(tokens: Tokens, place: int) -> bool:
    if tokens[place] == "." and tokens[place + 1] == "get":
        place += 2
    opens = tokens[place] == "[" or (tokens[place] == "(" and tokens[place - 1] == "get")
    return opens and bool(inside := tokens.inside(place)) and not _literal(tokens, inside)


def _pairs(tokens: Tokens, table: int) -> Iterator[Branch]:
    for place in tokens.level(table + 1, len(tokens)):
        key = place + 1 if tokens[table] == "[" else place
        if tokens[place - 1] in ",{[" and tokens[key + 1] in (":", ","):
            atoms = tuple(_atoms(tokens, [key])) or (f'"{tokens[key]}',)
            yield key, [atoms], _literal(tokens, _operand(tokens, key + 2)), table
