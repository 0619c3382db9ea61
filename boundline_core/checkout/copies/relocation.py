"""Turning the user's paths into a checkout's."""

import os
import re
from collections.abc import Mapping
from pathlib import Path


class Relocation:
    """`moves` has each of the user's folders that is copied, and its copy."""

    def __init__(self, moves: Mapping[Path, Path]) -> None:
        self._moves = {os.fsencode(old): os.fsencode(new) for old, new in moves.items()}
        longest_first = sorted(self._moves, key=len, reverse=True)
        names = b"|".join(map(re.escape, longest_first))
        self._old_path = re.compile(rb"(?:" + names + rb")(?![\w.-])")

    def in_bytes(self, content: bytes) -> bytes:
        return self._old_path.sub(lambda match: self._moves[match[0]], content)

    def in_text(self, text: str) -> str:
        return os.fsdecode(self.in_bytes(os.fsencode(text)))

    def of_path(self, path: str) -> str:
        """Return the copy of an absolute path, or the path itself if it is not copied."""
        return self.in_text(path) if self._old_path.match(os.fsencode(path)) else path
