"""Giving one version of a Rust file or a manifest the tests of another."""

import posixpath
import re
import tomllib
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import Any, NamedTuple

_TOKEN = re.compile(
    rb"""//[^\n]* | /\* | (?<!\w)[bc]?r(?P<hashes>\#*)".*?(?:"(?P=hashes)|\Z) | "(?:[^"\\]|\\.)*+"?
    | '(?:\\.[^'\n]{0,8}|[^\\'\x80-\xff]|[\x80-\xff]{2,4})' | \w+ | \#!?\s*\[ | \S""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(rb"/\*|\*/")
_FOR_TESTS = re.compile(rb"#\[(cfg\((all\()?test[,)]|(\w+::)*test[](])")
_ENDS_AT_SEMICOLON = re.compile(rb"(pub (\( [^)]* \) )?)?(use|static|type|const \w+ :) ")
_SWITCHES = ("test", "doctest", "harness")


class _Item(NamedTuple):
    start: int
    end: int
    head: bytes  # its words up to its body, such as `mod tests`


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


def _test_items(code: bytes) -> Iterator[_Item]:
    depth, start, in_attribute = 0, None, False
    attributes, head = list[bytes](), list[bytes]()
    for token in _tokens(code):
        text = token[0]
        start = token.start() if start is None else start
        if text.startswith(b"///"):
            continue
        opens_attribute = text.startswith(b"#") and text.endswith(b"[")
        in_attribute |= opens_attribute and not depth and not head
        if in_attribute:
            attributes.append(text)
        elif not head or head[-1] not in (b"{", b"="):
            head.append(text)
        depth += (opens_attribute or text in (b"(", b"[", b"{")) - (text in (b")", b"]", b"}"))
        if depth:
            continue
        if in_attribute:
            in_attribute = False
            if attributes[0].startswith(b"#!"):  # it belongs to the file, and to no item
                start, attributes = None, []
        elif text == b";" or (text == b"}" and not _ENDS_AT_SEMICOLON.match(b" ".join(head))):
            if _FOR_TESTS.search(b"".join(attributes)):
                yield _Item(start, token.end(), b" ".join(head))
            start, attributes, head = None, [], []


def _tokens(code: bytes) -> Iterator[re.Match[bytes]]:
    """Without a byte order mark or comments, except those that document the next item."""
    position = len(BOM_UTF8) if code.startswith(BOM_UTF8) else 0
    while token := _TOKEN.search(code, position):
        position = token.end()
        if token[0] == b"/*":
            depth = 1
            while depth and (mark := _COMMENT_MARK.search(code, position)):
                depth, position = depth + (1 if mark[0] == b"/*" else -1), mark.end()
        elif not token[0].startswith(b"//") or token[0].startswith(b"///"):
            yield token


def _graft_manifest(source: bytes, tests: bytes) -> bytes | None:
    try:
        before, result, given = (tomllib.loads(text.decode("utf-8-sig")) for text in (source, source, tests))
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
