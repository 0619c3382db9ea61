"""The assertions of tests in JavaScript, Go and Rust."""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, NamedTuple

from boundline_plugins._shared.source.syntax import (
    BLOCKS,
    CALLS,
    FUNCTION_VALUES,
    NAMES,
    Function,
    Syntax,
    line_of,
)
from boundline_plugins.guardians.shortcuts.records import (
    ALWAYS_TRUE,
    MOST_HANDLER_NODES,
    SWALLOWED,
    UNREACHED,
    Test,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_ASSERTING = re.compile(
    r"(?i)assert|^(expect|should|check|verify|validate|throw|reject|fail|panic|unwrap|unreachable|must)"
    r"|^(ok|(not)?(deep)?(strict)?equal|doesNot\w+|match)$"
)
_ASSERTING_NODES = {"throw_statement", "match_expression"}
_SIMPLE = re.compile(r"""[\w$]+(\.[\w$]+)*|"[^"]*"|'[^']*'""")
_COMPARES = re.compile(r"\w*[eE]qual|is|assert_eq")
_GO_HARMLESS = {"Log", "Logf", "Parallel", "Helper", "Skip", "Skipf", "Run", "TempDir", "Setenv", "Cleanup"}


class _TestBody(NamedTuple):
    name: str
    line: int
    body: Node
    handle: str = ""  # the parameter through which it can fail, such as `t` or `done`


def tests(syntax: Syntax) -> Iterator[Test]:
    bodies = list(_js_tests(syntax) if syntax.language == "js" else _declared_tests(syntax))
    helpers = _helpers(syntax) if bodies else set()
    end = 0
    for test in bodies:
        if test.body.start_byte >= end:  # a subtest is a part of its parent
            end = test.body.end_byte
            yield Test(test.name, test.line, list(_flaws(syntax, test, helpers)))


def _helpers(syntax: Syntax) -> set[str]:
    """Return the names of the file's functions that assert."""
    starts = [node.start_byte for node in syntax.nodes if _asserts(syntax, node, (), "")]
    helpers = set()
    for name, _, _, body in syntax.functions():
        if bisect.bisect_left(starts, body.start_byte) < bisect.bisect_left(starts, body.end_byte):
            helpers.add(name)
    return helpers


def _js_tests(syntax: Syntax) -> Iterator[_TestBody]:
    for node in syntax.find("call_expression"):
        callee, arguments = syntax.call(node)
        if not (syntax.text(callee, 5) in ("it", "test") and arguments and syntax.string(arguments[0])):
            continue
        function = next((each for each in arguments if each.type in FUNCTION_VALUES), None)
        body = function.child_by_field_name("body") if function else None
        if function and body and body.type in BLOCKS:
            parameters = syntax.children(function.child_by_field_name("parameters"))
            last = parameters[-1] if parameters else function.child_by_field_name("parameter")
            handle = syntax.last_name(last and (last.child_by_field_name("pattern") or last))
            yield _TestBody(syntax.text(arguments[0]), line_of(node), body, handle)


def _declared_tests(syntax: Syntax) -> Iterator[_TestBody]:
    for function in syntax.functions():
        if syntax.language == "rust":
            attributes = "".join(map(syntax.compact, syntax.attributes.get(function.node, ())))
            if "test]" in attributes and "should_panic" not in attributes:
                yield _TestBody(function.name, function.line, function.body)
        elif function.name.startswith("Test") and function.name != "TestMain":
            yield _TestBody(function.name, function.line, function.body, _go_handle(syntax, function))


def _go_handle(syntax: Syntax, function: Function) -> str:
    """Return the name of a test's first parameter or, in a suite, of its receiver."""
    for field in ("parameters", "receiver"):
        if declared := syntax.children(function.node.child_by_field_name(field)):
            return syntax.text(declared[0].child_by_field_name("name"))
    return ""


def _asserts(syntax: Syntax, node: Node, helpers: Collection[str], handle: str) -> bool:
    if node.type not in NAMES:
        return node.type in _ASSERTING_NODES
    name = syntax.text(node)
    if name == handle:
        parent = syntax.parent(node) or node
        is_harmless = parent.type != node.type and syntax.last_name(parent) in _GO_HARMLESS
        return parent.type != "parameter_declaration" and not is_harmless
    is_testify = name == "require" and syntax.language == "go"
    return name in helpers or is_testify or bool(_ASSERTING.search(name))


def _flaws(syntax: Syntax, test: _TestBody, helpers: Collection[str]) -> Iterator[str]:
    """Yield, for each assertion, why it cannot fail, or an empty string if it can."""

    def asserts(node: Node) -> bool:
        return node.type == "try_expression" or _asserts(syntax, node, helpers, test.handle)  # Rust's `?`

    unreached_from = _early_return(syntax, test.body)
    swallowed_until = tautology_until = 0
    for node in syntax.within(test.body):
        start = node.start_byte
        if node.type == "try_statement" and start >= swallowed_until:
            catch = node.child_by_field_name("handler")
            if catch and not any(map(asserts, itertools.islice(syntax.within(catch), MOST_HANDLER_NODES))):
                swallowed_until = catch.start_byte
        elif node.type in CALLS and _is_tautology(syntax, node):
            tautology_until = max(tautology_until, node.end_byte)
        elif asserts(node):
            if start > unreached_from:
                yield UNREACHED
            elif start < swallowed_until:
                yield SWALLOWED
            else:
                yield ALWAYS_TRUE if start < tautology_until else ""


def _early_return(syntax: Syntax, body: Node) -> int:
    """Return the offset of the first bare `return` among a body's own statements, or else of its end."""
    for statement in syntax.statements(body):
        if syntax.compact(statement) in ("return", "return;"):
            return statement.start_byte
    return body.end_byte


def _is_tautology(syntax: Syntax, call: Node) -> bool:
    callee, arguments = syntax.call(call)
    owner, name = syntax.member(callee)
    if owner and owner.type == "call_expression":
        return _is_empty_expectation(syntax, owner, name, arguments)
    if arguments and syntax.text(arguments[0], 2) == "t" and len(arguments) > 1 + (name != "True"):
        arguments = arguments[1:]  # as testify takes it
    if not arguments:
        return False
    if _COMPARES.fullmatch(name):
        return len(arguments) > 1 and _are_same(syntax, arguments[0], arguments[1])
    if name not in ("assert", "ok", "True"):
        return False
    left, operator, right = map(arguments[0].child_by_field_name, ("left", "operator", "right"))
    if operator and operator.type in ("==", "==="):
        return _are_same(syntax, left, right)
    return syntax.text(arguments[0]) in ("true", "1")


def _is_empty_expectation(syntax: Syntax, expect: Node, matcher: str, wanted: list[Node]) -> bool:
    """Whether `expect(given).matcher(wanted)` always passes."""
    callee, given = syntax.call(expect)
    if syntax.last_name(callee) != "expect" or len(given) != 1:
        return False
    if matcher in ("toBeTruthy", "toBeDefined"):
        return syntax.text(given[0]) in ("true", "1")
    compares = matcher in ("toBe", "toEqual", "toStrictEqual")
    return compares and len(wanted) == 1 and _are_same(syntax, given[0], wanted[0])


def _are_same(syntax: Syntax, left: Node | None, right: Node | None) -> bool:
    """Whether two are the same name or constant. Two calls that look alike may still differ."""
    text = syntax.text(left)
    return text == syntax.text(right) and bool(_SIMPLE.fullmatch(text))
