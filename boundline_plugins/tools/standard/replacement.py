"""Replacing one piece of a text, and keeping every byte that was not asked to change.

Matching is done on the text as a model sees it: no BOM, LF endings, and U+FFFD for each
byte that is not UTF-8. The result is then put back into the file's own form.
"""

import difflib
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from typing import NamedTuple

from boundline_core.api import EffectError
from boundline_plugins.tools.standard.indentation import following_tabs, reindented

_BOM = "\ufeff"
_UNDECODED = re.compile("[\udc80-\udcff]")
_ENDING = re.compile("(?<!\r)\r*\n")  # a file that was converted twice has two CRs
_MOST_CANDIDATES = 10


class _Splice(NamedTuple):
    start: int
    stop: int
    lines: list[str]


def replace_once(text: str, old: str, new: str) -> str:
    if "\r" in text and "\n" not in text:
        text, old, new = (re.sub("\r\n?", "\n", each) for each in (text, old, new))
        return replace_once(text, old, new).replace("\n", "\r")
    plain = _as_seen(text)
    old, new = (_ENDING.sub("\n", each.removeprefix(_bom_of(text))) for each in (old, new))
    seen = _lines(plain)
    splice = _exact(plain, seen, old, new) or _loose(seen, _lines(old), _lines(new))
    if splice is None:
        raise EffectError(f"The old text is not in the file.{_nearest(seen, old)}")
    return _spliced(text, seen, splice)


def replace_all(text: str, new: str) -> str:
    seen, wanted = (_lines(_as_seen(each)) for each in (text, new))
    return _spliced(text, seen, _Splice(0, len(seen), wanted))


def _bom_of(text: str) -> str:
    return _BOM if text.startswith(_BOM) else ""


def _as_seen(text: str) -> str:
    return _ENDING.sub("\n", _UNDECODED.sub("\ufffd", text.removeprefix(_BOM)))


def _spliced(text: str, seen: Sequence[str], splice: _Splice) -> str:
    start, stop, wanted = splice
    raw = _lines(text.removeprefix(_BOM))
    styled, is_utf8 = [], not _UNDECODED.search(text)
    for kind, i, j, k, m in difflib.SequenceMatcher(None, seen[start:stop], wanted).get_opcodes():
        replaced = raw[start + i : start + j]
        if kind == "equal":
            styled += replaced
        else:
            block = _with_endings(wanted[k:m], replaced, raw[max(0, start + i - 1) : start + i + 1])
            styled.append(block if is_utf8 else _with_unknown_bytes(block, "".join(replaced), text))
    return "".join([_bom_of(text), *raw[:start], *styled, *raw[stop:]])


def _with_endings(lines: Sequence[str], replaced: Sequence[str], neighbours: Sequence[str]) -> str:
    """Each line ends as the one that it replaces did, or else as the nearest one does."""
    models = [line for line in replaced if line[-1] == "\n"]
    models = models or [line for line in neighbours if line[-1] == "\n"][:1] or ["\n"]
    return "".join(
        line.replace("\n", model[len(model.rstrip("\r\n")) :])
        for line, model in zip(lines, chain(models, repeat(models[-1])), strict=False)
    )


def _exact(plain: str, seen: Sequence[str], old: str, new: str) -> _Splice | None:
    begin = _only_place(plain, old)
    if begin is None:
        return None
    end = begin + len(old)
    head = plain[plain.rfind("\n", 0, begin) + 1 : begin]
    tail = plain[end : plain.find("\n", end) + 1 or None]
    start = plain.count("\n", 0, begin)
    stop = min(len(seen), plain.count("\n", 0, end) + 1)
    return _Splice(start, stop, following_tabs(_lines(head + new + tail), seen))


def _loose(seen: Sequence[str], old: Sequence[str], new: Sequence[str]) -> _Splice | None:
    """Whole lines that differ only in indentation and trailing space."""
    bare, wanted = ("".join(f"\n{line.strip()}" for line in lines) + "\n" for lines in (seen, old))
    place = _only_place(bare, wanted) if wanted.strip() else None
    if place is None:
        return None
    start = bare.count("\n", 0, place)
    found = seen[start : start + len(old)]
    lines = reindented(new, old, found, tabs=any(line[0] == "\t" for line in found if line.strip()))
    if lines is None:
        return None
    text = "".join(lines)
    if found[-1].endswith("\n") != old[-1].endswith("\n"):
        text = text + "\n" if found[-1].endswith("\n") else text.removesuffix("\n")
    return _Splice(start, start + len(old), _lines(text))


def _occurrences(text: str, piece: str) -> Iterator[int]:
    place = -1
    while (place := text.find(piece, place + 1)) >= 0:
        yield place


def _only_place(text: str, piece: str) -> int | None:
    places = list(islice(_occurrences(text, piece), _MOST_CANDIDATES + 1))
    if len(places) > 1:
        *others, last = [str(text.count("\n", 0, place) + 1) for place in places]
        last = "more" if len(places) > _MOST_CANDIDATES else last
        raise EffectError(
            f"The old text occurs more than once, at lines {', '.join(others)} and {last}. Give more of it."
        )
    return places[0] if places else None


def _with_unknown_bytes(block: str, replaced: str, text: str) -> str:
    """In a file that is not UTF-8, unknown bytes can be kept in their order, but no others can be written."""
    unknown = re.findall("[\ufffd\udc80-\udcff]", replaced)
    in_order = len(set(unknown)) == 1 or _odd_words(block) == _odd_words(_as_seen(replaced))
    if in_order and block.count("\ufffd") == len(unknown):
        block = re.sub("\ufffd", lambda _: unknown.pop(0), block)
    if any(not character.isascii() and character not in text for character in set(block)):
        raise EffectError(
            "This file is not UTF-8, so only ASCII can be added to it. "
            "Keep each \ufffd where it is, or leave it out of the old text."
        )
    return block


def _odd_words(text: str) -> list[str]:
    return [word for word in re.findall(r"[\w\ufffd]+", text) if "\ufffd" in word]


def _nearest(seen: Sequence[str], old: str) -> str:
    """Each line of `old` that the file has votes for the place where `old` would then begin."""
    bare, wanted = [line.strip()[:200] for line in seen], [line.strip()[:200] for line in old.splitlines()]
    offsets = {line: offset for offset, line in enumerate(wanted) if line}
    votes = Counter[int]()
    for index, line in enumerate(bare):
        if line in offsets:
            votes[index - offsets[line]] += len(line)
    if offsets and not votes:
        longest = max(offsets, key=len)
        for line in difflib.get_close_matches(longest, set(bare), n=1, cutoff=0.5):
            votes[bare.index(line) - offsets[longest]] += 1
    if not votes:
        return " Read the file again."
    start = max(0, votes.most_common(1)[0][0])
    nearest = "".join(seen[start : start + len(wanted) + 1])
    return f"\nThe nearest text, at line {start + 1}:\n{nearest[:4000]}"


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="\n").readlines()
