"""Squaring the journal with the disk after a crash or an interruption."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from boundline_core.checkout import by_products, writes
from boundline_core.checkout.surroundings import around, moved_in
from boundline_core.errors import some
from boundline_core.journal.events.base import Event
from boundline_core.layout import Layout
from boundline_core.records.convert import load
from boundline_core.records.models import Usage
from boundline_core.records.results import CommandResult
from boundline_core.records.tree import Edit, Tree, files_in, is_folder
from boundline_core.runtime.approvals import consent
from boundline_core.runtime.runtime import Runtime
from boundline_core.system import processes

_CRASH = "it changed around a crash, perhaps by your hand"


def end_strays(layout: Layout) -> None:
    """End the processes of a run that died."""
    for tag in _tags(layout):
        processes.end_processes(tag)


def after_crash(runtime: Runtime) -> None:
    take_back(runtime)
    settle_effects(runtime)
    end_trial(runtime)
    abandon_restore(runtime)
    by_products.bring_back(runtime.layout)
    for tag in _tags(runtime.layout):
        processes.forget(tag)


def take_back(runtime: Runtime) -> None:
    """End the host's turn. Whatever has changed since it began is the worker's doing."""
    if started := runtime.session.handed_over:
        data, after = started.data, runtime.checkpoint()
        edits, beside = runtime.tree(data["tree"]).edits_to(after), runtime.tree(data["around"])
        others = beside.edits_to(_around_now(runtime, beside))
        runtime.conceal_secrets_in([*edits, *others])
        runtime.record(
            "effect.finished",
            f"{started.summary} (changed {some(edits) or 'nothing'})",
            **_identity(started),
            result=CommandResult(exit_code=0, output="", changed=tuple(sorted({*data["earlier"], *edits}))),
            tree=after.id,
            edits=edits,
            edits_around=others,
        )


def settle_effects(runtime: Runtime) -> None:
    """Close each effect that has an intent but no result, keeping track of what it did to the files."""
    for started in list(runtime.session.unfinished.values()):
        if started is runtime.session.handed_over:
            continue
        kind = started.data["effect"]
        facts = {"write": _of_write, "run": _of_run, "ask": _of_ask}[kind](runtime, started)
        if "result" in facts:
            runtime.record("effect.finished", started.summary, **_identity(started), **facts)
        else:
            summary = f"{started.summary} (cut short)"
            runtime.record("effect.abandoned", summary, **_identity(started), **facts)
        if "agent" in started.data:
            _book_agent(runtime, started)
        if kind == "run":
            processes.forget(runtime.layout.running / started.data["tag"])


def end_trial(runtime: Runtime) -> None:
    """Bring back the files that a trial replaced, asking about any that has changed since."""
    if not runtime.session.trial:
        return
    strays = files_in(writes.put_back(runtime.disk, runtime.session.trial, runtime.checkpoints.get))
    question = (
        f"{some(strays)} changed while another version was being tried in its place. "
        "Approve to put back what was there before; reject to keep what is there now."
    )
    if strays and consent(runtime, ["trial", strays], question) is None:
        label = f"Before {some(strays)} was put back"
        runtime.record("checkpoint.taken", label, tree=runtime.checkpoint().id)
        writes.apply(runtime.disk, strays, runtime.checkpoints.get)
    runtime.record("trial.finished", "The files are back.")


def abandon_restore(runtime: Runtime) -> None:
    """A restore happens whole or not at all."""
    if runtime.session.restoring:
        edits = load(runtime.session.restoring.data["edits"], dict[str, Edit])
        writes.put_back(runtime.disk, edits, runtime.checkpoints.get)
        runtime.record(
            "restore.abandoned", "A restore did not finish, so the files are as they were before it."
        )


def own_lost_edits(runtime: Runtime) -> None:
    """Where a journal's end is lost, so is the knowledge of who made the latest edits."""
    if runtime.session.base and (edits := runtime.last_known().edits_to(tree := runtime.checkpoint())):
        summary = f"Changed since the last good event, by the session or by you: {some(edits)}."
        runtime.record("edits.found", summary, edits=edits, doubts=dict.fromkeys(edits, _CRASH), tree=tree.id)


def _of_ask(runtime: Runtime, started: Event) -> dict[str, Any]:
    """A request that was sent may be billed, even if nobody heard the reply."""
    return dict(started.data["estimate"])


def _of_write(runtime: Runtime, started: Event) -> dict[str, Any]:
    edits = load(started.data["edits"], dict[str, Edit])
    if writes.is_applied(runtime.disk, edits):
        return {"result": None, "edits": edits}
    writes.put_back(runtime.disk, edits, runtime.checkpoints.get)
    return {}


def _of_run(runtime: Runtime, started: Event) -> dict[str, Any]:
    """What a command did. What was written after it had ended is someone else's."""
    data, root = started.data, runtime.layout.root
    tag, is_check = runtime.layout.running / data["tag"], data["on_resume"] == "rerun"
    ending, doubts = processes.ending(tag), dict[str, str]()

    def its_own(edits: Mapping[str, Edit]) -> Iterator[tuple[str, Edit]]:
        for path, edit in edits.items():
            if any(deed.seq > started.seq for deed in runtime.session.ledger.deeds.get(path, ())):
                continue  # a command that ran beside this one has answered for it
            if ending and _changed_at(root / path) <= ending.time_ns:
                yield path, edit
            elif not (is_check or (ending and (path.rstrip("/") in ending.untouched or not edit.before))):
                doubts[path] = _CRASH
                yield path, edit

    before, beside, after = runtime.tree(data["tree"]), runtime.tree(data["around"]), runtime.checkpoint()
    edits = dict(its_own(before.edits_to(after)))
    others = dict(its_own(beside.edits_to(_around_now(runtime, beside))))
    if tag.exists():
        doubts |= moved_in(runtime, edits, processes.began_ns(tag), before, beside)
    facts = {"tree": after.id, "edits": edits, "edits_around": others, "doubts": doubts}
    needs_output = is_check or data.keys() & {"turn", "agent"}
    if ending is None or ending.exit_code is None or needs_output:
        return facts
    output = "[The command had ended, but its output was lost in an interruption.]"
    return {**facts, "result": CommandResult(exit_code=ending.exit_code, output=output, changed=tuple(edits))}


def _book_agent(runtime: Runtime, started: Event) -> None:
    """What it had last said that it used, unless that is booked."""
    told = [each for each in runtime.journal.events[started.seq :] if each.kind.startswith("usage.")]
    if told and told[-1].kind == "usage.noted":
        runtime.budget.book(load(told[-1].data["usage"], Usage), started.data["key"])


def _identity(started: Event) -> dict[str, str]:
    return {key: started.data[key] for key in ("effect", "key", "request")}


def _around_now(runtime: Runtime, beside: Tree) -> Tree:
    return runtime.save(around(runtime, [path for path in beside.files if not is_folder(path)]))


def _changed_at(path: Path) -> int:
    """For a file that is gone, the folder that held it tells."""
    place = next(each for each in (path, *path.parents) if each.is_symlink() or each.exists())
    return place.lstat().st_ctime_ns


def _tags(layout: Layout) -> list[Path]:
    return [file for file in layout.running.iterdir() if "." not in file.name]
