"""`boundline stats`: outcomes, attempts, cost and time over all sessions, and who stops the work."""

from boundline_core.api import Command, Output, Workspace, command, hookimpl, workspace_folder
from boundline_plugins.commands.stats import queries, rows, tables


@command("stats")
def stats() -> Output:
    """Sum up all sessions: outcomes, attempts, cost and time, and which guardians stop the most."""
    facts = rows.gather(Workspace(workspace_folder()))
    answers = {**queries.answer(facts), "damaged": facts.damaged}
    return Output(answers, list(tables.lines(answers)))


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="stats", command=stats)]
