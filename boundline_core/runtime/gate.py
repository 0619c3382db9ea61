"""Acting on what the guardians find, and the gate that alone can complete a session."""

import datetime
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import attrs

from boundline_core.checkout import by_products
from boundline_core.errors import EffectError, Exit, some, suspend
from boundline_core.journal.session import Progress
from boundline_core.layout import is_rule_file
from boundline_core.records.changes import Action, Change
from boundline_core.records.convert import dump
from boundline_core.records.findings import Evidence, Finding, Proof, Verdict
from boundline_core.records.tasks import Plan
from boundline_core.records.tree import Edit, Tree
from boundline_core.runtime.approvals import consent, is_allowed
from boundline_core.runtime.budget import BUDGETS
from boundline_core.runtime.guardians import consult
from boundline_core.runtime.runtime import Runtime
from boundline_core.storage import fingerprint


def judge_actions(runtime: Runtime, actions: Sequence[Action], subject: Any) -> list[Finding]:
    """Let them happen together, or raise. Return the warnings, which are for the worker."""
    session = runtime.session
    dated = (
        attrs.evolve(each, planning=session.state == "planning" and each.path not in session.paperwork)
        for each in actions
    )
    findings = [
        finding for action in dated for finding in consult(runtime, "action", action, "action").findings
    ]
    _note(runtime, findings)
    wishes = [
        f"run `{textwrap.shorten(each.command, 120)}`" if each.command else each.summary for each in actions
    ]
    if blockers := _blockers(runtime, findings, subject, f"The worker asks to {some(wishes)}.", brief=True):
        raise EffectError(" ".join(f"{finding} {finding.fix}".strip() for finding in blockers))
    return [finding for finding in findings if finding.severity == "warning"]


def judge_plan(runtime: Runtime, plan: Plan) -> None:
    findings = consult(runtime, "plan", plan, f"plan@{fingerprint(dump(plan))[:12]}").findings
    owner = runtime.session.owners.get("plan")
    is_adapters = owner and owner.source == "adapter"  # it is kept whole, and the run pauses at the limit
    if len(plan.steps) > (limit := runtime.settings.max_steps) and not is_adapters:
        findings.append(Finding(message=f"It has {len(plan.steps)} steps, and `max_steps` is {limit}."))
    _note(runtime, findings)
    refuse_plan(_blockers(runtime, findings, plan, "The plan needs your approval."))


def refuse_plan(blockers: Sequence[Finding]) -> None:
    if blockers:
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
    work, risks = verdict.tree, [finding for finding in verdict.findings if finding.severity == "risk"]
    if risks and (aside := session.paperwork - {risk.path for risk in risks}):
        files = runtime.tree(verdict.tree).files  # a ticked task does not ask the same question again
        work = Tree({path: entry for path, entry in files.items() if path not in aside}).id
    return verdict, _blockers(runtime, verdict.findings, work, "This change needs your approval.")


def complete(runtime: Runtime) -> list[Finding]:
    """Complete the session if every required guardian passed on exactly this tree; else say why not."""
    verdict, blockers = judge_change(runtime, "gate", None)
    if not blockers:
        runtime.enter("completed", f"{_sentence(verdict)} {runtime.session.plan_note}".strip())
    return blockers


def consult_on_change(runtime: Runtime, scope: str) -> Verdict:
    """What the guardians say of the tree on disk, where there is no session to complete."""
    change = runtime.change(runtime.checkpoint())
    heard = consult(runtime, "change", change, scope)
    objected = any(finding.severity in ("blocker", "risk") for finding in heard.findings)
    return Verdict(
        tree=change.tree,
        rules=_rules(runtime),
        step=None,
        final=True,
        findings=tuple(heard.findings),
        evidence=tuple(heard.evidence),
        proof="unverified" if objected else _proof(heard.evidence),
        guardians=tuple(heard.guardians),
    )


def try_change(runtime: Runtime, scope: str, progress: Progress) -> Verdict:
    """What `judge_change` would find. The session does not take it for its verdict, and nobody is asked."""
    return _hear(runtime, scope, progress, progress is runtime.session.steps[-1])[0]


