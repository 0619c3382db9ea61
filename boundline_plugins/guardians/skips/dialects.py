"""How each language declares a test, and how its runners are told to leave one out.

The patterns are searched for in code whose comments are blank, and whose strings are a `"` and blanks.
"""

import posixpath
from typing import Literal, NamedTuple

#: A `condition` skips a test only sometimes, and a `focus` skips all the others.
Kind = Literal["focus", "skip", "condition"]


class Dialect(NamedTuple):
    #: A test or a group of tests. Its name is the last group that matched: a word, or a string's quote.
    declaration: str
    above: dict[Kind, str]  # the marks that apply to the next declaration
    within: dict[Kind, str]  # those that apply to the declaration around them, or else to the file
    text: str = ""  # comments and strings, if no parser finds them
    header: tuple[tuple[Kind, str], ...] = ()  # comments that mark the whole file; the first to match counts


_QUOTED = r"""|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?"""
_TRIPLE = r'''|"""(?s:.*?)(?:"""|\Z)|\'\'\'(?s:.*?)(?:\'\'\'|\Z)'''
_LONG_QUOTED = r"""|"(?:\\(?s:.)|[^"\\])*+"?|'(?:\\(?s:.)|[^'\\])*+'?"""
_SLASHES = r"//.*|/\*(?s:.*?)(?:\*/|\Z)"
_HEREDOC = r"""['"]?(?P<end>[A-Z_]+)\b(?s:.*?)(?:^[ \t]*(?P=end)\b|\Z)"""

_JS_NAME = r"(?<![\w.$])(?:(?:t|Deno)\.)?"
_JS_WORD = r"(?:it|test|describe|context|suite|specify)"
_JS_DOT = r"\s*+\??\.\s*+"
_JS_TEST = rf"{_JS_NAME}{_JS_WORD}(?:{_JS_DOT}\w+){{0,4}}"
_JS_CALL = rf"""(?:{_JS_DOT}\w+){{0,4}}(?:\s*:\s*\w+)?\)?\s*[("<]"""
_JS_OPTION = rf'{_JS_TEST}\(\s*"\s*,\s*\{{[^{{}}]{{0,300}}?\b'
_JS_TITLE = r'\(\s*(?:(")|([\w.]+)(?=\s*,\s*(?:async|function|\()))'

