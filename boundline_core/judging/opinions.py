"""Acting on a second opinion: going on, warning, waiting for a person, or returning the work."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import attrs

from boundline_core.bounds.consent import consent
from boundline_core.convert import dump, load
from boundline_core.journal.session import Session
from boundline_core.records import Finding, Handoff

if TYPE_CHECKING:
    from boundline_core.run.runtime import Runtime

_EFFECTS = {
    "none": "the run goes on",
    "warn": "the run goes on with a warning",
    "gate": "a person decides",
    "return": "back to the worker",
}


def note(runtime: "Runtime", by: str, on: str, handoff: Handoff) -> None:
    """Record it, unless this is the same one again after a pause."""
    headline = (
        f"{by} on {on}: {handoff.outcome}; independence {handoff.independence}; "
        f"confidence {handoff.confidence}; {_EFFECTS[handoff.admission]}."
    )
    opinion = {"by": by, "on": on, "headline": headline, **dump(handoff)}
    if runtime.session.handoffs.get((by, on)) != runtime.redactor.mask(opinion):
        runtime.record("opinion.weighed", headline, by=by, on=on, opinion=opinion)


def weigh(runtime: "Runtime", by: str, on: str, handoff: Handoff, subject: Any) -> list[Finding]:
    """Return what stands in the way. An approval holds for exactly this `subject`."""
    note(runtime, by, on, handoff)
    findings = [
        attrs.evolve(each, guardian=by) for each in handoff.findings if each.severity != "observation"
    ]
    if handoff.admission == "return":
        return findings or [Finding(message=handoff.summary, guardian=by)]
    if handoff.admission != "gate":
        return []
    risks = [Finding(message=handoff.summary, guardian="gate"), *findings]
    risks = [attrs.evolve(each, severity="risk", always="") for each in risks]
    question = f"{on.capitalize()} is left to you by {by}. {handoff.summary}"
    if refusal := consent(runtime, [subject, question], question, risks):
        return [Finding(message=f"{handoff.summary} {refusal}", guardian=by), *findings]
    return []


def warnings_of(session: Session) -> Iterator[Finding]:
    """What the second opinions leave standing."""
    for (by, _), opinion in session.handoffs.items():
        if opinion["admission"] == "warn":
            yield Finding(severity="warning", message=opinion["summary"], guardian=by)
        for finding in load(opinion["findings"], list[Finding]):
            if finding.severity != "observation" and opinion["admission"] != "return":
                yield attrs.evolve(finding, severity="warning", guardian=by)
