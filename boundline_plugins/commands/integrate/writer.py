"""Writing the planned files: all of them, or none."""

import contextlib
import shlex
import stat
from collections.abc import Sequence
from pathlib import Path

from boundline_core.api import BoundlineError, write_atomically
from boundline_plugins.commands.integrate import receipts
from boundline_plugins.commands.integrate.edits import Edit, read


def apply(edits: Sequence[Edit], again: str) -> None:
    if stale := [edit.name for edit in edits if read(edit.file) != edit.before]:
        message = f"{stale[0]} was edited after its diff was shown. No file was changed."
        raise BoundlineError(message, code="host_settings_changed", next_command=again)
    with contextlib.ExitStack() as undoing:
        for edit in edits:
            for folder in reversed(_folders(edit)):
                if not folder.exists():
                    undoing.callback(_remove_if_empty, folder)
            mode = _mode(edit.file)
            undoing.callback(_take_back, edit, mode)
            try:
                _put(edit.file, edit.after, mode)
            except OSError as error:
                raise BoundlineError(
                    f"Cannot write {edit.file}: {str(error.strerror).lower()}. No file was changed.",
                    code="file_unwritable",
                    next_command=f"ls -ld {shlex.quote(str(edit.file.parent))}",
                ) from None
        undoing.pop_all()
    for edit in edits:
        if edit.after is None:
            _remove_new_folders(edit)
        receipts.save(edit.file, edit.receipt)


def _folders(edit: Edit) -> Sequence[Path]:
    """The folders between the file and the project's root, innermost first."""
    return edit.file.parents[: edit.name.count("/")]


def _remove_new_folders(edit: Edit) -> None:
    receipt = receipts.find(edit.file)
    for folder, was_there in zip(
        _folders(edit), (receipt.had_folder, receipt.had_outer_folder), strict=False
    ):
        if not was_there:
            _remove_if_empty(folder)


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def _mode(file: Path) -> int | None:
    return stat.S_IMODE(file.stat().st_mode) if file.exists() else None


def _put(file: Path, content: bytes | None, mode: int | None) -> None:
    if content is None:
        file.unlink()
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file.resolve(), content, mode=mode)


def _take_back(edit: Edit, mode: int | None) -> None:
    if read(edit.file) != edit.before:
        _put(edit.file, edit.before, mode)
