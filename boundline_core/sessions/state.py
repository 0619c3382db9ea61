"""Taking hold of a session's working files: its lock, and the tags of its commands."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from boundline_core.checkout import by_products
from boundline_core.layout import Layout
from boundline_core.runtime import recovery
from boundline_core.system.lock import session_lock, turn


@contextlib.contextmanager
def holding(layout: Layout, folder: Path) -> Iterator[None]:
    """Be the one writer of the session in `folder`, whose last run is truly over."""
    own = layout.for_session(folder.name)
    with contextlib.ExitStack() as held:
        with turn(layout):
            held.enter_context(session_lock(own))
            if folder == layout.current_session():
                hand_over(Layout(layout.home), own)  # 0.1.0 had one state folder, for the current session
                by_products.bring_back(layout)
        recovery.end_stray_processes(own)
        yield


def hand_over(source: Layout, target: Layout) -> None:
    """Move what a dead run left in one state folder to another, whose session will recover from it."""
    recovery.end_stray_processes(source)  # a tag finds its processes only from where it was made
    for tag in recovery.tags(source):
        for file in sorted(source.running.glob(f"{tag.name}*"), reverse=True):  # the tag itself goes last
            file.rename(target.running / file.name)
