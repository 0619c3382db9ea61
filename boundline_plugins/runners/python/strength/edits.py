"""Which definitions a change edits, and which of their statements are really new."""

import ast
import functools
import importlib.util
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import attrs

from boundline_core.api import FileChange
from boundline_plugins._shared.source.alignment import Aligner
from boundline_plugins._shared.source.files import MOST_SOURCE_BYTES
from boundline_plugins._shared.source.parsers import parse_python
from boundline_plugins.runners.python.strength.definitions import Definition, Step, definitions, shape


class Unreadable(Exception):
    """This interpreter cannot parse a file, or it is too large."""


@attrs.define(slots=False)
class Edit:
    old: Definition | None
    new: Definition | None
    added: list[Step]
    removed: list[Step]
    renamed: set[str]  # the locals that only one version has
    lost: Sequence[ast.stmt] = ()  # the imports and definitions that its module no longer has

    @functools.cached_property
    def old_expressions(self) -> set[str]:
        """The shapes of all that the removed statements held, with each key and value as a pair."""
        parts: list[object] = []
        for node in (each for step in self.removed for each in own_expressions(step.node)):
            parts.append(node)
            if isinstance(node, ast.Dict):
                parts += map(list, zip(node.keys, node.values, strict=True))
        return {shape(part, self.renamed) for part in parts}


def edits_of(file: FileChange) -> list[Edit]:
    try:
        old_tree, old = _read(file.old)
    except Unreadable:
        old_tree, old = _read(None)
    new_tree, new = _read(file.new)
    compared = [_compare(old.get(key), new.get(key)) for key in new | old]
    gone = {id(each.nodes[0]) for key, each in old.items() if key not in new and each.is_named}
    imports = {ast.dump(node) for node in new_tree.body if _is_import(node)}
    lost = [
        node
        for node in old_tree.body
        if id(node) in gone or (_is_import(node) and ast.dump(node) not in imports)
    ]
    return [attrs.evolve(edit, lost=lost) for edit in compared if edit]


def discount_moved(edits: Sequence[Edit]) -> None:
    """Take out of the added statements those that the change removes elsewhere."""
    spare = Counter(shape(step.node, is_step=True) for edit in edits for step in edit.removed)
    for edit in edits:
        added = []
        for step in edit.added:
            key = shape(step.node, is_step=True)
            spare[key] -= 1
            if spare[key] < 0:
                added.append(step)
        edit.added = added


def own_expressions(node: ast.AST) -> Iterator[ast.expr]:
    """Yield the expressions of a statement, without those of its blocks or within an f-string."""
    waiting = [node]
    while waiting:
        for child in ast.iter_child_nodes(waiting.pop()):
            if isinstance(child, ast.expr):
                yield child
            if not isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case | ast.JoinedStr):
                waiting.append(child)


def _is_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom) and getattr(node, "module", "") != "__future__"


def _read(content: bytes | None) -> tuple[ast.Module, dict[str, Definition]]:
    try:
        text = importlib.util.decode_source(content or b"")
    except (SyntaxError, ValueError) as error:
        raise Unreadable from error
    tree = parse_python(text) if len(text) <= MOST_SOURCE_BYTES else None
    if tree is None:
        raise Unreadable
    return tree, definitions(tree, text.split("\n"))


def _compare(old: Definition | None, new: Definition | None) -> Edit | None:
    if old and new and old.text == new.text:
        return None
    before, after = old.steps() if old else [], new.steps() if new else []
    renamed = old.local_names() ^ new.local_names() if old and new else set()
    old_shapes, new_shapes = _shapes(before, renamed), _shapes(after, renamed)
    if old_shapes == new_shapes and [step.place for step in before] == [step.place for step in after]:
        return None
    edit = Edit(old, new, [], [], renamed)
    for tag, old_start, old_end, new_start, new_end in Aligner(old_shapes, new_shapes).get_opcodes():
        if tag != "equal":
            edit.removed += before[old_start:old_end]
            edit.added += after[new_start:new_end]
    return edit


def _shapes(steps: Iterable[Step], renamed: set[str]) -> list[str]:
    return [shape(step.node, renamed, is_step=True) for step in steps]
