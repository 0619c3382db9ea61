"""The `Bundles` service: a receipt from the journal of a completed session."""

import itertools
from collections.abc import Iterator, Sequence

import attrs

from boundline_core.api import (
    ApprovalAnswered,
    ApprovalRequested,
    Check,
    CheckResult,
    Checks,
    FileChange,
    Finding,
    Runner,
    RunStarted,
    Services,
    StageRouted,
    StateChanged,
    Status,
    Verdict,
    VerdictReached,
    dump,
    load,
)
from boundline_plugins._shared.runners.results import counts, ids
from boundline_plugins._shared.secrets.scrubber import Scrubber
from boundline_plugins._shared.sessions.check_events import BaselineRecorded
from boundline_plugins.services.evidence import traces, trees
from boundline_plugins.services.evidence.measurements import record_of
from boundline_plugins.services.evidence.page import page_of
from boundline_plugins.services.evidence.receipt import (
    Approval,
    CheckRecord,
    JournalRecord,
    OpinionRecord,
    Outcome,
    ProvingTest,
    Receipt,
    Remark,
    hash_of,
    sealed,
)

MOST_LISTED = 50
LONGEST_GOAL, LONGEST_TEXT = 4000, 600


class Composer:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._scrubber = Scrubber(services.workspace)

    def compose(self, status: Status, folder: str) -> tuple[str, str]:
        receipt = self._receipt(status, folder)
        receipt = load(self._scrubber.data(dump(receipt)), Receipt)
        page = page_of(receipt)
        return page, sealed(receipt, page)

    def _receipt(self, status: Status, folder: str) -> Receipt:
        services, scrubber, goal = self._services, self._scrubber, str(status.goal)
        verdict = services.events_of(VerdictReached)[-1].verdict
        results = [
            (check, self._baseline(check), services.get(Checks).recorded(check, verdict.tree))
            for check in services.settings.checks
        ]
        results = [(check, old, new) for check, old, new in results if new or not check.paths]
        before = {test.id: test.outcome for _, result, _ in results if result for test in result.tests}
        # The verdict's, and what second opinions left standing.
        findings = load(status.findings, list[Finding])
        warnings = [finding for finding in findings if finding.severity in ("warning", "risk")]
        warnings.sort(key=lambda each: each.severity)
        warnings = [*_fallbacks(services), *warnings, *_adapter_warnings(status)]
        files = services.change().files
        owner = next(owner for owner in status.owners if owner["stage"] == "run")
        worker = str(status.worker).partition(":")[0]  # its command line is this machine's business
        return Receipt(
            folder=folder,
            completed=services.events_of(StateChanged)[-1].time,
            goal=_cut(scrubber.text(goal), LONGEST_GOAL),
            goal_hash=hash_of([scrubber.text(goal)]),
            proof=verdict.proof,
            summary=_cut(scrubber.text(status.summary), LONGEST_GOAL),
            adapter=owner["adapter"] if owner["source"] == "adapter" else None,
            worker=worker if owner["needs_worker"] else None,
            model=status.model if status.tokens else None,
            changed={file.path: _kind_of_change(file) for file in files[:MOST_LISTED]},
            changed_count=len(files),
            tree=trees.describe(
                services.root, set(services.files()), status.by_products, services.available(Runner)
            ),
            guardians=_guardians_that_ran(verdict),
            policies=tuple(policy.summary for policy in services.policies),
            checks=tuple(
                CheckRecord(
                    check=check,
                    before=outcome_of(old, scrubber) if old else None,
                    after=outcome_of(new, scrubber) if new else None,
                )
                for check, old, new in results
            ),
            proven_by=tuple(
                ProvingTest(id=test_name(id, scrubber), baseline=before.get(id, "absent"))
                for id in status.proven_by[:MOST_LISTED]
            ),
            proven_by_count=len(status.proven_by),
            measurements=tuple(record_of(each, self._cut) for each in verdict.measurements[:MOST_LISTED]),
            warnings=self._remarks(warnings[:MOST_LISTED]),
            warnings_count=len(warnings),
            waivers=self._remarks([finding for finding in findings if finding.waiver]),
            opinions=tuple(self._opinions(status)),
            approvals=tuple(self._approvals()),
            journal=self._journal(status),
        )

    def _baseline(self, check: Check) -> CheckResult | None:
        for baseline in reversed(self._services.events_of(BaselineRecorded)):
            if result := self._services.get(Checks).recorded(check, baseline.tree):
                return result
        return None

    def _opinions(self, status: Status) -> Iterator[OpinionRecord]:
        for opinion in status.opinions:
            yield OpinionRecord(
                headline=self._cut(opinion["headline"]),
                summary=self._cut(opinion["summary"]),
                basis=tuple(map(self._cut, opinion["basis"][:MOST_LISTED])),
            )

    def _remarks(self, findings: Sequence[Finding]) -> tuple[Remark, ...]:
        fields = attrs.fields_dict(Remark).keys() - {"message"}
        return tuple(
            Remark(message=self._cut(finding.message), **{name: getattr(finding, name) for name in fields})
            for finding in findings
        )

    def _approvals(self) -> Iterator[Approval]:
        questions = {asked.id: asked.question for asked in self._services.events_of(ApprovalRequested)}
        for answer in self._services.events_of(ApprovalAnswered):
            yield Approval(
                question=self._cut(questions[answer.id]),
                approved=answer.approved,
                reason=self._cut(answer.reason),
                time=answer.time,
            )

    def _journal(self, status: Status) -> JournalRecord:
        folder = self._services.workspace / traces.TRACES / str(status.session)
        return JournalRecord(
            session=folder.name,
            began=str(traces.stored_event(folder, 1, "time")),
            events=status.seq,
            head=str(traces.stored_event(folder, status.seq, "hash")),
        )

    def _cut(self, text: str, longest: int = LONGEST_TEXT) -> str:
        text = self._services.withhold(text)
        return _cut(self._scrubber.text(text), longest)  # in that order, as half a secret is not recognised


