"""Giving old functions their new parameters, old classes their new methods, and old types their new fields.

JavaScript ignores an argument too many, but a test in TypeScript may not compile with one.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from boundline_plugins._shared.runners.stand_ins.calls import added_places, are_last, longer_calls
from boundline_plugins._shared.runners.stand_ins.versions import Edit, Versions, field, owner_of, whole
from boundline_plugins._shared.source.syntax import Syntax

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTIONS = ("function_declaration", "function_expression", "arrow_function", "method_definition")
_CLASSES = ("class_declaration", "abstract_class_declaration", "class")
_TYPES = ("interface_declaration", "type_alias_declaration")


def new_members(versions: Versions, *, is_typed: bool) -> Iterator[Edit]:
    yield from _new_parameters(versions, is_typed)
    yield from _new_methods(versions, is_typed)
    for old, new in _bodies(versions, _TYPES):
        for member in _added(versions, old, new):
            yield Edit.insert(old.start_byte + 1, f" {field(versions.new, member, 'name')}?: any;")


def _new_parameters(versions: Versions, is_typed: bool) -> Iterator[Edit]:
    before, shifted = dict(_signatures(versions.old)), set()
    for key, brackets in _signatures(versions.new):
        if key not in before:
            continue
        old, new = _parameters(versions.old, before[key]), _parameters(versions.new, brackets)
        added = added_places(list(old), list(new))
        if not added or (are_last(added, len(new)) and not is_typed):
            continue
        texts = []
        for place, name in enumerate(new):
            if place not in added:
                texts.append(old[name])
            elif are_last([each for each in added if each >= place], len(new)):
                texts.append("..._boundline: any[]" if is_typed else "..._boundline")
                break
            else:
                texts.append(f"_boundline{place}: any" if is_typed else f"_boundline{place}")
                shifted.add(key[1])
        yield Edit.replace(before[key], f"({', '.join(texts)})")
    for call in longer_calls(versions):
        if call.name in shifted:
            arguments = ("undefined" if n in call.added else each for n, each in enumerate(call.arguments))
            yield Edit.replace(call.brackets, f"({', '.join(arguments)})")


def _signatures(syntax: Syntax) -> Iterator[tuple[tuple[str, str], Node]]:
    for node in syntax.find(*_FUNCTIONS):
        parent, brackets = syntax.parent(node), node.child_by_field_name("parameters")
        name = field(syntax, node, "name")
        if parent and not name:
            name = field(syntax, parent, "name") or syntax.last_name(parent.child_by_field_name("left"))
        if name and brackets:
            yield (owner_of(syntax, node), name), brackets


def _parameters(syntax: Syntax, brackets: Node) -> dict[str, str]:
    """Return the text of each by its name."""
    found = {}
    for each in syntax.children(brackets):
        found[field(syntax, each, "pattern") or field(syntax, each, "left") or whole(syntax, each)] = whole(
            syntax, each
        )
    return found


def _new_methods(versions: Versions, is_typed: bool) -> Iterator[Edit]:
    """A class that extends another gets only those that it does not inherit, which is known when it loads."""
    for old, new in _bodies(versions, _CLASSES):
        parent = versions.old.parent(old)
        extends = parent and any(child.type == "class_heritage" for child in parent.children)
        for method in _added(versions, old, new):
            name, words = field(versions.new, method, "name"), {child.type for child in method.children}
            if method.type != "method_definition" or name == "constructor" or not name.isidentifier():
                continue
            if versions.is_renamed(method.child_by_field_name("body")):
                yield Edit.insert(old.start_byte + 1, f" {whole(versions.new, method)}")
            elif words.isdisjoint(("get", "set")) and not (extends and is_typed):
                head = (
                    f"{'static ' * ('static' in words)}{name}(..._all{': any[]): any' if is_typed else ')'}"
                )
                inherited = f"if (super.{name}) return super.{name}(..._all); " if extends else ""
                yield Edit.insert(old.start_byte + 1, f" {head} {{ {inherited}return {{}}; }}")


def _bodies(versions: Versions, kinds: tuple[str, ...]) -> Iterator[tuple[Node, Node]]:
    """Yield what is between the braces of each class or type, as it was and as it is."""
    sides = []
    for syntax in versions.old, versions.new:
        bodies = {}
        for node in syntax.find(*kinds):
            body = node.child_by_field_name("body") or node.child_by_field_name("value")
            if body and body.type in ("class_body", "interface_body", "object_type"):
                bodies[field(syntax, node, "name")] = body
        sides.append(bodies)
    yield from ((body, sides[1][name]) for name, body in sides[0].items() if name in sides[1])


def _added(versions: Versions, old: Node, new: Node) -> Iterator[Node]:
    known = {""}
    for member in versions.old.children(old):
        known.add(field(versions.old, member, "name") or field(versions.old, member, "property"))
    for member in versions.new.children(new):
        is_overload = member.type == "method_signature" and new.type == "class_body"
        if (name := field(versions.new, member, "name")) not in known and not is_overload:
            known.add(name)
            yield member
