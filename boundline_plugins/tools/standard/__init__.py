"""What a model may call."""

from boundline_core.api import Outcome, Tool, hookimpl
from boundline_plugins._shared.schemas import table, text
from boundline_plugins.tools.standard import commands, edits, reads

_PATH = text("Relative to the repository.")


@hookimpl
def boundline_tools() -> list[Tool]:
    return [
        Tool(
            name="read_file",
            description="Read a text file. A long one comes in pages.",
            parameters=table(
                {"path": _PATH},
                {
                    "line": {"type": "integer", "minimum": 1, "description": "The first line to show."},
                    "count": {"type": "integer", "minimum": 1, "description": "How many lines, at most."},
                },
            ),
            call=reads.read_file,
        ),
        Tool(
            name="search",
            description="Find the lines and file names that hold this exact text, in any letter case.",
            parameters=table(
                {"query": {"type": "string", "minLength": 1}}, {"path": text("Only under this folder.")}
            ),
            call=reads.search,
        ),
        Tool(
            name="edit_file",
            description="Replace one piece of a file. Edits in one reply apply together, or not at all.",
            parameters=table(
                {
                    "path": _PATH,
                    "old": {**text("Exact text that occurs once in the file."), "minLength": 1},
                    "new": text("What to put in its place."),
                }
            ),
            call=edits.edit_file,
            revises=True,
        ),
        Tool(
            name="create_file",
            description="Create a file that does not exist yet.",
            parameters=table({"path": _PATH, "content": text("The whole file.")}),
            call=edits.create_file,
            revises=True,
        ),
        Tool(
            name="delete_file",
            description="Delete a file.",
            parameters=table({"path": _PATH}),
            call=edits.delete_file,
            revises=True,
        ),
        Tool(
            name="run_command",
            description="Run a bash command line here. To search or change files, use the other tools.",
            parameters=table({"command": {"type": "string"}}),
            call=commands.run_command,
            options=commands.Options,
        ),
        Tool(
            name="finish",
            description="End this attempt, and have the work verified.",
            parameters=table({"summary": text("What you changed, and why.")}),
            call=lambda arguments, _: Outcome(summary=arguments["summary"]),
        ),
        Tool(
            name="give_up",
            description="Stop, because the goal cannot or should not be met.",
            parameters=table({"reason": text("What the operator needs to know.")}),
            call=lambda arguments, _: Outcome(status="gave_up", summary=arguments["reason"]),
        ),
    ]
