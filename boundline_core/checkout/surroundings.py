"""What lies around the tree, and is still worth bringing back: folders, and files such as `.env`."""

import contextlib
import math
import os
from collections.abc import Iterable, Mapping

from boundline_core.records.protocols import Secrets
from boundline_core.records.tree import Edit, Tree, is_folder
from boundline_core.runtime.runtime import Runtime

MOST_IGNORED_FILES = 1000
MOST_IGNORED_BYTES = 1_000_000  # for each


def loose_ignored_files(runtime: Runtime, tree: Tree, *, only_secrets: bool = False) -> list[str]:
    """The small ignored files that are not inside an ignored folder, smallest first."""
    session, sizes = runtime.session, {}
    for path in sorted(session.left_out.difference(tree.files)):
        with contextlib.suppress(OSError):
            if not is_folder(path) and (not only_secrets or runtime.service(Secrets).is_for_secrets(path)):
                sizes[path] = (runtime.layout.root / path).lstat().st_size
    small = [path for path, size in sizes.items() if size <= MOST_IGNORED_BYTES]
    return sorted(small, key=sizes.__getitem__)[:MOST_IGNORED_FILES]


def around(runtime: Runtime, ignored: Iterable[str]) -> Tree:
    """The folders of the latest scan, and these files."""
    entries = {path: entry for path in ignored if (entry := runtime.disk.entry(path))}
    return Tree({**runtime.disk.folders.files, **entries}) if entries else runtime.disk.folders


def moved_in(runtime: Runtime, edits: Mapping[str, Edit], since_ns: int, *saved: Tree) -> dict[str, str]:
    """Doubts about the new files that are older than their command, if it also disturbed what is left out."""
    root = runtime.layout.root

    def written_ns(path: str) -> float:
        return (root / path).lstat().st_mtime_ns if os.path.lexists(root / path) else math.inf

    old = {
        path: edit.after.digest
        for path, edit in edits.items()
        if edit.after and not edit.before and written_ns(path) < since_ns
    }
    if not (old and any(written_ns(path) >= since_ns for path in runtime.session.left_out)):
        return {}
    known = {entry.digest for tree in saved for entry in tree.files.values()}
    doubt = "it may have been moved out of an ignored place, and be the only copy"
    return {path: doubt for path, digest in old.items() if digest not in known}
