"""Keeping the journal and the checkpoints out of reach of `git clean -fdx` and `git stash --all`.

Both spare a nested repository. So while a command runs in the workspace, or the user goes on working there
beside a private run, each runtime folder looks like an empty one.
The learnings are one file, which is put back if the command deletes or rewrites it.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from boundline_core.errors import Exit, suspend
from boundline_core.layout import FOLDER, RUNTIME_FILES, Layout
from boundline_core.records.tree import is_folder
from boundline_core.storage import write_atomically


@contextlib.contextmanager
def disguised(layout: Layout) -> Iterator[list[Path]]:
    """Make the runtime folders look like repositories, and yield them. The last holder to leave undoes it."""
    import fcntl

    decoy = layout.folder / "running/decoy.git"
    for name in ("objects", "refs"):
        (decoy / name).mkdir(parents=True, exist_ok=True)
    folders = [layout.folder / name for name in RUNTIME_FILES if (layout.folder / name).is_dir()]
    with (decoy / "holders").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        try:
            _write_once(decoy / "HEAD", "ref: refs/heads/none\n")
            for folder in folders:
                _write_once(folder / ".git", "gitdir: ../running/decoy.git\n")
            yield folders
        finally:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for name in filter(is_folder, RUNTIME_FILES):
                    (layout.folder / name / ".git").unlink(missing_ok=True)


def _write_once(file: Path, text: str) -> None:
    """Leave a file that is right alone, as git may be reading it."""
    if not (file.is_file() and file.read_text() == text):
        file.write_text(text)


@contextlib.contextmanager
def shielded(layout: Layout) -> Iterator[None]:
    """Guard the runtime files against a command that runs in the workspace."""
    if not layout.state.is_relative_to(layout.home / FOLDER):  # so no command there can sweep it up
        yield
        return
    learnt = _learnings(layout)
    try:
        with disguised(layout) as folders:
            yield
    finally:
        if _learnings(layout) != learnt:
            with contextlib.suppress(OSError):  # the memory reports a file that it cannot read
                layout.learnings.unlink(missing_ok=True)
                if learnt is not None:
                    write_atomically(layout.learnings, learnt, mode=0o600)
    if not all(folder.is_dir() for folder in folders):
        message = f"A command deleted {FOLDER}/, and with it the journal and the checkpoints."
        raise suspend(Exit.BAD_INPUT, "state_deleted", message, "git status")


def _learnings(layout: Layout) -> bytes | None:
    with contextlib.suppress(OSError):
        if layout.learnings.is_file():
            return layout.learnings.read_bytes()
    return None
