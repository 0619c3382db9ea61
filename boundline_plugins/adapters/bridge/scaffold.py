"""`adapter new`: the template, under a new name."""

import re
import shlex
from pathlib import Path

import click

from boundline_core.api import Output, command, next_line, open_workspace
from boundline_plugins._shared.commands.scaffolds import new_folder
from boundline_plugins.adapters.bridge.connection import CUSTOM

_PARTS = (
    "README.md",
    "pyproject.toml",
    "src/template_adapter/*.py",
    "src/template_adapter/py.typed",
    "tests/*.py",
)


@command("new")
@click.argument("name")
def new(name: str) -> Output:
    """Write a package with an adapter and its tests, in a new folder NAME."""
    taken = [CUSTOM, *open_workspace().plugins().names("adapters")]
    folder = new_folder(name, "adapter", taken, "release-notes")
    stem = name.removesuffix("-adapter").removesuffix("_adapter")
    names = {
        "template_adapter": f"{stem.replace('-', '_')}_adapter",
        "template-adapter": f"{stem}-adapter",
        "my-template": name,
    }

    def renamed(text: str) -> str:
        return re.sub("|".join(names), lambda match: names[match[0]], text)

    template, written = _template(), []
    for source in (file for part in _PARTS for file in sorted(template.glob(part))):
        file = folder / renamed(source.relative_to(template).as_posix())
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(renamed(source.read_text("utf-8")), "utf-8")
        written.append(str(file))
    package = folder if folder.is_absolute() else f"./{folder}"
    next_command = shlex.join(["pip", "install", "-e", f"{package}[test]"])
    return Output(
        {"adapter": name, "folder": str(folder.resolve()), "written": written, "next_command": next_command},
        [*(f"Wrote  {file}" for file in written), "Its README says what to change.", next_line(next_command)],
    )


def _template() -> Path:
    """Return the template's folder. A wheel carries a copy of what a checkout has at its top."""
    packed = Path(__file__).with_name("template")
    return packed if packed.is_dir() else Path(__file__).parents[3] / "adapter-template"
