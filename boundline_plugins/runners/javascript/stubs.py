"""Old source with empty stand-ins for new exports. An import error shows nothing about a new test.

Exports are found by how they are usually written. One that is missed leaves the change `checked`.
"""

import re
from collections.abc import Iterator

_SOURCE = re.compile(r"(?<!\.d)\.[cm]?[jt]sx?$")
_NAME = r"[A-Za-z_$][\w$]*"
_COMMENT = re.compile(r"^[ \t]*/\*.*?(\*/|\Z)|(^|[ \t])//[^\n]*", re.MULTILINE | re.DOTALL)
_DECLARED = re.compile(
    r"^export\s+(?:(default)\b"
    rf"|(?:async\s+|abstract\s+)?(?:function[\s*]|class\s|(?:const\s+)?enum\s|const\s|let\s|var\s|\*\s*as\s)\s*({_NAME}))",
    re.MULTILINE,
)
_LISTED = re.compile(r"^export\s*\{([^{}]*)\}", re.MULTILINE)
_FORWARDED = re.compile(r"""^export\s*\*\s*from\s*["'](\.[^"'\n]*)["']""", re.MULTILINE)
_ASSIGNED = re.compile(rf"^(?:module\.)?exports\.({_NAME})\s*=", re.MULTILINE)
_REPLACED = re.compile(r"^module\.exports\s*=\s*(\{)?", re.MULTILINE)
_KEY = re.compile(rf"\s*(?:async\s+)?({_NAME})\s*(?:[:(]|$)")
_STAND_IN = "function () { return {}; }"


def with_stubs(path: str, old: bytes | None, new: bytes | None) -> bytes | None:
    if not _SOURCE.search(path) or new is None:
        return old
    before, after = (_COMMENT.sub("", side.decode("utf-8-sig", "replace")) for side in (old or b"", new))
    lines = [
        f"const boundline_{name} = {_STAND_IN};\nexport {{ boundline_{name} as {name} }};"
        for name in sorted({*_module_exports(after)} - {*_module_exports(before)})
    ]
    lines += [
        f'export * from "{module}";'
        for module in sorted({*_FORWARDED.findall(after)} - {*_FORWARDED.findall(before)})
    ]
    if not old and _REPLACED.search(after):
        lines.append(f"module.exports = {_STAND_IN};")
    lines += [
        f"module.exports.{name} = module.exports.{name} ?? {_STAND_IN};"
        for name in sorted({*_commonjs_exports(after)} - {*_commonjs_exports(before)})
    ]
    return (old or b"") + "".join(f"\n;\n{line}\n" for line in lines).encode()


def _module_exports(source: str) -> Iterator[str]:
    for default, name in _DECLARED.findall(source):
        yield default or name
    for names in _LISTED.findall(source):
        for words in map(str.split, names.split(",")):
            if words and words[0] != "type" and re.fullmatch(_NAME, words[-1]):
                yield words[-1]


def _commonjs_exports(source: str) -> Iterator[str]:
    yield from _ASSIGNED.findall(source)
    if (replaced := _REPLACED.search(source)) and replaced[1]:
        yield from (key[1] for entry in _entries(source[replaced.end() :]) if (key := _KEY.match(entry)))


def _entries(source: str) -> Iterator[str]:
    """The entries of an object literal, from just after its opening brace."""
    depth = start = 0
    for mark in re.finditer(r"[][(){},]", source):
        if depth == 0 and mark[0] in ",}":
            yield source[start : mark.start()]
            start = mark.end()
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth < 0:
            return
