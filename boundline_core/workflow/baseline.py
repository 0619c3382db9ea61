"""The starting point of a run: the tree, and what the guardians make of it."""

from boundline_core.errors import counted, some
from boundline_core.journal.events.files import BaselineFinished, BaselineStarted, BaselineTaken
from boundline_core.records.capabilities import Runner
from boundline_core.records.tree import Tree
from boundline_core.runtime.effects.setup import set_up_copy
from boundline_core.runtime.ignored_files import claim_hidden_files
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.sync import leave_out_ignored


def take_baseline(runtime: Runtime) -> None:
    session, checkout = runtime.session, runtime.checkout
    claim_hidden_files(runtime)
    tree = checkout.scan()
    leave_out_ignored(runtime)
    runtime.secrets.learn_from([*tree.files, *session.left_out])
    if tree.id != session.base:
        checkout.snapshots.save(tree)
        if not session.has_begun:
            _record_base(runtime, tree)
    runtime.earlier.note_operators_files(tree)

    known = len(session.by_products)
    caches = sorted({name for runner in runtime.optional.available(Runner) for name in runner.caches})
    runtime.record(BaselineStarted(summary="The guardians take their baselines.", caches=tuple(caches)))
    with checkout.sharing(tree, judging=True):
        if tree.id == session.base:  # the work's own packages are installed when it is judged
            runtime.packages.require()
        set_up_copy(runtime)
        runtime.guardians.take_baselines()
    leave_out_ignored(runtime)
    made = tuple(session.by_products[known:])
    summary = (
        f"Left out, as by-products of the checks: {some(made, 10)}" if made else "The baselines are taken."
    )
    runtime.record(BaselineFinished(summary=summary, by_products=made))


def _record_base(runtime: Runtime, tree: Tree) -> None:
    unprotected = sorted(path for path, entry in tree.files.items() if not entry.is_protected)
    summary = f"Checkpoint {runtime.session.next_checkpoint}: {counted(len(tree.files), 'file')}."
    if unprotected:
        limit = runtime.settings.max_file_mb
        summary += f" Unprotected, as over {limit:,} MB or unreadable: {some(unprotected)}."
    runtime.record(BaselineTaken(summary=summary, tree=tree.id, unprotected=tuple(unprotected)))
