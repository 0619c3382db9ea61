"""The `govern` stage: the run goes on only with a reusable packet, whose authority chooses the council."""

from pathlib import Path
from typing import Literal

from boundline_core.api import BoundlineError, Exit, Flow, PluginEvent, Revision, Services, Stage, hookimpl
from boundline_plugins._shared.sessions.review_events import CouncilRequired
from boundline_plugins._shared.text.wording import count
from boundline_plugins.stages.canon import client, packets, runs
from boundline_plugins.stages.canon.client import Message, Options
from boundline_plugins.stages.canon.decisions import authority


class CanonAnswered(PluginEvent, kind="ruled"):
    """Canon has said how its run stands."""

    action: Literal["continue", "wait", "block"]  # what the stage does about it
    request: Message  # as it was sent to Canon
    run_ref: str | None  # Canon's name for its run


def ready(services: Services) -> None:
    if services.options.required:
        client.command_words(services.options, services.workspace)


def run(flow: Flow, services: Services) -> None:
    options: Options = services.options
    try:
        client.command_words(options, services.workspace)
    except BoundlineError:
        if options.required:
            raise
        summary = "Going on ungoverned, as Canon is not installed."
        services.emit(
            CouncilRequired(summary=summary, council="none", stop="proceed", why="Canon is not installed")
        )
        return
    request = runs.request_for(str(services.goal), options, services)
    run_ref = runs.known_run(request, services.workspace)
    state = runs.govern(request, run_ref, options, services)
    if run_ref and state.decision.code == "run_not_found":
        state = runs.govern(request, None, options, services)
    decision, response, files = state
    summary = f"Canon's status is {response['status']}."
    services.emit(
        CanonAnswered(
            summary=summary, action=decision.action, request=request, run_ref=response.get("run_ref")
        )
    )
    if decision.action != "continue":
        exit_code = Exit.WAITING if decision.action == "wait" else Exit.PAUSED
        raise BoundlineError(
            decision.message,
            code=f"canon_{decision.code}",
            next_command=decision.next_command,
            exit_code=exit_code,
        )
    if services.in_copy:
        packets.copy(services.workspace, response, services.root)
    _promote(files, flow, services)
    found = authority(response, options.mode)
    assert found
    summary = f"Canon's run {response['run_ref']} calls the council {found.council}."
    if files:  # each document has its lineage beside it
        summary += f" The evidence has its {count(len(files) // 2, 'document')}."
    services.emit(CouncilRequired(summary=summary, council=found.council, stop=found.stop, why=found.why))


def _promote(files: dict[str, str], flow: Flow, services: Services) -> None:
    def revision(path: str) -> Revision:
        return Revision(path, lambda _: files[path])

    flow.note_paperwork(files)
    if stale := [path for path in files if not _has_text(services.root / path, files[path])]:
        services.branch(f"promote-{len(services.events_after(0))}").effects.apply(*map(revision, stale))
    flow.seal(files)


def _has_text(file: Path, text: str) -> bool:
    return file.is_file() and file.read_bytes() == text.encode()


@hookimpl
def boundline_stages() -> list[Stage]:
    return [Stage(name="govern", run=run, ready=ready, options=Options, recurs=True)]
