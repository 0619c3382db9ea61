"""The record of the current turn of one conversation, in one workspace."""

import contextlib
from pathlib import Path

import attrs

from boundline_plugins._shared.commands import state
from boundline_plugins.commands.integrate import repeats
from boundline_plugins.commands.integrate.hosts import Host
from boundline_plugins.commands.integrate.snapshots import Snapshot, copies_in

MOST_SECONDS = 7 * 24 * 3600
_FILE = "turn.json"


@attrs.frozen(kw_only=True)
class Turn:
    start: Snapshot  # what its change is judged against
    prompted: Snapshot  # at the user's latest message; later than `start` if that one came mid-turn
    detected: tuple[str, ...] = ()  # the checks at the start, where none is configured
    blocks: int = 0
    ended: bool = False
    deferred: bool = False  # the agent stopped while another worked on, so the change is yet to be judged
    question: str | None = None  # what a session was already waiting for
    beside_run: bool = False  # a run worked in place when it began


def folder_of(root: Path, host: Host, conversation: str) -> Path:
    """Return the folder for the record, and for the copies that its snapshots name."""
    return state.place("turns", str(root), host.name, conversation)


def read(folder: Path) -> Turn | None:
    return state.read(folder / _FILE, Turn)


def write(folder: Path, turn: Turn) -> None:
    state.write(folder / _FILE, turn)
    entries = [*turn.start.files.values(), *turn.prompted.files.values()]
    wanted = {_FILE, repeats.FILE, *(entry.digest for entry in entries if entry)}
    with contextlib.suppress(OSError):  # another conversation may be sweeping too
        copies_in(folder).keep_only(wanted)
    state.sweep(folder.parent, MOST_SECONDS)
