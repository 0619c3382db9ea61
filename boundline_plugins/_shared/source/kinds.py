"""Telling code from documents by a file's name."""

import re

_CODE = re.compile(
    r"\.(py[ix]?|pxd|[cm]?[jt]sx?|vue|svelte|astro|go|rs|java|kts?|scala|groovy|rb|php|swift|cs|fs|dart|exs?|erl"
    r"|hs|ml|clj|lua|p[lm]|r|jl|zig|nim|sol|mm?|[ch](c|h|pp|xx)?|(ba|z)?sh|sql|proto|html?|s?css|less"
    r"|j2|jinja2?|in)$",
    re.IGNORECASE,
)
_DOCUMENT = re.compile(
    r"\.(md|markdown|mdx|rst|adoc)$|(^|/)(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGES|CHANGELOG|NEWS)"
    r"(\.txt)?$|^docs?/.*\.(txt|png|jpe?g|gif|svg|pdf)$",
    re.IGNORECASE,
)


def is_code(path: str) -> bool:
    return bool(_CODE.search(path))


def is_document(path: str) -> bool:
    return bool(_DOCUMENT.search(path))
