"""`boundline demo`: a sample project with a real bug, taken along the ordinary path."""

import shlex
import shutil
import tempfile
from pathlib import Path
from typing import Any

import click

from boundline_core.api import (
    BoundlineError,
    Command,
    Exit,
    Line,
    Output,
    SessionCommand,
    Workspace,
    command,
    echo,
    hookimpl,
    tell_ending,
    workspace_folder,
)
from boundline_plugins._shared.commands.diffs import diff_lines

HERE = Path(__file__).parent
MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"
GOAL = "Customers are charged the wrong amount. Make the failing test pass."
_NO_MODEL = ("extra_missing", "model_unavailable")


@command("demo", cls=SessionCommand)
@click.argument("folder", required=False, type=click.Path(path_type=Path))
@click.option("--recorded", is_flag=True, help="Play a recorded run instead of asking a model.")
def demo(folder: Path | None, recorded: bool, flags: dict[str, Any]) -> Output:
    """Watch a small local model fix a real bug. No key is needed.

    The sample project is copied to FOLDER, or to a new temporary folder.
    """
    flags.setdefault("worker", "rewrite")
    if flags["worker"] == "rewrite":
        flags.setdefault("planner", "direct")
    if recorded:
        flags["model"] = f"replay:{HERE / 'recording.json'}"
        echo(
            Line(f"This is a recorded run of {MODEL}. No model is asked; the checks run for real.", "yellow")
        )
    elif flags["worker"] == "rewrite" and flags.setdefault("model", MODEL) == MODEL:
        echo(
            f"The demo runs {MODEL.partition(':')[2]} (Apache-2.0) on this machine.",
            "The first time, it downloads 730 MB from huggingface.co and keeps a 350 MB converted copy.",
        )

    workspace = Workspace(_copy_project(folder), observers=["progress"])
    echo("", f"The sample project is in {workspace.root}", "", Line("$ boundline init", bold=True))
    echo(*(f"Found {summary}" for summary in workspace.init(flags.get("checks", ())).detected))
    echo("", Line(f"$ boundline goal {shlex.quote(GOAL)}", bold=True))
    workspace.goal(GOAL)
    shown = " ".join(f"--{name} {shlex.quote(flags[name])}" for name in ("worker", "model") if name in flags)
    echo("", Line(f"$ boundline run {shown}", bold=True))
    try:
        result = tell_ending(workspace, lambda: workspace.run(**flags))
    except BoundlineError as error:
        raise (_offer_recording(error) if error.code in _NO_MODEL else error) from None
    status = workspace.status()
    if status.reason in _NO_MODEL:
        cause = BoundlineError(
            status.summary, code=status.reason, next_command="", exit_code=Exit(status.exit_code)
        )
        raise _offer_recording(cause)

    *lines, _ = result.lines  # the next command would have to be typed in the sample project
    if status.state == "completed":
        lines += [
            "",
            Line("$ boundline diff", bold=True),
            *diff_lines(workspace.history.diff()),
            *_closing(workspace),
        ]
    else:
        lines.append(Line(f"Next: cd {shlex.quote(str(workspace.root))} && {status.next_command}", bold=True))
    return Output(
        {**result.data, "workspace": str(workspace.root), "recorded": recorded}, lines, result.exit_code
    )


def _copy_project(folder: Path | None) -> Path:
    named = folder or workspace_folder()
    target = Path(named or tempfile.mkdtemp(prefix="boundline-demo-"))
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise BoundlineError(
            f"{target} is in use.", code="folder_in_use", next_command="boundline demo NEW-FOLDER"
        )
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(
        HERE / "project", target, ignore=ignore, copy_function=shutil.copyfile, dirs_exist_ok=True
    )
    return target


def _offer_recording(error: BoundlineError) -> BoundlineError:
    remedy = f" ({error.next_command})" if error.code == "extra_missing" else ""
    message = f"{error}{remedy}\nYou can still watch a recorded run, in which only the checks are live."
    return BoundlineError(
        message, code=error.code, next_command="boundline demo --recorded", exit_code=error.exit_code
    )


def _closing(workspace: Workspace) -> list[str | Line]:
    return [
        "",
        Line("Look around, or take it back:", bold=True),
        f"  cd {shlex.quote(str(workspace.root))}",
        "  boundline inspect",
        "  boundline undo",
        "",
        Line("In your own repository, with OPENAI_API_KEY set:", bold=True),
        "  boundline init",
        '  boundline run "What you want done" --model openai:NAME',
    ]


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="demo", command=demo)]
