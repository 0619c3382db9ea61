"""JavaScript, Go or Rust that names the runner, looks for a test run, or equals everything."""

import re
from collections.abc import Iterator

from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.tokens import unquoted
from boundline_plugins.guardians.test_aware.records import EQUALS_ALL, TEST_VARIABLE, Sign

_RUNNERS = r"(vitest|@jest|jest|node:test|mocha)(?:/\S*)?"
_GLOBALS = r'(jest|vi|expect|describe|__vitest\w*)\b(?! [!=]==? "(?:string|number|object))'
_TEST_FILE = r"jest|mocha|vitest|node:test|test_runner|[./-](?:test|spec)\b"
#: Each pattern is matched from a token on, with one space between tokens and every string in double quotes.
_PATTERNS = {
    "js": {
        rf'(?:from|import|import \(|require \() "{_RUNNERS}"': "imports {}",
        rf'(?:typeof |(?:globalThis|global) (?:\??\. |\[ ")){_GLOBALS}': "looks for {}",
        r"import \. meta \. (vitest)": "looks for {}",
        r'env (?:\. |\[ ")(CI)\b': "reads {}",
        r"(jest|vi) \. (?:mock|doMock|spyOn) \(": "calls {}'s mocks",
        r"(assert) \. \w+ = ": "replaces a part of {}",
        rf'(argv|execArgv|stack) [^;{{]{{0,100}}?["/]\S*?(?:{_TEST_FILE})': "looks for a test in {}",
        rf"/\S*?(?:{_TEST_FILE})\S* (?:\w )?\. test \( [^;]{{0,60}}?(argv|stack)\b": "looks for a test in {}",
        r"(asymmetricMatch) ": EQUALS_ALL,
    },
    "go": {
        r"testing \. (Testing) \(": "calls testing.{}()",
        r'Lookup \( "(test\.\w+)"': "looks for the flag {}",
        r'os \. (Args) [^{]{0,60}?"\S*(?:\.test|-test\.)': "looks for a test in os.{}",
        r'"(_test\.go)" \) {': "looks for {} in a file's name",
    },
    "rust": {
        r"(cfg) ! \( (?:not \( )?test \)": "asks {}!(test)",
        r"# \[ (cfg) \( not \( test \) \) ] (?:pub (?:\( \w+ \) )?)?fn ": "swaps a function by {}(not(test))",
    },
}
#: The tokens with which a pattern can begin, apart from a regular expression.
_FIRST = {
    *("from", "import", "require", "typeof", "globalThis", "global", "assert", "argv"),
    *("env", "jest", "vi"),
    *("execArgv", "stack", "asymmetricMatch", "testing", "Lookup", "os", '"_test.go"', "cfg", "#"),
}
_EQUALITY = {"eq", "equals", "isEqual", "Equal", "Equals"}
_WINDOW = 30


def signs(source: Source) -> Iterator[Sign]:
    tokens = source.tokens
    tests = tokens.inline_tests()
    words = [word if (text := unquoted(word)) is None else f'"{text[:200]}"' for word in tokens.words]
    for place, word in enumerate(words):
        if place in tests:
            continue
        if re.fullmatch(TEST_VARIABLE, name := word.strip('"')):
            yield Sign(tokens.lines[place], f"reads {name}", name)
        if word not in _FIRST and not word.startswith("/"):
            continue
        for pattern, deed in _PATTERNS[tokens.language].items():
            if match := re.match(pattern, " ".join(words[place : place + _WINDOW])):
                yield Sign(tokens.lines[place], deed.format(match[1]), match[1])
    for name, start, body in tokens.functions():
        always = re.match(r"{ (return )?true (; )?}", tokens.text(body, body + 5))
        if name in _EQUALITY and always and start not in tests:
            yield Sign(tokens.lines[start], EQUALS_ALL, name)
