"""Giving old types their new fields, variants and derived traits, and keeping the old code compiling."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from boundline_plugins._shared.runners.stand_ins.versions import Edit, Versions, between, field, whole
from boundline_plugins._shared.source.syntax import Function, Syntax
from boundline_plugins.runners.cargo.stubs.parameters import as_known
from boundline_plugins.runners.cargo.stubs.values import PANIC, attributes_of

if TYPE_CHECKING:
    from tree_sitter import Node

_TYPES = ("struct_item", "enum_item")


def new_members(versions: Versions) -> Iterator[Edit]:
    old, new = versions.old, versions.new
    before = {(each.type, field(old, each, "name")): each for each in old.find(*_TYPES)}
    for item in new.find(*_TYPES):
        if (twin := before.get((item.type, field(new, item, "name")))) and not new.is_inline_test(item):
            yield from _new_derives(versions, twin, item)
            yield from _new_fields(
                versions, twin.child_by_field_name("body"), item.child_by_field_name("body")
            )
    for pair in versions.functions:
        yield from _longer_literals(versions, pair)
        yield from _longer_matches(versions, pair)


def _new_derives(versions: Versions, old: Node, new: Node) -> Iterator[Edit]:
    def derived(syntax: Syntax, item: Node) -> set[str]:
        return set(re.findall(r"[\w:]+", " ".join(attributes_of(syntax, item, "derive")))) - {"derive"}

    name = field(versions.old, old, "name")
    for trait in sorted(derived(versions.new, new) - derived(versions.old, old)):
        if not re.search(rf"\b{trait} for {name}\b".encode(), versions.old.code):
            yield Edit.insert(old.start_byte, f"#[derive({trait})] ")


def _new_fields(versions: Versions, old: Node | None, new: Node | None) -> Iterator[Edit]:
    """They go last, where they change no variant's number and no order."""
    if not (old and new) or old.type != new.type or old.type == "ordered_field_declaration_list":
        return
    known = {field(versions.old, each, "name") for each in versions.old.children(old)}
    members = [
        each for each in versions.new.children(new) if field(versions.new, each, "name") not in {*known, ""}
    ]
    texts = (f"{''.join(attributes_of(versions.new, each))} {whole(versions.new, each)}" for each in members)
    if members:
        yield _appended(
            versions.old, old, ", ".join(f"#[allow(unused, missing_docs)] {text}" for text in texts)
        )


def _longer_literals(versions: Versions, pair: tuple[Function, Function]) -> Iterator[Edit]:
    now: dict[str, dict[str, str]] = {}
    for name, _, values in _literals(versions.new, pair[1]):
        now.setdefault(name, values)
    for name, body, values in _literals(versions.old, pair[0]):
        added = {key: value for key, value in now.get(name, {}).items() if key not in values}
        if added and "" not in {*values, *added}:  # with `..base`, a literal needs no more
            texts = (f"{key}: {as_known(value, versions, pair)}" for key, value in added.items())
            yield _appended(versions.old, body, ", ".join(texts))


def _literals(syntax: Syntax, function: Function) -> Iterator[tuple[str, Node, dict[str, str]]]:
    for node in syntax.within(function.body):
        if node.type == "struct_expression" and (body := node.child_by_field_name("body")):
            values = {}
            for each in syntax.children(body):
                if each.type == "shorthand_field_initializer":
                    values[syntax.text(each)] = syntax.text(each)
                elif each.type != "attribute_item":
                    values[field(syntax, each, "field")] = field(syntax, each, "value")
            yield field(syntax, node, "name"), body, values


def _longer_matches(versions: Versions, pair: tuple[Function, Function]) -> Iterator[Edit]:
    """Give a last arm to each `match` of a function that now names more variants."""
    named = []
    for syntax, function in zip((versions.old, versions.new), pair, strict=True):
        patterns = (
            whole(syntax, each) for each in syntax.within(function.body) if each.type == "match_pattern"
        )
        named.append(set(re.findall(r"\b[A-Z]\w*", " ".join(patterns))))
    if named[1] - named[0] - {"Some", "None", "Ok", "Err"}:
        for node in versions.old.within(pair[0].body):
            if node.type == "match_block":
                yield _appended(versions.old, node, f"#[allow(unreachable_patterns)] _ => {PANIC}")


def _appended(syntax: Syntax, braces: Node, text: str) -> Edit:
    has_comma = between(syntax, braces.start_byte, braces.end_byte - 1).rstrip().endswith((",", "{"))
    return Edit.insert(braces.end_byte - 1, text if has_comma else f", {text}")
