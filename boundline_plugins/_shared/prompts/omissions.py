"""Noticing a comment that stands in for code which a model left out.

The more of a text has vanished, the less wording it takes.
"""

import re
from collections import Counter

_COMMENT = re.compile(
    r"(?:^(?:\.\.\.\s*)?(?:#|//|/\*|\{/\*|<!--|--|;|\*|\[|\(|\"\"\"|\.\.\.|…)|\s(?:#|//|/\*)\s)(?P<words>.*)"
)
_ELLIPSIS = re.compile(r"\W*(\.\.\.|…)")
_LAZY = re.compile(
    r"\b(rest|remainder|others?|remaining|existing|previous|original|same|else|code|lines|methods|functions)\b"
    r".*\b(unchanged|as before|as above|as is|omitted|the same|remains?|go(es)? here|not shown|intact)\W*$"
    r"|\b(rest|remainder) of (the )?(\w+ )?(file|code|class|function|method|module|implementation)\W*$"
    r"|\b(existing|remaining|previous|original|other) \w+( here\W*|\W*(\.\.\.|…)\W*)$"
    r"|\bfor brevity\b|^\W*(unchanged|omitted|snip|truncated|etc|and so on|no changes?( \w+)?)\W*$",
    re.IGNORECASE,
)
_VAGUE = re.compile(
    r"\b(existing|remaining|unchanged|unmodified|untouched|omitted|elided|rest of|go(es)? here|not shown"
    r"|as (before|above|is|previously)|(stays?|remains?) the same|same as|and so on)\b",
    re.IGNORECASE,
)
_FEW = 3  # lost lines, for which words alone are not held against an edit
_MANY = 20  # lost lines, if they are also far more than those that were added


def omission(old: str, new: str) -> str | None:
    """The line of `new` that stands in for lost lines of `old`. One that `old` had already does not."""
    before, after = (Counter(filter(None, map(str.strip, text.splitlines()))) for text in (old, new))
    lost, added = (before - after).total(), after - before
    if not lost:
        return None
    gutted = lost >= max(_MANY, 3 * added.total())
    for line in added:
        if gutted and line in ("...", "…"):
            return line
        if comment := _COMMENT.search(line[:200]):
            words = comment["words"]
            dotted = line[0] not in "[(*." and not comment.start() and _ELLIPSIS.match(words)
            if dotted or (lost >= _FEW and _LAZY.search(words)) or (gutted and _VAGUE.search(words)):
                return line
    return None