def _kind_of_change(file: FileChange) -> str:
    if file.is_new:
        return "added"
    return "deleted" if file.is_deleted else "modified"


def _guardians_that_ran(verdict: Verdict) -> tuple[str, ...]:
    skipped = {finding.guardian for finding in verdict.findings if finding.rule == "not-run"}
    return tuple(name for name in verdict.guardians if name not in skipped)


def _fallbacks(services: Services) -> list[Finding]:
    """Return a warning for each stage that was done without the selected adapter, at any time."""
    said = {}
    for routed in services.events_of(StageRouted):
        owner = routed.owners[0]
        if owner.source == "built_in" and owner.reason != "undeclared_stage":
            text = (
                f"Fallback: the built-in {owner.stage} stood in for the adapter ({owner.reason}). {owner.why}"
            )
            said[text] = str(owner.adapter)
    selected = [run.settings["adapter"]["name"] for run in services.events_of(RunStarted)]
    for before, after in itertools.pairwise(selected):
        if before and before != after:
            said["Fallback: the adapter was removed during the session, which went on without it."] = before
    return [Finding(guardian=adapter, severity="warning", message=text) for text, adapter in said.items()]


def _adapter_warnings(status: Status) -> list[Finding]:
    """Return what the adapter warned of, such as a task that was not planned."""
    said = {line: owner["adapter"] for owner in status.owners for line in owner["warnings"]}
    return [
        Finding(rule="adapter", guardian=adapter, severity="warning", message=line)
        for line, adapter in said.items()
    ]


def outcome_of(result: CheckResult, scrubber: Scrubber) -> Outcome:
    failing = sorted(test_name(id, scrubber) for id in ids(result, "failed", "unloadable"))
    return Outcome(
        passed=result.passed,
        exit_code=result.exit_code,
        summary=counts(result),
        tests_passed=len(ids(result, "passed")) if result.report else None,
        failing=tuple(failing[:MOST_LISTED]),
        failing_hash=hash_of(failing),
    )


def test_name(id: str, scrubber: Scrubber) -> str:
    return _cut(scrubber.text(id), LONGEST_TEXT)


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}…"
