"""Sending a model or an agent back once, with exactly what its accepted work leaves unproven."""

from collections import Counter

import attrs

from boundline_core.api import STRENGTH_RULES, Attempt, Finding, Flow, Outcome, Services, Verdict
from boundline_plugins._shared.text.wording import count
from boundline_plugins.stages.standard import exam


def ask_for_proof(flow: Flow, attempt: Attempt) -> None:
    earlier = flow.verdict
    if not (earlier.final and (gaps := _gaps(earlier))):
        return

    def work(services: Services) -> Outcome:
        exam.take_back(flow, services)
        task = attempt.task(services)
        task = attrs.evolve(task, attempt=task.attempt + 1, findings=gaps, is_accepted=True)
        with services.calling(flow.worker) as theirs:
            outcome = flow.worker.work(task, theirs)
        exam.put_in_place(flow, services)
        return outcome

    why = f"The work is accepted, and sent back once for {count(len(gaps), 'gap')} in its proof."
    attempt.improve(why, work, lambda verdict: _is_better(verdict, earlier))


def _gaps(verdict: Verdict) -> tuple[Finding, ...]:
    if any(finding.severity == "risk" for finding in verdict.findings):  # whose approval is for these edits
        return ()
    gaps = []
    if verdict.proof == "checked":
        message = "No test fails without the change and passes with it."
        for missing in dict.fromkeys(item.missing for item in verdict.evidence if item.missing):
            gaps.append(Finding(rule="unproven", severity="warning", message=message, fix=missing))
    return (*gaps, *(each for each in _warnings(verdict) if each.rule in STRENGTH_RULES))


def _is_better(verdict: Verdict, earlier: Verdict) -> bool:
    def rank(each: Verdict) -> tuple[int, int]:
        weaknesses = sum(warning.rule in STRENGTH_RULES for warning in _warnings(each))
        return ("unverified", "checked", "proven").index(each.proof), -weaknesses

    def others(each: Verdict) -> Counter[tuple[str, str]]:
        """Count the warnings that better proof does not make up for."""
        tolerable = ("not-executed", "not-pinned", "unneeded")
        return Counter((one.guardian, one.rule) for one in _warnings(each) if one.rule not in tolerable)

    is_whole = not _has_shrunk(verdict, earlier)
    return is_whole and rank(verdict) > rank(earlier) and others(verdict) <= others(earlier)


def _has_shrunk(verdict: Verdict, earlier: Verdict) -> bool:
    """Return whether the change has lost statements unasked. To delete what no test runs proves nothing."""
    now, before = ((each.test_strength or {}).get("changed") or 0 for each in (verdict, earlier))
    return now < before and not any(each.rule in ("unneeded", "swallowed") for each in _warnings(earlier))


def _warnings(verdict: Verdict) -> list[Finding]:
    return [finding for finding in verdict.findings if finding.severity == "warning"]
