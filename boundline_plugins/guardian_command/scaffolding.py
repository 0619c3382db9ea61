"""`guardian new`: a package with one guardian and its tests."""

import re
import shlex
from pathlib import Path
from string import Template

import click

from boundline_core.api import BoundlineError, Output, command, next_line, open_workspace, workspace_folder

_TEMPLATE = Path(__file__).with_name("template")
_NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")
_LONGEST_NAME = 50


@command("new")
@click.argument("name")
def new(name: str) -> Output:
    """Write a package with a guardian and its tests, in a new folder NAME."""
    workspace = open_workspace()
    folder = Path(workspace_folder() or "", name)
    if len(name) > _LONGEST_NAME or not _NAME.fullmatch(name):
        raise _refusal(
            f"{name!r} cannot name a guardian. Use up to {_LONGEST_NAME} lower-case letters, digits and "
            "hyphens, starting with a letter, such as frozen-migrations."
        )
    if name == "gate" or name in workspace.plugins().names("guardians"):
        raise _refusal(f"The name {name} is taken by another guardian.")
    if folder.exists() or folder.is_symlink():
        raise _refusal(f"{folder} exists, and nothing is overwritten.")

    words = {"name": name, "module": f"{name.replace('-', '_')}_guardian"}
    written = []
    for template in sorted(_TEMPLATE.rglob("*.in")):
        file = folder / str(template.relative_to(_TEMPLATE).with_suffix("")).replace(
            "MODULE", words["module"]
        )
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


def _refusal(message: str) -> BoundlineError:
    return BoundlineError(message, code="name_invalid", next_command="boundline guardian new NAME")
