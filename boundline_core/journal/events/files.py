"""Events about the files: baselines, trials, checkpoints and restores."""

from collections.abc import Mapping
from typing import Literal

from boundline_core.journal.events.base import EMPTY, CoreEvent, stored_as
from boundline_core.records.tree import Edit


class FilesChanged(CoreEvent):
    """An event that tells what became of files. Where nothing did, its fields are empty."""

    edits: Mapping[str, Edit] = EMPTY
    edits_around: Mapping[str, Edit] = EMPTY  # to folders and ignored files
    uncertain: Mapping[str, str] = stored_as("doubts", default=EMPTY)  # why an edit may be the operator's
    tree: str | None = None  # afterwards, if a snapshot was taken
    remade: tuple[str, ...] = ()  # the by-products that a check wrote again
    # The rest is about the user's own folder.
    during_check: bool = False  # so the edits are taken to be the user's
    by_git: Mapping[str, Edit] = EMPTY  # as far as a moved HEAD explains them, which makes them the user's
    touched: tuple[str, ...] = ()  # the files that were written during a check, and are as they were
    lost: tuple[str, ...] = ()  # what was deleted or overwritten, and is in no checkpoint


class BaselineTaken(CoreEvent, kind="baseline.taken"):
    """The tree from which the change is measured."""

    tree: str
    unprotected: tuple[str, ...]  # too large for checkpoints, or unreadable


class BaselineStarted(CoreEvent, kind="baseline.started"):
    """The guardians begin to take their baselines. What a command creates meanwhile is a by-product."""

    caches: tuple[str, ...] = ()  # the names of folders of compiled source


class BaselineFinished(CoreEvent, kind="baseline.finished"):
    """The guardians have taken their baselines."""

    by_products: tuple[str, ...]


class PathsLeftOut(CoreEvent, kind="tree.left_out"):
    """Ignored files and folders that stay out of the tree, whatever becomes of the ignore rules."""

    paths: tuple[str, ...]


class EditsFound(FilesChanged, kind="edits.found"):
    """Edits that no effect accounts for, or files that were touched and so void a pass."""


class TrialStarted(CoreEvent, kind="trial.started"):
    """Another tree is being tried. This and the events up to its end are `in_trial`."""

    edits: Mapping[str, Edit]
    #: In the session's private `checkout`, or in a `copy` made for trials. 0.1.0 used the `workspace`.
    place: Literal["checkout", "copy", "workspace"] = "workspace"
    is_baseline: bool = False  # so what a command creates in it is a by-product


class TrialFinished(CoreEvent, kind="trial.finished"):
    """The trial is over, and the files are as they were."""


class CheckpointTaken(CoreEvent, kind="checkpoint.taken"):
    """A checkpoint that belongs to no effect."""

    tree: str


class RestoreStarted(CoreEvent, kind="restore.started"):
    """An undo or a restore is about to make these edits."""

    tree: str  # before them
    edits: Mapping[str, Edit]  # in the user's folder
    unlanded: Mapping[str, Edit] = EMPTY  # in the private checkout


class RestoreFinished(CoreEvent, kind="restore.finished"):
    """The files are back at an earlier moment."""

    position: int  # the `seq` of that moment
    steps_passed: int
    kept: tuple[str, ...]  # the paths that did not go back


class RestoreAbandoned(CoreEvent, kind="restore.abandoned"):
    """A restore did not finish, so the files are as they were before it."""


class ChangeCommitted(CoreEvent, kind="change.committed"):
    """`--commit` or `--branch` has been carried out."""

    commit: str | None  # None if nothing was left to commit
    branch: str | None = None  # the new one that has it


class CheckpointsPruned(CoreEvent, kind="checkpoints.pruned"):
    """This session can no longer be undone."""


class RoomMade(CoreEvent, kind="room.made"):
    """Other sessions were pruned, to keep the checkpoints under their cap."""

    sessions: tuple[str, ...]
