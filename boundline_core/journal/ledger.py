"""What a session itself did to each path, in order, and the checkpoints along the way.

A *position* is the number of an event. Restoring to one reverses the deeds after it.
A restore is made of deeds too, which is what makes it undoable.
"""

import math
from collections.abc import Collection, Iterator, Mapping

import attrs

from boundline_core.records.tasks import Plan
from boundline_core.records.tree import Edit, Entry, is_folder


@attrs.frozen(kw_only=True)
class Deed:
    seq: int
    edit: Edit
    doubt: str = ""  # why reversing it might lose what is the operator's
    aside: bool = False  # undoable, but no part of the session's change: a command's write to an ignored file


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
    deeds: dict[str, list[Deed]] = attrs.Factory(dict)
    checkpoints: list[Checkpoint] = attrs.Factory(list)
    trees: set[str] = attrs.Factory(set)  # every stored tree that the session may load again
    digests: set[str] = attrs.Factory(set)  # and all other stored content that it may need
    latest: int = 0  # the position of the last deed
    _restores: list[_Restore] = attrs.Factory(list)

    def add(self, path: str, deed: Deed) -> None:
        self.deeds.setdefault(path, []).append(deed)
        self.latest = deed.seq

    def add_restore(self, seq: int, position: int, edits: Mapping[str, Edit], kept: Collection[str]) -> None:
        self._restores.append(_Restore(seq, position, frozenset(kept)))
        for path, edit in edits.items():
            aside = path in self.deeds and self.deeds[path][-1].aside
            self.add(path, Deed(seq=seq, edit=edit, aside=aside))

    def since(self, position: int) -> dict[str, list[Deed]]:
        """The deeds after `position` that still stand, oldest first. An unbroken run of them is one."""
        found = {}
        for path in sorted(self.deeds):
            runs = list[Deed]()
            for deed in reversed(list(self._standing(path, position))):
                if runs and runs[-1].edit.after == deed.edit.before and runs[-1].doubt == deed.doubt:
                    deed = attrs.evolve(deed, edit=Edit(runs.pop().edit.before, deed.edit.after))
                if deed.edit.before != deed.edit.after:
                    runs.append(deed)
            if runs:
                found[path] = runs
        return found

    def net(self, position: int = 0, *, aside: bool = False) -> dict[str, Edit]:
        """For each file, from before its first standing deed to after its last."""
        edits = {
            path: Edit(chosen[0].edit.before, chosen[-1].edit.after)
            for path, deeds in self.since(position).items()
            if not is_folder(path) and (chosen := [deed for deed in deeds if deed.aside == aside])
        }
        return {path: edit for path, edit in edits.items() if edit.before != edit.after}

    def entry_at(self, path: str, position: float) -> Entry | None:
        """What the session knew to be at `path`."""
        done = [deed for deed in self.deeds[path] if deed.seq <= position]
        return done[-1].edit.after if done else self.deeds[path][0].edit.before

    def _standing(self, path: str, position: int) -> Iterator[Deed]:
        """Newest first. A restore and the deeds that it reversed cancel out, if all are after `position`."""
        horizon = math.inf
        history: list[_Restore | Deed] = [*self._restores, *self.deeds[path]]
        for item in sorted(history, key=lambda item: -item.seq):
            if position < item.seq <= horizon:
                if isinstance(item, Deed):
                    yield item
                elif item.position >= position and path not in item.kept:
                    horizon = item.position
