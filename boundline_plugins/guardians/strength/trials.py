"""Having the runners settle their pending statements, in a private checkout and within a time budget."""

import time
from collections.abc import Iterable, Mapping, Sequence

import attrs

from boundline_core.api import (
    Change,
    Check,
    CheckResult,
    Checks,
    EffectError,
    Services,
    Statement,
    TestResult,
)
from boundline_plugins.guardians.strength.statements import Place, combined, place_of, reported

OUT_OF_TIME = "the time for trials ran out"
_FIRST_TESTS = 12  # most faults show in one of these, which spares loading and running the rest
_QUICK_SECONDS = 0.25  # for tests that are cheaper to run than another start of the runner
_MOST_UNDECIDED = 100  # to try on all their tests. No budget would suffice for more


def settled(
    change: Change, results: Mapping[Check, CheckResult], seconds: float, services: Services
) -> list[Statement]:
    """Return what each check says of each statement. One that is still `pending` says why in its `note`."""
    found = {check: {place_of(each): each for each in reported(result)} for check, result in results.items()}
    wanted = set(map(place_of, combined(_all_of(found), change, services)))
    cause = OUT_OF_TIME
    if seconds and any(each.pending and place_of(each) in wanted for each in _all_of(found)):
        try:
            with services.effects.in_copy("Trying how strong the tests are."):
                deadline = time.monotonic() + seconds
                for check, statements in found.items():
                    pending = [each for place, each in statements.items() if each.pending and place in wanted]
                    statements |= _Trial(check, results[check], change, deadline, services).settle(pending)
                    wanted -= {place for place, each in statements.items() if each.state == "pinned"}
        except EffectError as error:
            if error.code != "no_copy":
                raise
            cause = "no private checkout could be made"
    return [attrs.evolve(each, note=each.note or cause) if each.pending else each for each in _all_of(found)]


def _all_of(found: Mapping[Check, Mapping[Place, Statement]]) -> list[Statement]:
    return [statement for statements in found.values() for statement in statements.values()]


class _Trial:
    """Tries each statement on the likeliest tests, and on the others only if those notice nothing."""

    def __init__(
        self, check: Check, result: CheckResult, change: Change, deadline: float, services: Services
    ) -> None:
        self._check, self._deadline, self._runner = check, deadline, services.get(Checks)
        self._proving = [id for item in change.evidence for id in item.tests]
        proving = set(self._proving)
        edited = {file.path for file in change.files}
        near = {id for statement in reported(result) for id in statement.tests}

        def promise(test: TestResult) -> tuple[bool, bool, bool, float]:
            return test.id not in proving, test.path not in edited, test.id not in near, test.seconds

        passed = [test for test in result.tests if test.outcome == "passed" and not test.flaky]
        self._tests = {test.id: test for test in sorted(passed, key=promise)}

    def settle(self, pending: Sequence[Statement]) -> dict[Place, Statement]:
        whole, first = {}, {}
        for statement in pending:
            ids, place = self._candidates(statement), place_of(statement)
            # Where no behaviour has changed, no edit is more needed than another.
            whole[place] = attrs.evolve(statement, tests=ids, is_needed=not self._proving)
            first[place] = attrs.evolve(
                whole[place], tests=ids if self._are_quick(ids) else ids[:_FIRST_TESTS]
            )
        answers, undecided = self._ask(first.values()), []
        for place, answer in list(answers.items()):
            is_open = not (answer.pending or answer.state == "pinned")
            if is_open and first[place] != whole[place]:
                undecided.append(attrs.evolve(whole[place], is_needed=answer.state != "unneeded"))
                del answers[place]
        return answers | self._ask(undecided[:_MOST_UNDECIDED])

    def _candidates(self, statement: Statement) -> tuple[str, ...]:
        """Return the tests that execute a statement. A proving one may get its result from a cache."""
        if not statement.tests:
            return tuple(self._tests)
        named = set(statement.tests)
        unsteady = {id.partition("[")[0] for id in named if id not in self._tests}
        own = [id for id in self._tests if id in named or id.partition("[")[0] in unsteady]
        return tuple(dict.fromkeys([*own, *self._proving[:_FIRST_TESTS]]))

    def _are_quick(self, ids: Sequence[str]) -> bool:
        if len(ids) > 5 * _FIRST_TESTS:
            return False
        tests = [self._tests[id] for id in ids]
        is_narrow = len({test.path for test in tests}) <= 3
        return is_narrow and sum(test.seconds for test in tests) <= _QUICK_SECONDS

    def _ask(self, statements: Iterable[Statement]) -> dict[Place, Statement]:
        asked = {place_of(statement): statement for statement in statements}
        seconds = self._deadline - time.monotonic()
        if not asked or seconds <= 0:
            return {}
        # A runner that could not tell which tests execute a statement has yet to run them all.
        needs_all = any(statement.state == "unmeasured" for statement in asked.values())
        ids = {id for statement in asked.values() for id in statement.tests}
        only = [] if needs_all else [test for id, test in self._tests.items() if id in ids]
        answers = self._runner.settle(self._check, list(asked.values()), only, seconds)
        if time.monotonic() < self._deadline:
            asked = {
                place: attrs.evolve(each, note="its trial gave no result") for place, each in asked.items()
            }
        return asked | {place_of(answer): answer for answer in answers if place_of(answer) in asked}
