"""Giving the old calls of a function the arguments for its new parameters, which its old body ignores."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from boundline_plugins._shared.runners.stand_ins.versions import Versions, whole
from boundline_plugins._shared.source.syntax import Function, Syntax

if TYPE_CHECKING:
    from tree_sitter import Node


class LongerCall(NamedTuple):
    """An old call that has more arguments now."""

    name: str
    callee: str  # with what it is a member of
    brackets: Node
    arguments: list[str]  # the new ones
    added: list[int]  # the places of those that it did not have
    caller: tuple[Function, Function]

    @property
    def only_appends(self) -> bool:
        return are_last(self.added, len(self.arguments))


def added_places(old: Sequence[str], new: Sequence[str]) -> list[int]:
    """Return where `new` has more than `old`, if it is that list with insertions. Otherwise, return none."""
    kept, added = 0, []
    for place, item in enumerate(new):
        if kept < len(old) and item.split() == old[kept].split():
            kept += 1
        else:
            added.append(place)
    return added if kept == len(old) else []


def are_last(places: Sequence[int], length: int) -> bool:
    return places[0] == length - len(places)


def longer_calls(versions: Versions) -> Iterator[LongerCall]:
    for old, new in versions.functions:
        now = defaultdict[str, list[list[str]]](list)
        for name, _, _, arguments in _calls(versions.new, new):
            now[name].append(arguments)
        for name, callee, brackets, arguments in _calls(versions.old, old):
            if any(len(each) == len(arguments) for each in now[name]):
                continue
            if longer := next((each for each in now[name] if added_places(arguments, each)), None):
                yield LongerCall(name, callee, brackets, longer, added_places(arguments, longer), (old, new))


def _calls(syntax: Syntax, function: Function) -> Iterator[tuple[str, str, Node, list[str]]]:
    for node in syntax.within(function.body):
        if node.type == "call_expression" and (brackets := node.child_by_field_name("arguments")):
            callee, arguments = syntax.call(node)
            if name := syntax.last_name(callee):
                yield name, syntax.compact(callee), brackets, [whole(syntax, each) for each in arguments]
