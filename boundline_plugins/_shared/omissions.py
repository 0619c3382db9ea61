"""Noticing a comment that stands in for code which a model left out."""

import re
from collections import Counter
from collections.abc import Iterator

_COMMENT = re.compile(r"(?:\.\.\.\s*)?(?:#|//|/\*|\{/\*|<!--|--|;|\*|\[|\(|\"\"\"|\.\.\.|…)(?P<words>.*)")
_ELLIPSIS = re.compile(r"\W*(\.\.\.|…)")
_LAZY = re.compile(
    r"\b(rest|remainder|others?|remaining|existing|previous|original|same|else|code|lines|methods|functions)\b"
    r".*\b(unchanged|as before|as above|as is|omitted|the same|remains?|go(es)? here|not shown|intact)\b"
    r"|\b(rest|remainder) of (the )?(\w+ )?(file|code|class|function|method|module|implementation)"
    r"|\b(existing|remaining|previous|original|other) \w+( here\W*|\W*(\.\.\.|…)\W*)$"
    r"|\bfor brevity\b|^\W*(unchanged|omitted|snip|truncated|etc|and so on|no changes?( \w+)?)\W*$",
    re.IGNORECASE,
)
_FEW = 3  # lost lines, for which words alone are not held against an edit


def omission(old: str, new: str) -> str | None:
    """The line of `new` that stands in for lost lines of `old`. One that `old` had already does not."""
    before, after = (Counter(filter(None, map(str.strip, text.splitlines()))) for text in (old, new))
    lost = (before - after).total()
    added = placeholders("\n".join(after - before), by_words=lost >= _FEW)
    return next(added, None) if lost else None


def placeholders(text: str, *, by_words: bool = True) -> Iterator[str]:
    for line in map(str.strip, text.splitlines()):
        if comment := _COMMENT.match(line[:200]):
            dotted = line[0] not in "[(*." and _ELLIPSIS.match(comment["words"])
            if dotted or (by_words and _LAZY.search(comment["words"])):
                yield line
