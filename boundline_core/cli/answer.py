import click

from boundline_core.cli.flags import open_workspace
from boundline_core.cli.output import Output, command, next_line, session_option
from boundline_core.records.status import Status


@command("approve")
@click.argument("id", required=False)
@click.option("--always", is_flag=True, help="And from now on, until `allowed revoke`.")
@session_option
def approve_command(id: str | None, always: bool, session: str | None) -> Output:
    """Allow what is waiting. `run` then goes on."""
    return _answered(open_workspace().answer(True, id, always=always, session=session))


@command("reject", examples=['boundline reject --reason "Keep that test"'])
@click.argument("id", required=False)
@click.option("--reason", default="", help="Why not, for the worker.")
@session_option
def reject_command(id: str | None, reason: str, session: str | None) -> Output:
    """Refuse what is waiting. `run` then tells the worker."""
    return _answered(open_workspace().answer(False, id, reason, session=session))


def _answered(status: Status) -> Output:
    return Output(status.as_json(), [status.summary, next_line(status.next_command)])
