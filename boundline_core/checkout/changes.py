"""A session's change as the records that guardians and people see."""

from collections.abc import Mapping

from boundline_core.checkout.checkout import Checkout
from boundline_core.errors import BoundlineError
from boundline_core.journal.session import Session
from boundline_core.layout import FOLDER
from boundline_core.records.bundles import is_bundle
from boundline_core.records.changes import Change, FileChange
from boundline_core.records.tree import UNPROTECTED, Edit, Entry, Tree, files_in, inverted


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
    if not entry and path in session.touched and path in session.ledger.by_path:
        entry = session.ledger.by_path[path][-1].edit.before
    return entry if entry and entry.is_protected and not entry.is_link else None


def journalled_tree(checkout: Checkout) -> Tree:
    """Return what the session's private checkout holds, according to the journal alone."""
    synced, edits = checkout.session.synced, {}
    assert synced
    for path, history in checkout.session.ledger.by_path.items():
        last = history[-1]
        if last.seq > synced.seq and not (last.incidental and is_bundle(path)):
            edits[path] = last.edit
    tree = checkout.snapshots.cached(synced.tree) or checkout.tree(synced.tree)
    return tree.after(edits) if edits else tree


def users_edits(checkout: Checkout, tree: Tree, unlanded: Mapping[str, Edit] = {}) -> dict[str, Edit]:
    """Return how the user's folder differs from the checkout's `tree` without its `unlanded` edits."""
    expected = tree.after(inverted(unlanded))
    found = checkout.home.scan([*expected.files, *files_in(unlanded)], checkout.session.left_out)
    edits = {}
    for path, edit in expected.edits_to(found).items():
        is_settings = path.startswith(f"{FOLDER}/") and path not in unlanded
        was_never_copied = not edit.before and edit.after and not checkout.home.is_readable(path)
        if not (is_settings or was_never_copied):
            edits[path] = edit
    return edits
