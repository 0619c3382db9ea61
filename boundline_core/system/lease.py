"""An adapter's side of the lease: asking Boundline, which waits, to use its worker and its guardians."""

import json
import os
import socket
from collections.abc import Sequence
from typing import Any

from boundline_core.errors import EffectError

VARIABLE = "BOUNDLINE_LEASE"  # the number of an inherited socket, which carries lines of JSON


class Lease:
    """It lasts for one `execute-stage`, of a stage that is among the adapter's `leased_stages`.

    Boundline does what is asked under the session's rules and budget, and with its own credentials. A refusal
    raises `EffectError`. If the run has to stop, the adapter is ended instead, and started again on resume.
    """

    def __init__(self) -> None:
        if VARIABLE not in os.environ:
            raise EffectError("Boundline has given this call no lease.", code="no_lease")
        with socket.socket(fileno=os.dup(int(os.environ[VARIABLE]))) as line:
            self._line = line.makefile("rw", encoding="utf-8")

    def status(self) -> dict[str, Any]:
        """The plan's `steps`, who it was `planned_by`, any `worker_problem`, and `wrote_since_pass`."""
        return self._ask("status")

    def next(self) -> dict[str, Any]:
        """Begin or resume an attempt at the first open `step`, which is None once all have passed."""
        return self._ask("next")

    def work(self) -> dict[str, Any]:
        """Have the worker do that step. Its `status` and `summary` prove nothing."""
        return self._ask("work")

    def verify(self, *, retry_if_unchanged: bool = False) -> dict[str, Any]:
        """End the attempt. The guardians say whether it has `passed`.

        With `retry_if_unchanged`, a first attempt that changed no file fails, if another is left.
        """
        return self._ask("verify", retry_if_unchanged=retry_if_unchanged)

    def draft(self, instructions: str, files: Sequence[str], documents: Sequence[str] = ()) -> dict[str, Any]:
        """Between attempts, have the worker write these `files`, with these `documents` before it."""
        return self._ask("draft", instructions=instructions, files=list(files), documents=list(documents))

    def _ask(self, op: str, **arguments: Any) -> dict[str, Any]:
        print(json.dumps({"op": op, **arguments}), file=self._line, flush=True)
        envelope = json.loads(self._line.readline())
        if not envelope["success"]:
            raise EffectError(envelope["error"]["message"], code=envelope["error"]["code"])
        return dict(envelope["data"])
