"""Symbolic links that lead into the user's folder. In a checkout they lead to the copy of their target."""

import os
from collections.abc import Mapping
from pathlib import Path

from boundline_core.api import parent_of
from boundline_plugins.services.copies.files import writable
from boundline_plugins.services.copies.relocation import Relocation


def destination(link: str, target: str, top: Path) -> str | None:
    """Return the absolute path that a link names, or None if it is relative and stays inside `top`."""
    if os.path.isabs(target):
        return target
    absolute = os.path.normpath(os.path.join(os.path.dirname(link), target))
    return None if f"{absolute}/".startswith(f"{top}/") else absolute


class TreeLinks:
    """The links among the files that git sees. In a tree, each has the target that it has for the user.

    The paths here are relative to the workspace, which lies at `prefix` in the repository.
    """

    def __init__(self, original: Path, copy: Path, prefix: str) -> None:
        self._original, self._copy, self._prefix = original, copy, prefix
        self.follow({original: copy})
        self.translated: set[bytes] = set()  # the targets that `read` has given in place of those on disk

    def follow(self, moves: Mapping[Path, Path]) -> None:
        """Be told the copy of each of the user's folders, as a link may also lead to an environment."""
        self._inward = Relocation(moves)
        self._outward = Relocation({copy: original for original, copy in reversed(list(moves.items()))})

    def target_in_copy(self, path: str, target: str) -> str:
        """Return the target for the copy of a link, at a path in the repository."""
        absolute = destination(f"{self._original}/{path}", target, self._original)
        if absolute and (moved := self._inward.of_destination(absolute)) != absolute:
            return moved
        return target

    def read(self, path: str) -> bytes:
        """Return a link's target as the user would have it. If it leads to their folder, turn it away."""
        path = self._prefix + path
        link, theirs = f"{self._copy}/{path}", f"{self._original}/{path}"
        target = os.readlink(link)
        if self._outward.of_path(target) != target:
            if os.path.islink(theirs) and self.target_in_copy(path, os.readlink(theirs)) == target:
                target = os.readlink(theirs)
            else:
                target = self._outward.of_path(target)
        elif (turned := self.target_in_copy(path, target)) != target:
            with writable(self._copy, parent_of(path)):
                os.unlink(link)
                os.symlink(turned, link)
        else:
            return os.fsencode(target)
        self.translated.add(os.fsencode(target))
        return os.fsencode(target)
