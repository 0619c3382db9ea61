"""Taking one Canon run as far as it goes now. Each `start` makes a new run, so a known one is refreshed."""

import hashlib
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from boundline_core.api import Git, Services, StateChanged, write_atomically
from boundline_plugins._shared.sessions.initial_files import Unreadable
from boundline_plugins.stages.canon import client, packets, records
from boundline_plugins.stages.canon.client import Message, Options, advice_to_set, blocked
from boundline_plugins.stages.canon.decisions import Decision, decide
from boundline_plugins.stages.canon.records import Record

LEAST_WAIT, LONGEST_PAUSE = 3, 30  # seconds: for a run that is `running`, and between two refreshes


class RunState(NamedTuple):
    decision: Decision
    response: Message
    evidence_files: dict[str, str]


def request_for(goal: str, options: Options, services: Services) -> Message:
    """Return the request to Canon. Its attempt id is a hash of the rest, and of the inputs' content."""
    root, inputs = services.workspace, list(options.inputs or _briefs(services))
    if not inputs:
        message = (
            "Canon needs a brief. Give one with the goal, as `--brief FILE`, or name it in the settings."
        )
        raise blocked("input_missing", message, advice_to_set("inputs"))
    if not (owner := options.owner or _git_user(root)):
        message = "Canon needs the name of a person who owns the change, and git knows none."
        raise blocked("owner_missing", message, advice_to_set("owner"))
    request = {
        "adapter_schema_version": "v1",
        "stage_key": f"plan:{options.mode}",
        "goal": goal,
        "mode": options.mode,
        "system_context": options.system_context,
        "risk": options.risk,
        "zone": options.zone,
        "owner": owner,
        "workspace_ref": str(root),
        "input_documents": [{"path": path} for path in inputs],
    }
    digest = hashlib.sha256(json.dumps(request).encode())
    for path in inputs:
        for file in filter(Path.is_file, [root / path, *sorted((root / path).rglob("*"))]):
            with file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    return {"governance_attempt_id": digest.hexdigest()[:16], **request}


def known_run(request: Message, workspace: Path) -> str | None:
    return next((each.run_ref for each in records.latest_first(workspace) if each.request == request), None)


def govern(request: Message, run_ref: str | None, options: Options, services: Services) -> RunState:
    """Refresh `run_ref`, or without one start a run. Then ask again while it waits, up to `options.wait`."""

    def fresh_services() -> Services:  # what Canon said before a pause may no longer hold
        return services.branch(f"at-{len(services.events_after(0))}")

    def refresh(run_ref: str) -> RunState:
        response = client.ask("refresh", {**request, "run_ref": run_ref}, options, fresh_services())
        return _state_of(request, response, services)

    client.require_compatible(client.capabilities(options, fresh_services()), request["mode"])
    if run_ref:
        state = refresh(run_ref)
    else:  # after a crash it is replayed, and after a stop it is made again
        stops = sum(bool(change.reason) for change in services.events_of(StateChanged))
        once = services.branch(f"start-{request['governance_attempt_id']}-{stops}")
        state = _state_of(request, client.ask("start", request, options, once), services)
    began, pause = time.monotonic(), 1
    while state.decision.action == "wait" and (run_ref := state.response.get("run_ref")):
        limit = max(options.wait, LEAST_WAIT) if state.decision.code == "running" else options.wait
        if (left := began + limit - time.monotonic()) <= 0:
            break
        services.progress(f"Waiting for Canon's run {run_ref}")
        time.sleep(min(pause, left))
        pause = min(2 * pause, LONGEST_PAUSE)
        state = refresh(run_ref)
    return state


def _state_of(request: Message, response: Message, services: Services) -> RunState:
    decision = decide(response, request["mode"])
    documents = {}
    if decision.action == "continue":
        try:
            documents = packets.read(services.workspace, response)
        except Unreadable as cause:
            message = f"Canon calls its packet reusable, but {cause}."
            decision = Decision("block", "packet_unusable", message, "boundline govern start")
    if "run_ref" not in response:
        return RunState(decision, response, {})
    record = Record(
        request=request, run_ref=response["run_ref"], status=response["status"], documents=documents
    )
    records.save(services.workspace, record)
    return RunState(decision, response, packets.promoted(record, response, services.settings.evidence))


def _briefs(services: Services) -> Iterator[str]:
    """Yield the path of each brief. Canon reads only inside its folder, so one from elsewhere is copied."""
    root = services.workspace
    for number, brief in enumerate(services.briefs, 1):
        file = (root / brief.origin).resolve()
        if not (file.is_relative_to(root) and file.is_file()):
            file = root / records.FOLDER / f"brief-{number}.md"
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, brief.text.encode())
        yield file.relative_to(root).as_posix()


def _git_user(root: Path) -> str:
    name = Git(root).output("config", "user.name") or b""
    return name.decode(errors="replace").strip()
