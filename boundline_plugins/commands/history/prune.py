"""`checkpoint prune` and `session prune`."""

import functools

import attrs
import click

from boundline_core.api import Output, command, open_workspace
from boundline_plugins._shared.text.wording import count
from boundline_plugins.commands.history.common import declined, yes_option

keep_option = click.option(
    "--keep",
    metavar="N",
    type=click.IntRange(min=0),
    default=1,
    show_default=True,
    help="Spare this many of the latest sessions.",
)
all_option = click.option("--all", "unfinished", is_flag=True, help="Also the sessions that were set aside.")


@command("prune")
@keep_option
@all_option
@yes_option
def prune_checkpoints(keep: int, unfinished: bool, yes: bool) -> Output:
    """Free the checkpoints of finished sessions. They can then be inspected, but not undone.

    The private checkouts are freed too.
    """
    return _prune("checkpoint", "free", keep, unfinished, yes)


@command("prune")
@keep_option
@all_option
@yes_option
def prune_sessions(keep: int, unfinished: bool, yes: bool) -> Output:
    """Delete finished sessions, with their journals and checkpoints. The current one always stays.

    The private checkouts are freed too.
    """
    return _prune("session", "delete", keep, unfinished, yes)


def _prune(what: str, verb: str, keep: int, unfinished: bool, yes: bool) -> Output:
    history = open_workspace().history
    prune = functools.partial(history.prune, keep=keep, unfinished=unfinished, journals=what == "session")
    if not yes and (preview := prune(preview=True)).sessions:
        again = f"boundline {what} prune"
        if keep != 1:
            again += f" --keep {keep}"
        if unfinished:
            again += " --all"
        lines = [f"{verb:<7} {name}" for name in preview.sessions]
        question = "None of these can be undone afterwards. Prune?"
        if refusal := declined(lines, question, attrs.asdict(preview), again):
            return refusal
    done = prune()
    summary = f"Pruned {count(len(done.sessions), 'session')}, and freed {done.freed_bytes / 1e6:,.1f} MB."
    lines = [f"{summary} Checkpoints now take {(done.kept_bytes or 0) / 1e6:,.1f} MB."]
    if done.checkout_bytes:
        lines.append(f"Freed {done.checkout_bytes / 1e6:,.1f} MB of checkouts. The next run makes one again.")
    if not done.sessions and keep and prune(keep=0, preview=True).sessions:
        lines.append("The latest work is spared, so that it can be undone. `--keep 0` frees that too.")
    return Output(attrs.asdict(done), lines)
