"""Comparing tries at one task: by proof, then by each other's new tests, then by findings and size."""

import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

import attrs

from boundline_core.api import (
    ApprovalAnswered,
    ApprovalRequested,
    Check,
    Checks,
    FileChange,
    Finding,
    Patch,
    Rank,
    Services,
    TestResult,
)
from boundline_plugins._shared.review.risk import changed_lines
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.sessions.exams import current_exam, is_result_of
from boundline_plugins._shared.source.kinds import is_document

#: The proofs, and then the ways to have none, best first.
ENDINGS = ("proven", "checked", "unverified", "rejected", "failed", "gave_up")
_Tests = dict[Check, list[TestResult]]


class Merit(NamedTuple):
    """What the guardians say of a try. The lowest wins."""

    ending: int = 0  # its place in `ENDINGS`
    needs_approval: bool = False
    tests_failed: int = 0


class Score(NamedTuple):
    merit: Merit
    rank: Rank
    cause: str  # why it was not accepted, if it was not
    tests_passed: int
    tests: int
    findings: tuple[Finding, ...]
    source_lines: int
    lines: int

    @property
    def tidiness(self) -> tuple[int, int, int]:
        """What decides between equals. The lowest wins."""
        return len(self.findings), self.source_lines, self.lines


@attrs.frozen
class _Tally:
    """It is remembered in the journal, so its fields keep their names."""

    passed: list[int]  # by each try
    total: int


def scores_of(patches: Sequence[Patch], services: Services) -> list[Score]:
    """Try each one's new tests on the others, and return a score for each."""
    tally, refused = _Tally([0] * len(patches), 0), set[str]()
    if any(patch.tree for patch in patches):
        tally = services.remember("each other's tests", _Tally, lambda own: _try_tests(patches, own))
        refused = set(services.remember("refused risks", list[str], _refused_risks))
    scores = []
    for patch, passed in zip(patches, tally.passed, strict=True):
        rank, cause = _rank(patch, refused)
        merit = Merit(
            ENDINGS.index(patch.proof if rank == "risky" else rank), rank == "risky", tally.total - passed
        )
        findings = tuple(finding for finding in patch.findings if finding.severity != "observation")
        sizes = (sum(map(changed_lines, files)) for files in (source_of(patch, services), patch.files))
        scores.append(Score(merit, rank, cause, passed, tally.total, findings, *sizes))
    return scores


def source_of(patch: Patch, services: Services) -> list[FileChange]:
    """Return its files but for tests and documents."""
    tests = _test_files(patch, services)
    return [file for file in patch.files if not (file.path in tests or is_document(file.path))]


def _rank(patch: Patch, refused: Collection[str]) -> tuple[Rank, str]:
    if patch.outcome.status != "finished":
        return patch.outcome.status, patch.outcome.summary
    risks = [finding for finding in patch.findings if finding.severity == "risk"]
    if blockers := [finding for finding in patch.findings if finding.severity == "blocker"]:
        return "rejected", str(blockers[0])
    if again := [risk for risk in risks if risk.mark in refused]:
        return "rejected", f"You have refused this: {again[0]}"
    return ("risky", str(risks[0])) if risks else (patch.proof, "")


def _refused_risks(services: Services) -> list[str]:
    answers = {answer.id: answer.approved for answer in services.events_of(ApprovalAnswered)}
    questions = [each for each in services.events_of(ApprovalRequested) if answers.get(each.id) is False]
    return [risk.mark for question in questions for risk in question.findings]


def _try_tests(patches: Sequence[Patch], services: Services) -> _Tally:
    exam = current_exam(services)
    examiners = [(file, test) for file in (exam.files if exam else ()) for test in file.tests]
    own: dict[int, _Tests] = {}  # by the number of their author
    passed: dict[int, int] = {}
    for patch in patches:
        own[patch.number], passed_exam = {}, set()
        for check, tests in _new_passes(patch, services).items():
            for test in tests:
                if found := [each for each in examiners if is_result_of(test, *each)]:
                    passed_exam.update(found)
                else:
                    own[patch.number].setdefault(check, []).append(test)
        passed[patch.number] = len(passed_exam) + _count(own[patch.number])

    for author, patch in itertools.permutations(patches, 2):
        if patch.tree and own[author.number]:
            passed[patch.number] += _passes(patch, author, own[author.number], services)
    return _Tally(list(passed.values()), len(examiners) + sum(map(_count, own.values())))


def _new_passes(patch: Patch, services: Services) -> _Tests:
    """Return the new tests that pass with a patch. One that fails with its own author's says nothing."""
    runner, base, found = services.get(Checks), services.change().base, {}
    for check in services.settings.checks:
        before, now = runner.recorded(check, base), patch.tree and runner.recorded(check, patch.tree)
        if before and now:
            known = {test.id for test in before.tests}
            found[check] = [test for test in now.tests if test.outcome == "passed" and test.id not in known]
    return found


def _passes(patch: Patch, author: Patch, tests: _Tests, services: Services) -> int:
    test_side = _test_files(author, services)
    contents = {file.path: file.new for file in patch.files}
    contents |= {file.path: file.new for file in author.files if file.path in test_side}
    passes = 0
    with services.effects.trial(
        contents, f"Trying the tests of {author.number} on the work of {patch.number}."
    ):
        for check, wanted in tests.items():
            results = services.get(Checks).run(check, only=wanted).tests
            passing = {test.id for test in results if test.outcome == "passed"}
            passes += sum(test.id in passing for test in wanted)
    return passes


def _test_files(patch: Patch, services: Services) -> set[str]:
    return test_paths(services, [file.path for file in patch.files])


def _count(tests: _Tests) -> int:
    return sum(map(len, tests.values()))
