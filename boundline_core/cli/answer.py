from collections.abc import Sequence

import click

from boundline_core.cli.flags import open_workspace
from boundline_core.cli.output import Output, command, next_line, session_option
from boundline_core.records.status import Status

_ids = click.argument("id", nargs=-1)


@command("approve")
@_ids
@click.option("--always", is_flag=True, help="And from now on, until `allowed revoke`.")
@session_option
def approve_command(id: tuple[str, ...], always: bool, session: str | None) -> Output:
    """Allow what a run is waiting for, or the risks that `check` has printed with these ids."""
    if not _are_from_check(id):
        return _answered(open_workspace().answer(True, id[0] if id else None, always=always, session=session))
    if always:
        message = "A risk of `check` is approved for one change. To let it stand, use `guardian waive`."
        raise click.UsageError(message, click.get_current_context())
    return _answer_risks(True, id, "Approved, for exactly this change")


@command("reject", examples=['boundline reject --reason "Keep that test"'])
@_ids
@click.option("--reason", default="", help="Why not, for the worker.")
@session_option
def reject_command(id: tuple[str, ...], reason: str, session: str | None) -> Output:
    """Refuse what a run is waiting for, or take back the approval of risks that `check` has printed."""
    if not _are_from_check(id):
        return _answered(open_workspace().answer(False, id[0] if id else None, reason, session=session))
    return _answer_risks(False, id, "Not approved")


def _are_from_check(ids: Sequence[str]) -> bool:
    """A run asks one question at a time, and its id is a plain hash."""
    return len(ids) > 1 or any(":" in id for id in ids)


def _answer_risks(approved: bool, ids: Sequence[str], words: str) -> Output:
    open_workspace().answer_risks(approved, ids)
    data = {"risks": list(ids), "approved": approved, "next_command": "boundline check"}
    lines = [f"{words}: {id}" for id in ids]
    return Output(data, [*lines, "Run the check, or the commit, again."] if approved else lines)


def _answered(status: Status) -> Output:
    return Output(status.as_json(), [status.summary, next_line(status.next_command)])
