import attrs
import click

from boundline_core.cli.extensions import plugin_command
from boundline_core.cli.flags import open_workspace
from boundline_core.cli.output import Output, command, next_line


@command("init", examples=["boundline init", 'boundline init --check "npm test" --check "npm run lint"'])
@click.option(
    "--check", "checks", metavar="CMD", multiple=True, help="Use these checks instead of any others."
)
@click.option("--adapter", metavar="NAME", help="Select this installed adapter, as `adapter add` does.")
def init_command(checks: tuple[str, ...], adapter: str | None) -> Output:
    """Detect the project and its checks. Repeating it loses nothing."""
    workspace = open_workspace()
    setup = workspace.init(checks)
    selection = Output({})
    if adapter and adapter != workspace.rules().settings.adapter.name:
        selection = _add_adapter(adapter)
    status = workspace.status()
    next_command = status.next_command if setup.checks else 'boundline init --check "CMD"'
    return Output(
        {
            "workspace": str(workspace.root),
            "state": status.state,
            **attrs.asdict(setup),
            **selection.data,
            "next_command": next_command,
        },
        [f"Workspace  {workspace.root}", str(setup), *list(selection.lines)[:-1], next_line(next_command)],
    )


def _add_adapter(name: str) -> Output:
    context = click.get_current_context()
    group = plugin_command(context, "adapter")
    add = group.commands["add"] if isinstance(group, click.Group) else group  # a broken one explains itself
    output: Output = add.invoke(add.make_context("adapter add", ["--", name], parent=context.parent))
    return output
