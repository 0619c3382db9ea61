"""After completion: writing the evidence, and then making the commit that was asked for."""

from boundline_core.checkout import writes
from boundline_core.checkout.paths import locate
from boundline_core.configuration.layers import Table
from boundline_core.errors import BoundlineError, EffectError, pausing_when_full
from boundline_core.journal.events.combinations import LandedTogether
from boundline_core.journal.events.effects import Identity, WriteFinished, WriteStarted
from boundline_core.journal.status import project_status
from boundline_core.records import bundles
from boundline_core.records.capabilities import Service
from boundline_core.records.protocols import Bundles
from boundline_core.records.tree import Edit, Entry
from boundline_core.runtime import recovery
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.sync import sync
from boundline_core.workflow.commit import commit, commit_on_branch, resume_branch


def finish(runtime: Runtime, typed: Table) -> None:
    """Write the evidence and make the commit. A later `run` does so, if this one cannot."""
    if runtime.session.in_checkout and not runtime.session.branch:  # the result is to be a branch
        if resume_branch(runtime):
            return
        if not runtime.checkout.in_copy:
            sync(runtime)
    elif runtime.session.in_checkout:
        return

    is_part = isinstance(runtime.journal.latest, LandedTogether)  # whose evidence is its combination's
    if runtime.settings.evidence and not (runtime.session.evidence or is_part):
        with runtime.optional.tolerating("services.bundles"):
            try:
                with pausing_when_full():
                    _write_bundle(runtime)
            except (OSError, EffectError) as error:
                recovery.settle_effects(runtime)
                cause = f"{error.strerror}." if isinstance(error, OSError) else error
                message = f"No evidence was written in {runtime.settings.evidence}: {cause}"
                raise BoundlineError(message, code="evidence_failed", next_command="boundline run") from error
    if runtime.session.in_checkout:
        commit_on_branch(runtime)
        return

    # The operator's own edits are committed only on their word, and not by a remembered flag.
    is_wanted = typed.get("commit") if runtime.session.is_touched_up else runtime.settings.commit
    if is_wanted and not runtime.session.commit:
        commit(runtime)


def _write_bundle(runtime: Runtime) -> None:
    """Write it as an effect, so that recovery finishes it or takes it back."""
    session, checkout = runtime.session, runtime.checkout
    first = runtime.journal.events[0]
    name = bundles.name_of(str(session.id), first.time, first.data)
    folder = locate(checkout.root, f"{runtime.settings.evidence}/{name}")
    with checkout.sharing(checkout.scan()), runtime.plugins.blame(runtime.plugins.get(Service, "bundles")):
        texts = runtime.services.get(Bundles).compose(project_status(session), folder)
    if session.verdict and checkout.scan().id != session.verdict.tree:
        raise EffectError("files have changed since they were judged.")

    edits = {}
    for name, text in zip(bundles.NAMES, texts, strict=True):
        path = f"{folder}/{name}"
        if before := checkout.disk.entry(path):
            checkout.snapshots.put(checkout.disk.content(path))
        edits[path] = Edit(before, Entry(checkout.snapshots.put(text.encode()), writes.NEW_FILE))
    edits = writes.with_folders(checkout.disk, edits)

    summary, identity = f"write {folder}", Identity(effect="write", key=bundles.KEY, request=folder)
    runtime.record(WriteStarted(summary=summary, **identity, edits=edits))
    checkout.apply(edits)
    runtime.record(WriteFinished(summary=summary, **identity, edits=edits, result=None))
