"""What other trees say of checks that pass: whether they were weakened, and what they prove."""

from collections.abc import Iterator, Sequence

from boundline_core.api import (
    Change,
    EffectError,
    Evidence,
    Finding,
    Services,
)
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.source.kinds import is_code
from boundline_plugins.guardians.checks import blindness, controls, old_tests, packages, proof
from boundline_plugins.guardians.checks.comparison import Comparison, all_results
from boundline_plugins.guardians.checks.expected_tests import edited_skips
from boundline_plugins.guardians.checks.no_copy import cause_of_no_copy, nothing_tried, untried_tests
from boundline_plugins.guardians.checks.old_source import Tried, try_new_tests
from boundline_plugins.guardians.checks.questions import Question
from boundline_plugins.guardians.checks.runs import in_session
from boundline_plugins.guardians.checks.sides import Sides, divide
from boundline_plugins.guardians.checks.unreached import find_unreached
from boundline_plugins.guardians.checks.unverified import unverified


def integrity(
    change: Change, compared: Sequence[Comparison], sides: Sides, services: Services
) -> Iterator[Finding | Evidence | Question]:
    """Find out whether checks that pass would have done so unweakened, and what they prove."""
    unreached = find_unreached(change, compared, sides, services)
    gaps = unverified(change.files, compared, unreached, services.root, in_session=in_session(services))
    earlier = divide(services.unaccepted(), all_results(compared), services)
    problem = next((each.baseline.problem for each in compared if each.baseline.problem), "")
    found: Sequence[Finding | Evidence | Question] = []
    try:
        if not problem:
            found = list(_try_other_trees(change, compared, sides, earlier, gaps, services))
    except EffectError as error:
        problem = cause_of_no_copy(error)

    if problem:
        for edited in (sides, earlier):
            yield from untried_tests(edited, "no copy could be made", problem)
        if all(each.now.passed for each in compared):  # or else that has been said
            yield nothing_tried(problem)
        found = gaps or [Evidence(proof="checked", summary="every check passes, but no other tree was tried")]
    yield from found
    yield from unreached.warnings
    yield from edited_skips(compared, sides)


def _try_other_trees(
    change: Change,
    compared: Sequence[Comparison],
    sides: Sides,
    earlier: Sides,
    gaps: Sequence[Finding | Evidence],
    services: Services,
) -> Iterator[Finding | Evidence | Question]:
    tried = Tried() if gaps else try_new_tests(compared, sides, services)
    proving, fixed = list(tried.proving), []
    for each, old in zip(compared, old_tests.run(compared, sides, services), strict=True):
        yield from old_tests.objections(each, old, sides, services)
        if change.files and (tests := proof.fixed_tests(each, old)):
            yield from old_tests.fixed_by_documents(each.check, tests, sides, services)
            fixed.append((each, tests))
    yield from old_tests.fixed_by_earlier_session(compared, earlier, sides, services)
    if fixed and not gaps:
        proving += proof.fail_without_the_change(change, fixed, services)
        yield from proof.fixed_by_something_else(fixed, set(proving))

    credited = dict.fromkeys(proving)
    if credited and (doubt := packages.old_ones_missing(change, services, "its failures prove nothing")):
        yield doubt
        credited = {}
    for each in compared:
        tests = [test for test in each.now.tests if test.id in credited and test.id not in tried.controlled]
        if tests and not controls.behaves_alike(each, tests, services):
            yield controls.not_credited(each, "a failure there proves nothing", tests)
            credited = {id: None for id in credited if all(id != test.id for test in tests)}

    lacks_confirmation = services.settings.branch or packages.differ_from_the_users(change, services)
    if not gaps and lacks_confirmation and in_session(services) and change.files:
        gaps = [
            Evidence(proof="unverified", summary=f"`{each.now.command}` does not notice broken source")
            for each in blindness.blind_to_a_branch(compared, change, sides, services)
        ]
    if not gaps:
        yield from _tests_that_no_check_saw(change, compared, sides, services)
    wants_test = any(map(is_code, sides.old_source)) and not proving
    yield from gaps or [proof.evidence(compared, list(credited), tried.unable, wants_test=wants_test)]


def _tests_that_no_check_saw(
    change: Change, compared: Sequence[Comparison], sides: Sides, services: Services
) -> Iterator[Finding]:
    """Ask about edited tests, if the run of the old ones may have been a run of the user's folder."""
    if not (any(map(is_code, sides.old_tests)) or test_paths(services, sides.old_tests)):
        return
    if not (sides.old_source or any(each.baseline.in_copy for each in compared)):
        return  # the baseline was that run
    if any(each.now.tests and blindness.has_seen_copy(each, services) for each in compared):
        return
    if blind := blindness.blind_checks(compared, change, services):
        why = f"`{blind[0].now.command}` notices nothing that is done to a copy"
        yield from untried_tests(sides, why, blindness.SEE_THE_COPY)
