"""Boundline's part in `adapter test`: a worker that writes samples, one rejection and one interruption."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from boundline_core.api import EffectError, Finding, Outcome, Step, dump
from boundline_plugins._shared.text.wording import gist, some
from boundline_plugins.adapters.bridge import artifacts, wire
from boundline_plugins.adapters.bridge.lease import OPS
from boundline_plugins.adapters.bridge.wire import Message

_WORK = "scripted-work.txt"
_DRAFT = "# {title}\n\nA scripted worker drafted this.\n\n## Tasks\n\n- [ ] T001 {goal}\n- [ ] T002 Test it\n"
_REJECTION = Finding(message="The script rejects the first attempt.", fix="Make another.", guardian="checks")


class Interruption(Exception):
    """The run has stopped, as for an approval. The adapter is ended, and then started again."""


class ScriptedHost:
    """The state of one stage, which outlasts the adapter's calls.

    The first attempt is rejected. A lease is interrupted once: after the first draft of `plan`, or
    when the second attempt of `run` is to be verified.
    """

    def __init__(self, stage: str, root: Path, goal: str, steps: Sequence[Step], planned_by: str) -> None:
        self.stage, self._root, self._goal, self._planned_by = stage, root, goal, planned_by
        self.steps = [(step, "pending") for step in steps]
        self.findings: tuple[Finding, ...] = ()
        self.calls = 0
        self.story: list[str] = []  # what the adapter has been taken through
        self._attempts = Counter[int]()  # that have ended, by step
        self._changed: dict[int, list[str]] = {}
        self._begun_in = self._worked_in = 0  # the calls in which the open attempt was begun, and made
        self._was_interrupted = False

    @property
    def current(self) -> Message | None:
        """The first open step."""
        return next((step for step in self._described() if step["outcome"] != "passed"), None)

    def answer(self, request: Message) -> Message:
        """Answer a request on the lease."""
        op, step = request["op"], self.current
        if op not in OPS[self.stage]:
            cause = f"it asks for `{op}` in the stage {self.stage}"
            raise wire.protocol_error("bad_request", cause, f"There, ask only for {some(OPS[self.stage])}.")
        if op == "status":
            return {
                "steps": self._described(),
                "planned_by": self._planned_by,
                "worker_problem": None,
                "wrote_since_pass": False,
            }
        if op == "draft" and self._begun_in == self.calls:
            raise EffectError("An attempt is under way. Ask to `verify` it first.", code="bad_request")
        if op == "draft":
            return self._draft(request["files"])
        if not step:
            if op == "next":
                return {"step": None}
            raise EffectError("Every step has passed.", code="no_open_step")

        number, self._begun_in = step["number"], self.calls
        self._set_outcome(number, "running")
        if op == "next":
            step = {"number": number, **dump(self.steps[number - 1][0])}
            return {"step": step, "attempt": self._attempts[number] + 1, "findings": dump(self.findings)}
        if op == "work":
            return self._work(number)
        if self.findings:
            self._interrupt_once()
        passed = self._verify(number)
        return {"step": number, "id": step["id"], "passed": passed, "changed": self._changed.get(number, [])}

    def verify_rest(self) -> bool:
        """Verify the steps that a call has left open, up to a rejection. Return whether all have passed."""
        while step := self.current:
            if not self._verify(step["number"]):
                return False
        return True

    def _draft(self, files: list[str]) -> Message:
        for path in artifacts.inside(files, self._root):
            file = self._root / path
            text = _DRAFT.format(title=file.stem.title(), goal=gist(self._goal, 200))
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text, "utf-8", "replace")
            except OSError as error:
                cause = f"it asks for a draft of {gist(path, 200)}, which cannot be written: {error.strerror}"
                raise wire.protocol_error("bad_request", cause, "Name files that can be written.") from None
        self._tell("a draft")
        if self.stage == "plan":
            self._interrupt_once()
        return dict(dump(Outcome(summary="The script has drafted it.")))

    def _work(self, number: int) -> Message:
        if self._worked_in == self.calls:
            raise EffectError("The worker has made this attempt. Ask to `verify` it.", code="bad_request")
        self._worked_in, self._changed[number] = self.calls, [_WORK]
        (self._root / _WORK).write_text(f"Step {number}, attempt {self._attempts[number] + 1}.\n")
        return dict(dump(Outcome(summary="The script has done the step.")))

    def _verify(self, number: int) -> bool:
        passed = bool(self._attempts)
        self._attempts[number] += 1
        self._begun_in = self._worked_in = 0
        self.findings = () if passed else (_REJECTION,)
        self._set_outcome(number, "passed" if passed else "rejected")
        if not passed:
            self._tell("a rejection")
        return passed

    def _interrupt_once(self) -> None:
        if not self._was_interrupted:
            self._was_interrupted = True
            self._tell("a resume")
            raise Interruption

    def _described(self) -> list[Message]:
        steps = artifacts.described(self.steps)
        return [step | {"changed": self._changed.get(step["number"], [])} for step in steps]

    def _set_outcome(self, number: int, outcome: str) -> None:
        self.steps[number - 1] = self.steps[number - 1][0], outcome

    def _tell(self, what: str) -> None:
        if what not in self.story:
            self.story.append(what)
