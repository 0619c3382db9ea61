"""`guardian waive`: a person's word that one finding may stand for a while."""

import datetime
import re
from pathlib import Path

import attrs
import click

from boundline_core.api import (
    BoundlineError,
    Git,
    Output,
    Waiver,
    command,
    dump,
    lasting_id,
    load,
    next_line,
    open_workspace,
)


@command("waive")
@click.argument("finding", metavar="FINDING_ID")
@click.option("--reason", metavar="TEXT", required=True, help="Why it may stand.")
@click.option("--by", metavar="NAME", help="Who answers for it. By default, git's user.name.")
@click.option(
    "--expires",
    metavar="YYYY-MM-DD",
    type=click.DateTime(["%Y-%m-%d"]),
    required=True,
    help="The last day on which it holds.",
)
def waive(finding: str, reason: str, by: str | None, expires: datetime.datetime) -> Output:
    """Let one finding stand until a date. A second waiver for it replaces the first."""
    workspace, finding = open_workspace(), lasting_id(finding)
    if not (parts := re.fullmatch(r"(\S+):[0-9a-f]{8}", finding)):
        message = f"{finding!r} is not a finding's id, which is its guardian's name, a colon and a hash."
        raise BoundlineError(message, code="finding_unknown", next_command="boundline check")
    if parts[1] == "gate":
        message = "The gate's own findings cannot be waived. Approve or reject them when they wait."
        raise BoundlineError(message, code="waiver_invalid", next_command="boundline status")
    workspace.plugins().find("guardians", parts[1])
    by = (_git_user(workspace.root) if by is None else by).strip()
    if not reason.strip():
        raise _invalid("A waiver needs a reason.")
    if not by:
        raise _invalid("A waiver names a person. Give --by NAME, or set git's user.name.")
    if expires.date() < datetime.date.today():
        raise _invalid(f"{expires.date()} has passed.")

    waiver = Waiver(finding=finding, by=by, reason=reason.strip(), expires=expires.date())
    if fault := workspace.rules().settings.fault_of(waiver):
        raise _invalid(f"This waiver {fault}.")
    earlier = load(workspace.rules().files["config"].get("waivers", []), list[Waiver])
    waivers = [*(each for each in earlier if lasting_id(each.finding) != finding), waiver]
    file = workspace.configure("waivers", [attrs.asdict(each) for each in waivers])
    next_command = "boundline run" if workspace.status().can_resume else "boundline check --new-rules"
    return Output(
        {"waiver": dump(waiver), "path": str(file), "next_command": next_command},
        [f"{by} waives {finding} until {waiver.expires}, in {file}", next_line(next_command)],
    )


def _invalid(message: str) -> BoundlineError:
    return BoundlineError(message, code="waiver_invalid", next_command="boundline guardian waive --help")


def _git_user(root: Path) -> str:
    return (Git(root).output("config", "user.name") or b"").decode(errors="replace")
