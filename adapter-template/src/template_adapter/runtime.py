"""What Boundline gives a stage. The working directory is the session's checkout of the project."""

import json
import os
import sys

from template_adapter import Message


class Refused(Exception):
    """Boundline will not do what was asked on the lease."""


def context_of(request: Message) -> Message:
    """The `goal`, the `checks`, the plan's `steps`, the last `findings`, and a place for the `plan_file`."""
    with open(request["context_artifacts"][0], "rb") as file:
        return dict(json.load(file))


def ask(op: str) -> Message:
    """Use the lease: `next` begins an attempt, `work` has the worker make it, and `verify` judges it."""
    line = int(os.environ["BOUNDLINE_LEASE"])
    os.write(line, json.dumps({"op": op}).encode() + b"\n")
    with open(line, "rb", closefd=False) as replies:
        envelope = json.loads(replies.readline())
    if not envelope["success"]:
        raise Refused(envelope["error"]["message"])
    return dict(envelope["data"])


def note(code: str, message: str, severity: str = "info") -> None:
    """A line for the journal. It never changes an outcome."""
    print(json.dumps({"severity": severity, "code": code, "message": message}), file=sys.stderr)
