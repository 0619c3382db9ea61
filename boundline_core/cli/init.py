import attrs
import click

from boundline_core.cli.flags import open_workspace
from boundline_core.cli.output import Line, Output, command, next_line
from boundline_core.initialize import Setup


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
        [f"Workspace  {workspace.root}", *setup_lines(setup), next_line(next_command)],
    )


def setup_lines(setup: Setup) -> list[str | Line]:
    lines: list[str | Line] = [f"Found      {summary}" for summary in setup.detected]
    lines += [f"Check      {check}" for check in setup.checks]
    if not setup.checks:
        lines.append(Line("Check      none found; without one, work can only end unverified", "yellow"))
    lines += [Line(f"Skipped    {name}. {cause}", "yellow") for name, cause in setup.skipped_plugins.items()]
    return [*lines, f"Wrote      {', '.join(setup.written) or 'nothing; it was all there'}"]
