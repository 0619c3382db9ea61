"""`guardian new`: a package with one guardian and its tests."""

import shlex
from pathlib import Path
from string import Template

import click

from boundline_core.api import Output, command, next_line, open_workspace
from boundline_plugins._shared.commands.scaffolds import new_folder

_TEMPLATE = Path(__file__).with_name("template")


@command("new")
@click.argument("name")
def new(name: str) -> Output:
    """Write a package with a guardian and its tests, in a new folder NAME."""
    taken = ["gate", *open_workspace().plugins().names("guardians")]
    folder = new_folder(name, "guardian", taken, "frozen-migrations")
    words = {"name": name, "module": f"{name.replace('-', '_')}_guardian"}
    written = []
    for template in sorted(_TEMPLATE.rglob("*.in")):
        relative = str(template.relative_to(_TEMPLATE).with_suffix(""))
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
