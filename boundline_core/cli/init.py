import attrs
import click

from boundline_core.cli.flags import open_workspace
from boundline_core.cli.output import Output, command, next_line


@command("init")
@click.option(
    "--check", "checks", metavar="CMD", multiple=True, help="Use these checks instead of any others."
)
def init_command(checks: tuple[str, ...]) -> Output:
    """Detect the project and its checks. Repeating it loses nothing."""
    workspace = open_workspace()
    setup = workspace.init(checks)
    status = workspace.status()
    next_command = status.next_command if setup.checks else 'boundline init --check "CMD"'
    return Output(
        {
            "workspace": str(workspace.root),
            "state": status.state,
            **attrs.asdict(setup),
            "next_command": next_command,
        },
        [f"Workspace  {workspace.root}", str(setup), next_line(next_command)],
    )
