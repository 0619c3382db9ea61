"""A stored tree is a short list of *parts*, each an object that lists a few hundred files.

Trees that differ in a few files share all their other parts, so storage and time follow the change.
The cuts between parts depend on the paths alone, so adding a file moves none of them.
"""

import json
import zlib
from bisect import bisect_left
from collections.abc import Collection
from itertools import pairwise

import attrs

from boundline_core.api import Tree
from boundline_plugins._shared.object_store import digest

_PART = 256  # files, on average
_FIRST, _LAST = "", "\U0010ffff" * 256  # before and after every path: no name is that long


@attrs.frozen
class Parts:
    tree: Tree = attrs.Factory(lambda: Tree({}))
    names: dict[tuple[str, str], str] = attrs.Factory(dict)  # by the cuts at which each begins and ends

    def by_name(self) -> dict[str, list[str]]:
        """Return the paths in each part."""
        paths = sorted(self.tree.files)
        return {name: _between(paths, *span) for span, name in self.names.items()}

    def following(self, tree: Tree, changed: Collection[str]) -> tuple["Parts", dict[str, bytes]]:
        """Return the parts of `tree`, which differs from this one in `changed`, and the new ones' bytes."""
        files, paths, edited = tree.files, sorted(tree.files), sorted(changed)
        cuts = {*(start for start, _ in self.names), *filter(_is_cut, changed)}
        names, fresh = {}, {}
        for span in pairwise([_FIRST, *sorted(cut for cut in cuts if cut in files), _LAST]):
            if span in self.names and not _between(edited, *span):
                names[span] = self.names[span]
                continue
            rows = [(path, files[path].digest, files[path].mode) for path in _between(paths, *span)]
            content = json.dumps(rows).encode()
            names[span] = digest(content)
            fresh[names[span]] = content
        return Parts(tree, names), fresh


def _is_cut(path: str) -> bool:
    return zlib.crc32(path.encode(errors="surrogateescape")) % _PART == 0


def _between(paths: list[str], start: str, end: str) -> list[str]:
    return paths[bisect_left(paths, start) : bisect_left(paths, end)]
