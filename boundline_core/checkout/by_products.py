"""Keeping what the checks created at the baseline out of the way, so that it sways no verdict."""

import contextlib
import errno
import os
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from boundline_core.checkout.checkout import Checkout
from boundline_core.storage import draft_of, sync_path
from boundline_core.system.private_store import PrivateStore

_LOCKS = (".lock", "-lock.json", "-lock.yaml", ".sum")  # making one anew could take the network


@contextlib.contextmanager
def set_aside(checkout: Checkout, among: Collection[str] | None) -> Iterator[None]:
    """Move the by-products away for a while: those that git ignores, out of the workspace.

    They are moved and not deleted, as one may be a file that the operator saved during the baseline.
    """
    layout, paths = checkout.layout, _movable(checkout, among)
    try:
        for path in paths:
            folder = layout.running if path in checkout.disk.listed else PrivateStore(layout.home).claim()
            _move(checkout.root / path, folder / layout.aside.name / path)
        yield
    finally:
        if paths:
            bring_back(checkout, paths)


def _movable(checkout: Checkout, among: Collection[str] | None) -> list[str]:
    by_products = checkout.session.by_products
    in_tree = checkout.snapshot().files if by_products else {}
    paths = [path for path in by_products if path not in in_tree and (among is None or path in among)]
    return [path for path in paths if not path.endswith(_LOCKS) and os.path.lexists(checkout.root / path)]


def bring_back(checkout: Checkout, paths: Collection[str] | None = None) -> None:
    """Put back those that were not made anew. Without `paths`, all that a crash left aside."""
    layout = checkout.layout
    for folder in filter(None, (layout.running, PrivateStore(layout.home).find())):
        aside = folder / layout.aside.name
        kept = aside.rglob("*") if paths is None else (aside / path for path in paths)
        for file in [file for file in kept if file.is_symlink() or file.is_file()]:
            place = checkout.root / file.relative_to(aside)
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
