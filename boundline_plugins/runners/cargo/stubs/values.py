"""An empty value of any type, as Rust code."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from boundline_plugins._shared.runners.stand_ins.versions import field, whole
from boundline_plugins._shared.source.syntax import Syntax

if TYPE_CHECKING:
    from tree_sitter import Node

NO_VALUE = "a stand-in has no value to give"
PANIC = f'panic!("{NO_VALUE}")'

#: The first trait applies if the type has a default. Only otherwise does the call reach the second.
_DEFAULT_OR_PANIC = (
    "{ struct Empty<T>(Option<T>);"
    " trait Has<T> { fn value(&self) -> T; }"
    " impl<T: Default> Has<T> for Empty<T> { fn value(&self) -> T { T::default() } }"
    f" trait Lacks<T> {{ fn value(&self) -> T {{ {PANIC} }} }}"
    " impl<'a, T> Lacks<T> for &'a Empty<T> {}"
    " (&Empty::<TYPE>(None)).value() }"
)
_DEEPEST = 4  # types may hold themselves


class Values:
    """Knows the structs and enums of a file."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._types = {field(syntax, each, "name"): each for each in syntax.find("struct_item", "enum_item")}

    def result_of(self, function: Node, own_type: str) -> str | None:
        """Return the body for a function, or None if only its real body has the type that it promises."""
        syntax, kind = self._syntax, function.child_by_field_name("return_type")
        if kind is None:
            return ""
        written = re.sub(r"'\w+", "", whole(syntax, kind)).split()
        receiver = re.match(
            r"\((&mut|&|)(mut)?self\b", syntax.compact(function.child_by_field_name("parameters"))
        )
        if receiver and "".join(written) in (f"{receiver[1]}Self", f"{receiver[1]}{own_type}"):
            return "self"
        if "impl" not in re.findall(r"\w+", whole(syntax, kind)):
            return self._empty(kind, own_type, 0)
        return "None.into_iter()" if re.match(r"impl\S*Iterator<", syntax.compact(kind)) else None

    def _empty(self, kind: Node | None, own_type: str, depth: int) -> str:
        syntax = self._syntax
        if kind is None or kind.type == "unit_type":
            return "()"
        if kind.type == "never_type":
            return PANIC
        if kind.type == "tuple_type":
            return f"({''.join(f'{self._empty(each, own_type, depth)}, ' for each in syntax.children(kind))})"
        name = re.split(r"[<\s]", syntax.text(kind))[0]
        arguments = syntax.children(kind.child_by_field_name("type_arguments"))
        if name.rpartition("::")[2] == "Result":
            types = [each for each in arguments if each.type != "lifetime"]
            return f"Ok({self._empty(types[0] if types else None, own_type, depth)})"
        name = own_type if name == "Self" else name
        if name in self._types and depth < _DEEPEST and (literal := self._literal(name, depth + 1)):
            return literal
        # A field's lifetimes have other names here, or none.
        return _DEFAULT_OR_PANIC.replace("TYPE", re.sub(r"'(?!static)\w+", "'_", whole(syntax, kind)))

    def _literal(self, name: str, depth: int) -> str | None:
        """Return a struct with empty fields, or an enum's first variant."""
        syntax, item = self._syntax, self._types[name]
        path, body = name, item.child_by_field_name("body")
        if item.type == "enum_item":
            variants = [each for each in syntax.children(body) if each.type == "enum_variant"]
            if not variants:
                return None
            path, body = (
                f"{name}::{field(syntax, variants[0], 'name')}",
                variants[0].child_by_field_name("body"),
            )
        if body is None:
            return path
        if body.type == "ordered_field_declaration_list":
            values = (self._empty(each, name, depth) for each in body.children_by_field_name("type"))
            return f"{path}({', '.join(values)})"
        fields = []
        for each in syntax.children(body):
            if each.type == "field_declaration":
                conditions = "".join(attributes_of(syntax, each, "cfg"))
                value = self._empty(each.child_by_field_name("type"), name, depth)
                fields.append(f"{conditions}{field(syntax, each, 'name')}: {value}")
        return f"{path} {{ {', '.join(fields)} }}"


def attributes_of(syntax: Syntax, item: Node, name: str = r"\w+") -> list[str]:
    attributes = syntax.attributes.get(item, ())
    return [whole(syntax, each) for each in attributes if re.match(rf"#\[{name}\b", syntax.compact(each))]
