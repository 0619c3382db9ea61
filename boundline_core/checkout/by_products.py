"""What is left out of the tree must not sway a verdict."""

import contextlib
import errno
import os
import posixpath
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from boundline_core.layout import Layout
from boundline_core.records.tree import Edit
from boundline_core.storage import draft_of, sync_path
from boundline_core.system.private_store import PrivateStore

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime

_LOCKS = (".lock", "-lock.json", "-lock.yaml", ".sum")  # making one anew could take the network


def reveal(runtime: "Runtime") -> None:
    """New files that only the session's own ignore rules hide are part of its change."""
    touched = runtime.session.touched
    rules = runtime.files(
        {path: touched[path] for path in touched if posixpath.basename(path) == ".gitignore"}
    )
    if not rules:
        return
    shown = runtime.scan()
    with runtime.trial({file.path: file.old for file in rules}, "Looking under the original ignore rules."):
        found = runtime.checkpoint().files
    if edits := {
        path: Edit(None, found[path]) for path in sorted(found.keys() - shown.files - touched.keys())
    }:
        summary = f"New files that the change has git ignore: {len(edits):,}."
        doubts = dict.fromkeys(edits, "it is new, and git now ignores it")
        runtime.record(
            "edits.found", summary, edits=edits, doubts=doubts, tree=runtime.save(shown.after(edits)).id
        )


@contextlib.contextmanager
def set_aside(layout: Layout, by_products: Collection[str], listed: Collection[str]) -> Iterator[None]:
    """Move these files away for a while: those that git has not `listed`, out of the workspace.

    They are moved and not deleted, as one may be a file that the operator saved during the baseline.
    """
    paths = [
        path for path in by_products if not path.endswith(_LOCKS) and os.path.lexists(layout.root / path)
    ]
    try:
        for path in paths:
            home = layout.running if path in listed else PrivateStore(layout.root).claim()
            _move(layout.root / path, home / layout.aside.name / path)
        yield
    finally:
        if paths:
            bring_back(layout, paths)


def bring_back(layout: Layout, paths: Collection[str] | None = None) -> None:
    """Put back those that were not made anew. Without `paths`, all that a crash left aside."""
    for home in filter(None, (layout.running, PrivateStore(layout.root).find())):
        aside = home / layout.aside.name
        kept = aside.rglob("*") if paths is None else (aside / path for path in paths)
        for file in [file for file in kept if file.is_symlink() or file.is_file()]:
            place = layout.root / file.relative_to(aside)
            if os.path.lexists(place) or file.match(".boundline-*.tmp"):
                file.unlink()
            else:
                _move(file, place)


def _move(source: Path, target: Path) -> None:
    """Move a file so that `target` is never half written, even on another disk."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        source.rename(target)
        return
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
    draft = draft_of(target)
    draft.unlink(missing_ok=True)
    shutil.copy2(source, draft, follow_symlinks=False)
    if not draft.is_symlink():
        sync_path(draft)
    draft.replace(target)
    sync_path(target.parent)
    source.unlink()
