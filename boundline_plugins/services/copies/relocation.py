"""Turning the user's paths into a checkout's."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

_LONGEST_NAME = 256
_MID_PATH = re.compile(rb"(?:/[\w.-]+|\.)\Z")  # as before the `/app` of `/usr/app`, and not of `-I/app`


class Relocation:
    """`moves` has each of the user's folders that is copied, and its copy."""

    def __init__(self, moves: Mapping[Path, Path]) -> None:
        longest_first = sorted(moves, key=lambda old: len(str(old)), reverse=True)
        self._moves = {str(old): str(moves[old]) for old in longest_first}
        names = b"|".join(re.escape(os.fsencode(old)) for old in self._moves)
        self._old_path = re.compile(rb"(?:" + names + rb")(?![\w.-])")

    def in_bytes(self, content: bytes) -> bytes:
        def replacement(match: re.Match[bytes]) -> bytes:
            if _MID_PATH.search(content, max(0, match.start() - _LONGEST_NAME), match.start()):
                return match[0]
            return os.fsencode(self._moves[os.fsdecode(match[0])])

        return self._old_path.sub(replacement, content)

    def of_path(self, path: str) -> str:
        """Return the copy of an absolute path, or the path itself if it is not copied."""
        for old, new in self._moves.items():
            if f"{path}/".startswith(f"{old}/"):
                return new + path.removeprefix(old)
        return path

    def of_destination(self, path: str) -> str:
        """Return the copy of what an absolute path leads to, even through links; or else the path."""
        for name in (path, os.path.realpath(path)):
            if (moved := self.of_path(name)) != name:
                return moved
        return path
