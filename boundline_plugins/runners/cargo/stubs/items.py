"""The new items of a file. Types and constants are as they really are, and functions are empty."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from boundline_plugins._shared.runners.stand_ins.versions import Edit, Versions, between, field, whole
from boundline_plugins._shared.source.syntax import Syntax
from boundline_plugins.runners.cargo.stubs.values import Values, attributes_of

if TYPE_CHECKING:
    from tree_sitter import Node

ALLOW = "#[allow(warnings, unused, missing_docs, missing_debug_implementations, unreachable_pub)] "
_FUNCTIONS = ("function_item", "function_signature_item")


class NewItems:
    def __init__(self, versions: Versions) -> None:
        self._versions, self._old, self._new = versions, versions.old, versions.new
        self._values = Values(versions.new)
        self.names: set[str] = set()  # by which a test would use a stand-in

    def edits(self, other_text: str) -> Iterator[Edit]:
        """Yield what to add to each module. `other_text` may need imports too."""
        pending = [(self._old.root, self._new.root)]
        while pending:
            old, new = pending.pop()
            before = {field(self._old, each, "name"): each for each in self._old.children(old)}
            for item in self._new.children(new):
                twin = before.get(field(self._new, item, "name"))
                if not twin or twin.type != item.type or self._new.is_inline_test(item):
                    continue
                was, now = twin.child_by_field_name("body"), item.child_by_field_name("body")
                if was and now and item.type == "mod_item":
                    pending.append((was, now))
                elif was and now and item.type == "trait_item":
                    yield from self._provided_methods(was, now)
            text = "".join(self._additions(old, new))
            text += "".join(self._imports(old, new, f"{text} {other_text} {whole(self._old, old)}"))
            if text:
                yield Edit.insert(len(self._old.content) if old == self._old.root else old.end_byte - 1, text)

    def _additions(self, old: Node, new: Node) -> Iterator[str]:
        known = set(_bound(self._old, old))
        for item in self._new.children(new):
            name = field(self._new, item, "name")
            if _is_for_tests(self._new, item):
                continue
            if item.type == "impl_item":
                yield self._new_impl(item, known)
            elif name and name not in known:
                self.names.add(name)
                yield self._item(item, "")

    def _new_impl(self, item: Node, known: set[str]) -> str:
        """Return a new `impl`, or one with just the new members. An old trait's keeps its defaults."""
        syntax, owner = self._new, _type_name(self._new, item)
        members = [
            each
            for each in syntax.children(item.child_by_field_name("body"))
            if each.type != "attribute_item"
        ]
        if item.child_by_field_name("trait"):
            return "" if _impl_name(syntax, item) in known else self._with_members(item, members, owner)
        members = [each for each in members if f"{owner}::{field(syntax, each, 'name')}" not in known]
        members = [
            each for each in members if field(syntax, each, "name") and not _is_for_tests(syntax, each)
        ]
        self.names.update(field(syntax, each, "name") for each in members if owner not in self.names)
        return self._with_members(item, members, owner) if members else ""

    def _provided_methods(self, old: Node, new: Node) -> Iterator[Edit]:
        """Give an old trait its new methods with bodies, so that no old `impl` need have them."""
        known = {field(self._old, each, "name") for each in self._old.children(old)}
        for item in self._new.children(new):
            if item.type in _FUNCTIONS and (name := field(self._new, item, "name")) not in known:
                self.names.add(name)
                yield Edit.insert(old.end_byte - 1, f"\n{ALLOW}{self._function(item, '')}\n")

    def _item(self, item: Node, owner: str) -> str:
        syntax, body = self._new, item.child_by_field_name("body")
        if body and item.type in ("mod_item", "trait_item", "impl_item"):
            members = [each for each in syntax.children(body) if not _is_for_tests(syntax, each)]
            return self._with_members(item, members, _type_name(syntax, item))
        if item.type.endswith("attribute_item"):
            return ""
        text = self._function(item, owner) if item.type == "function_item" else whole(syntax, item)
        return f"\n{ALLOW}{''.join(attributes_of(syntax, item))} {text}\n"

    def _with_members(self, item: Node, members: list[Node], owner: str) -> str:
        body = item.child_by_field_name("body")
        head = between(self._new, item.start_byte, body.start_byte if body else item.end_byte)
        inside = "".join(self._item(member, owner) for member in members)
        return f"\n{ALLOW}{''.join(attributes_of(self._new, item))} {head} {{{inside}}}\n"

    def _function(self, item: Node, owner: str) -> str:
        body, result = item.child_by_field_name("body"), self._values.result_of(item, owner)
        if result is None or self._versions.is_renamed(body):
            return whole(self._new, item)
        head = between(self._new, item.start_byte, body.start_byte if body else item.end_byte - 1)
        head = re.sub(r"\bconst (?=(unsafe )?fn)", "", head)  # no trait's method can be called in one
        return f"{head} {{ {result} }}"

    def _imports(self, old: Node, new: Node, text: str) -> Iterator[str]:
        """Yield the new imports that are passed on or needed, one name at a time."""
        known, words = set(_bound(self._old, old)), set(re.findall(r"\w+", text))
        for item in self._new.children(new):
            if item.type != "use_declaration" or _is_for_tests(self._new, item):
                continue
            visibility = whole(self._new, item).partition("use ")[0]
            for name, path in _used(self._new, item.child_by_field_name("argument"), ""):
                if name not in known and (visibility or name in words or name.endswith("*")):
                    yield f"\n{ALLOW}{''.join(attributes_of(self._new, item))} {visibility}use {path};\n"


def _is_for_tests(syntax: Syntax, item: Node) -> bool:
    return syntax.is_inline_test(item) or "#[cfg(test)]" in attributes_of(syntax, item)


def _type_name(syntax: Syntax, item: Node) -> str:
    return field(syntax, item, "type").partition("<")[0]


def _impl_name(syntax: Syntax, item: Node) -> str:
    """Return what tells one trait's `impl` from another, however its paths and lifetimes are written."""
    name = f"{field(syntax, item, 'trait')} for {field(syntax, item, 'type')}"
    return re.sub(r"\w*::|'\w+|[\s<>,]", "", name)


def _bound(syntax: Syntax, module: Node) -> Iterator[str]:
    """Yield the names that a module declares or imports, its `impl`s, and their members."""
    for item in syntax.children(module):
        if item.type == "use_declaration":
            yield from (name for name, _ in _used(syntax, item.child_by_field_name("argument"), ""))
        elif item.type != "impl_item":
            yield field(syntax, item, "name")
        elif item.child_by_field_name("trait"):
            yield _impl_name(syntax, item)
        else:
            for member in syntax.children(item.child_by_field_name("body")):
                yield f"{_type_name(syntax, item)}::{field(syntax, member, 'name')}"


def _used(syntax: Syntax, tree: Node | None, prefix: str) -> Iterator[tuple[str, str]]:
    """Yield each name that a `use` binds, with its whole path. A glob's name is that path."""
    if tree and tree.type == "scoped_use_list":
        yield from _used(syntax, tree.child_by_field_name("list"), f"{prefix}{field(syntax, tree, 'path')}::")
    elif tree and tree.type == "use_list":
        for branch in syntax.children(tree):
            yield from _used(syntax, branch, prefix)
    else:
        path = re.sub(r"::self\b", "", prefix + whole(syntax, tree))
        yield path if path.endswith("*") else re.split(r"::|\s", path)[-1], path