def _reach_verdict(runtime: Runtime, scope: str, progress: Progress | None, final: bool) -> Verdict:
    verdict, judged = _hear(runtime, scope, progress, final)
    objections = [finding for finding in verdict.findings if finding.severity in ("blocker", "risk")]
    summary = _listed(objections) or "The guardians accept this tree."
    runtime.record("verdict.reached", summary, verdict=verdict, edits=_news(runtime, judged))
    assert runtime.session.verdict
    return runtime.session.verdict  # as recorded, and so redacted


def _hear(runtime: Runtime, scope: str, progress: Progress | None, final: bool) -> tuple[Verdict, Tree]:
    by_products.reveal(runtime)
    tree = runtime.checkpoint()
    for _ in range(2):  # a guardian that writes to the tree voids its pass, and gets one more go
        judged = tree
        change = attrs.evolve(runtime.change(judged), step=progress.step if progress else None, final=final)
        heard = consult(runtime, "change", change, f"{scope}@{judged.id[:12]}/{_rules(runtime)[:8]}")
        findings = heard.findings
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
    evidence = [_unspent(runtime, item) for item in heard.evidence]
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
        guardians=tuple(heard.guardians),
    )
    return verdict, judged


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
    elif len(change.files) == len(change.paperwork):
        yield Finding(
            severity="risk", message=f"Nothing was changed but {some(change.paperwork)}.", key=change.tree
        )
    elif any(verdict.tree == change.tree for verdict in runtime.session.spent):
        yield Finding(severity="risk", message="Nothing was changed since the goal was revised.")
    for file in change.files:
        if file.after and runtime.session.sealed.get(file.path, file.after.digest) != file.after.digest:
            yield Finding(
                severity="risk", path=file.path, message="A record was altered.", key=file.after.digest
            )
    left = [
        (path, edit) for _, edits in runtime.inherited for path, edit in edits.items() if is_rule_file(path)
    ]
    standing = {path for path, edit in left if runtime.disk.entry(path) == edit.after}
    for path in sorted(standing.union(filter(is_rule_file, runtime.session.touched))):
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


def _blockers(
    runtime: Runtime, findings: Sequence[Finding], subject: Any, question: str, *, brief: bool = False
) -> list[Finding]:
    """The worst finding wins: a pause, then a blocker, then a risk, which waits for the operator."""
    if pauses := [finding for finding in findings if finding.pause]:
        first = pauses[0]
        message = f"{first.guardian} paused the run. {_listed(pauses)} {first.fix}".strip()
        raise suspend(Exit.PAUSED, first.rule or "guardian_paused", message)
    if blockers := [finding for finding in findings if finding.severity == "blocker"]:
        return blockers
    risks = [
        finding for finding in findings if finding.severity == "risk" and not is_allowed(runtime, finding)
    ]
    asked = [subject, _listed(risks, None), [risk.key for risk in risks]]
    if not brief:
        question += f" {_listed(risks)}"
    if risks and (refusal := consent(runtime, asked, question, risks)):
        first = attrs.evolve(risks[0], message=f"{risks[0].message} {refusal}")
        refused = [first] if brief else [first, *risks[1:]]
        return [attrs.evolve(risk, severity="blocker") for risk in refused]
    return []


def _note(runtime: Runtime, findings: Sequence[Finding]) -> None:
    """Risks and pauses are recorded with the question or the stop that they lead to."""
    if noted := [finding for finding in findings if finding.severity != "risk" and not finding.pause]:
        runtime.record("findings.noted", _listed(noted), findings=noted)


def _rules(runtime: Runtime) -> str:
    waivers = tuple(each for each in runtime.settings.waivers if each.expires >= datetime.date.today())
    settings = dump(attrs.evolve(runtime.settings, commit=False, waivers=waivers))
    return fingerprint(
        [settings | {f"max_{name}": None for name in BUDGETS}, runtime.rules.files["guardians"]]
    )


def _listed(findings: Iterable[Finding], most: int | None = 3) -> str:
    texts = [str(finding) for finding in findings]
    more = f" (And {len(texts) - most} more.)" if most and len(texts) > most else ""
    return " ".join(texts[:most]) + more
