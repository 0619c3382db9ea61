"""The hooks: note how a turn begins, and judge it when the agent wants to stop.

The answer is JSON on stdout, with status 0. The agent is sent back only once that has been counted on disk.
"""

import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path

import attrs

from boundline_core.api import (
    BoundlineError,
    Finding,
    Line,
    Output,
    Workspace,
    finding_lines,
    require_operator,
)
from boundline_plugins._shared.text.wording import count, gist
from boundline_plugins.commands.integrate import snapshots, turns
from boundline_plugins.commands.integrate.answers import Answer, output_for, user_message
from boundline_plugins.commands.integrate.events import HookInput, read_input, workspace_of
from boundline_plugins.commands.integrate.hosts import CLAUDE, CURSOR, VSCODE, Host
from boundline_plugins.commands.integrate.turns import Turn
from boundline_plugins.commands.integrate.verdicts import (
    Judgement,
    detected_checks,
    is_run_in_place,
    judge,
    open_question,
)

MOST_CHARACTERS = 8000  # of the findings; Claude Code cuts a hook's text at 10,000
_SENT_BACK = "Boundline does not accept this turn's change"
_NOT_RUN_AGAIN = (
    " No file has changed since the last check, so it was not run again. "
    "If you have repaired something else, such as a service, `boundline check` shows whether that helped."
)


def respond(host: Host, retries: int) -> Output:
    answer = Answer()
    try:
        event = read_input(sys.stdin.buffer.read(), host)
        answer = Answer(is_to_prompt=event.hook_event_name == host.hooks.prompt_event)
        require_operator("judge a turn")
        if answer.is_to_prompt and not event.agent_id:
            with contextlib.suppress(BoundlineError, OSError):  # it is reported at the end of the turn
                _begin(workspace_of(event, host), host, event)
        elif event.hook_event_name == host.hooks.stop_event and event.status == "completed":
            answer = _stop(workspace_of(event, host), host, event, retries)
    except BoundlineError as error:
        if error.code != "operator_only":  # the run that started the agent judges its work
            again = error.next_command.replace("boundline run", "boundline check")
            answer = user_message(f"This turn was not checked. {error}\nNext: {again}")
    except OSError as error:
        answer = user_message(f"This turn was not checked. The system refused: {error}.")
    return output_for(host, answer)


def _begin(workspace: Workspace, host: Host, event: HookInput) -> None:
    """Note how a turn starts. If the last was never judged, as after an interrupt, its start stands."""
    workspace.refuse_checkout()
    folder = turns.folder_of(workspace.root, host, event.session_id)
    earlier = turns.read(folder)
    if earlier and not earlier.ended and _SENT_BACK in event.prompt:
        return  # Gemini CLI and Cursor submit the objection as a prompt, which must not renew the retries
    if earlier and earlier.deferred:
        turns.write(folder, attrs.evolve(earlier, blocks=0))
        return
    turn = _new_turn(workspace, folder)
    if earlier and not (earlier.ended or earlier.beside_run) and earlier.start.commit == turn.start.commit:
        turn = attrs.evolve(turn, start=earlier.start, detected=earlier.detected)
    turns.write(folder, turn)


def _stop(workspace: Workspace, host: Host, event: HookInput, retries: int) -> Answer:
    workspace.refuse_checkout()
    if host is CLAUDE and _is_an_editors(workspace, event):
        return Answer()
    folder = turns.folder_of(workspace.root, host, event.session_id)
    turn = turns.read(folder)
    if turn is None:  # then it is all that is not committed, and its count may be lost
        head = snapshots.of_head(workspace.root)
        turn = Turn(start=head, prompted=head, blocks=retries if event.stop_hook_active else 0)
    blocks = 0 if turn.ended and not event.stop_hook_active else turn.blocks
    if event.is_still_editing:
        turns.write(
            folder, attrs.evolve(turn, prompted=turn.start, blocks=blocks, ended=False, deferred=True)
        )
        return user_message("This turn will be checked once the agents in the background have ended.")
    turn = attrs.evolve(turn, deferred=False)
    try:
        judgement = judge(workspace, turn, folder)
    except Exception:  # or the next turn would keep this start, and meet the same fault
        turns.write(folder, attrs.evolve(turn, ended=True))
        raise
    if judgement.objections and blocks < retries:
        turns.write(folder, attrs.evolve(turn, blocks=blocks + 1, ended=False))
        return Answer(reason=_reason(judgement, blocks + 1, retries))
    with contextlib.suppress(OSError):  # a turn can begin with no message, as when a background task ends
        turns.write(folder, attrs.evolve(_new_turn(workspace, folder), blocks=blocks, ended=True))
    if judgement.objections:
        return user_message(_giving_up(judgement.objections, blocks), *judgement.remarks)
    return user_message(*judgement.remarks)


def _is_an_editors(workspace: Workspace, event: HookInput) -> bool:
    """Whether an editor's own hook follows this conversation. Both run Claude Code's hooks too."""
    return any(turns.folder_of(workspace.root, host, event.session_id).exists() for host in (CURSOR, VSCODE))


def _new_turn(workspace: Workspace, folder: Path) -> Turn:
    now = snapshots.take(workspace.root, folder)
    turn = Turn(
        start=now, prompted=now, question=open_question(workspace), beside_run=is_run_in_place(workspace)
    )
    with contextlib.suppress(BoundlineError):  # a broken configuration matters only if files change
        return attrs.evolve(turn, detected=detected_checks(workspace))
    return turn


def _reason(judgement: Judgement, number: int, retries: int) -> str:
    objections = judgement.objections
    again = _NOT_RUN_AGAIN if judgement.is_repeated else ""
    lines = (line.text if isinstance(line, Line) else line for line in finding_lines(objections))
    findings = "\n".join(lines)
    if len(findings) > MOST_CHARACTERS:
        findings = f"{findings[:MOST_CHARACTERS]}\n(Cut short. `boundline check` shows the rest.)\n"
    return (
        f"{_SENT_BACK} (retry {number} of {retries}).{again}\n\n{findings}\n"
        "Fix the cause. Do not delete, skip or loosen a test, and do not edit Boundline's rules. "
        "If the user asked for exactly what is objected to, leave it as it is and tell them so."
    )


def _giving_up(objections: Sequence[Finding], blocks: int) -> str:
    listed = [f"- {gist(str(finding), 300)}" for finding in objections[:5]]
    if len(objections) > 5:
        listed.append(f"- and {count(len(objections) - 5, 'more finding')}")
    retried = f"{blocks} {'retry' if blocks == 1 else 'retries'}"
    heading = f"This turn's change is not accepted. After {retried}, it stays on disk as it is."
    return "\n".join([heading, *listed, "Next: boundline check"])
