"""What Boundline gives a stage. The working directory is the session's checkout of the project."""

import json
import os
import sys

from template_adapter import Message


class Refused(Exception):
    """Boundline will not do what was asked on the lease. Unless it is caught, the stage is blocked."""


def context_of(request: Message) -> Message:
    """The `goal`, the `checks`, the plan's `steps`, the last `findings`, and a place for the `plan_file`."""
    with open(request["context_artifacts"][0], "rb") as file:
        return dict(json.load(file))


def ask(op: str, **arguments: object) -> Message:
    """Use the lease. `boundline adapter schema lease-OP-response` describes each reply.

    `draft` has the worker write documents. `next` begins an attempt, `work` has the worker make it, and
    `verify` judges it.
    """
    line = int(os.environ["BOUNDLINE_LEASE"])
    os.write(line, json.dumps({"op": op, **arguments}).encode() + b"\n")
    with open(line, "rb", closefd=False) as replies:
        envelope = json.loads(replies.readline())
    if not envelope["success"]:
        raise Refused(envelope["error"]["message"])
    return dict(envelope["data"])


def outcome(status: str, summary: str, artifacts: list[str] | None = None) -> Message:
    """The answer of a stage. Work that is `blocked` or `failed` is an answer too, and no error."""
    return {"status": status, "summary": summary, "produced_artifacts": artifacts or []}


def note(code: str, message: str, severity: str = "info") -> None:
    """A line for the journal. It never changes an outcome."""
    print(json.dumps({"severity": severity, "code": code, "message": message}), file=sys.stderr)
