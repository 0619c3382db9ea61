"""Text as terms. A term is the hash of a word's stem, so the index holds no text of the files."""

import re
import string
import zlib
from collections.abc import Iterator

import snowballstemmer

LONGEST_WORD = 80  # anything longer is data
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """an and are as at be been but by can could did do does for from had has have how if in into is it
        its no not of on or our should so such than that the their them then there these they this those to
        was we were what when where which while who why will with would you your self def return""",
    )
)
_IDEOGRAPHS = r"\u3040-\u30ff\u3400-\u9fff"  # written without spaces, so each is a word
_WORD = re.compile(rf"[{_IDEOGRAPHS}]|[^\W{_IDEOGRAPHS}]+")
_ASCII_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_IN_WORDS = f"{string.ascii_letters}{string.digits}_(".encode()
_SPACED = bytes(byte if byte in _IN_WORDS or byte > 127 else 32 for byte in range(256))


def hashed(text: str) -> int:
    """Positive, and small enough for an INTEGER."""
    return zlib.crc32(text.encode(errors="replace")) >> 1 or 1


def words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if len(word) <= LONGEST_WORD]


def parts(word: str) -> list[str]:
    """`parseHTTP_date` is parse, http and date."""
    pieces = _ASCII_PART.findall(word) if word.isascii() else word.split("_")
    return [piece.casefold() for piece in pieces if piece]


def term(part: str) -> int:
    return hashed(snowballstemmer.stemmer("english").stemWord(part))


def is_significant(part: str) -> bool:
    return part not in _STOP_WORDS and (len(part) > 1 or not part.isascii())


def terms(text: str) -> Iterator[int]:
    """In order. An identifier of several parts is also a term as a whole, which is negated."""
    for pieces in map(parts, words(text)):
        yield from map(term, filter(is_significant, pieces))
        if len(pieces) > 1:
            yield -term("".join(pieces))


class Lexicon(dict[bytes, str]):
    """Reads much text quickly, by working out each token's terms only once."""

    def __missing__(self, token: bytes) -> str:
        self[token] = listed = "".join(f"{each}," for each in terms(token.decode(errors="replace")))
        return listed

    def read(self, text: bytes) -> tuple[str, set[bytes]]:
        """The terms with commas between them, and the names that stand before a parenthesis."""
        tokens = text.translate(_SPACED).replace(b"(", b"( ").split()
        called = {token[:-1] for token in set(tokens) if token[-1] == ord("(")}
        return "".join(map(self.__getitem__, tokens))[:-1], called - {b""}
