"""Keeping the journal and the checkpoints out of reach of `git clean -fdx` and `git stash --all`.

Both spare a nested repository. So while a command runs, each runtime folder looks like an empty one.
The learnings are one file, which is put back if the command deletes or rewrites it.
"""

import contextlib
from collections.abc import Iterator

from boundline_core.errors import Exit, suspend
from boundline_core.layout import FOLDER, RUNTIME_FILES, Layout
from boundline_core.storage import write_atomically


@contextlib.contextmanager
def shielded(layout: Layout) -> Iterator[None]:
    if not layout.state.is_relative_to(layout.home / FOLDER):  # so no command there can sweep it up
        yield
        return
    decoy = layout.running / "decoy.git"
    for name in ("objects", "refs"):
        (decoy / name).mkdir(parents=True, exist_ok=True)
    (decoy / "HEAD").write_text("ref: refs/heads/none\n")
    links = [layout.folder / name / ".git" for name in RUNTIME_FILES if (layout.folder / name).is_dir()]
    learnt = _learnings(layout)
    try:
        for link in links:
            link.write_text(f"gitdir: ../{decoy.relative_to(layout.folder)}\n")
        yield
    finally:
        for link in links:
            link.unlink(missing_ok=True)
        if _learnings(layout) != learnt:
            with contextlib.suppress(OSError):  # the memory reports a file that it cannot read
                layout.learnings.unlink(missing_ok=True)
                if learnt is not None:
                    write_atomically(layout.learnings, learnt, mode=0o600)
    if not all(link.parent.is_dir() for link in links):
        message = f"A command deleted {FOLDER}/, and with it the journal and the checkpoints."
        raise suspend(Exit.BAD_INPUT, "state_deleted", message, "git status")


def _learnings(layout: Layout) -> bytes | None:
    with contextlib.suppress(OSError):
        if layout.learnings.is_file():
            return layout.learnings.read_bytes()
    return None
