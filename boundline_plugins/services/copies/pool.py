"""The user's private checkouts: where they lie, who gets which, and freeing them."""

import itertools
import os
from collections.abc import Callable, Collection
from pathlib import Path

from boundline_core.api import BoundlineError, folders_for, pausing_when_full, pool_folders
from boundline_plugins.services.copies.hidden_folders import Placement, forget_placement
from boundline_plugins.services.copies.slot import Slot


def claim_slot(placement: Placement, top: Path, session: str | None, spared: Collection[str] = ()) -> Slot:
    """Lock a slot in the first pool that can be written and lies outside the repository at `top`."""
    for folder in placement.abandoned:
        for slot in _slots_in(folder, "*"):
            note = slot.read_note()
            if not note.is_irreplaceable:
                slot.free()
            elif note.session == session and slot.try_lock():
                return slot
    cause = "that lies inside the project"
    for folder in placement.folders:
        if not folder.is_relative_to(top):
            try:
                with pausing_when_full():
                    return _claim_in(folder, session, spared)
            except OSError as error:
                cause = f"that cannot be written ({str(error.strerror).lower()})"
    raise BoundlineError(
        f"Checkouts are kept in {pool_folders()[0]}, but {cause}.",
        code="checkout_unwritable",
        next_command="export XDG_CACHE_HOME=DIR",
    )


def _claim_in(folder: Path, session: str | None, spared: Collection[str]) -> Slot:
    """Lock the session's own slot, or one that no session has, or one that can be spared, or a new one."""
    notes = {slot: slot.read_note() for slot in _slots_in(folder, "*")}
    own = [slot for slot, note in notes.items() if session and note.session == session]
    idle = [slot for slot, note in notes.items() if note.session is None]
    others = [slot for slot, note in notes.items() if not (note.session in spared or note.is_irreplaceable)]
    numbered = (Slot(folder / str(number)) for number in itertools.count(1))
    new = (slot for slot in numbered if not slot.folder.exists())
    return next(slot for slot in itertools.chain(own, idle, others, new) if slot.try_lock())


def keep_under_cap(cap: int, own: Slot, own_size: Callable[[], int]) -> None:
    """Delete other checkouts, of any workspace, until they and one's own take at most `cap` bytes.

    Those that no session has go first, and among them those that were unused for longest.
    """
    others = [slot for slot in _all_slots() if slot.folder != own.folder]
    if not others:  # so one's own need not be measured
        return
    excess = sum(slot.size() for slot in others) + own_size() - cap
    for slot in sorted(others, key=lambda slot: (bool(slot.read_note().session), slot.last_used())):
        if excess > 0 and not slot.read_note().is_irreplaceable:
            excess -= slot.free()


def free_checkouts(workspace: Path, pruned: Collection[str]) -> int:
    """Delete a workspace's checkouts, and those whose workspace is gone. Return the bytes that were freed.

    One that is irreplaceable stays until its session is among the `pruned`.
    """
    forget_placement(workspace)
    own, freed = folders_for(workspace), 0
    for slot in _all_slots():
        note = slot.read_note()
        if slot.folder.parent in own:
            is_needless = not note.is_irreplaceable or note.session in pruned
        else:
            is_needless = not os.path.isdir(note.workspace)
        if is_needless:
            freed += slot.free()
    return freed


def _all_slots() -> list[Slot]:
    return [slot for pool in pool_folders() for slot in _slots_in(pool, "*/*")]


def _slots_in(folder: Path, pattern: str) -> list[Slot]:
    found = sorted(folder.glob(pattern)) if os.path.isdir(folder) else []
    return [Slot(each) for each in found if each.name.isdecimal() and os.path.isdir(each)]
