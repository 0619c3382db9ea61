"""Comparing tries at one task: by proof, then by each other's new tests, then by findings and size."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, get_args

from boundline_core.api import Check, Checks, Finding, Patch, Rank, Services, TestResult
from boundline_plugins._shared.review.risk import changed_lines
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.sessions.exams import current_exam, is_result_of
from boundline_plugins._shared.source.kinds import is_document

RANKS: tuple[Rank, ...] = get_args(Rank)
_Tests = dict[Check, list[TestResult]]


class Score(NamedTuple):
    rank: Rank
    cause: str  # why it was not accepted, if it was not
    tests_passed: int
    tests: int
    findings: tuple[Finding, ...]
    source_lines: int
    lines: int

    @property
    def merit(self) -> tuple[int, int]:
        """What the checks say of it. The lowest wins."""
        return RANKS.index(self.rank), -self.tests_passed

    @property
    def tidiness(self) -> tuple[int, int, int]:
        """What decides between equals. The lowest wins."""
        return len(self.findings), self.source_lines, self.lines


def scores_of(patches: Sequence[Patch], services: Services) -> list[Score]:
    """Try each one's new tests on the others, and return a score for each."""
    passed, total = [0] * len(patches), 0
    if any(patch.tree for patch in patches):
        *passed, total = services.remember(
            "each other's tests", list[int], lambda own: _try_tests(patches, own)
        )
    scores = []
    for patch, tests_passed in zip(patches, passed, strict=True):
        tests = _test_files(patch, services)
        source = [file for file in patch.files if not (file.path in tests or is_document(file.path))]
        findings = tuple(finding for finding in patch.findings if finding.severity != "observation")
        sizes = (sum(map(changed_lines, files)) for files in (source, patch.files))
        scores.append(Score(*_rank(patch), tests_passed, total, findings, *sizes))
    return scores


def _rank(patch: Patch) -> tuple[Rank, str]:
    if patch.outcome.status != "finished":
        return patch.outcome.status, patch.outcome.summary
    if blockers := [finding for finding in patch.findings if finding.severity == "blocker"]:
        return "rejected", str(blockers[0])
    if risks := [finding for finding in patch.findings if finding.severity == "risk"]:
        return "risky", str(risks[0])
    return patch.proof, ""


def _try_tests(patches: Sequence[Patch], services: Services) -> list[int]:
    """Return how many of all the new tests each passes, and last how many there are."""
    exam = current_exam(services)
    examined = [(file, test) for file in (exam.files if exam else ()) for test in file.tests]
    own: list[_Tests] = []
    passed = []
    for patch in patches:
        new = _new_passes(patch, services)
        results = list(itertools.chain(*new.values()))
        own.append(
            {
                check: [test for test in tests if not any(is_result_of(test, *each) for each in examined)]
                for check, tests in new.items()
            }
        )
        exam_passes = sum(any(is_result_of(test, *each) for test in results) for each in examined)
        passed.append(exam_passes + _count(own[-1]))

    for (_, author), (index, patch) in itertools.permutations(enumerate(patches), 2):
        if patch.tree and _count(tests := own[patches.index(author)]):
            passed[index] += _passes(patch, author, tests, services)
    return [*passed, len(examined) + sum(map(_count, own))]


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
            if wanted:
                results = services.get(Checks).run(check, only=wanted).tests
                passes += len(
                    {test.id for test in results if test.outcome == "passed"} & {test.id for test in wanted}
                )
    return passes


def _test_files(patch: Patch, services: Services) -> set[str]:
    return test_paths(services, [file.path for file in patch.files])


def _count(tests: _Tests) -> int:
    return sum(map(len, tests.values()))
