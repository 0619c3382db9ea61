"""Asking the operator: on the spot where there is a prompt, and otherwise by stopping until they answer."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from boundline_core.configuration.grants import Grant, Grants, require_operator
from boundline_core.errors import BoundlineError, Exit, suspend
from boundline_core.journal.events.work import ApprovalAnswered, ApprovalRequested
from boundline_core.journal.session import Approval
from boundline_core.journal.writer import JournalWriter
from boundline_core.records.convert import dump
from boundline_core.records.findings import Answer, Finding, Prompt, can_allow_always
from boundline_core.runtime.known_secrets import KnownSecrets
from boundline_core.storage import fingerprint


class Approvals:
    def __init__(
        self, writer: JournalWriter, grants: Grants, secrets: KnownSecrets, prompt: Prompt | None
    ) -> None:
        self._writer, self._secrets = writer, secrets
        self.grants, self.prompt = grants, prompt
        self._is_unattended = False

    @contextlib.contextmanager
    def unattended(self) -> Iterator[None]:
        """Let a question stop the work without being put, for work that is not worth the operator's time."""
        self._is_unattended = True
        try:
            yield
        finally:
            self._is_unattended = False

    def ask(
        self, subject: Any, question: str, risks: Sequence[Finding] = (), *, by: str | None = None
    ) -> str | None:
        """Wait for the operator. Return None if they approve exactly `subject`, else their reason."""
        id = fingerprint(dump(subject))[:12]
        with self._writer.lock:
            approval = self._writer.session.approvals.get(id) or self._refused_before(question, risks)
            if approval is None or approval.approved is None:
                if self._is_unattended:
                    raise suspend(Exit.WAITING, "approval_needed", question)
                approval = self.request(id, question, risks, by=by)
                with self._writer.clock.stopped():
                    given = self.prompt(approval.question, approval.findings) if self.prompt else None
                if not given:
                    raise suspend(Exit.WAITING, "approval_needed", question, f"boundline approve {id}")
                self.answer(given)
        return None if approval.approved else f"The operator refused. {approval.reason}".strip()

    def request(
        self, id: str, question: str, risks: Sequence[Finding] = (), *, by: str | None = None
    ) -> Approval:
        """Record a question, which then waits."""
        self._writer.record(
            ApprovalRequested(summary=question, id=id, question=question, findings=tuple(risks), by=by)
        )
        return self._writer.session.approvals[id]

    def answer(self, given: Answer) -> None:
        """Answer what is waiting."""
        require_operator("answer")
        session = self._writer.session
        approval = session.approvals[str(session.waiting)]
        verb, what = "approved", approval.id
        if given.always:
            if not can_allow_always(approval.findings):
                message = "This can be approved only once."
                raise BoundlineError(
                    message, code="only_once", next_command=f"boundline approve {approval.id}"
                )
            allowed = [risk.always for risk in approval.findings]
            self.grants.add("always", allowed)
            verb, what = "will always allow", "; ".join(allowed)
        if not given.approved:
            verb = "rejected"
        summary = f"You {verb} {what}: {given.reason}" if given.reason else f"You {verb} {what}."
        self._writer.record(
            ApprovalAnswered(
                summary=summary,
                id=approval.id,
                approved=given.approved,
                always=given.always,
                reason=given.reason,
            )
        )

    def is_always_allowed(self, risk: Finding) -> bool:
        return (
            bool(risk.always) and Grant("always", self._secrets.redactor.mask(risk.always)) in self.grants.all
        )

    def _refused_before(self, question: str, risks: Sequence[Finding]) -> Approval | None:
        """Return the refusal of the very same action, so that nobody is troubled with it again."""
        if can_allow_always(risks):
            for approval in self._writer.session.approvals.values():
                if approval.approved is False and (approval.question, approval.findings) == (
                    question,
                    tuple(risks),
                ):
                    return approval
        return None
