"""A worker beside the session's own, with its own checkout and a journal inside the session's."""

import contextlib
from collections.abc import Callable, Iterator, Mapping

import attrs

from boundline_core.checkout.changes import journalled_tree
from boundline_core.checkout.repository import read_head
from boundline_core.errors import Diverged
from boundline_core.journal.events.checkouts import CheckoutSynced
from boundline_core.journal.events.files import BaselineTaken, PathsLeftOut
from boundline_core.journal.events.sessions import SessionStarted, StageInterrupted
from boundline_core.journal.nested import NestedJournal
from boundline_core.journal.replay import replay
from boundline_core.plugins.selection import Selection
from boundline_core.records.tasks import Outcome, Task
from boundline_core.records.tree import Edit
from boundline_core.runtime import recovery
from boundline_core.runtime.effects import Effects, files
from boundline_core.runtime.effects.effect import Scope
from boundline_core.runtime.effects.setup import set_up_copy
from boundline_core.runtime.reset import take_workers_files
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import Services
from boundline_core.runtime.sync import leave_out_ignored


@attrs.frozen
class Side:
    """It has a session of its own, but spends and asks through the `main` one."""

    runtime: Runtime
    main: Runtime

    def work(
        self, scope: str, task_for: Callable[[Services], Task], start: Mapping[str, Edit] = {}
    ) -> Outcome:
        """Have the worker do a task, on the files before the work with the `start` edits."""
        side, worker = self.runtime, self.runtime.selection.worker()

        def work(services: Services) -> Outcome:
            self._enter_checkout()
            if start:
                summary = "take over the work so far"
                files.move(Scope(side, "start").next_effect("write", summary, summary), start)
            task = attrs.evolve(task_for(services), argument=side.selection.worker_argument)
            with services.calling(worker) as theirs:
                outcome = worker.work(task, theirs)
            take_workers_files(side)
            side.checkout.copy.hand_to(None)
            return outcome

        while True:
            services = Services(Effects(Scope(side, f"{scope}.{side.session.round}")), worker)
            try:
                with side.checkout.noticing_loss():
                    return services.remember("finished", Outcome, work)
            except Diverged:
                side.record(StageInterrupted(summary="It starts afresh.", stage=scope))

    def _enter_checkout(self) -> None:
        """Make the checkout from the journal alone. The user's folder may have another worker's edits."""
        side, checkout, synced = self.runtime, self.runtime.checkout, self.main.session.synced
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


@contextlib.contextmanager
def open_side(main: Runtime, selection: Selection, name: str, title: str) -> Iterator[Side]:
    """Begin or resume the side with this name. Its events are shown under the `title`."""
    session, journal = main.session, NestedJournal(main.writer, name, title)
    side = Runtime(main.layout, selection.rules, journal, replay(f"{session.id}.{name}", journal.events))
    side.budget, side.allowances, side.approvals = main.budget, main.allowances, main.approvals
    with contextlib.closing(side):
        if not journal.events:
            goal, briefs = str(session.goal), session.briefs
            side.record(
                SessionStarted(summary="", goal=goal, briefs=briefs, by_products=(), flags={}, private=True)
            )
        if not side.session.base:
            side.record(PathsLeftOut(summary="", paths=tuple(sorted(session.left_out))))
            side.record(BaselineTaken(summary="", tree=str(session.base), unprotected=()))
        recovery.settle_effects(side)
        try:
            yield Side(side, main)
        finally:
            recovery.settle_effects(side)
