"""Finding the pieces of known secrets that are left when a test runner or a log shortens them."""

import bisect
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from boundline_core.system.secrets.values import is_generated, without_words

_GRAM = 6  # the length of the indexed substrings
_STRIDE = 5  # between the places in a text that are looked up
_SHORTEST_ALONE = _GRAM + _STRIDE - 1  # so every piece of this length is found
_MOST_GRAMS = 200_000
_SHORTEST_END, _LONGEST_END = 3, 200
#: As in pytest's `abc...xyz`, unittest's `abc[31 chars]xyz`, and `abc[2,000 bytes cut]xyz`.
_CUT = re.compile(
    r"\.{3}\.*+|…|\*{3}\**+"
    r"|\n?[\[(<][^\n\[\]()<>]{0,30}?(?:chars|characters|bytes|truncated|snip)[\w .]{0,20}+[\])>]\n?"
)


class Fragment(NamedTuple):
    start: int
    end: int
    secret: str
    offset: int  # in the secret


class Fragments:
    """An index of secrets. The cost of a search grows with the text, and hardly with their number."""

    def __init__(self, secrets: Collection[str]) -> None:
        self._forwards = sorted(secrets)
        self._backwards = sorted(secret[::-1] for secret in secrets)
        self._grams: dict[str, tuple[str, int]] = {}
        for secret in sorted(secrets, key=len):
            if len(self._grams) + len(secret) <= _MOST_GRAMS and is_generated(secret):
                for offset in range(len(secret) - _GRAM + 1):
                    self._grams.setdefault(secret[offset : offset + _GRAM], (secret, offset))

    def beside_cuts(self, text: str) -> Iterator[Fragment]:
        """Yield, in order, the start of a secret that stands before a cut, and an end that follows one."""
        cuts = [match.span() for match in _CUT.finditer(text)] if self._forwards else []
        position = 0
        for number, (start, end) in enumerate(cuts, 1):
            limit = cuts[number][0] if number < len(cuts) else len(text)
            before = text[max(position, start - _LONGEST_END) : start]
            after = text[end : min(limit, end + _LONGEST_END)]
            head, begun = _longest_start(before, self._forwards)
            tail, ended = (each[::-1] for each in _longest_start(after[::-1], self._backwards))
            is_pair = bool(head and tail) and (begun.endswith(tail) or ended.startswith(head))
            if is_pair or _tells_much(head, begun):
                yield Fragment(start - len(head), start, begun, 0)
            position = end
            if is_pair or _tells_much(tail, ended):
                position += len(tail)
                yield Fragment(end, position, ended, len(ended) - len(tail))

    def anywhere(self, text: str) -> Iterator[Fragment]:
        """Yield, in order, the longer pieces of generated secrets, which need no sign of a cut."""
        grams, position = self._grams, 0
        for probe in range(0, len(text) - _GRAM + 1, _STRIDE) if grams else ():
            gram = text[probe : probe + _GRAM]
            if gram not in grams or probe < position:
                continue
            secret, offset = grams[gram]
            shift, start, end = offset - probe, probe, probe + _GRAM
            while start > max(position, -shift) and text[start - 1] == secret[start - 1 + shift]:
                start -= 1
            while end < min(len(text), len(secret) - shift) and text[end] == secret[end + shift]:
                end += 1
            if end - start >= _SHORTEST_ALONE:
                position = end
                if len(without_words(text[start:end])) >= _GRAM:
                    yield Fragment(start, end, secret, start + shift)


def _longest_start(text: str, secrets: list[str]) -> tuple[str, str]:
    """Return the longest end of `text` with which one of these sorted secrets begins, and that secret."""
    for start in range(len(text) - _SHORTEST_END + 1):
        piece = text[start:]
        index = bisect.bisect_left(secrets, piece)
        if index < len(secrets) and secrets[index].startswith(piece):
            return piece, secrets[index]
    return "", ""


def _tells_much(piece: str, secret: str) -> bool:
    """Return whether a lone piece is worth masking. The `sk-ant-` of a manual's `sk-ant-...` is not."""
    if len(without_words(piece)) > _SHORTEST_END:
        return True
    return len(piece) >= _SHORTEST_ALONE and not is_generated(secret)
