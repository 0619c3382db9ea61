"""The `govern` stage: the run goes on only with a reusable packet, whose authority chooses the council."""

from pathlib import Path

from boundline_core.api import BoundlineError, Exit, Flow, Revision, Services, Stage, hookimpl
from boundline_plugins._shared.wording import count
from boundline_plugins.stages.canon import client, runs
from boundline_plugins.stages.canon.client import Options
from boundline_plugins.stages.canon.decisions import Authority, authority


def ready(services: Services) -> None:
    if services.options.required:
        client.words_of(services.options, services.root)


def run(flow: Flow, services: Services) -> None:
    options: Options = services.options
    try:
        client.words_of(options, services.root)
    except BoundlineError:
        if options.required:
            raise
        nobody = Authority("none", "proceed", "Canon is not installed")
        services.record("authority", "Going on ungoverned, as Canon is not installed.", **nobody._asdict())
        return
    request = runs.request_for(str(services.goal), options, services)
    run_ref = runs.known_run(request, services.root)
    standing = runs.govern(request, run_ref, options, services)
    if run_ref and standing.ruling.code == "run_not_found":
        standing = runs.govern(request, None, options, services)
    ruling, response, files = standing
    told = f"Canon's status is {response['status']}."
    services.record("ruled", told, action=ruling.action, request=request, run_ref=response.get("run_ref"))
    if ruling.action != "continue":
        exit_code = Exit.WAITING if ruling.action == "wait" else Exit.PAUSED
        raise BoundlineError(
            ruling.message, code=f"canon_{ruling.code}", next_command=ruling.next_command, exit_code=exit_code
        )
    _promote(files, flow, services)
    found = authority(response, options.mode)
    assert found
    told = f"Canon's run {response['run_ref']} calls the council {found.council}."
    if files:  # each document has its lineage beside it
        told += f" The evidence has its {count(len(files) // 2, 'document')}."
    services.record("authority", told, **found._asdict())


def _promote(files: dict[str, str], flow: Flow, services: Services) -> None:
    def becoming(path: str) -> Revision:
        return Revision(path, lambda _: files[path])

    flow.note_paperwork(files)
    if stale := [path for path in files if not _holds(services.root / path, files[path])]:
        services.branch(f"promote-{len(services.events_after(0))}").effects.apply(*map(becoming, stale))
    flow.seal(files)


def _holds(file: Path, text: str) -> bool:
    return file.is_file() and file.read_bytes() == text.encode()


@hookimpl
def boundline_stages() -> list[Stage]:
    return [Stage(name="govern", run=run, ready=ready, options=Options, recurs=True)]