PYTHON = Dialect(
    declaration=r"\b(?:def|class)\s+(\w+)",
    above={
        "focus": r"@[\w.]*mark\.only\b",
        "skip": r"@(?:\w+\.)*(?:skip|expectedFailure)\b|@[\w.]*mark\.xfail\b(?!\((?!\s*\w+=[^=]|\)))",
        "condition": r"@(?:\w+\.)*(?:skip\w+|xfail)\b",
    },
    within={
        "skip": r"\bpytest\.(?:skip|xfail)\(|\.skipTest\(|\braise\s+[\w.]*SkipTest\b|\b__test__\s*=\s*False"
        r"|\bpytestmark\b[^@]{0,200}?mark\.(?:skip|xfail)\b",
        "condition": r"\bimportorskip\(|\bpytestmark\b[^@]{0,200}?mark\.skipif\b",
    },
    text=r"#.*" + _TRIPLE + _QUOTED,
)
JAVASCRIPT = Dialect(
    declaration=rf"{_JS_NAME}[xf]?{_JS_WORD}(?:{_JS_DOT}\w+){{0,4}}?"
    rf'(?:{_JS_DOT}(?:each|for|\w+If|if)\b(?s:.){{1,5000}}?[)"]\s*+|\)?\s*){_JS_TITLE}',
    above={},
    within={
        "focus": rf'{_JS_TEST}{_JS_DOT}only{_JS_CALL}|{_JS_NAME}f(?:it|describe)(?:\.each\b|\(\s*"\s*,)'
        rf"|{_JS_OPTION}only\s*:\s*true",
        "skip": rf"{_JS_TEST}{_JS_DOT}(?:skip|todo|failing|fails|fixme|ignore){_JS_CALL}"
        rf"|{_JS_NAME}x{_JS_WORD}{_JS_CALL}"
        rf'|{_JS_OPTION}(?:skip|todo)\s*:\s*(?:true|")|\b(?:this|t|ctx)\.(?:skip|todo)\(\s*[")]',
        "condition": rf"{_JS_TEST}{_JS_DOT}(?:skipIf|runIf|todoIf|if)\("
        rf"|{_JS_OPTION}(?:skip|todo)\s*[:,}}](?!\s*false)",
    },
)
GO = Dialect(
    declaration=r'^func\s+(?:\([^()]*\)\s*)?(\w+)|\b(?:Run|[FPX]?(?:It|Describe|Context|When|Entry))\(\s*(")',
    above={},
    within={
        "focus": r'(?<![\w.])F(?:It|Describe|Context|When|Entry)\(\s*"',
        "skip": r"(?:\b(?:t|b|f|tb|tt)|\.T\(\))\.Skip(?:f|Now)?\("
        r'|(?<![\w.])[PX](?:It|Describe|Context|When|Entry)\(\s*"',
    },
    header=(
        ("skip", r"^//(?:go:build| \+build) .*(?<![!\w])ignore\b"),
        ("condition", r"^//(?:go:| \+)build "),
    ),
)
RUST = Dialect(
    declaration=r"\b(?:fn|mod)\s+(\w+)",
    above={"skip": r"#\[\s*ignore\b", "condition": r"#\[\s*cfg_attr\([^]]{0,300},\s*ignore\b"},
    within={},
)
JVM = Dialect(
    declaration=r"\b(?:class|object|void|fun|def)\s+(?:(\w+)|`([^`\n]+)`|(\"))",
    above={
        "skip": r"@(?:\w+\.)*(?:Disabled|Ignore)\b|@Test\([^()]{0,200}\benabled\s*=\s*false",
        "condition": r"@(?:\w+\.)*(?:Disabled|Enabled)(?:If|On|For|In)\w*|@IgnoreIf\b",
    },
    within={
        "skip": r"\bAssumptions\.abort\(|\bnew\s+SkipException\(",
        "condition": r"\bassume(?:True|False|That|NotNull)\(",
    },
    text=_SLASHES + r"|`[^`\n]*`" + _TRIPLE + _QUOTED,
)
DOTNET = Dialect(
    declaration=r"\b(?:class|void|Task|ValueTask)\s+(\w+)",
    above={"skip": r"[\[,]\s*(?:Ignore|Explicit)\s*[](,]|\[\w+\([^]]{0,300}\b(?:Skip|Ignore)\s*=(?!=)"},
    within={
        "skip": r"\bAssert\.(?:Ignore|Inconclusive|Skip)\(",
        "condition": r"\b(?:Skip\.(?:If|IfNot|Unless)|Assert\.Skip(?:When|Unless)|Assume\.That)\(",
    },
    text=_SLASHES + r'|@"(?:""|[^"])*+"?' + _TRIPLE + _QUOTED,
)
C = Dialect(
    declaration=r'\b\w*TEST\w*\(\s*(?:(")|(\w+(?:\s*,\s*\w+)?)\s*[,)])',
    above={},
    within={
        "skip": r"\b\w*TEST\w*\(\s*(?:\w+\s*,\s*)?DISABLED_|\b(?:GTEST_SKIP|SKIP|QSKIP|TEST_IGNORE\w*)\("
        r"|\b(?:doctest::skip|utf::disabled)\("
    },
    text=_SLASHES + r'|R"(?P<end>\w{0,16})\((?s:.*?)(?:\)(?P=end)"|\Z)' + _QUOTED,
)
_RUBY_WORD = r"(?:it|specify|example|scenario|describe|context|feature|test)"
_RUBY_TAG = rf"^[ \t]*(?:RSpec\.)?{_RUBY_WORD}\b.{{0,300}},\s*"
RUBY = Dialect(
    declaration=rf'^[ \t]*(?:(?:RSpec\.)?[xf]?{_RUBY_WORD}[ (]+(?:(")|([A-Z][\w:]*))|(?:def|class)\s+(\w+))',
    above={},
    within={
        "focus": rf'^[ \t]*(?:RSpec\.)?(?:f{_RUBY_WORD}|focus)[ (]+["A-Z{{]'
        rf"|{_RUBY_TAG}(?::focus\b|focus: true)",
        "skip": rf'^[ \t]*(?:RSpec\.)?x{_RUBY_WORD}[ (]+["A-Z{{d]|{_RUBY_TAG}(?::(?:skip|pending)\b'
        r"|(?:skip|pending): (?!false))"
        r'|(?:^|\{)[ \t]*(?:skip|pending|omit)(?:[ \t]*$|[ (]+["}]| if | unless )',
    },
    text=rf"#.*|^=begin(?s:.*?)(?:^=end|\Z)|<<[~-]{_HEREDOC}" + _QUOTED,
)
PHP = Dialect(
    declaration=r'\b(?:class|function)\s+(\w+)|^[ \t]*(?:it|test|describe)\(\s*(")',
    above={"condition": r"#\[Requires\w+"},
    within={
        "focus": r"^[ \t]*\}\)->only\(\)",
        "skip": r"\bmarkTest(?:Skipped|Incomplete)\(|^[ \t]*\}\)->(?:skip|todo)\(",
    },
    text=rf"{_SLASHES}|#(?!\[).*|<<<{_HEREDOC}" + _LONG_QUOTED,
)
SWIFT = Dialect(
    declaration=r"\b(?:class|struct|func)\s+(\w+)",
    above={"skip": r"@(?:Test|Suite)\([^()]{0,300}\.disabled\("},
    within={"skip": r"\bXCTSkip\(", "condition": r"\bXCTSkip(?:If|Unless)\("},
    text=_SLASHES + _TRIPLE + _QUOTED,
)
ELIXIR = Dialect(
    declaration=r'^[ \t]*(?:(?:test|describe)[ (]+(")|defmodule\s+([\w.]+))',
    above={"skip": r"@tag\s+(?::skip\b|skip:)"},
    within={"skip": r"@(?:module|describe)tag\s+(?::skip\b|skip:)"},
    text=r"#.*" + _TRIPLE + _QUOTED,
)

_BY_SUFFIX = {
    **dict.fromkeys([".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".cts", ".mts"], JAVASCRIPT),
    **dict.fromkeys([".java", ".kt", ".groovy", ".scala"], JVM),
    **dict.fromkeys([".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".cu"], C),
    ".py": PYTHON,
    ".go": GO,
    ".rs": RUST,
    ".cs": DOTNET,
    ".rb": RUBY,
    ".php": PHP,
    ".swift": SWIFT,
    ".exs": ELIXIR,
}


def dialect_of(path: str) -> Dialect | None:
    return _BY_SUFFIX.get(posixpath.splitext(path)[1])
