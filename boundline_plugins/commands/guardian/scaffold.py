"""`guardian new`: a package with a guardian or a policy, and its tests."""

import shlex
from pathlib import Path
from string import Template

import click

from boundline_core.api import Output, command, next_line, open_workspace
from boundline_plugins._shared.commands.scaffolds import new_folder

_TEMPLATES = Path(__file__).with_name("templates")


@command("new")
@click.argument("name")
@click.option("--policy", is_flag=True, help="A whole policy: settings, workflows, rules and guidance too.")
def new(name: str, policy: bool) -> Output:
    """Write a package with a guardian and its tests, in a new folder NAME."""
    plugins, kind = open_workspace().plugins(), "policy" if policy else "guardian"
    taken = plugins.names("policies") if policy else ["gate", *plugins.names("guardians")]
    folder = new_folder(name, kind, taken, "acme" if policy else "frozen-migrations")
    words = {"name": name, "module": f"{name.replace('-', '_')}_{kind}"}
    written = []
    for template in sorted((_TEMPLATES / kind).rglob("*.in")):
        relative = str(template.relative_to(_TEMPLATES / kind).with_suffix(""))
        file = folder / relative.replace("MODULE", words["module"])
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(Template(template.read_text("utf-8")).substitute(words), "utf-8")
        written.append(str(file))
    next_command = shlex.join(["pytest", str(folder)])
    return Output(
        {"guardian": name, "folder": str(folder.resolve()), "written": written, "next_command": next_command},
        [
            *(f"Wrote  {file}" for file in written),
            "Its README says how to install it. The tests need pytest and Boundline in one environment.",
            next_line(next_command),
        ],
    )
