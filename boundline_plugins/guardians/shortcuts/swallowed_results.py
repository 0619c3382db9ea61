"""Errors that Go and Rust return as values, and that are dropped.

There are no types to ask. So a call counts only if the file declares it to give an error, or treats it as one
that does elsewhere, or if it is a well-known one of the standard library.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from boundline_plugins._shared.source.syntax import NAMES, Syntax, line_of
from boundline_plugins.guardians.shortcuts.records import MOST_HANDLER_NODES, REPORTING, Shortcut

if TYPE_CHECKING:
    from tree_sitter import Node

_GO_FALLIBLE = re.compile(
    r"(strconv\.(Atoi|Parse\w+|Unquote)|(json|xml|yaml|toml)\.(Unm|M)arshal\w*|(io|ioutil)\.(Read|Copy|Write)\w*"
    r"|os\.(Open\w*|Create\w*|Read\w+|WriteFile|Mkdir\w*|Rename|Chdir|Chmod|Getwd|L?[sS]tat)|regexp\.Compile"
    r"|(time|url)\.Parse\w*|time\.LoadLocation|http\.(Get|Post|NewRequest\w*)|filepath\.(Abs|Rel|Glob|Walk\w*)"
    r"|fmt\.[SF]scan\w*|.*\.(Decode(String)?|Commit|Exec))$"
)
_RUST_FALLIBLE = re.compile(
    r"(.*\b(fs::(write|read\w*|copy|rename|create_dir\w*)|File::(open|create)|from_str\w*|from_utf8|try_from)"
    r"|.*\.(parse|try_into|write_all|read_to_string|read_line|read_exact|sync_all))(::<.*>)?$"
)
_GO_ERROR = re.compile(r"(?:(\w*[eE]rr(?:or)?)!=nil)")
_CLEAN_UP = re.compile(r"(?i)close|remove|clean|stop|kill|usage|print")
_FIX = "Return the error, or log it."
_DEEPEST = 50  # of a statement, within its function


def in_go(syntax: Syntax) -> Iterator[Shortcut]:
    fallible = _go_fallible(syntax)
    for statement in syntax.find("short_var_declaration", "assignment_statement", "expression_statement"):
        targets, call = _go_assignment(syntax, statement)
        if targets[-1:] not in ([], ["_"]):
            continue
        callee = syntax.compact(syntax.call(call)[0]) if call else ""
        name = callee.rpartition(".")[2]
        if callee == "recover":
            yield _dropped_panic(statement)
        elif _GO_FALLIBLE.match(callee) or (fallible.get(name) and (targets or name == callee)):
            if not _CLEAN_UP.search(name):
                yield Shortcut(line_of(statement), f"The error of {name}() is dropped.", _FIX, callee)
        elif targets == ["_"] and syntax.compact(statement.child_by_field_name("right")) == "err":
            yield Shortcut(line_of(statement), "The error is dropped.", _FIX)
    for choice in syntax.find("if_statement"):
        yield from _go_handler(syntax, choice)


def _go_assignment(syntax: Syntax, statement: Node) -> tuple[list[str], Node | None]:
    """Return the names that a statement sets, and the call that gives their values, if one does."""
    targets = [syntax.text(each) for each in syntax.children(statement.child_by_field_name("left"))]
    given = syntax.children(statement.child_by_field_name("right") or statement)
    return targets, given[0] if len(given) == 1 and given[0].type == "call_expression" else None


def _go_fallible(syntax: Syntax) -> dict[str, bool]:
    """Return whether each function gives an error last, as far as the file tells."""
    fallible: dict[str, bool] = {}
    for function in syntax.functions():
        fallible[function.name] = fallible.get(function.name, True) and _gives_error(syntax, function.node)
    for statement in syntax.find("short_var_declaration", "assignment_statement"):
        targets, call = _go_assignment(syntax, statement)
        if call and targets[1:] and targets[-1] == "err":
            fallible.setdefault(syntax.last_name(syntax.call(call)[0]), True)
    return fallible


def _go_handler(syntax: Syntax, choice: Node) -> Iterator[Shortcut]:
    condition, start, body = map(choice.child_by_field_name, ("condition", "initializer", "consequence"))
    test = syntax.compact(condition)
    if "recover()" in test + syntax.compact(start):
        name = syntax.text(start.child_by_field_name("left")) if start else ""
        if "!=" in test and _ignores(syntax, body, name):
            yield _dropped_panic(choice)
    elif (match := _GO_ERROR.fullmatch(test)) and _ignores(syntax, body, match[1]):
        statements = [syntax.compact(each) for each in syntax.statements(body)]
        is_success = bool(statements and re.fullmatch(r"return(.*,)?nil", statements[-1]))
        if statements in ([], ["continue"]) or (
            is_success and _gives_error(syntax, _function_of(syntax, choice))
        ):
            message = f"Any `{match[1]}` is passed over here, and neither returned nor logged."
            yield Shortcut(line_of(choice), message, _FIX, syntax.compact(start))


def _gives_error(syntax: Syntax, function: Node) -> bool:
    return syntax.compact(function.child_by_field_name("result")).rstrip(",)").endswith("error")


def _function_of(syntax: Syntax, node: Node) -> Node:
    for _ in range(_DEEPEST):
        if node.type not in ("function_declaration", "method_declaration", "func_literal"):
            node = syntax.parent(node) or node
    return node


def _dropped_panic(node: Node) -> Shortcut:
    return Shortcut(line_of(node), "This `recover()` hides every panic.", "Return it as an error, or log it.")


def in_rust(syntax: Syntax) -> Iterator[Shortcut]:
    fallible: dict[str, bool] = {}
    for function in syntax.functions():
        is_result = (
            "Result" in syntax.text(function.node.child_by_field_name("return_type")).partition("<")[0]
        )
        fallible[function.name] = fallible.get(function.name, True) and is_result
    for node in syntax.find("let_declaration", "call_expression", "match_arm"):
        if syntax.is_inline_test(node):
            continue
        if node.type == "match_arm":
            pattern, value = map(node.child_by_field_name, ("pattern", "value"))
            if re.fullmatch(r"Err\((_\w*|\.\.)\)", syntax.compact(pattern)) and _is_idle(syntax, value):
                yield Shortcut(line_of(node), "Any `Err` is passed over here.", _FIX)
            continue
        call = _rust_dropped(syntax, node)
        if call is None or call.type != "call_expression":
            continue
        callee = syntax.call(call)[0]
        text = syntax.compact(callee)
        name = syntax.last_name(callee) or re.split(r"\.|::", text.partition("::<")[0])[-1]
        is_own = fallible.get(name) and text in (name, f"self.{name}", f"Self::{name}")
        if (is_own or _RUST_FALLIBLE.match(text)) and not _CLEAN_UP.search(name):
            yield Shortcut(line_of(node), f"The error of {name}() is dropped.", _FIX, text)


def _rust_dropped(syntax: Syntax, node: Node) -> Node | None:
    """Return the `x` of `let _ = x`, `x.ok();` or `x.unwrap_or_default()`."""
    if node.type == "let_declaration":
        is_dropped = syntax.compact(node).startswith(("let_=", "let_:"))
        return node.child_by_field_name("value") if is_dropped else None
    owner, method = syntax.member(syntax.call(node)[0])
    is_statement = (syntax.parent(node) or node).type == "expression_statement"
    return (
        owner if method in ("unwrap_or_default", "unwrap_or") or (method == "ok" and is_statement) else None
    )


def _is_idle(syntax: Syntax, value: Node | None) -> bool:
    """Whether an arm does nothing, or gives a success or an empty value."""
    idle = r"\{?(return)?(\(\)|continue|Ok\(.*\)|0|\w+::(default|new)\(\)|vec!\[\])?;?\}?"
    return bool(re.fullmatch(idle, syntax.compact(value)))


def _ignores(syntax: Syntax, body: Node | None, error: str) -> bool:
    for node in itertools.islice(syntax.within(body), MOST_HANDLER_NODES) if body else ():
        if node.type in NAMES and syntax.text(node) == error:
            return False
        if node.type == "call_expression" and REPORTING.search(syntax.compact(syntax.call(node)[0])):
            return False
    return True
