"""Letting an old function take its new parameters, and ignore them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from boundline_plugins._shared.runners.stand_ins.calls import added_places, are_last, longer_calls
from boundline_plugins._shared.runners.stand_ins.versions import Edit, Versions, field, owner_of
from boundline_plugins._shared.source.syntax import Syntax

if TYPE_CHECKING:
    from tree_sitter import Node

_VARIADIC_BUILTINS = {"append", "max", "min"}


def new_parameters(versions: Versions) -> Iterator[Edit]:
    """Those at the end become optional, so that no caller in another file need change."""
    before = dict(_signatures(versions.old))
    for key, brackets in _signatures(versions.new):
        if key not in before:
            continue
        old, new = _parameters(versions.old, before[key]), _parameters(versions.new, brackets)
        if not (
            added := added_places([name or kind for name, kind in old], [name or kind for name, kind in new])
        ):
            continue
        blank = "_ " if new[0][0] else ""
        kept = iter(f"{name} {kind}" for name, kind in old)
        if are_last(added, len(new)) and not new[added[0]][1].startswith("..."):
            texts = [*kept, f"{blank}...interface{{}}"]
        else:
            texts = [" ".join(each) if place in added else next(kept) for place, each in enumerate(new)]
        yield Edit.replace(before[key], f"({', '.join(texts)})")
    yield from _new_arguments(versions)


def _new_arguments(versions: Versions) -> Iterator[Edit]:
    """Where the standard library is given more, that is the change itself."""
    paths = (field(versions.new, spec, "path").strip('"') for spec in versions.new.find("import_spec"))
    standard = {path.rpartition("/")[2] for path in paths if "." not in path} | _VARIADIC_BUILTINS
    for call in longer_calls(versions):
        if not call.only_appends and call.callee.partition(".")[0] not in standard:
            yield Edit.replace(call.brackets, f"({', '.join(call.arguments)})")


def _signatures(syntax: Syntax) -> Iterator[tuple[tuple[str, str], Node]]:
    for node in syntax.find("function_declaration", "method_declaration", "method_elem"):
        if brackets := node.child_by_field_name("parameters"):
            yield (owner_of(syntax, node), field(syntax, node, "name")), brackets


def _parameters(syntax: Syntax, brackets: Node) -> list[tuple[str, str]]:
    """Return the name and the type of each."""
    found = []
    for each in syntax.children(brackets):
        kind = ("..." if each.type.startswith("variadic") else "") + field(syntax, each, "type")
        names = [syntax.text(name) for name in each.children_by_field_name("name") if name.is_named]
        found += [(name, kind) for name in names or [""]]
    return found
