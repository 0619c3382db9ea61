"""Giving one version of a Rust file or a manifest the tests of another."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import tomli

from boundline_plugins._shared.source.syntax import Syntax

_FOR_TESTS = re.compile(r"#\[(cfg\((all\()?test[,)]|(\w+::)*test[](])")
_HEAD = re.compile(rb"[^{=]*")
_SWITCHES = ("test", "doctest", "harness")


class _Item(NamedTuple):
    start: int
    end: int
    head: bytes  # its text up to its body, without white space


def graft(path: str, source: bytes, tests: bytes) -> bytes | None:
    if path.endswith(".rs"):
        return _graft_code(source, tests)
    name = posixpath.basename(path)
    if name == "Cargo.toml":
        return _graft_manifest(source, tests)
    return source if name == "Cargo.lock" else None


def _graft_code(source: bytes, tests: bytes) -> bytes | None:
    """Swap the outermost items that exist only for tests. Those nested in other code stay as they are."""
    present, given = list(_test_items(source)), list(_test_items(tests))
    if not (present or given):
        return None
    wanted: dict[bytes, list[bytes]] = {}
    for item in given:
        wanted.setdefault(item.head, []).append(tests[item.start : item.end])
    parts, position = [], 0
    for item in present:
        versions = wanted.get(item.head)
        parts += [source[position : item.start], versions.pop(0) if versions else b""]
        position = item.end
    lost = (b"\n" + text + b"\n" for versions in wanted.values() for text in versions)
    return b"".join([*parts, source[position:], *lost])


def _test_items(content: bytes) -> Iterator[_Item]:
    """Yield the outermost items that exist only for tests, each with its attributes and documentation."""
    syntax = Syntax("lib.rs", content)
    start, is_for_tests = None, False
    pending = syntax.root.named_children[::-1]
    while pending:
        node = pending.pop()
        if node.type == "ERROR":  # where brackets do not pair, only indentation tells the outermost items
            pending += (child for child in reversed(node.named_children) if not child.start_point[1])
            continue
        is_documentation = content.startswith(b"///", node.start_byte)
        if node.type.endswith("comment") and not is_documentation:
            continue
        start = node.start_byte if start is None else start
        if node.type == "attribute_item":
            is_for_tests |= bool(_FOR_TESTS.match(syntax.compact(node)))
        elif not is_documentation:
            if is_for_tests:
                head = _HEAD.match(syntax.code, node.start_byte, node.end_byte)
                yield _Item(start, node.end_byte, b"".join(head[0].split()) if head else b"")
            start, is_for_tests = None, False


def _graft_manifest(source: bytes, tests: bytes) -> bytes | None:
    try:
        before, result, given = (tomli.loads(text.decode("utf-8-sig")) for text in (source, source, tests))
        if not (before and given):
            return source
        _take(result, given, "test")
        _take(result.get("package", {}), given.get("package", {}), "autotests")
        _take(result.setdefault("profile", {}), given.get("profile", {}), "test")
        _take(result.setdefault("lib", {}), given.get("lib", {}), *_SWITCHES)
        programs = {program.get("name"): program for program in given.get("bin", ())}
        for program in result.get("bin", ()):
            _take(program, programs.get(program.get("name"), program), *_SWITCHES)
        result["dev-dependencies"] = result.get("dev-dependencies", {}) | given.get("dev-dependencies", {})
    except (ValueError, TypeError, AttributeError):  # cargo will say what is wrong with it
        return None
    result = {key: value for key, value in result.items() if value or before.get(key) == value}
    if result == before:
        return source

    import tomlkit

    return tomlkit.dumps(result).encode()


def _take(table: dict[str, Any], given: dict[str, Any], *keys: str) -> None:
    for key in keys:
        if key in given:
            table[key] = given[key]
        else:
            table.pop(key, None)
