"""What lies around the tree, and is still worth bringing back: folders, and files such as `.env`."""

import contextlib
from collections.abc import Iterable

from boundline_core.runtime import Runtime
from boundline_core.tree import Tree, is_folder

MOST_IGNORED_FILES = 1000
MOST_IGNORED_BYTES = 1_000_000  # for each


def loose_ignored_files(runtime: Runtime, tree: Tree) -> list[str]:
    """The small ignored files that are not inside an ignored folder, smallest first."""
    session, sizes = runtime.session, {}
    for path in sorted(session.left_out.difference(tree.files, session.by_products)):
        with contextlib.suppress(OSError):
            if not is_folder(path):
                sizes[path] = (runtime.layout.root / path).lstat().st_size
    small = [path for path, size in sizes.items() if size <= MOST_IGNORED_BYTES]
    return sorted(small, key=sizes.__getitem__)[:MOST_IGNORED_FILES]


def around(runtime: Runtime, ignored: Iterable[str]) -> Tree:
    """The folders of the latest scan, and these files."""
    entries = {path: entry for path in ignored if (entry := runtime.disk.entry(path))}
    return Tree({**runtime.disk.folders.files, **entries}) if entries else runtime.disk.folders
