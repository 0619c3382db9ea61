"""What became of the files and by whose doing, and the checkpoints along the way."""

import itertools
from collections.abc import Iterable

import attrs

from boundline_core.journal.events.base import CoreEvent, Event
from boundline_core.journal.events.checkouts import CheckoutSynced, LandingStarted
from boundline_core.journal.events.effects import (
    EffectEnded,
    EffectEvent,
    ProcessStarted,
    WriteFinished,
    WriteStarted,
)
from boundline_core.journal.events.files import (
    BaselineFinished,
    BaselineStarted,
    BaselineTaken,
    ChangeCommitted,
    CheckpointsPruned,
    CheckpointTaken,
    FilesChanged,
    PathsLeftOut,
    RestoreAbandoned,
    RestoreFinished,
    RestoreStarted,
    TrialFinished,
    TrialStarted,
)
from boundline_core.journal.events.sessions import FeedbackGiven, GoalRevised, StageFinished
from boundline_core.journal.events.work import AttemptFinished, RaceDecided, VerdictReached
from boundline_core.journal.ledger import Checkpoint, Ledger, RecordedEdit
from boundline_core.journal.session import Session
from boundline_core.layout import FOLDER, is_rule_file
from boundline_core.records import bundles
from boundline_core.records.tree import Edit, is_folder, parents

_DURING_A_CHECK = "it changed during a check, perhaps by your hand"


def fold_files(session: Session, event: CoreEvent) -> None:
    match event:
        case BaselineTaken():
            session.base = session.accepted = event.tree
            session.changed, session.unprotected = {}, list(event.unprotected)
        case BaselineStarted():
            session.at_baseline = True
            session.caches.update(event.caches)
        case BaselineFinished():
            session.at_baseline = False
        case PathsLeftOut():
            session.left_out.update(event.paths)
        case TrialStarted():
            session.trial = event if event.in_trial else None
        case TrialFinished():
            session.trial = None
        case FilesChanged():
            _take_edits(session, event)
        case VerdictReached():
            session.verdict = event.verdict
            changed = {**session.changed, **event.edits}
            session.changed = {path: edit for path, edit in changed.items() if edit.before != edit.after}
        case RestoreStarted():
            session.restoring = event
        case RestoreAbandoned():
            session.restoring = None
        case RestoreFinished():
            assert session.restoring
            session.ledger.add_restore(
                event.seq, event.position, session.restoring.edits, session.restoring.unlanded, event.kept
            )
            session.in_checkout |= bool(session.restoring.unlanded)
            session.restoring, session.touched = None, session.ledger.net()
            session.changed = dict(session.touched)
        case ChangeCommitted():
            session.commit, session.branch, session.committed = event.commit, event.branch, event.seq
            session.touch_up_start = session.touch_up_end = None
            if event.branch and event.commit:
                session.made_branches[event.branch] = event.commit
        case CheckpointsPruned():
            session.pruned = True


def _take_edits(session: Session, event: FilesChanged) -> None:
    is_evidence = isinstance(event, EffectEvent) and event.writes_evidence
    if is_evidence and isinstance(event, WriteFinished):
        session.evidence = event.request
        session.skipped.pop("services.bundles", None)

    session.remade.update(event.remade)
    session.ledger.lost |= dict.fromkeys(event.lost, event.seq)
    gits_folders = {folder for path in event.by_git for folder in parents(path)}

    for path, edit in event.edits.items():
        _add_edit(session, event, path, edit, incidental=is_evidence)
    for path, edit in event.edits_around.items():
        if path not in gits_folders:
            # What anyone but the core does to a bundle is part of the change, to be judged.
            _add_edit(session, event, path, edit, incidental=is_evidence or not bundles.is_bundle(path))


def _add_edit(session: Session, event: FilesChanged, path: str, edit: Edit, *, incidental: bool) -> None:
    trial = session.trial
    if trial and path in trial.edits:
        return
    at_baseline = session.at_baseline or bool(trial and trial.is_baseline)
    if at_baseline and edit.before is None and path not in event.by_git:
        if not is_folder(path):
            session.by_products.append(path)
            session.left_out.add(path)
            if session.in_checkout:
                session.remade.add(path)
        return
    if trial and trial.place != "workspace":  # its end takes back whatever its commands did
        return

    uncertainty = event.uncertain.get(path, "")
    if session.in_checkout:
        incidental |= session.at_baseline
    elif session.at_baseline and not is_rule_file(path):  # no work is done yet, and you may still be typing
        incidental, uncertainty = True, "it changed during the first checks, perhaps by your hand"
    recorded = RecordedEdit(
        seq=event.seq,
        edit=edit,
        uncertainty=uncertainty,
        incidental=incidental,
        landed=not session.in_checkout,
    )

    if event.during_check and not (path.startswith(f"{FOLDER}/") or bundles.is_bundle(path)):
        uncertainty = "" if path in event.by_git else _DURING_A_CHECK
        session.ledger.add_users(path, attrs.evolve(recorded, uncertainty=uncertainty), edit)
    elif path in event.by_git:
        session.ledger.add_users(path, recorded, event.by_git[path])
    else:
        session.ledger.add(path, recorded)

    if not (incidental or is_folder(path)):  # whoever made it, the guardians judge it as the work's
        for edits in (session.touched, session.changed):
            edits[path] = Edit(edits.get(path, edit).before, edit.after)
            if edits[path].before == edit.after:
                del edits[path]


