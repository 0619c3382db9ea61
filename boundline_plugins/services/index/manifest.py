"""`manifest.json`: which stored tables make up the index, and which files they stand for."""

import re
from collections.abc import Iterator
from sys import intern
from typing import Any, NamedTuple

import attrs

VERSION = 1  # of all that is stored, and of how files become chunks and terms
MOST_IN_A_SEGMENT = 5000  # files
STORED_NAME = re.compile(r"[0-9a-f]{16}\.[a-z]+\.(parquet|tmp)")


class Stored(NamedTuple):
    """A Parquet file. It is written once, and never changed."""

    name: str
    size: int
    sha256: str


class Segment(NamedTuple):
    """What one batch of files became. Those that have changed since are still in it, but dead."""

    first: int  # the files' numbers, as a range
    stop: int
    files: Stored
    chunks: Stored
    postings: Stored


@attrs.define
class Manifest:
    """A stamp stands for a file's size, times and inode. It is 0 while those are too fresh to rely on."""

    segments: list[Segment] = attrs.Factory(list)
    indexed: dict[str, tuple[int, str, int]] = attrs.Factory(dict)  # stamp, digest and number
    left_out: dict[str, tuple[int, str]] = attrs.Factory(dict)  # stamp and reason
    model: str = ""  # that made the vectors
    vectors: list[Stored] = attrs.Factory(list)

    @property
    def paths(self) -> dict[int, str]:
        return {number: path for path, (_, _, number) in self.indexed.items()}

    def numbers(self) -> set[int]:
        """Those of all the files in the segments, alive or dead."""
        return {number for each in self.segments for number in range(each.first, each.stop)}

    def stored(self) -> Iterator[Stored]:
        yield from (table for each in self.segments for table in (each.files, each.chunks, each.postings))
        yield from self.vectors

    def as_data(self) -> dict[str, Any]:
        return {"version": VERSION, **attrs.asdict(self, recurse=False)}

    @classmethod
    def from_data(cls, data: Any) -> "Manifest":
        """Raises `ValueError`, with the cause as a clause."""
        try:
            if data["version"] != VERSION:
                raise LookupError
            manifest = cls(
                [Segment(int(a), int(b), *map(_stored, tables)) for a, b, *tables in data["segments"]],
                {intern(path): (a, b, int(number)) for path, (a, b, number) in data["indexed"].items()},
                {intern(path): (stamp, intern(why)) for path, (stamp, why) in data["left_out"].items()},
                str(data["model"]),
                list(map(_stored, data["vectors"])),
            )
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            other = isinstance(data, dict) and data.get("version", VERSION) != VERSION
            raise ValueError("is from another version of Boundline" if other else "is damaged") from None
        if any(not 0 < each.stop - each.first <= MOST_IN_A_SEGMENT for each in manifest.segments):
            raise ValueError("is damaged")
        if len(manifest.paths.keys() & manifest.numbers()) != len(manifest.indexed):
            raise ValueError("is damaged")
        return manifest


def _stored(row: Any) -> Stored:
    stored = Stored(*row)
    if not STORED_NAME.fullmatch(stored.name):
        raise ValueError
    return stored
