"""The `finish` call, with which an adapter archives its documents once the gate has accepted the work.

What it writes is judged and lands with the work. That is taken back if the work is reopened, so that the
adapter finds its documents where it left them.
"""

import math
from collections.abc import Iterator
from typing import Literal

from boundline_core.api import (
    BoundlineError,
    Edit,
    EditsFound,
    EffectEnded,
    Exit,
    FilesChanged,
    Flow,
    PluginEvent,
    Services,
    Task,
    parent_of,
    parents,
)
from boundline_plugins._shared.source.kinds import is_code, is_document
from boundline_plugins._shared.text.wording import gist, some
from boundline_plugins.adapters.bridge import artifacts
from boundline_plugins.adapters.bridge.handoffs import Handoffs
from boundline_plugins.adapters.bridge.ownership import BLOCKED, REMOVE, TEST, Offer, stop_in
from boundline_plugins.adapters.bridge.wire import Failure, Message

State = Literal["due", "called", "answered", "accepted"]
_BRANCH = "finishing-call"


class FinishProgressed(PluginEvent, kind="finish"):
    """How far the finishing call has come."""

    adapter: str
    state: State


def expect(offer: Offer, services: Services) -> None:
    """Note at a claim that the adapter wants the call. Any other adapter is then never even asked."""
    if offer.wants_finish and not _state(services):
        _advance("due", services)


def is_due(services: Services) -> bool:
    return _state(services) not in (None, "accepted")


def finish(offer: Offer, flow: Flow, services: Services) -> None:
    """Make the call if the gate accepts the work, and have the gate judge what it wrote."""
    if _state(services) != "answered":  # otherwise that judgement has waited for an approval
        take_back(flow, services)
        if blockers := flow.verify():
            flow.send_back(blockers)
            return
        _call(offer, flow, services)
    if blockers := flow.verify():
        why = f"What it wrote is not accepted: {some([str(each) for each in blockers], 3)}"
        raise _stop(why, "finish_rejected", TEST, flow, services)
    _advance("accepted", services)


def take_back(flow: Flow, services: Services) -> None:
    """Revert the latest call's edits, and make the call due again. A file that has changed since stays."""
    if _state(services) in (None, "due"):
        return
    files, standing = services.entries(), {}
    for path, edit in _edits(flow, services).items():
        if files.get(path) == edit.after and edit.is_protected:
            standing[path] = edit
    branch = services.branch(f"unfinish-{len(services.events_after(0))}")
    flow.revert(standing, "take back the adapter's finishing", branch)
    _advance("due", services)


def _call(offer: Offer, flow: Flow, services: Services) -> None:
    offer.require_ready("adapter_unavailable", Exit.PAUSED)
    _advance("called", services)
    if not offer.wants_finish:  # any longer
        return
    change = services.change()
    work = {file.path for file in change.files}.difference(change.paperwork)
    try:
        answer = _request(offer, flow, services)
        produced = artifacts.inside(answer.get("produced_artifacts", ()), services.root)
    except Failure as failure:
        why = f"The call failed ({failure.note}): {failure}."
        raise _stop(why, failure.failure_class, offer.remedy(failure), flow, services) from None
    if answer["status"] != "succeeded":
        why, next_command = stop_in(answer)
        code = BLOCKED if answer["status"] == "blocked" else "adapter_runtime"
        raise _stop(why, code, next_command, flow, services)
    documents = {*filter(is_document, produced), *_filed(_edits(flow, services), services)}
    flow.note_paperwork(documents - work)
    _advance("answered", services, f"{offer.name}, finish: {gist(answer['summary'], 600)}")


def _request(offer: Offer, flow: Flow, services: Services) -> Message:
    number = sum(event.state == "called" for event in services.events_of(FinishProgressed))
    handoffs = Handoffs(services)
    handoffs.restore()
    folder = f"{handoffs.folder}/finish-{number}"
    task = Task(goal=str(services.goal), feedback=services.feedback)
    request = {
        "run_id": handoffs.run_id,
        "workspace_ref": str(services.root),
        "adapter_id": offer.adapter_id,
        "config_values": offer.values,
        "context_artifacts": artifacts.give_context(folder, "finish", task, flow.steps, services),
    }
    return offer.connection.call(
        "finish",
        request,
        services=services.branch(f"{_BRANCH}-{number}"),
        scratch=services.root / folder,
        on_exit=handoffs.keep,
    )


def _filed(edits: dict[str, Edit], services: Services) -> Iterator[str]:
    """Yield the documents among these, and all but code in a folder that came or went with one.

    Any other file is work, so its checks run and an earlier approval does not cover it.
    """
    folders = {parent_of(path) for path in edits if is_document(path)}
    for path in services.files():
        if path not in edits or edits[path].before:  # it was there before, and still is
            folders.difference_update(parents(path))
    for path in edits:
        if is_document(path) or not (is_code(path) or folders.isdisjoint(parents(path))):
            yield path


def _edits(flow: Flow, services: Services) -> dict[str, Edit]:
    """Return what the latest call changed, with the ignored documents that were found to be its own."""
    progress = services.events_of(FinishProgressed)
    start = max(event.seq for event in progress if event.state == "called")
    end = min((event.seq for event in progress if event.seq > start), default=math.inf)
    edits: dict[str, Edit] = {}
    for event in FilesChanged.among(services.events_after(start)):
        if isinstance(event, EffectEnded) and f"/{_BRANCH}-" in event.key:
            edits |= event.edits
        elif isinstance(event, EditsFound) and event.seq < end:
            edits |= {path: edit for path, edit in event.edits.items() if path in flow.paperwork}
    return edits


def _stop(why: str, code: str, next_command: str, flow: Flow, services: Services) -> BoundlineError:
    take_back(flow, services)
    return BoundlineError(
        f"The work has passed, but the adapter {services.settings.adapter.name} did not finish. {why} "
        f"`boundline run` calls it again, or completes without it after `{REMOVE}`.",
        code=code,
        next_command=next_command,
        exit_code=Exit.WAITING if code == BLOCKED else Exit.REJECTED,
    )


def _state(services: Services) -> State | None:
    """Return None unless the adapter that is selected has asked for the call in this session."""
    progress = services.events_of(FinishProgressed)
    if progress and progress[-1].adapter == services.settings.adapter.name:
        return progress[-1].state
    return None


def _advance(state: State, services: Services, summary: str = "") -> None:
    services.emit(FinishProgressed(summary=summary, adapter=str(services.settings.adapter.name), state=state))
