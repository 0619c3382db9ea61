"""The two versions of a file, and editing the old one until tests of the new one compile against it."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from boundline_plugins._shared.source.syntax import Function, Syntax

if TYPE_CHECKING:
    from tree_sitter import Node

_OWNERS = {"class_declaration", "abstract_class_declaration", "class", "trait_item", "mod_item", "type_spec"}


class Edit(NamedTuple):
    start: int
    end: int
    text: str

    @classmethod
    def insert(cls, offset: int, text: str) -> Edit:
        return cls(offset, offset, text)

    @classmethod
    def replace(cls, node: Node, text: str) -> Edit:
        return cls(node.start_byte, node.end_byte, text)


class Versions:
    def __init__(self, path: str, old: bytes | None, new: bytes) -> None:
        self.old, self.new = Syntax(path, old or b""), Syntax(path, new)

    @functools.cached_property
    def functions(self) -> list[tuple[Function, Function]]:
        """Each function that both versions have, as it was and as it is."""
        before, after = _by_name(self.old), _by_name(self.new)
        return [(before[name], after[name]) for name in before if name in after]

    def is_renamed(self, body: Node | None) -> bool:
        """Return whether this is the body of a function that is gone. A new name is no new behaviour."""
        return _shape(self.new, body) in self._lost_bodies

    def edited(self, edits: Iterable[Edit]) -> bytes:
        """Return the old version with these edits. One that lies inside another is dropped."""
        parts, position = [], 0
        for edit in sorted(edits, key=lambda each: each[:2]):
            if edit.start >= position:
                parts += [self.old.content[position : edit.start], edit.text.encode()]
                position = edit.end
        return b"".join([*parts, self.old.content[position:]])

    @functools.cached_property
    def _lost_bodies(self) -> set[str]:
        after = _by_name(self.new)
        return {_shape(self.old, each.body) for name, each in _by_name(self.old).items() if name not in after}


def whole(syntax: Syntax, node: Node | None) -> str:
    """Return all of a node's text, without comments."""
    return syntax.text(node, len(syntax.content))


def between(syntax: Syntax, start: int, end: int) -> str:
    return syntax.code[start:end].decode(errors="replace")


def field(syntax: Syntax, node: Node, name: str) -> str:
    return whole(syntax, node.child_by_field_name(name))


def owner_of(syntax: Syntax, node: Node) -> str:
    """Return the name of the type, class or module that a function belongs to."""
    for receiver in syntax.children(node.child_by_field_name("receiver")):
        return field(syntax, receiver, "type").lstrip("*").partition("[")[0]
    parent = syntax.parent(node)
    while parent and parent.type not in _OWNERS and parent.type != "impl_item":
        parent = syntax.parent(parent)
    parts = (field(syntax, parent, name) for name in ("trait", "type", "name")) if parent else ()
    return " ".join(part for part in parts if part and "{" not in part)


def _by_name(syntax: Syntax) -> dict[tuple[str, str], Function]:
    functions = (each for each in syntax.functions() if not syntax.is_inline_test(each.node))
    return {(owner_of(syntax, each.node), each.name): each for each in functions}


def _shape(syntax: Syntax, body: Node | None) -> str:
    return "".join(whole(syntax, body).split())
