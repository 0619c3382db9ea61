"""Taking hold of a session's working files: its lock, the tags of its commands, and what it set aside."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from boundline_core.layout import Layout
from boundline_core.runtime import recovery
from boundline_core.system.lock import session_lock, turn
from boundline_core.system.private_store import PrivateStore


@contextlib.contextmanager
def holding(layout: Layout, folder: Path) -> Iterator[None]:
    """Be the one writer of the session in `folder`, whose last run is truly over."""
    own = layout.for_session(folder.name)
    with contextlib.ExitStack() as held:
        with turn(layout):
            held.enter_context(session_lock(own))
            if folder == layout.current_session():
                hand_over(Layout(layout.home), own)  # 0.1.0 had one state folder, for the current session
        recovery.end_stray_processes(own)
        yield


def hand_over(source: Layout, target: Layout) -> None:
    """Move what a dead run left in one state folder to another, whose session will recover from it."""
    recovery.end_stray_processes(source)  # a tag finds its processes only from where it was made
    for tag in recovery.tags(source):
        for file in sorted(source.running.glob(f"{tag.name}*"), reverse=True):  # the tag itself goes last
            file.rename(target.running / file.name)
    places = [(source.aside, target.aside)]
    if store := PrivateStore(source.home).find():
        places.append((store / source.aside.name, store / target.aside.name))
    for old, new in places:
        if _has_files(old) and not _has_files(new):
            shutil.rmtree(new, ignore_errors=True)
            old.rename(new)


def _has_files(folder: Path) -> bool:
    return any(path.is_symlink() or path.is_file() for path in folder.rglob("*"))
