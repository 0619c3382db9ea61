from collections.abc import Iterator

from boundline_core.cli.findings import short_finding_lines
from boundline_core.cli.output import Line, Output, command, next_line, session_option, workspace_folder
from boundline_core.cli.views import (
    budget_lines,
    commit_line,
    opinion_lines,
    owner_lines,
    race_lines,
    verdict_line,
)
from boundline_core.errors import counted, some
from boundline_core.layout import Layout
from boundline_core.records.status import Status
from boundline_core.sessions.status import read_status


@command("status")
@session_option
def status_command(session: str | None) -> Output:
    """Show how the session stands, from saved state."""
    status = read_status(Layout.find(workspace_folder()), session)
    return Output(status.as_json(), _lines(status))


@command("next")
def next_command() -> Output:
    """Give the one command to type next, and why."""
    layout = Layout.find(workspace_folder())
    state, advice, why = None, "boundline init", "There is no workspace here yet."
    if layout.initialized:
        status = read_status(layout)
        state, advice, why = status.state, status.next_command, status.why
    return Output({"state": state, "next_command": advice, "why": why}, [Line(advice, bold=True), why])


def _lines(status: Status) -> Iterator[str | Line]:
    if status.goal:
        yield f"Goal     {status.goal}"
    if status.repository:
        yield f"For      {status.repository}"
    yield from (f"Feedback {text}" for text in status.feedback)
    yield f"State    {status.state}" + (f" ({status.reason})" if status.reason else "")
    if status.proof:
        yield f"Proof    {status.proof}"
    if status.extent and status.extent not in status.summary:
        yield f"Extent   {status.extent}"
    if status.workflow:
        yield f"Run      workflow {status.workflow}, worker {status.worker}"
    yield from owner_lines(status)
    if status.model:
        yield f"Model    {status.model}"
    yield from budget_lines(status, "minutes", "steps", "attempts")
    for step in status.steps:
        attempts = f", {counted(step['attempts'], 'attempt')}" if step["attempts"] else ""
        yield f"Step {step['number']:<3} [{step['outcome']}{attempts}] {step['intent']}"
    if status.changed:
        yield f"Changed  {some(status.changed, 10)}"
    if status.by_products:
        yield f"Left out {some(status.by_products, 10)} (by-products of the checks)"
    if status.unprotected:
        yield f"Unsaved  {some(status.unprotected, 10)} (too large for checkpoints, or unreadable)"
    if status.evidence:
        yield f"Evidence {status.evidence}"
    if status.commit:
        yield commit_line(status)
    if status.checkout and status.state != "completed":
        yield f"Checkout {status.checkout}" + (" (its edits have not landed)" if status.unlanded else "")
    yield from race_lines(status)
    yield from opinion_lines(status)
    yield from (f"Refused  {question}" for question in status.refused)
    for source, note in status.notes.items():
        if not source.startswith("services."):  # what they say is a moment's news
            yield f"Note     {source}: {note}"
    for plugin, cause in status.skipped_plugins.items():
        yield Line(f"Without  {plugin}. {cause}", "yellow")
    if status.can_resume and not status.repository:
        yield f"Resume   `{status.command('boundline run')}` goes on from here"
    if status.can_undo and not status.repository:
        yield f"Undo     `{status.command('boundline undo')}` takes the edits back"
    if status.summary:
        yield ""
        yield verdict_line(status)
        yield from short_finding_lines(status)
    yield next_line(status.next_command)
