"""`allowed list` and `revoke`: the operator's standing answers, and the configuration that they trust."""

import click

from boundline_core.api import Command, Line, Output, command, hookimpl, open_workspace

_HEADINGS = {"always": "Always allowed to a worker", "trusted": "Trusted in the configuration"}


@command("list")
def list_() -> Output:
    """List your answers of "always", and the configuration that you trust."""
    grants = open_workspace().grants.all
    lines: list[str | Line] = []
    for kind, heading in _HEADINGS.items():
        if rows := [f"  {grant.id}  {grant.text}" for grant in grants if grant.kind == kind]:
            lines += [Line(heading, bold=True), *rows]
    data = [{"id": grant.id, "kind": grant.kind, "text": grant.text} for grant in grants]
    return Output({"allowed": data}, lines or ["Nothing is allowed for good here."])


@command("revoke")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help='Every answer of "always".')
def revoke(ids: tuple[str, ...], everything: bool) -> Output:
    """Have Boundline ask about these again."""
    if not (ids or everything):
        raise click.UsageError(
            "Give an ID from `boundline allowed list`, or --all.", click.get_current_context()
        )
    grants = open_workspace().grants
    gone = [each for each in grants.all if each.id in ids or (everything and each.kind == "always")]
    grants.revoke({*ids, *(each.id for each in gone)})
    lines = [f"Revoked: {each.text}" for each in gone] or ["There was nothing to revoke."]
    return Output({"revoked": [each.id for each in gone]}, lines)


@click.group("allowed", commands=[list_, revoke])
def allowed() -> None:
    """List or revoke what you have allowed for good in this workspace."""


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="allowed", command=allowed)]
