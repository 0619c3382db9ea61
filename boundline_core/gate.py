"""Calling the guardians, and the gate that alone can complete a session."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import attrs

from boundline_core.capabilities import Guardian
from boundline_core.convert import dump
from boundline_core.effects import Effects
from boundline_core.errors import Diverged, EffectError, Exit, some, suspend
from boundline_core.layout import RULE_FILES
from boundline_core.readiness import in_order
from boundline_core.records import Action, Change, Evidence, Finding, Plan, Proof
from boundline_core.runtime import Runtime
from boundline_core.services import Services
from boundline_core.session import Progress, Verdict
from boundline_core.storage import fingerprint
from boundline_core.tree import Edit, Tree


def take_baselines(runtime: Runtime) -> None:
    for guardian in _guardians(runtime, "change"):
        if guardian.baseline:
            with _answerable(runtime, guardian):
                services = _services(runtime, guardian, f"baseline@{runtime.session.seq}")
                guardian.baseline(services.change(), services)


def judge_action(runtime: Runtime, action: Action, subject: Any) -> None:
    findings, _ = _consult(runtime, "action", action, "action")
    _note(runtime, findings)
    if blockers := _blockers(runtime, findings, subject, f"To {action.summary} needs your approval."):
        raise EffectError(" ".join(f"{finding} {finding.fix}".strip() for finding in blockers))


def judge_plan(runtime: Runtime, plan: Plan) -> None:
    findings, _ = _consult(runtime, "plan", plan, f"plan@{fingerprint(dump(plan))[:12]}")
    if len(plan.steps) > (limit := runtime.settings.max_steps):
        findings.append(Finding(message=f"It has {len(plan.steps)} steps, and `max_steps` is {limit}."))
    _note(runtime, findings)
    if blockers := _blockers(runtime, findings, plan, "The plan needs your approval."):
        raise suspend(
            Exit.REJECTED, "plan_rejected", f"The plan was rejected. {_listed(blockers)}", "boundline plan"
        )


def judge_change(runtime: Runtime, scope: str, progress: Progress | None) -> tuple[Verdict, list[Finding]]:
    """Judge the tree on disk, for a step or for completion. Return the verdict and what blocks it.

    The last step is judged as completion is, so that the worker hears of it.
    """
    session = runtime.session
    final = progress is None or progress is session.steps[-1]
    verdict = session.verdict
    if not (
        verdict
        and not verdict.rejected
        and not any(finding.pause for finding in verdict.findings)
        and (verdict.tree, verdict.rules, verdict.final) == (runtime.scan().id, _rules(runtime), final)
        and (progress is None or progress.number == verdict.step)
    ):
        verdict = _reach_verdict(runtime, scope, progress, final)
    return verdict, _blockers(runtime, verdict.findings, verdict.tree, "This change needs your approval.")


def complete(runtime: Runtime) -> list[Finding]:
    """Complete the session if every required guardian passed on exactly this tree; else say why not."""
    verdict, blockers = judge_change(runtime, "gate", None)
    if not blockers:
        runtime.enter("completed", _sentence(verdict))
    return blockers


def _reach_verdict(runtime: Runtime, scope: str, progress: Progress | None, final: bool) -> Verdict:
    tree = runtime.checkpoint()
    for _ in range(2):  # a guardian that writes to the tree voids its pass, and gets one more go
        judged = tree
        change = attrs.evolve(runtime.change(judged), step=progress.step if progress else None, final=final)
        findings, evidence = _consult(runtime, "change", change, f"{scope}@{judged.id[:12]}")
        tree = runtime.checkpoint()
        if tree.id == judged.id:
            break
    else:
        findings.append(
            Finding(
                message=f"Files change whenever the checks run: {', '.join(judged.edits_to(tree))}.",
                fix="Stop the checks writing them, or have git ignore them.",
            )
        )
    evidence = [_unspent(runtime, item) for item in evidence]
    proof = _proof(evidence)
    if final and not any(finding.severity == "blocker" for finding in findings):
        findings += _completion_findings(runtime, change, evidence, proof)
    verdict = Verdict(
        tree=judged.id,
        rules=_rules(runtime),
        step=progress.number if progress else None,
        final=final,
        findings=tuple(attrs.evolve(finding, guardian=finding.guardian or "gate") for finding in findings),
        evidence=tuple(evidence),
        proof=proof,
    )
    objections = [finding for finding in findings if finding.severity in ("blocker", "risk")]
    summary = _listed(objections) or "The guardians accept this tree."
    runtime.record("verdict.reached", summary, verdict=verdict, edits=_news(runtime, judged))
    assert runtime.session.verdict
    return runtime.session.verdict  # as recorded, and so redacted


def _news(runtime: Runtime, tree: Tree) -> dict[str, Edit]:
    """What the session does not know of the change yet. All of it would make the journal quadratic."""
    known, edits = runtime.session.changed, runtime.edits(tree)
    gone = {path: Edit(None, None) for path in known if path not in edits}
    return {path: edit for path, edit in edits.items() if known.get(path) != edit} | gone


def _unspent(runtime: Runtime, evidence: Evidence) -> Evidence:
    """A test that proved the goal before it was revised does not prove it now."""
    spent = {test for verdict in runtime.session.spent for item in verdict.evidence for test in item.tests}
    if spent.isdisjoint(evidence.tests):
        return evidence
    if tests := tuple(test for test in evidence.tests if test not in spent):
        summary = f"the checks pass, and {some(tests, 1)} would fail without the change"
        return attrs.evolve(evidence, tests=tests, summary=summary)
    return Evidence(proof="checked", summary="the checks pass, but no new test shows the revised goal")


def _completion_findings(
    runtime: Runtime, change: Change, evidence: Sequence[Evidence], proof: Proof
) -> Iterator[Finding]:
    if proof == "checked" and runtime.settings.require == "proven":
        yield Finding(
            message="The checks pass, but no test fails without the change and passes with it.",
            fix="Add a test that shows the goal is met.",
            detail=_clauses(evidence, proof),
        )
    if proof == "unverified":
        yield Finding(severity="risk", message=f"The work is unverified: {_clauses(evidence, proof)}.")
    if not change.files:
        yield Finding(severity="risk", message="Nothing was changed.")
    elif any(verdict.tree == change.tree for verdict in runtime.session.spent):
        yield Finding(severity="risk", message="Nothing was changed since the goal was revised.")
    for path in RULE_FILES:
        left = [edits[path].after for _, edits in runtime.inherited if path in edits]
        if path in runtime.session.touched or runtime.disk.entry(path) in left:
            yield Finding(severity="risk", path=path, message="A worker changed Boundline's own rules.")


def _proof(evidence: Sequence[Evidence]) -> Proof:
    proofs = {item.proof for item in evidence}
    if not proofs or "unverified" in proofs:
        return "unverified"
    return "proven" if "proven" in proofs else "checked"


def _clauses(evidence: Sequence[Evidence], proof: Proof) -> str:
    return "; ".join(item.summary for item in evidence if item.proof == proof) or "no check ran"


def _sentence(verdict: Verdict) -> str:
    title = "Completed on your word, unverified" if verdict.proof == "unverified" else verdict.proof.title()
    return f"{title}: {_clauses(verdict.evidence, verdict.proof)}."


def _blockers(runtime: Runtime, findings: Sequence[Finding], subject: Any, question: str) -> list[Finding]:
    """The worst finding wins: a pause, then a blocker, then a risk, which waits for the operator."""
    if pauses := [finding for finding in findings if finding.pause]:
        raise suspend(
            Exit.PAUSED, "guardian_paused", f"{pauses[0].guardian} paused the run. {_listed(pauses)}"
        )
    if blockers := [finding for finding in findings if finding.severity == "blocker"]:
        return blockers
    risks = [finding for finding in findings if finding.severity == "risk"]
    if risks and (
        refusal := runtime.consent([subject, _listed(risks, None)], f"{question} {_listed(risks)}")
    ):
        return [attrs.evolve(risk, severity="blocker", message=f"{risk.message} {refusal}") for risk in risks]
    return []


def _consult(runtime: Runtime, on: str, subject: object, scope: str) -> tuple[list[Finding], list[Evidence]]:
    findings, evidence = [], []
    for guardian in _guardians(runtime, on):
        advisory = guardian.name in runtime.settings.advisory
        with _answerable(runtime, guardian):
            try:
                said = list(guardian.check(subject, _services(runtime, guardian, scope)) or ())
            except Diverged:
                fresh = f"{scope}@{runtime.session.seq}"
                said = list(guardian.check(subject, _services(runtime, guardian, fresh)) or ())
            for item in said:
                if isinstance(item, Finding):
                    finding = attrs.evolve(item, guardian=guardian.name)
                    findings.append(_softened(finding) if advisory else finding)
                elif not isinstance(item, Evidence):
                    raise TypeError(f"a guardian yields findings, not {item!r}")
                elif not advisory:
                    evidence.append(item)
    return findings, evidence


def _softened(finding: Finding) -> Finding:
    severity = finding.severity
    return attrs.evolve(finding, pause=False, severity=severity if severity == "observation" else "warning")


def _guardians(runtime: Runtime, on: str) -> list[Guardian]:
    guardians = []
    for name in runtime.settings.enabled("guardians"):
        with _unless_required(runtime, name):
            guardians.append(runtime.plugins.get(Guardian, name))
    return in_order([guardian for guardian in guardians if guardian.on == on])


def _unless_required(runtime: Runtime, name: str) -> contextlib.AbstractContextManager[None]:
    advisory = name in runtime.settings.advisory
    return runtime.optional(f"guardians.{name}") if advisory else contextlib.nullcontext()


@contextlib.contextmanager
def _answerable(runtime: Runtime, guardian: Guardian) -> Iterator[None]:
    """A required guardian that crashes pauses the run, as a fault and not as a rejection."""
    with _unless_required(runtime, guardian.name), runtime.plugins.blame(guardian, "guardian_fault"):
        yield


def _services(runtime: Runtime, guardian: Guardian, scope: str) -> Services:
    scope = f"{scope}/{guardian.name}.{runtime.session.round}"
    return Services(runtime, Effects(runtime, scope, guarded=False), guardian)


def _note(runtime: Runtime, findings: Sequence[Finding]) -> None:
    if findings:
        runtime.record("findings.noted", _listed(findings), findings=findings)


def _rules(runtime: Runtime) -> str:
    return fingerprint(dump(attrs.evolve(runtime.settings, commit=False)))


def _listed(findings: Iterable[Finding], most: int | None = 3) -> str:
    texts = [str(finding) for finding in findings]
    more = f" (And {len(texts) - most} more.)" if most and len(texts) > most else ""
    return " ".join(texts[:most]) + more
