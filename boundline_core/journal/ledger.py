"""What a session itself did to each path, in order, and the checkpoints along the way.

A *position* is the number of an event. Restoring to one reverses the edits after it.
A restore is recorded as edits too, which is what makes it undoable.
"""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import attrs

from boundline_core.records.bundles import is_bundle
from boundline_core.records.tasks import Plan
from boundline_core.records.tree import Edit, Entry, is_folder


@attrs.frozen(kw_only=True)
class RecordedEdit:
    seq: int
    edit: Edit
    uncertainty: str = ""  # why it may be the operator's, so that reversing it might lose their work
    incidental: bool = False  # undoable, but no part of the change: a command's write to an ignored file
    landed: bool = True  # it is in the user's folder, and not only in the private checkout


@attrs.frozen(kw_only=True)
class Checkpoint:
    """The files and the finished steps at one moment. The id `2.5` is the second session's fifth."""

    id: str
    time: str
    label: str
    tree: str
    seq: int
    steps_passed: int
    plan: Plan | None = attrs.field(repr=False)


@attrs.frozen
class _Restore:
    seq: int
    position: int
    kept: Collection[str]


@attrs.define
class Ledger:
    by_path: dict[str, list[RecordedEdit]] = attrs.Factory(dict)
    #: What changed in the user's folder while a command ran, and is taken to be theirs.
    users: dict[str, list[RecordedEdit]] = attrs.Factory(dict)
    lost: dict[str, int] = attrs.Factory(dict)  # the position at which each lost what no checkpoint holds
    checkpoints: list[Checkpoint] = attrs.Factory(list)
    has_stopgap_label: bool = False  # the last checkpoint is named after a mere command line
    trees: set[str] = attrs.Factory(set)  # every stored tree that the session may load again
    digests: set[str] = attrs.Factory(set)  # and all other stored content that it may need
    latest: int = 0  # the position of the last edit
    _restores: list[_Restore] = attrs.Factory(list)

    def add(self, path: str, recorded: RecordedEdit) -> None:
        self.by_path.setdefault(path, []).append(recorded)
        self.latest = recorded.seq

    def add_users(self, path: str, recorded: RecordedEdit, part: Edit) -> None:
        """Record an edit whose first `part`, or all of it, is the user's."""
        self.users.setdefault(path, []).append(attrs.evolve(recorded, edit=part))
        if part.after != recorded.edit.after:
            self.add(path, attrs.evolve(recorded, edit=Edit(part.after, recorded.edit.after)))

    def add_restore(
        self,
        seq: int,
        position: int,
        edits: Mapping[str, Edit],
        unlanded: Mapping[str, Edit],
        kept: Collection[str],
    ) -> None:
        self._restores.append(_Restore(seq, position, frozenset(kept)))
        for path in edits.keys() | unlanded.keys():
            last = self.by_path[path][-1] if path in self.by_path else None
            incidental = bool(last and last.incidental)
            sides = [(edits.get(path), True), (unlanded.get(path), False)]
            if last and not last.landed:  # the newest went first
                sides.reverse()
            for edit, landed in sides:
                if edit:
                    self.add(path, RecordedEdit(seq=seq, edit=edit, incidental=incidental, landed=landed))

    def unstored(self) -> list[str]:
        """Return the unlanded files that are too large for checkpoints, and so are only in the checkout."""
        return [path for path, edit in self.unlanded().items() if edit.after and not edit.after.is_protected]

    def unlanded_edits(self, path: str) -> list[Edit]:
        """Return a path's edits since it last landed, oldest first."""
        latest = itertools.takewhile(lambda each: not each.landed, reversed(self.by_path[path]))
        edits: list[Edit] = []
        for recorded in reversed(list(latest)):
            if edits and edits[0].before == edits[-1].after != recorded.edit.before:
                edits = []  # they were taken back, and the user's own edits have come in since
            edits.append(recorded.edit)
        return edits

    def unlanded(self) -> dict[str, Edit]:
        """Return how the private checkout differs from the user's folder as it was last seen."""
        net = {}
        for path in sorted(self.by_path):
            edits = self.unlanded_edits(path)
            if self.by_path[path][-1].incidental and is_bundle(path):  # evidence is written anew
                continue
            if edits and edits[0].before != edits[-1].after:
                net[path] = Edit(edits[0].before, edits[-1].after)
        return net

    def rebase(self, path: str, edits: Sequence[Edit]) -> None:
        """Put these in the place of a path's unlanded edits, one for one."""
        history = self.by_path[path]
        for index, edit in enumerate(edits, len(history) - len(edits)):
            history[index] = attrs.evolve(history[index], edit=edit)

    def mark_landed(self, paths: Iterable[str], *, landed: bool = True) -> None:
        for path in self.by_path.keys() & set(paths):
            self.by_path[path] = [attrs.evolve(each, landed=landed) for each in self.by_path[path]]

    def since(self, position: int) -> dict[str, list[RecordedEdit]]:
        """Return the edits after `position` that still stand, oldest first. An unbroken run is one."""
        found = {}
        for path in sorted(self.by_path):
            oldest_first = reversed(list(self._standing(path, position)))
            if runs := _joined(oldest_first):
                found[path] = runs
        return found

    def net(
        self, position: int = 0, *, incidental: bool = False, only_landed: bool = False
    ) -> dict[str, Edit]:
        """Return an edit for each file, from before its first standing edit to after its last."""
        edits = {}
        for path, runs in self.since(position).items():
            chosen = [
                run.edit for run in runs if run.incidental == incidental and (run.landed or not only_landed)
            ]
            if chosen and not is_folder(path) and chosen[0].before != chosen[-1].after:
                edits[path] = Edit(chosen[0].before, chosen[-1].after)
        return edits

    def standing_losses(self) -> list[str]:
        """Return the paths that were lost by work that no restore has taken back."""
        return [
            path
            for path, seq in sorted(self.lost.items())
            if not any(restore.position < seq < restore.seq for restore in self._restores)
        ]

    def entry_at(self, path: str, position: float) -> Entry | None:
        """Return what the session knew to be at `path`."""
        done = [recorded for recorded in self.by_path[path] if recorded.seq <= position]
        return done[-1].edit.after if done else self.by_path[path][0].edit.before

    def _standing(self, path: str, position: int) -> Iterator[RecordedEdit]:
        """Yield edits, newest first. A restore and what it reversed cancel out, if all follow `position`."""
        horizon = math.inf
        history: list[_Restore | RecordedEdit] = [*self._restores, *reversed(self.by_path[path])]
        for item in sorted(history, key=lambda item: -item.seq):
            if position < item.seq <= horizon:
                if isinstance(item, RecordedEdit):
                    yield item
                elif item.position >= position and path not in item.kept:
                    horizon = item.position


def _joined(edits: Iterable[RecordedEdit]) -> list[RecordedEdit]:
    """Join each edit to the one that it directly follows, and drop those that change nothing."""
    runs: list[RecordedEdit] = []
    for recorded in edits:
        if runs and _follows(recorded, runs[-1]):
            recorded = attrs.evolve(recorded, edit=Edit(runs.pop().edit.before, recorded.edit.after))
        if recorded.edit.before != recorded.edit.after:
            runs.append(recorded)
    return runs


def _follows(later: RecordedEdit, earlier: RecordedEdit) -> bool:
    is_alike = (later.uncertainty, later.landed) == (earlier.uncertainty, earlier.landed)
    return is_alike and later.edit.before == earlier.edit.after
