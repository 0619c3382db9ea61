"""The gate's decisions, on records."""

import datetime

import pytest

from boundline_core.api import (
    Answer,
    Change,
    Edit,
    Entry,
    Evidence,
    FileChange,
    Finding,
    Settings,
    Verdict,
    Waiver,
    Workspace,
)
from boundline_core.errors import Suspend
from boundline_core.journal.journal import MemoryJournal
from boundline_core.journal.session import Session
from boundline_core.layout import Layout
from boundline_core.runtime import completion
from boundline_core.runtime.decisions import blockers_among
from boundline_core.runtime.findings import admit
from boundline_core.runtime.runtime import Runtime
from boundline_core.system import processes

A, B = Entry("a", 0o100644), Entry("b", 0o100644)
RULES = ".boundline/config.toml"
WARNING, RISK, BLOCKER = (
    Finding(message=f"A {name}.", severity=name) for name in ("warning", "risk", "blocker")
)
PAUSE = Finding(message="Stuck.", severity="warning", pause=True, rule="stuck", guardian="breaker")


def evidence(proof, *tests):
    return Evidence(proof=proof, summary=proof, tests=tests)


def verdict(tree, *items):
    return Verdict(tree=tree, rules="", step=None, final=True, findings=(), evidence=items, proof="proven")


def change(*paths, documents=()):
    files = tuple(FileChange(path=path, before=A, after=B, read=lambda _: b"") for path in paths)
    return Change(files=files, base="base", tree="now", accepted="base", paperwork=documents)


@pytest.fixture
def approvals(tmp_path, own_home):
    processes.disown()
    return Runtime(Layout(tmp_path), Workspace(tmp_path).rules(), MemoryJournal(), Session()).approvals


@pytest.mark.parametrize(
    ("parts", "proof"),
    [
        ([], "unverified"),
        (["checked"], "checked"),
        (["checked", "proven"], "proven"),
        (["proven", "unverified"], "unverified"),
    ],
)
def test_what_evidence_adds_up_to(parts, proof):
    assert completion.proof_of([evidence(each) for each in parts]) == proof


@pytest.mark.parametrize(
    ("proof", "required", "severities"),
    [
        ("proven", "proven", []),
        ("checked", "checked", []),
        ("checked", "proven", ["blocker"]),
        ("unverified", "checked", ["risk"]),
        ("unverified", "proven", ["risk"]),
    ],
)
def test_the_least_proof_to_accept(proof, required, severities):
    assert [each.severity for each in completion.proof_findings([evidence(proof)], required)] == severities


@pytest.mark.parametrize(
    ("tests", "expected"),
    [(["new"], ("proven", ("new",))), (["old", "new"], ("proven", ("new",))), (["old"], ("checked", ()))],
)
def test_a_test_that_proved_the_earlier_goal_does_not_prove_the_revised_one(tests, expected):
    left = completion.without_earlier_proof(
        evidence("proven", *tests), [verdict("then", evidence("proven", "old"))]
    )
    assert (left.proof, left.tests) == expected


@pytest.mark.parametrize(
    ("what", "session", "inherited", "messages"),
    [
        (change("a.py"), Session(), [], []),
        (change(), Session(), [], ["Nothing was changed."]),
        (change("plan.md", documents=("plan.md",)), Session(), [], ["Nothing was changed but plan.md."]),
        (change("a.py", "plan.md", documents=("plan.md",)), Session(), [], []),
        (change("a.py"), Session(earlier_verdicts=[verdict("then")]), [], []),
        (
            change("a.py"),
            Session(earlier_verdicts=[verdict("now")]),
            [],
            ["Nothing was changed since the goal was revised."],
        ),
        (change("spec.md"), Session(sealed={"spec.md": "b"}), [], []),
        (change("spec.md"), Session(sealed={"spec.md": "a"}), [], ["A record was altered."]),
        (
            change(RULES),
            Session(touched={RULES: Edit(A, B)}),
            [],
            ["A worker changed Boundline's own rules."],
        ),
        (change("a.py"), Session(), [RULES], ["A worker changed Boundline's own rules."]),
    ],
)
def test_which_changes_are_a_risk_in_themselves(what, session, inherited, messages):
    assert [each.message for each in completion.change_findings(what, session, inherited)] == messages


@pytest.mark.parametrize(
    ("findings", "answer", "blockers"),
    [
        ([WARNING], None, []),
        ([WARNING, RISK, BLOCKER], None, ["A blocker."]),
        ([RISK], Answer(True), []),
        ([RISK], Answer(False, reason="Keep it."), ["A risk. The operator refused. Keep it."]),
    ],
)
def test_the_worst_finding_wins(approvals, findings, answer, blockers):
    approvals.prompt = lambda question, risks: answer
    assert [each.message for each in blockers_among(findings, approvals, "tree", "?")] == blockers


@pytest.mark.parametrize(("findings", "reason"), [([BLOCKER, PAUSE], "stuck"), ([RISK], "approval_needed")])
def test_a_pause_or_an_unanswered_risk_stops_the_run(approvals, findings, reason):
    with pytest.raises(Suspend) as stop:
        blockers_among(findings, approvals, "tree", "?")
    assert stop.value.error.code == reason


@pytest.mark.parametrize(
    ("subject", "key", "questions"), [("tree", "", 1), ("other", "", 2), ("tree", "other", 2)]
)
def test_an_approval_holds_for_exactly_what_was_asked(approvals, subject, key, questions):
    asked = []
    approvals.prompt = lambda question, risks: asked.append(question) or Answer(True)
    blockers_among([RISK], approvals, "tree", "?")
    blockers_among([Finding(message=RISK.message, severity="risk", key=key)], approvals, subject, "?")
    assert len(asked) == questions


def waiver(finding, days):
    (admitted,) = admit([finding], "mine", None, Settings())
    expires = datetime.date.today() + datetime.timedelta(days)
    return Settings(waivers=(Waiver(finding=admitted.id, by="me", reason="known", expires=expires),))


@pytest.mark.parametrize(
    ("finding", "settings", "expected"),
    [
        (BLOCKER, Settings(), ("blocker", False)),
        (BLOCKER, Settings(advisory=("mine",)), ("warning", False)),
        (PAUSE, Settings(advisory=("mine",)), ("warning", False)),
        (BLOCKER, waiver(BLOCKER, days=1), ("observation", False)),
        (BLOCKER, waiver(BLOCKER, days=-1), ("blocker", False)),
        (BLOCKER, waiver(RISK, days=1), ("blocker", False)),
        (PAUSE, waiver(PAUSE, days=1), ("warning", True)),
    ],
)
def test_what_a_finding_counts_as(finding, settings, expected):
    (admitted,) = admit([finding], "mine", None, settings)
    assert (admitted.severity, admitted.pause) == expected


def test_an_advisory_guardian_proves_nothing():
    assert admit([evidence("proven")], "mine", None, Settings(advisory=("mine",))) == []
