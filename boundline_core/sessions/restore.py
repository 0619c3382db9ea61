"""Undo and restore: choosing the moment to go back to, and going there as one recorded step."""

import contextlib
from collections.abc import Mapping
from typing import NamedTuple

import attrs

from boundline_core.checkout import writes
from boundline_core.checkout.changes import file_changes, journalled_tree
from boundline_core.checkout.checkout import Checkout
from boundline_core.errors import BoundlineError, Exit, Suspend, some
from boundline_core.journal.events.files import RestoreFinished, RestoreStarted
from boundline_core.journal.ledger import Checkpoint
from boundline_core.journal.session import Session
from boundline_core.records.changes import FileChange
from boundline_core.records.tree import files_in
from boundline_core.runtime import recovery
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions.restore_plan import OnConflict, RestorePlan


@attrs.frozen(kw_only=True)
class Restoration:
    """What an undo does, or would do."""

    files: tuple[FileChange, ...]  # from what is on disk to what will be
    merged: tuple[str, ...]  # those of them in which later edits are kept
    conflicts: Mapping[str, str]  # the files that cannot simply go back, and why
    left: Mapping[str, str]  # those that stay as they are in any case, and why
    reopened: tuple[int, ...]  # steps
    unlanded: tuple[str, ...] = ()  # the files that go back only in the private checkout
    branch: str | None = None  # that the session made, and that stays
    undo_with: str | None = None  # the checkpoint that takes this back, once it is done


class Target(NamedTuple):
    """A moment to go back to."""

    position: int
    steps_passed: int
    title: str
    command: str  # that asks for it


def before_work(command: str) -> Target:
    return Target(0, 0, "Undo", command)


def before_step(session: Session, number: int, command: str) -> Target:
    """Step -1 is the last that was begun."""
    begun = [step for step in session.steps if step.outcome != "pending"]
    index = len(begun) - 1 if number == -1 else number - 1
    if index not in range(len(begun)):
        message = f"Step {number} has not been begun." if begun else "No step has been begun."
        raise BoundlineError(message, code="step_unknown", next_command="boundline status")
    step = begun[index]
    return Target(
        step.began, step.number - 1, f"Undo from step {step.number}", f"{command} --step {step.number}"
    )


def at_checkpoint(session: Session, checkpoint: Checkpoint) -> Target:
    """Of the steps that had passed then, those count that are still the plan's first."""
    passed = checkpoint.plan.steps[: checkpoint.steps_passed] if checkpoint.plan else ()
    still_planned = 0
    for then, now in zip(passed, session.steps, strict=False):
        if then != now.step:
            break
        still_planned += 1
    return Target(
        checkpoint.seq,
        still_planned,
        f"Restore to {checkpoint.id}",
        f"boundline checkpoint restore {checkpoint.id}",
    )


def go_back(runtime: Runtime, target: Target, on_conflict: OnConflict, *, preview: bool) -> Restoration:
    session = runtime.session
    plan = RestorePlan(runtime.checkout, target.position, on_conflict, target.command)
    restoration = Restoration(
        files=file_changes(runtime.checkout, files_in(plan.unlanded | plan.edits)),
        merged=tuple(path for path in plan.merged if path in plan.edits),
        unlanded=tuple(path for path in files_in(plan.unlanded) if path not in plan.edits),
        branch=session.branch,
        conflicts=plan.conflicts,
        left=plan.left,
        reopened=tuple(
            step.number for step in session.steps[target.steps_passed :] if step.outcome != "pending"
        ),
    )
    if preview:
        return restoration
    if plan.conflicts and on_conflict == "stop":
        raise BoundlineError(
            f"Nothing was changed, because that might lose other edits to {some(plan.conflicts)}. "
            "With `--conflicts keep` such a file stays as it is; with `--conflicts overwrite` it goes "
            "back too, and the present version is kept in a checkpoint.",
            code="undo_conflict",
            next_command=f"{target.command} --conflicts keep",
            exit_code=Exit.REJECTED,
        )
    if not (plan.is_needed or restoration.reopened or target.steps_passed != session.steps_passed):
        return restoration
    _carry_out(runtime, plan, target)
    return attrs.evolve(restoration, undo_with=session.ledger.checkpoints[-1].id)


def _carry_out(runtime: Runtime, plan: RestorePlan, target: Target) -> None:
    checkout = runtime.checkout
    for path, edit in files_in(plan.edits).items():
        if edit.before:
            checkout.snapshots.put(checkout.disk.content(path))
    files, in_checkout = files_in(plan.unlanded | plan.edits), runtime.session.in_checkout
    tree = checkout.snapshots.save(journalled_tree(checkout)) if in_checkout else checkout.snapshot()
    runtime.record(
        RestoreStarted(summary=target.title, tree=tree.id, edits=plan.edits, unlanded=plan.unlanded)
    )
    try:
        writes.drop_caches(checkout.disk, plan.edits, runtime.session.caches)
        checkout.apply(plan.edits)
        runtime.record(
            RestoreFinished(
                summary=f"{target.title}: {some(files) or 'no file'} went back.",
                position=target.position,
                steps_passed=target.steps_passed,
                kept=plan.kept,
            )
        )
    except (KeyboardInterrupt, Suspend):
        recovery.abandon_restore(runtime)
        raise
    except (OSError, BoundlineError) as error:
        recovery.abandon_restore(runtime)
        message = f"The restore failed, and the files are as they were. {error}"
        raise BoundlineError(
            message, code="restore_failed", next_command=target.command, exit_code=Exit.PAUSED
        ) from error

    if plan.unlanded and checkout.copy.holds(runtime.session.id):
        _show_in_checkout(checkout)


def _show_in_checkout(checkout: Checkout) -> None:
    """This is only for whoever looks there, as the next run makes the checkout from the journal."""
    checkout.enter_copy()
    with contextlib.suppress(OSError, BoundlineError):
        checkout.change_to(journalled_tree(checkout))
    checkout.leave_copy()
