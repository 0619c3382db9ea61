"""The program that puts a plan or an action to one guardian for the test kit, inside the test's project.

It reads the question from stdin, and prints the findings or the error as JSON. Nothing is carried out.
"""

import contextlib
import json
import sys
from pathlib import Path
from typing import Any

import attrs

from boundline_core.checkout.writes import NEW_FILE
from boundline_core.errors import BoundlineError
from boundline_core.records.capabilities import Guardian
from boundline_core.records.changes import Action, FileChange
from boundline_core.records.convert import dump, load
from boundline_core.records.findings import Finding
from boundline_core.records.models import Message, Request
from boundline_core.records.tasks import Plan
from boundline_core.records.tree import Entry
from boundline_core.storage import digest
from boundline_core.workspace import Workspace


def _ask(name: str, goal: str, subject: Plan | Action) -> list[Finding]:
    workspace, on = Workspace(), "plan" if isinstance(subject, Plan) else "action"
    guardian = workspace.plugins().get(Guardian, name)
    if on not in guardian.subjects:
        message = f'The guardian {name} is never given this {on}. It lacks `on="{on}"`.'
        raise BoundlineError(message, code="usage", next_command="boundline guardian list")
    with (
        workspace.visit({}, only=True, recorded=False, guardians=[name]) as visitor,
        visitor.services(guardian, goal=goal),
    ):
        return visitor.ask(subject)


def _action(kind: Any, target: str, content: str | None, planning: bool) -> Action:
    """Return the action as the core describes it."""
    action = Action(kind=kind, summary=target, planning=planning)
    match kind:
        case "run":
            return attrs.evolve(action, summary=f"$ {target}", command=target)
        case "read":
            return attrs.evolve(action, summary=f"read {target}", path=target)
        case "write":
            file = _file_change(target, None if content is None else content.encode())
            verb = "create" if file.is_new else "delete" if file.is_deleted else "edit"
            return attrs.evolve(action, summary=f"{verb} {target}", path=target, file=file)
        case "ask":
            request = Request(messages=(Message(role="user", content=target),))
            return attrs.evolve(action, summary="ask the model", request=request)
        case "attempt":
            return attrs.evolve(action, summary="make attempt 1 at step 1")
        case "tool":
            return action
    raise BoundlineError(f"No action is of the kind {kind!r}.", code="usage", next_command="")


def _file_change(path: str, new: bytes | None) -> FileChange:
    old = Path(path).read_bytes() if Path(path).is_file() else None
    contents = {digest(side): side for side in (old, new) if side is not None}
    before, after = (None if side is None else Entry(digest(side), NEW_FILE) for side in (old, new))
    return FileChange(path=path, before=before, after=after, read=contents.__getitem__)


def main() -> None:
    question = json.load(sys.stdin)
    answer: dict[str, Any]
    try:
        subject = load(question["plan"], Plan) if "plan" in question else _action(**question["action"])
        with contextlib.redirect_stdout(sys.stderr):
            answer = {"findings": dump(_ask(question["guardian"], question["goal"], subject))}
    except BoundlineError as error:
        answer = {"error": {"message": str(error)}}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
