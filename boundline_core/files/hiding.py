"""What is left out of the tree must not sway a verdict."""

import contextlib
import os
import posixpath
import shutil
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from boundline_core.files.tree import Edit
from boundline_core.layout import Layout

if TYPE_CHECKING:
    from boundline_core.run.runtime import Runtime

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
def set_aside(layout: Layout, by_products: Collection[str]) -> Iterator[None]:
    """They are moved and not deleted, as one may be a file that the operator saved during the baseline."""
    paths = [
        path for path in by_products if not path.endswith(_LOCKS) and os.path.lexists(layout.root / path)
    ]
    try:
        for path in paths:
            (layout.aside / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(layout.root / path, layout.aside / path)
        yield
    finally:
        bring_back(layout, paths)


def bring_back(layout: Layout, paths: Collection[str] | None = None) -> None:
    """Those that were not made anew. Without `paths`, all that a crash left aside."""
    kept = layout.aside.rglob("*") if paths is None else (layout.aside / path for path in paths)
    for file in [file for file in kept if file.is_symlink() or file.is_file()]:
        home = layout.root / file.relative_to(layout.aside)
        if os.path.lexists(home):
            file.unlink()
        else:
            home.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(file, home)
