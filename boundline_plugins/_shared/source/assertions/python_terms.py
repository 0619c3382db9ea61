"""Python's syntax tree as terms."""

import ast
from collections.abc import Iterable

from boundline_plugins._shared.source.assertions.terms import DEEPEST, NOTHING, NULL, Kind, Term

_OPERATORS: dict[type, str] = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.And: "&&",
    ast.Or: "||",
    ast.Not: "!",
    ast.USub: "-",
    ast.Sub: "-",
    ast.Add: "+",
}


def convert(node: ast.AST | None, depth: int = 0) -> Term:
    if node is None or depth > DEEPEST:
        return NOTHING
    if isinstance(node, ast.expr):
        return _expression(node, depth)
    line = getattr(node, "lineno", 0)

    def term(kind: Kind, parts: Iterable[ast.AST | None], head: str = "") -> Term:
        return Term(kind, head, [convert(part, depth + 1) for part in parts], line)

    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            names = [each.arg for each in node.args.posonlyargs + node.args.args + node.args.kwonlyargs]
            parameters = Term("list", parts=[Term("name", name) for name in names if name != "self"])
            body = term("block", node.body)
            parts = [parameters, term("list", node.decorator_list), body]
            return Term("function", node.name, parts, line, node.end_lineno or line)
        case ast.ClassDef():
            return Term(
                "group", node.name, [term("list", node.decorator_list), term("block", node.body)], line
            )
        case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target):
            return term("assign", [target, node.value])
        case ast.If():
            branches = [term("block", node.body), term("block", node.orelse)]
            return Term("if", "", [convert(node.test, depth + 1), *branches], line)
        case ast.For() | ast.AsyncFor():
            heading = term("list", [node.target, node.iter]).parts
            return Term("loop", "", [*heading, term("block", node.body + node.orelse)], line)
        case ast.Try() | ast.TryStar():
            blocks = (node.body, node.handlers, node.orelse + node.finalbody)
            return Term("try", "", [term("block", block) for block in blocks], line)
        case ast.With() | ast.AsyncWith():
            items = term("list", [item.context_expr for item in node.items])
            return Term("with", "", [items, term("block", node.body)], line)
        case ast.Assert():
            return term("assert", [node.test])
        case ast.Raise():
            return term("raise", [node.exc])
        case ast.Return() | ast.Continue() | ast.Break():
            return term("exit", ast.iter_child_nodes(node))
        case ast.Expr(value=ast.Constant()):
            return NOTHING
        case ast.Expr():
            return convert(node.value, depth + 1)
        case ast.keyword():
            return term("pair", [node.value], node.arg or "**")
    return term("block", ast.iter_child_nodes(node))


def _expression(node: ast.expr, depth: int) -> Term:
    def term(kind: Kind, parts: Iterable[ast.AST | None], head: str = "") -> Term:
        return Term(kind, head, [convert(part, depth + 1) for part in parts], node.lineno)

    match node:
        case ast.Name():
            return term("name", [], node.id)
        case ast.Constant(value=str(text)):
            return term("string", [], text)
        case ast.Constant(value=None):
            return term("constant", [], NULL.head)
        case ast.Constant(value=int(number)) if number.bit_length() > 1000:  # too long for `repr`
            return term("constant", [], hex(number))
        case ast.Constant():
            return term("constant", [], repr(node.value).lower())
        case ast.Attribute():
            return term("member", [node.value], node.attr)
        case ast.Call():
            return term("call", [node.func, *node.args, *node.keywords])
        case ast.Await():
            return convert(node.value, depth + 1)
        case ast.List() | ast.Tuple() | ast.Set():
            return term("list", node.elts)
        case ast.Dict():
            entries = [term("list", entry) for entry in zip(node.keys, node.values, strict=True)]
            return Term("list", "", entries, node.lineno)
        case ast.Compare():
            sides = [node.left, *node.comparators]
            links = [term("operator", sides[n : n + 2], _symbol(op)) for n, op in enumerate(node.ops)]
            return links[0] if len(links) == 1 else Term("operator", "&&", links, node.lineno)
        case ast.BoolOp():
            return term("operator", node.values, _symbol(node.op))
        case ast.BinOp():
            return term("operator", [node.left, node.right], _symbol(node.op))
        case ast.UnaryOp():
            return term("operator", [node.operand], _symbol(node.op))
        case ast.Subscript():
            return term("operator", [node.value, node.slice], "[]")
    return term("other", ast.iter_child_nodes(node), type(node).__name__)


def _symbol(operator: ast.AST) -> str:
    return _OPERATORS.get(type(operator), type(operator).__name__)
