"""Editing JSON, with or without comments, so that every other byte stays.

Such a text is an expression in JavaScript, whose grammar says where its values and comments are.
A value is found by a path of keys and indexes.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from tree_sitter import Node

from boundline_plugins._shared.source import parsers

Keys = Sequence[str | int]
_OPENING = b"("  # without it, a brace would begin a block


def load(text: bytes, *, allows_comments: bool) -> Any:
    """Raises `ValueError` with the cause. A text that holds no value reads as an empty object."""
    plain = bytearray(_OPENING + text)
    for node in _extras(_tree(text)):
        plain[node.start_byte : node.end_byte] = re.sub(rb"[^\n]", b" ", node.text or b"")
        if not allows_comments:
            what = "a comment" if node.type == "comment" else "a trailing comma"
            raise ValueError(f"line {node.start_point[0] + 1} has {what}, which plain JSON does not allow")
    try:
        return json.loads(plain[1:].decode().rstrip(" \t\r\n") or "{}", parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        raise ValueError(f"it is not valid JSON at line {error.lineno}: {cause}") from None


def put(text: bytes, keys: Keys, value: Any) -> bytes:
    """Set a value, and make what leads to it. An index beyond the end of a list appends."""
    newline = b"\r\n" if b"\r\n" in text else b"\n"
    if _top(text) is None:
        text += (newline if text[-1:].strip() else b"") + b"{}" + newline
    nodes, source = _follow(text, keys), _OPENING + text
    node, missing = nodes[-1], keys[len(nodes) - 1 :]
    if not missing:
        return (source[: node.start_byte] + _dumped(value) + source[node.end_byte :])[1:]
    for key in reversed(missing[1:]):
        value = {key: value} if isinstance(key, str) else [value]
    label = _dumped(missing[0]) + b": " if node.type == "object" else b""
    return _append(source, node, label, value, newline)[1:]


def drop(text: bytes, keys: Keys) -> bytes:
    """Take a value out, and with it each object or list that held nothing else, not even a comment."""
    *holders, node = _follow(text, keys)
    while len(holders) > 1 and holders[-1].named_child_count == 1 and not _is_annotated(holders[-1]):
        node = holders.pop()
    item = node.parent if node.parent and node.parent.type == "pair" else node
    source, siblings = bytearray(_OPENING + text), holders[-1].children
    before, after = siblings[: siblings.index(item)], siblings[siblings.index(item) + 1 :]
    commas = [each for each in (*after, *reversed(before)) if each.type == ","][:1]  # the next, or the last
    # What follows on its line must not end up inside the comment above it.
    shares_line = not re.match(rb",?[ \t]*\r?\n", source[item.end_byte :])
    is_commented = (before[-1].text or b"").startswith(b"//")
    start = item.start_byte if is_commented and shares_line else before[-1].end_byte
    for span in sorted([(start, item.end_byte), *(comma.byte_range for comma in commas)], reverse=True):
        del source[slice(*span)]
    return bytes(source[1:])


def _append(source: bytes, holder: Node, label: bytes, value: Any, newline: bytes) -> bytes:
    """Add an item in the manner of the last one: on its line or below it, with or without a comma after."""
    items = _items(holder)
    *_, last, closing = holder.children
    if items and _before(source, items[-1]).strip():
        comma, item = _trailing_comma(holder), label + _dumped(value)
        at = (comma or items[-1]).end_byte
        return source[:at] + (b" %b," if comma else b", %b") % item + source[at:]

    found = re.search(rb'(?m)^[ \t]+(?=")', source)
    step, outer = found[0] if found else b"  ", _margin(source, holder)
    margin = newline + (_margin(source, items[-1]) if items else outer + step)
    added = margin + label + _dumped(value, step.decode()).replace(b"\n", margin)
    head, gap = source[: last.end_byte], source[last.end_byte : closing.start_byte]
    if not items:
        gap = gap if b"\n" in gap else newline + outer
    elif _trailing_comma(holder):
        added += b","
    else:
        head = head[: items[-1].end_byte] + b"," + head[items[-1].end_byte :]
    return head + added + gap + source[closing.start_byte :]


def _follow(text: bytes, keys: Keys) -> list[Node]:
    """The outermost value and those along `keys`, as far as they are there."""
    nodes = [top] if (top := _top(text)) else []
    for key in keys:
        items = _items(nodes[-1])
        if isinstance(key, int):
            found = items[key : key + 1]
        else:
            found = [pair.children[-1] for pair in items if json.loads(pair.children[0].text or b"") == key]
        if len(found) > 1:
            raise ValueError(f"it has the key {key!r} twice")
        if not found:
            break
        nodes += found
    return nodes


def _tree(text: bytes) -> Node:
    return parsers.parse("javascript", _OPENING + text + b"\n)")


def _top(text: bytes) -> Node | None:
    return next((node for node in _walk(_tree(text)) if node.type == "object"), None)


def _walk(node: Node) -> Iterator[Node]:
    yield node
    for child in node.children if node.type != "string" else ():
        yield from _walk(child)


def _extras(root: Node) -> Iterator[Node]:
    """What JSON does not have: comments, and commas after a last item."""
    for node in _walk(root):
        if node.type == "comment":
            yield node
        elif node.type in ("object", "array") and (comma := _trailing_comma(node)):
            yield comma


def _items(holder: Node) -> list[Node]:
    return [child for child in holder.named_children if child.type != "comment"]


def _trailing_comma(holder: Node) -> Node | None:
    tokens = [child for child in holder.children if child.type != "comment"]
    return tokens[-2] if len(tokens) > 3 and tokens[-2].type == "," and tokens[-3].is_named else None


def _is_annotated(value: Node) -> bool:
    """Whether a comment stands between this value and its key."""
    return bool(value.parent and value.parent.type == "pair" and value.parent.named_child_count > 2)


def _before(source: bytes, node: Node) -> bytes:
    """What precedes a node on its line."""
    return source[source.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte]


def _margin(source: bytes, node: Node) -> bytes:
    line = _before(source, node)
    return line.removesuffix(line.lstrip())


def _dumped(value: Any, indent: str | None = None) -> bytes:
    return json.dumps(value, indent=indent, ensure_ascii=False).encode()


def _refuse_constant(name: str) -> None:
    raise ValueError(f"it is not valid JSON, which has no {name}")