def fold_checkpoints(session: Session, event: CoreEvent) -> None:
    """Name each stored tree that differs from the one before it, and note what the store must keep."""
    session.ledger.trees.update(filter(None, _trees_in(event)))
    for edit in _edits_in(event):
        session.ledger.digests.update(side.digest for side in (edit.before, edit.after) if side)

    match event:
        case BaselineTaken():
            _add_checkpoint(session, event, event.tree, "Before the work")
        case ProcessStarted() if not session.trial:
            _add_checkpoint(
                session, event, event.tree, f"Before {event.summary}", is_stopgap=not event.titled
            )
        case EffectEnded() if event.tree and not session.trial:
            _add_checkpoint(session, event, event.tree, f"After {event.summary}", is_stopgap=not event.titled)
        case CheckoutSynced() if event.base and event.merged:
            _add_checkpoint(session, event, event.tree, "After taking in your edits")
        case CheckpointTaken():
            _add_checkpoint(session, event, event.tree, event.summary)
        case RestoreStarted():
            _add_checkpoint(session, event, event.tree, f"Before the {event.summary.lower()}")
        case AttemptFinished(outcome="passed" | "rejected") if session.verdict:
            _relabel_checkpoint(session, session.verdict.tree, event.summary.rstrip("."))
            _add_checkpoint(session, event, session.verdict.tree, event.summary.rstrip("."))


def _trees_in(event: CoreEvent) -> Iterable[str | None]:
    match event:
        case ProcessStarted():
            return event.tree, event.around
        case VerdictReached():
            return (event.verdict.tree,)
        case CheckoutSynced():
            return event.tree, event.base
        case (
            FilesChanged()
            | BaselineTaken()
            | CheckpointTaken()
            | RestoreStarted()
            | StageFinished()
            | GoalRevised()
            | FeedbackGiven()
        ):
            return (event.tree,)
    return ()


def _edits_in(event: CoreEvent) -> Iterable[Edit]:
    match event:
        case FilesChanged():
            return *event.edits.values(), *event.edits_around.values(), *event.by_git.values()
        case RestoreStarted():
            return *event.edits.values(), *event.unlanded.values()
        case RaceDecided():
            return [edit for standing in event.standings for edit in standing.edits.values()]
        case CheckoutSynced():
            return itertools.chain(*event.rebased.values())
        case WriteStarted() | TrialStarted() | LandingStarted() | VerdictReached():
            return event.edits.values()
    return ()


def _checkpoint_of(ledger: Ledger, tree: str) -> Checkpoint | None:
    """Return the last checkpoint, if it is of this tree and no edit has followed it."""
    last = ledger.checkpoints[-1] if ledger.checkpoints else None
    return last if last and last.tree == tree and last.seq >= ledger.latest else None


def _relabel_checkpoint(session: Session, tree: str, label: str) -> None:
    ledger = session.ledger
    if ledger.has_stopgap_label and (last := _checkpoint_of(ledger, tree)):
        ledger.checkpoints[-1] = attrs.evolve(
            last, label=label, steps_passed=session.steps_passed, plan=session.plan
        )
        ledger.has_stopgap_label = False


def _add_checkpoint(
    session: Session, event: Event, tree: str, label: str, *, is_stopgap: bool = False
) -> None:
    last = _checkpoint_of(session.ledger, tree)
    if last and last.steps_passed == session.steps_passed:
        return
    checkpoint = Checkpoint(
        id=session.next_checkpoint,
        time=event.time,
        label=label.partition("\n")[0],
        tree=tree,
        seq=event.seq,
        steps_passed=session.steps_passed,
        plan=session.plan,
    )
    session.ledger.checkpoints.append(checkpoint)
    session.ledger.has_stopgap_label = is_stopgap
