"""What a session has changed, in all or between two checkpoints, and what it could not protect."""

import functools
import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from boundline_core.checkout.changes import last_known_tree
from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.surroundings import loose_ignored_files
from boundline_core.errors import BoundlineError
from boundline_core.journal.ledger import Checkpoint
from boundline_core.journal.session import Session
from boundline_core.records.bundles import is_bundle
from boundline_core.records.changes import FileChange
from boundline_core.records.status import for_session
from boundline_core.records.tree import Edit, Tree, is_folder, outside


class Moment(NamedTuple):
    """A point in a session, and the files as they were then."""

    checkout: Checkout
    position: float
    tree: Tree


def at_checkpoint(checkout: Checkout, checkpoint: Checkpoint) -> Moment:
    return Moment(checkout, checkpoint.seq, checkout.tree(checkpoint.tree))


def at_end(checkout: Checkout) -> Moment:
    """Return the last that a session knew of the files."""
    return Moment(checkout, math.inf, last_known_tree(checkout))


def session_diff(checkout: Checkout) -> tuple[FileChange, ...]:
    """Return what a session has changed, apart from writing its evidence."""
    session = checkout.session
    incidental = {
        path: edit for path, edit in session.ledger.net(incidental=True).items() if not is_bundle(path)
    }
    return _for_display(checkout, incidental | session.changed)


def racers_diff(checkout: Checkout, number: int) -> tuple[FileChange, ...]:
    race = checkout.session.race
    for standing in race.standings if race else ():
        if standing.number == number:
            return _for_display(checkout, standing.edits)
    message = f"The race has no racer {number}." if race else "This session has had no race."
    status = for_session("boundline status", checkout.session.number)
    raise BoundlineError(message, code="racer_unknown", next_command=status)


def diff_between(start: Moment, end: Moment) -> tuple[FileChange, ...]:
    sessions = start.checkout.session, end.checkout.session
    before, after = _with_ignored_files(start, sessions), _with_ignored_files(end, sessions)
    return _for_display(end.checkout, before.edits_to(after))


def unprotected_paths(checkout: Checkout) -> list[str]:
    """Return the files and ignored folders whose content the latest checkpoint does not hold."""
    session, tree = checkout.session, last_known_tree(checkout)
    too_large = [path for path, entry in tree.files.items() if not entry.is_protected]
    saved = {*tree.files, *session.ledger.by_path, *loose_ignored_files(checkout, tree)}
    caches = tuple(f"/{name}/" for name in session.caches)
    ignored = [path for path in session.left_out - saved if not f"/{path}".endswith(caches)]
    return sorted(too_large) + sorted(ignored)


def _with_ignored_files(moment: Moment, sessions: Iterable[Session]) -> Tree:
    """Add the ignored files that these sessions edited, as such a file is in no tree until then."""
    files = dict(moment.tree.files)
    for session in sessions:
        ledger, position = session.ledger, _position_in(session, moment)
        for path in ledger.by_path.keys() - outside(ledger.by_path, session.left_out):
            if path not in files and not is_folder(path) and (entry := ledger.entry_at(path, position)):
                files[path] = entry
    return Tree(files)


def _position_in(session: Session, moment: Moment) -> float:
    """A moment of another session lies before all of this one's events, or after them."""
    number = moment.checkout.session.number
    if number == session.number:
        return moment.position
    return -math.inf if number < session.number else math.inf


def _for_display(checkout: Checkout, edits: Mapping[str, Edit]) -> tuple[FileChange, ...]:
    """Return the files of a diff. A notice stands for an ignored file's content that is not here."""

    def read(path: str, digest: str) -> bytes:
        try:
            return checkout.snapshots.get(digest)
        except BoundlineError:
            if not checkout.ignored_among([path]):
                raise
            return (
                f"[This version, {digest[:12]}, was kept outside the workspace, and is not here.]\n".encode()
            )

    return tuple(
        FileChange(path=path, before=edit.before, after=edit.after, read=functools.partial(read, path))
        for path, edit in sorted(edits.items())
    )
