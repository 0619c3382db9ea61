"""Taking what a run has landed during a turn out of that turn's change."""

import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from boundline_core.api import FileChange, Original
from boundline_plugins.commands.integrate.snapshots import is_unchanged


def without_landed(
    root: Path, originals: Mapping[str, Original | None], landed: Sequence[FileChange]
) -> dict[str, Original | None]:
    """Return the turn's originals as if these edits had been made before it began."""
    rebased = dict(originals)
    for file in landed:
        if file.path in rebased:
            rebased[file.path] = _after(file, rebased[file.path])
    return {path: original for path, original in rebased.items() if not is_unchanged(root / path, original)}


def _after(file: FileChange, start: Original | None) -> Original | None:
    """Return a file as it began the turn, with a landing's edit. If the two overlap, it stays as it was."""
    if (start.content if start else None) == file.old:
        return Original(file.new, file.after.mode) if file.after else None
    if start and start.content is not None and file.after and stat.S_ISREG(start.mode):
        merged = file.applied_to(start.content)
        return start if merged is None else Original(merged, file.after.mode)
    return start
