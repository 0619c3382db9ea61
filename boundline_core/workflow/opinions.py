"""Acting on a second opinion: going on, warning, waiting for a person, or returning the work."""

from typing import Any

import attrs

from boundline_core.checkout.changes import change_to
from boundline_core.journal.events.work import OpinionWeighed
from boundline_core.records.convert import dump
from boundline_core.records.findings import Finding, Opinion, WeighedOpinion
from boundline_core.runtime.findings import with_diffs
from boundline_core.runtime.runtime import Runtime

_EFFECTS = {
    "none": "the run goes on",
    "warn": "the run goes on with a warning",
    "gate": "a person decides",
    "return": "back to the worker",
}


def note(runtime: Runtime, by: str, on: str, opinion: Opinion) -> None:
    """Record an opinion, unless this is the same one again after a pause."""
    headline = (
        f"{by} on {on}: {opinion.outcome}; independence {opinion.independence}; "
        f"confidence {opinion.confidence}; {_EFFECTS[opinion.admission]}."
    )
    weighed = WeighedOpinion(by=by, on=on, headline=headline, **attrs.asdict(opinion, recurse=False))
    if dump(runtime.session.opinions.get((by, on))) != runtime.secrets.redactor.mask(dump(weighed)):
        runtime.record(OpinionWeighed(summary=headline, by=by, on=on, opinion=weighed))


def weigh(runtime: Runtime, by: str, on: str, opinion: Opinion, subject: Any) -> list[Finding]:
    """Return what stands in the way. An approval holds for exactly this `subject`."""
    note(runtime, by, on, opinion)
    findings = [
        attrs.evolve(each, guardian=by) for each in opinion.findings if each.severity != "observation"
    ]
    if opinion.admission == "return":
        return findings or [Finding(message=opinion.summary, guardian=by, rule="opinion")]
    if opinion.admission != "gate":
        return []
    risks = [Finding(message=opinion.summary, guardian="gate", rule="opinion"), *findings]
    risks = [attrs.evolve(each, severity="risk", always="") for each in risks]
    change = change_to(runtime.checkout, runtime.checkout.snapshot())
    risks = list(with_diffs(risks, change, runtime.secrets))
    question = f"{on.capitalize()} is left to you by {by}. {opinion.summary}"
    if refusal := runtime.approvals.ask([subject, question], question, risks, by=by):
        return [Finding(message=f"{opinion.summary} {refusal}", guardian=by, rule="opinion"), *findings]
    return []
