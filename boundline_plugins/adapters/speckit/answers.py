"""How a stage ends."""

from collections.abc import Iterable
from typing import Any

Message = dict[str, Any]


def answer(
    status: str,
    summary: str,
    next_action: str | None = None,
    *,
    artifacts: Iterable[str] = (),
    warnings: Iterable[str] = (),
) -> Message:
    findings = [
        {"finding_id": f"W{number}", "summary": text, "severity": "non_blocking"}
        for number, text in enumerate(warnings, 1)
    ]
    return {
        "status": status,
        "summary": summary,
        "next_action": next_action,
        "produced_artifacts": list(artifacts),
        "planning_findings": findings,
    }


class Stop(Exception):
    """Ends the stage as blocked, for a person to act, or as failed."""

    def __init__(
        self,
        summary: str,
        next_action: str | None = None,
        *,
        status: str = "blocked",
        questions: Iterable[str] = (),
    ) -> None:
        super().__init__(summary)
        self.answer = answer(status, summary, next_action) | {"questions": list(questions)}
