"""Taking back what a session did to the files, and nothing that anyone else did."""

import attrs

from boundline_core.errors import BoundlineError, Exit
from boundline_core.records import FileChange
from boundline_core.runtime import Runtime
from boundline_core.tree import Edit


@attrs.frozen(kw_only=True)
class Undo:
    files: tuple[FileChange, ...]  # from what is on disk to what was there before
    conflicts: tuple[str, ...]  # changed by the session and by someone else too


def plan_undo(runtime: Runtime) -> Undo:
    edits, conflicts = _sort(runtime)
    return Undo(files=runtime.files(edits), conflicts=conflicts)


def take_back(runtime: Runtime, *, skip_conflicts: bool) -> Undo:
    edits, conflicts = _sort(runtime)
    if conflicts and not skip_conflicts:
        raise BoundlineError(
            f"Nothing was undone, because it would lose your own edits to {', '.join(conflicts)}.",
            code="undo_conflict",
            next_command="boundline undo --skip-conflicts",
            exit_code=Exit.REJECTED,
        )
    undo = Undo(files=runtime.files(edits), conflicts=conflicts)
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
        runtime.record("session.undone", f"Undone: {', '.join(edits)}", edits=edits, checkpoint=before.id)
    return undo


def _sort(runtime: Runtime) -> tuple[dict[str, Edit], tuple[str, ...]]:
    edits, conflicts = {}, []
    for path, edit in sorted(runtime.session.touched.items()):
        found = runtime.disk.entry(path)
        if found == edit.after and path not in runtime.session.mixed:
            edits[path] = Edit(found, edit.before)
        elif found != edit.before:
            conflicts.append(path)
    return edits, tuple(conflicts)
