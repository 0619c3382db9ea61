"""Taking back what a session did to the files, and nothing that anyone else did."""

from typing import Literal

import attrs

from boundline_core.errors import BoundlineError, Exit
from boundline_core.records import FileChange
from boundline_core.runtime import Runtime
from boundline_core.tree import Edit

OnConflict = Literal["stop", "keep", "overwrite"]


@attrs.frozen(kw_only=True)
class Undo:
    files: tuple[FileChange, ...]  # from what is on disk to what was there before
    conflicts: tuple[str, ...]  # changed by the session and perhaps by someone else too


def plan_undo(runtime: Runtime) -> Undo:
    edits, conflicts = _sort(runtime)
    return Undo(files=runtime.files(edits), conflicts=tuple(conflicts))


def take_back(runtime: Runtime, on_conflict: OnConflict) -> Undo:
    edits, conflicts = _sort(runtime)
    if conflicts and on_conflict == "stop":
        raise BoundlineError(
            f"Nothing was undone, because it might lose edits of yours to {', '.join(conflicts)}. "
            "With `--conflicts keep` those files stay; with `--conflicts overwrite` they go back too.",
            code="undo_conflict",
            next_command="boundline undo --conflicts keep",
            exit_code=Exit.REJECTED,
        )
    if on_conflict == "overwrite":
        edits, conflicts = edits | conflicts, {}
    undo = Undo(files=runtime.files(edits), conflicts=tuple(conflicts))
    if runtime.session.touched:
        for file in undo.files:
            _ = file.new  # a damaged checkpoint must come to light before anything is deleted
        before = runtime.checkpoint()
        # The proof is withdrawn first, so that no crash can leave it standing over other files.
        runtime.enter(
            "planned" if "plan" in runtime.session.finished else "goal_captured", "The work was undone."
        )
        for path, edit in sorted(edits.items(), key=lambda item: item[1].after is not None):
            runtime.put(path, edit.after)
        summary = f"Undone: {', '.join(edits) or 'nothing'}"
        runtime.record("session.undone", summary, edits=edits, kept=list(conflicts), checkpoint=before.id)
    return undo


def _sort(runtime: Runtime) -> tuple[dict[str, Edit], dict[str, Edit]]:
    """The ways back: for files that only the session changed, and for the others."""
    edits, conflicts = dict[str, Edit](), dict[str, Edit]()
    for path, edit in sorted(runtime.session.touched.items()):
        if (found := runtime.disk.entry(path)) != edit.before:
            ours_alone = found == edit.after and path not in runtime.session.mixed
            (edits if ours_alone else conflicts)[path] = Edit(found, edit.before)
    return edits, conflicts
