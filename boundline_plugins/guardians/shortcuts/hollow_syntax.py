"""The assertions of tests in JavaScript, Go and Rust."""

import re
from collections.abc import Collection, Iterator

from boundline_plugins._shared.source.tokens import Tokens, unquoted
from boundline_plugins.guardians.shortcuts.records import ALWAYS_TRUE, SWALLOWED, UNREACHED, Test

_ASSERTING = re.compile(
    r"(?i)assert|^(expect|should|check|verify|validate|throw|reject|fail|panic|unwrap|unreachable|must)"
    r"|^(ok|(not)?(deep)?(strict)?equal|doesNot\w+|match)$"
)
_SIMPLE = r"([\w$]+(?: \. [\w$]+)*|\"[^\"]*\"|'[^']*')"
_TAUTOLOGY = re.compile(
    rf"expect \( {_SIMPLE} \) \. to(?:Be|Equal|StrictEqual) \( \1 \)"
    rf"|(?:(?:assert|require|t) \. )?(?:\w*[eE]qual|is|assert_eq !) \( (?:t , )?{_SIMPLE} , \2 [,)]"
    rf"|(?:assert(?: \. ok| !)?|ok) \( (?:{_SIMPLE} ===? \3|true|1) [,)]"
    r"|expect \( (?:true|1) \) \. toBe(?:Truthy|Defined)|(?:assert|require) \. True \( t , true [,)]"
)
_GO_HARMLESS = {"Log", "Logf", "Parallel", "Helper", "Skip", "Skipf", "Run", "TempDir", "Setenv", "Cleanup"}


def tests(tokens: Tokens) -> Iterator[Test]:
    functions = list(tokens.functions())
    helpers = {
        name
        for name, _, body in functions
        if any(_asserts(tokens, n, (), "") for n in tokens.inside(body)[:2000])
    }
    end = 0
    for name, start, body, handle in _bodies(tokens):
        if start >= end:  # a subtest is a part of its parent
            end = tokens.after(body)
            yield Test(name, tokens.lines[start], list(_flaws(tokens, body, helpers, handle)))


def _bodies(tokens: Tokens) -> Iterator[tuple[str, int, int, str]]:
    """Each test's name, place and opening brace, and the parameter through which it can fail."""
    if tokens.language == "js":
        for place, word in enumerate(tokens.words):
            if word in ("it", "test") and tokens[place - 1] != "." and unquoted(tokens[place + 2]):
                arguments = tokens.level(place + 2, 12) if tokens[place + 1] == "(" else ()
                if body := next((n for n in arguments if tokens[n] == "{" and tokens[n - 1] != ","), None):
                    handle = re.search(r"(\w+) (\) )?(=> )?$", f"{tokens.text(body - 3, body)} ")
                    yield tokens[place + 2], place, body, handle[1] if handle else ""
        return
    for name, start, body in tokens.functions():
        if tokens.language == "go" and name.startswith("Test") and name != "TestMain":
            yield name, start, body, tokens[start + 3]
        elif tokens.language == "rust":
            attributes = re.split(r"[{};]", tokens.text(start - 20, start))[-1]
            if "test ]" in attributes and "should_panic" not in attributes:
                yield name, start, body, "?"


def _asserts(tokens: Tokens, place: int, helpers: Collection[str], handle: str) -> bool:
    word = tokens[place]
    if word == handle:
        return tokens[place + 1] != "*" and not (
            tokens[place + 1] == "." and tokens[place + 2] in _GO_HARMLESS
        )
    testify = word == "require" and tokens.language == "go"
    return word.isidentifier() and (word in helpers or testify or bool(_ASSERTING.search(word)))


def _flaws(tokens: Tokens, body: int, helpers: Collection[str], handle: str) -> Iterator[str]:
    returns = (n for n in tokens.level(body + 1, len(tokens)) if _returns_early(tokens, n))
    unreached, sheltered, resume = next(returns, len(tokens)), 0, 0
    for place in tokens.inside(body):
        if place < resume:
            continue
        if tokens[place] == "try" and place >= sheltered and tokens[tokens.after(place + 1)] == "catch":
            catch = tokens.after(place + 1)
            handler = catch + 1 if tokens[catch + 1] == "{" else tokens.after(catch + 1)
            if not any(_asserts(tokens, n, helpers, handle) for n in tokens.inside(handler)[:2000]):
                sheltered = catch
        elif _asserts(tokens, place, helpers, handle):
            if always := _TAUTOLOGY.match(tokens.text(place, place + 30)):
                resume = place + always[0].count(" ")
            if place > unreached:
                yield UNREACHED
            elif place < sheltered:
                yield SWALLOWED
            else:
                yield ALWAYS_TRUE if always else ""


def _returns_early(tokens: Tokens, place: int) -> bool:
    bare = tokens[place + 1] == ";" or tokens.begins_line(place + 1)
    may_be_conditional = tokens[place - 1] in (")", "else")
    return tokens[place] == "return" and bare and not may_be_conditional
