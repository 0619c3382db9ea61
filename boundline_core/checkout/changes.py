"""A session's change as the records that guardians and people see."""

from collections.abc import Mapping

from boundline_core.checkout.checkout import Checkout
from boundline_core.errors import BoundlineError
from boundline_core.journal.session import Session
from boundline_core.records.changes import Change, FileChange
from boundline_core.records.tree import UNPROTECTED, Edit, Entry, Tree


def change_to(checkout: Checkout, tree: Tree) -> Change:
    """Return the whole change, if `tree` is its result."""
    session = checkout.session
    edits = checkout.edits_since_base(tree)
    work = edits.keys() - session.planning_documents
    since_last_step = checkout.tree(str(session.accepted)).edits_to(tree)
    return Change(
        files=file_changes(checkout, edits),
        base=str(session.base),
        tree=tree.id,
        accepted=str(session.accepted),
        recent=tuple(path for path in since_last_step if path in work),
        paperwork=tuple(sorted(edits.keys() - work)),
        plan=session.plan,
    )


def file_changes(checkout: Checkout, edits: Mapping[str, Edit]) -> tuple[FileChange, ...]:
    files = []
    for path, edit in sorted(edits.items()):
        before = as_stored(checkout, path, edit.before)
        files.append(FileChange(path=path, before=before, after=edit.after, read=checkout.snapshots.get))
    return tuple(files)


def as_stored(checkout: Checkout, path: str, entry: Entry | None) -> Entry | None:
    """Return `entry`, as unprotected if it is an ignored file's and the private store is not here."""
    if entry and entry.is_protected and path not in checkout.disk.listed and path not in checkout.base.files:
        try:
            checkout.snapshots.get(entry.digest)
        except BoundlineError:
            return Entry(f"{UNPROTECTED}{entry.digest}", entry.mode)
    return entry


def last_known_tree(checkout: Checkout) -> Tree:
    """Return the latest checkpoint, with the session's own edits since."""
    ledger = checkout.session.ledger
    if not ledger.checkpoints:
        return Tree({})
    latest = ledger.checkpoints[-1]
    return checkout.tree(latest.tree).after(ledger.net(latest.seq))


def replaced_file(session: Session, path: str, found: Entry | None) -> Entry | None:
    """Return the plain file that a write replaces, even if the session has deleted it first."""
    entry = found
    if not entry and path in session.touched:
        entry = session.ledger.by_path[path][-1].edit.before
    return entry if entry and entry.is_protected and not entry.is_link else None
