"""JavaScript, Go or Rust that names the runner, looks for a test run, or equals everything."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.syntax import NAMES, STRINGS, Syntax, line_of
from boundline_plugins.guardians.test_aware.records import EQUALS_ALL, TEST_VARIABLE, Sign

if TYPE_CHECKING:
    from tree_sitter import Node

    #: Where a sign is, its action with `{}` for the word, and the word.
    Found = tuple[Node, str, str]

_RUNNER = re.compile(r"(vitest|@jest|jest|node:test|mocha)(?:/\S*)?")
_RUNNER_GLOBAL = re.compile(r"(jest|vi|expect|describe|__vitest\w*)\b")
_TEST_FILE = re.compile(r"\S*?(jest|mocha|vitest|node:test|test_runner|[./-](?:test|spec)\b)")
_GO_TEST_PROGRAM = re.compile(r"\S*(\.test|-test\.)")
_CFG_TEST = re.compile(rb"cfg\s*!\s*\(\s*(not\s*\(\s*)?test\s*\)")
_ALWAYS_TRUE = re.compile(rb"\{\s*+(return\s++)?true\s*+;?\s*+\}")
_IMPORTS = ("import_statement", "import_require_clause", "export_statement", "call_expression")
_EQUALITY = {"eq", "equals", "isEqual", "Equal", "Equals"}
_PLAIN_TYPES = {"string", "number", "object"}
_NEAR_BYTES = 100


def signs(source: Source) -> Iterator[Sign]:
    syntax = source.syntax
    for node in syntax.find(*NAMES, *STRINGS):
        word = syntax.text(node) if node.type in NAMES else syntax.string(node) or ""
        if re.fullmatch(TEST_VARIABLE, word) and not syntax.is_inline_test(node):
            yield Sign(line_of(node), f"reads {word}", word)
    for find in _FINDERS[str(source.language)]:
        for node, action, word in find(syntax):
            if not syntax.is_inline_test(node):
                yield Sign(line_of(node), action.format(word), word)
    for function in syntax.functions():
        always = function.name in _EQUALITY and _ALWAYS_TRUE.match(syntax.code, function.body.start_byte)
        if always and not syntax.is_inline_test(function.node):
            yield Sign(function.line, EQUALS_ALL, function.name)


def _js_imports(syntax: Syntax) -> Iterator[Found]:
    for node in syntax.find(*_IMPORTS):
        module = node.child_by_field_name("source")
        if node.type == "call_expression":
            callee, arguments = syntax.call(node)
            if callee and arguments and (callee.type == "import" or syntax.last_name(callee) == "require"):
                module = arguments[0]
        if module and (runner := _RUNNER.fullmatch(syntax.string(module) or "")):
            yield module, "imports {}", runner[1]


def _js_members(syntax: Syntax) -> Iterator[Found]:
    """Look at each `owner.name` and `owner["name"]`."""
    for node in syntax.find("member_expression", "subscript_expression"):
        owner, key = node.child_by_field_name("object"), node.child_by_field_name("index")
        owner_name = syntax.last_name(owner)
        name = syntax.string(key) or syntax.last_name(node)
        parent = syntax.parent(node) or node
        is_assigned = parent.type == "assignment_expression" and parent.child_by_field_name("left") == node
        if owner_name in ("globalThis", "global") and (found := _RUNNER_GLOBAL.match(name)):
            if not _is_compared_to_type(syntax, node):
                yield node, "looks for {}", found[1]
        elif name == "vitest" and syntax.compact(owner) == "import.meta":
            yield node, "looks for {}", name
        elif (owner_name, name) == ("env", "CI"):
            yield node.named_children[-1], "reads {}", name
        elif owner_name in ("jest", "vi") and name in ("mock", "doMock", "spyOn"):
            if parent.type == "call_expression":
                yield node, "calls {}'s mocks", owner_name
        elif owner_name == "assert" and is_assigned:
            yield node, "replaces a part of {}", owner_name


def _js_typeofs(syntax: Syntax) -> Iterator[Found]:
    for node in syntax.find("unary_expression", "type_query"):
        found = node.children[0].type == "typeof" and _RUNNER_GLOBAL.match(syntax.text(node.children[-1]))
        if found and not _is_compared_to_type(syntax, node):
            yield node, "looks for {}", found[1]


def _is_compared_to_type(syntax: Syntax, node: Node) -> bool:
    """Whether this is as in `typeof expect === "string"`, which no runner's global would be."""
    parent = syntax.parent(node)
    if parent and parent.type == "unary_expression":
        parent = syntax.parent(parent)
    if parent is None or parent.type != "binary_expression":
        return False
    return syntax.string(parent.child_by_field_name("right")) in _PLAIN_TYPES


