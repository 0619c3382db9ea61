"""The guardians on a turn's change, under the rules that were in force when it began."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from boundline_core.api import (
    BoundlineError,
    Exit,
    FileChange,
    Finding,
    Original,
    Status,
    Workspace,
    worst_first,
)
from boundline_plugins._shared.commands import sessionless
from boundline_plugins._shared.text.wording import some
from boundline_plugins.commands.integrate.landings import without_landed
from boundline_plugins.commands.integrate.repeats import verify_once
from boundline_plugins.commands.integrate.snapshots import changes, edited_rules
from boundline_plugins.commands.integrate.turns import Turn

_SET_UP = "This turn set up .boundline/, whose rules are in force from the next turn."


@attrs.frozen
class Judgement:
    objections: list[Finding] = attrs.Factory(list)  # for the agent
    remarks: list[str] = attrs.Factory(list)  # for the user
    is_repeated: bool = False  # nothing has changed since the last one


def detected_checks(workspace: Workspace) -> tuple[str, ...]:
    """The checks of a project that configures none. Deleting its tests would delete these too."""
    if not workspace.rules().lacks_checks:
        return ()
    return tuple(workspace.detected_checks())


def judge(workspace: Workspace, turn: Turn, copies: Path) -> Judgement:
    """Judge what the turn has changed. If a run lands meanwhile, that is done again."""
    landed = _landed(workspace, turn)
    judgement = _judge(workspace, turn, copies, landed)
    if judgement.objections and (since := _landed(workspace, turn)) != landed:
        return _judge(workspace, turn, copies, since)
    return judgement


def is_run_in_place(workspace: Workspace) -> bool:
    """A private run holds the user's folder only for a moment, and what it writes there is known."""
    if not workspace.folder_is_held:
        return False
    status = _status(workspace)
    return not (status and status.checkout)


def _landed(workspace: Workspace, turn: Turn) -> list[FileChange]:
    with contextlib.suppress(BoundlineError):  # a session is damaged, or has been pruned
        if turn.start.time:
            return workspace.history.landed_since(turn.start.time)
    return []


def _judge(workspace: Workspace, turn: Turn, copies: Path, landed: Sequence[FileChange]) -> Judgement:
    root = workspace.root
    originals = without_landed(root, changes(root, turn.start, copies), landed)
    if not (originals or edited_rules(root, turn.start)):
        return Judgement()
    if not turn.start.rules and all(path.startswith(".boundline/") for path in originals):
        return Judgement(remarks=[_SET_UP])
    if turn.beside_run or is_run_in_place(workspace):
        return Judgement(remarks=["This turn was not checked, as a run held the workspace."])
    if open_question(workspace) not in (None, turn.question):
        remark = "This turn was not checked, as a session now waits for your answer.\nNext: boundline status"
        return Judgement(remarks=[remark])
    if turn.prompted != turn.start and not (
        changes(root, turn.prompted, copies) or edited_rules(root, turn.prompted)
    ):
        remark = "The edits from before your last message were not checked.\nNext: boundline check"
        return Judgement(remarks=[remark])
    return _ask_guardians(workspace, turn, originals, copies)


def open_question(workspace: Workspace) -> str | None:
    """What a session in place waits to hear. The agent may be its worker, through the MCP server."""
    status = _status(workspace)
    if status and status.checkout:
        return None
    if status and status.waiting:
        return f"{status.session}/{status.waiting['id']}"
    return f"{status.session}/{status.seq}" if status and status.exit_code == Exit.PAUSED else None


def _approved(workspace: Workspace) -> set[str]:
    """A session completes with a risk only if the user allowed it, and so the warnings beside it."""
    status = _status(workspace)
    findings = status.findings if status and status.state == "completed" else ()
    risks = {each["path"] for each in findings if each["severity"] == "risk"}
    return {each["id"] for each in findings if each["path"] in risks}


def _status(workspace: Workspace) -> Status | None:
    with contextlib.suppress(BoundlineError):  # there is no workspace, or its session is damaged
        return workspace.status()
    return None


def _ask_guardians(
    workspace: Workspace, turn: Turn, originals: Mapping[str, Original | None], folder: Path
) -> Judgement:
    edited = edited_rules(workspace.root, turn.start)
    rules = dict.fromkeys(edited) | {path: os.fsencode(text) for path, text in turn.start.rules.items()}
    remarks = []
    if edited:
        judged = (
            f"This turn edited {some(edited)}, and was judged by the earlier rules. The next will not be."
        )
        remarks.append(judged if turn.start.rules else _SET_UP)
    try:
        is_lost = turn.detected and not set(turn.detected) <= set(detected_checks(workspace))
        flags: dict[str, Any] = {"checks": list(turn.detected)} if is_lost else {}
        with workspace.visit(originals, rules=rules, **flags) as visitor:
            verdict, is_repeated = verify_once(visitor, turn.prompted.time, folder)
    except BoundlineError as error:
        if not edited:
            raise
        message = f"This turn edited {some(edited)}, and now the guardians cannot run. {error}"
        return Judgement(
            [Finding(rule="rules-edited", guardian="gate", message=message, fix="Take that edit back.")],
            remarks,
        )

    findings = worst_first(map(sessionless.without_secrets, verdict.findings))
    approved = _approved(workspace)
    objections = [each for each in findings if _objects(each, originals) and each.id not in approved]
    remarks += [f"{each.guardian} stopped the check. {each}" for each in findings if each.pause]
    if verdict.proof == "unverified" and not objections:
        cause = "" if verdict.evidence else ": no check ran"
        remarks.append(f"This turn's change is {sessionless.proof_of(verdict)}{cause}.")
        remarks += [each.fix for each in findings if each.rule == "unverified"]
    elif verdict.extent and not objections:
        remarks.append(f"This turn's change is {sessionless.proof_of(verdict)}.")
    return Judgement(objections, remarks, is_repeated)


def _objects(finding: Finding, originals: Mapping[str, Original | None]) -> bool:
    """A run shows its warnings to a reviewer. Here nobody would hear of a test that was weakened."""
    if finding.rule == "unverified":  # the project's set-up is at fault, so the user is told
        return False
    if finding.severity == "warning":
        is_gutted = finding.guardian == "hollow-tests" and originals.get(finding.path or "") is not None
        return is_gutted or finding.rule == "weakened"
    return finding.severity in ("blocker", "risk") and not finding.pause
