"""Having a second worker do a task beside the first, in its own checkout of the files before the work."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TypeVar

import attrs

from boundline_core.checkout.changes import file_changes, journalled_tree
from boundline_core.checkout.repository import read_head
from boundline_core.errors import BoundlineError, Diverged, Suspend
from boundline_core.journal.events.checkouts import CheckoutSynced
from boundline_core.journal.events.files import BaselineTaken, PathsLeftOut
from boundline_core.journal.events.sessions import SessionStarted, StageInterrupted
from boundline_core.journal.nested import NestedJournal
from boundline_core.journal.replay import replay
from boundline_core.records.changes import Patch
from boundline_core.records.tasks import Outcome, Plan, Step, Task
from boundline_core.runtime import recovery
from boundline_core.runtime.effects import Effects
from boundline_core.runtime.effects.effect import Scope
from boundline_core.runtime.effects.setup import set_up_copy
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import Services
from boundline_core.runtime.sync import leave_out_ignored
from boundline_core.storage import fingerprint
from boundline_core.system import threads
from boundline_core.workflow.context import with_context

T = TypeVar("T")


def examine(runtime: Runtime, instructions: str, number: int, meanwhile: Callable[[], T]) -> tuple[Patch, T]:
    """Return what the examiner has changed, and what `meanwhile` returns. If one stops, the other goes on."""
    stops: list[Suspend | BoundlineError] = []

    @contextlib.contextmanager
    def noting_stops() -> Iterator[None]:
        try:
            yield
        except (Suspend, BoundlineError) as stop:
            stops.append(stop)

    with contextlib.closing(_open(runtime, number)) as side:
        try:
            work = noting_stops()(lambda: _work(side, runtime, instructions))
            with threads.in_background(work) as thread, noting_stops():
                result = meanwhile()
        finally:
            recovery.settle_effects(side)
        if stops:
            raise stops[-1]  # of two questions, the later is the one that waits
        assert thread.result
        files = file_changes(runtime.checkout, side.session.touched)
    return Patch(number=number, outcome=thread.result, files=files), result


def _open(runtime: Runtime, number: int) -> Runtime:
    """Return the examiner's runtime. It has its own session, but spends and asks through this one."""
    session = runtime.session
    name = f"examiner-{number}-{fingerprint(session.goal)[:8]}"  # a revised goal is examined anew
    journal = NestedJournal(runtime.writer, name, "Examiner")
    rules = runtime.selection.examiner().rules
    side = Runtime(runtime.layout, rules, journal, replay(f"{session.id}.{name}", journal.events))
    side.budget, side.approvals = runtime.budget, runtime.approvals
    if not journal.events:
        side.record(
            SessionStarted(
                summary="",
                goal=str(session.goal),
                briefs=session.briefs,
                by_products=(),
                flags={},
                private=True,
            )
        )
    if not side.session.base:
        side.record(PathsLeftOut(summary="", paths=tuple(sorted(session.left_out))))
        side.record(BaselineTaken(summary="", tree=str(session.base), unprotected=()))
    recovery.settle_effects(side)
    return side


def _work(side: Runtime, runtime: Runtime, instructions: str) -> Outcome:
    selection, goal = side.selection, str(side.session.goal)

    def work(services: Services) -> Outcome:
        _enter_checkout(side, runtime)
        step = Step(intent=goal)
        task = Task(goal=goal, plan=Plan(steps=(step,)), step=step, argument=selection.worker_argument)
        task = with_context(side, services, task)  # which is searched for by the goal alone
        with services.calling(selection.worker()) as theirs:
            task = attrs.evolve(task, goal=instructions, plan=None, role="examiner")
            outcome = selection.worker().work(task, theirs)
        side.checkout.copy.hand_to(None)
        return outcome

    while True:
        services = Services(Effects(Scope(side, f"examiner.{side.session.round}")), selection.worker())
        try:
            with side.checkout.noticing_loss():
                return services.remember("examination", Outcome, work)
        except Diverged:
            side.record(StageInterrupted(summary="It starts afresh.", stage="examiner"))


def _enter_checkout(side: Runtime, runtime: Runtime) -> None:
    """Make the checkout from the journal alone. The user's folder may have the other worker's edits."""
    checkout, synced = side.checkout, runtime.session.synced
    tree = journalled_tree(checkout) if side.session.synced else checkout.base
    checkout.update_copy()
    side.packages.note_copy(checkout.scan_with(tree.files), tree)
    checkout.change_to(tree)
    side.record(
        CheckoutSynced(
            summary="",
            path=str(checkout.root),
            tree=checkout.snapshots.save(tree).id,
            head=synced.head if synced else read_head(side.layout.home),
        )
    )
    checkout.copy.hand_to(side.session.id)
    leave_out_ignored(side)
    side.secrets.learn_from([*tree.files, *side.session.left_out])
    side.earlier.note_operators_files(checkout.base)
    side.packages.require()
    set_up_copy(side)