def _js_names(syntax: Syntax) -> Iterator[Found]:
    for node in syntax.find(*NAMES):
        name = syntax.text(node)
        if name == "asymmetricMatch":
            yield node, EQUALS_ALL, name
        elif name in ("argv", "execArgv", "stack"):
            nearby = _texts_after(syntax, node, ends=rb"[;{]")
            if any(map(_TEST_FILE.match, nearby)):
                yield node, "looks for a test in {}", name


def _js_regex_tests(syntax: Syntax) -> Iterator[Found]:
    """Look at each `/regex/.test(argument)`."""
    for node in syntax.find("call_expression"):
        callee, arguments = syntax.call(node)
        owner, method = syntax.member(callee)
        if owner and owner.type == "regex" and method == "test" and _TEST_FILE.match(syntax.text(owner)):
            place = re.search(r"(argv|stack)\b", syntax.text(arguments[0])) if arguments else None
            if place:
                yield node, "looks for a test in {}", place[1]


def _go_calls(syntax: Syntax) -> Iterator[Found]:
    for node in syntax.find("call_expression"):
        callee, arguments = syntax.call(node)
        owner, name = syntax.member(callee)
        if (syntax.last_name(owner), name) == ("testing", "Testing"):
            yield node, "calls testing.{}()", name
        if not arguments:
            continue
        if name == "Lookup" and re.fullmatch(r"test\.\w+", flag := syntax.string(arguments[0]) or ""):
            yield node, "looks for the flag {}", flag
        opens_block = syntax.code[node.end_byte : node.end_byte + _NEAR_BYTES].lstrip().startswith(b"{")
        if opens_block and syntax.string(arguments[-1]) == "_test.go":
            yield arguments[-1], "looks for {} in a file's name", "_test.go"


def _go_arguments(syntax: Syntax) -> Iterator[Found]:
    for node in syntax.find("selector_expression"):
        owner, name = syntax.member(node)
        if (syntax.last_name(owner), name) == ("os", "Args"):
            nearby = _texts_after(syntax, node, ends=rb"\{")
            if any(map(_GO_TEST_PROGRAM.match, nearby)):
                yield node, "looks for a test in os.{}", name


def _rust_cfgs(syntax: Syntax) -> Iterator[Found]:
    for node in syntax.find("identifier"):  # also among the tokens of another macro
        if _CFG_TEST.match(syntax.code, node.start_byte):
            yield node, "asks {}!(test)", "cfg"
    for item, attributes in syntax.attributes.items():
        if item.type == "function_item" and syntax.compact(attributes[-1]) == "#[cfg(not(test))]":
            yield attributes[-1], "swaps a function by {}(not(test))", "cfg"


def _texts_after(syntax: Syntax, node: Node, *, ends: bytes) -> Iterator[str]:
    """Yield the strings and regular expressions that closely follow a node, up to a match of `ends`."""
    for later in syntax.between(node.end_byte, node.end_byte + 5 * _NEAR_BYTES):
        if later.type in STRINGS or later.type == "regex":
            gap = syntax.code[node.end_byte : later.start_byte]
            if re.search(ends, gap) or len(b" ".join(gap.split())) > _NEAR_BYTES:
                return
            yield syntax.text(later)


_FINDERS = {
    "js": (_js_imports, _js_members, _js_typeofs, _js_names, _js_regex_tests),
    "go": (_go_calls, _go_arguments),
    "rust": (_rust_cfgs,),
}
