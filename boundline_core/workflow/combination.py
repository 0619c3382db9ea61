"""Finding which of several results fit together, with as few verdicts as that takes."""

import bisect
import re
from collections.abc import Iterator, Mapping, Sequence

from boundline_core.checkout.merging import Conflict, merge_entries
from boundline_core.errors import EffectError, Exit, some, suspend
from boundline_core.journal.events.combinations import CombinationChosen, Part
from boundline_core.layout import number_of
from boundline_core.records.capabilities import Runner
from boundline_core.records.findings import Finding, Verdict
from boundline_core.records.protocols import Checks
from boundline_core.records.results import CheckResult
from boundline_core.records.tree import Edit, Entry
from boundline_core.runtime import gate
from boundline_core.runtime.effects import files
from boundline_core.runtime.effects.effect import Scope
from boundline_core.runtime.runtime import Runtime

_DOCUMENTS = (".md", ".rst", ".adoc")
_Files = dict[str, Entry | None]


def goal_of(parts: Sequence[Part]) -> str:
    if len(parts) == 1:
        return parts[0].title
    lines = "\n".join(f"- {part.title}" for part in parts)
    return f"Land several changes together\n\n{lines}"


def choose_parts(runtime: Runtime) -> None:
    """Leave the checkout with the parts that fit, and the session with the verdict on them."""
    session = runtime.session
    assert session.combination
    if session.misfits is not None and not (session.verdict and session.verdict.rejected):
        return
    search, failing = _Search(runtime, session.combination.parts), dict[str, tuple[Finding, ...]]()
    while True:
        fitting, conflicts = search.mergeable([part for part in search.parts if part.session not in failing])
        if not (fitting and search.blockers(fitting)):
            break
        misfit = search.first_misfit(fitting)
        failing[fitting[misfit].session] = search.blockers(fitting[: misfit + 1])

    search.put_in_place(fitting)
    if fitting:
        gate.record_verdict(runtime, search.verdict(fitting))
    misfits = failing | conflicts
    summary = f"Left out, as they do not fit: {some(misfits)}." if misfits else "They all fit together."
    runtime.record(CombinationChosen(summary=summary, goal=goal_of(fitting or search.parts), misfits=misfits))
    if not fitting:
        raise suspend(
            Exit.REJECTED,
            "nothing_fits",
            "Nothing has landed, as no result fits your files.",
            "boundline status",
        )


class _Search:
    """It judges each set of parts at most once, on top of the user's files."""

    def __init__(self, runtime: Runtime, parts: Sequence[Part]) -> None:
        self._runtime, self.parts = runtime, parts
        self._verdicts: dict[tuple[str, ...], Verdict] = {}
        self._move({path: edit.before for path, edit in runtime.session.touched.items()}, "begin anew")
        disk = runtime.checkout.disk
        self._users: _Files = {path: disk.entry(path) for part in parts for path in part.edits}
        for path, entry in self._users.items():
            if entry and entry.is_protected:  # an ignored file is in no checkpoint yet
                runtime.checkout.snapshots.put(disk.content(path))

    def mergeable(self, parts: Sequence[Part]) -> tuple[list[Part], dict[str, tuple[Finding, ...]]]:
        """Return those that merge with the ones before them, and the conflicts of the others."""
        merged, conflicts, tree = list[Part](), {}, dict(self._users)
        for part in parts:
            entries, paths = self._merge(tree, part, merged)
            if paths:
                conflicts[part.session] = tuple(_conflict(path, merged) for path in paths)
            else:
                merged.append(part)
                tree |= entries
        return merged, conflicts

    def blockers(self, parts: Sequence[Part]) -> tuple[Finding, ...]:
        """Return why these cannot land together. A guardian's pause is for the gate to act on."""
        try:
            verdict = self.verdict(parts)
        except EffectError as error:  # such as a file of one where another needs a folder
            return (Finding(message=str(error), guardian="gate", rule="merge-conflict"),)
        if any(finding.pause for finding in verdict.findings):
            return ()
        blockers = tuple(finding for finding in verdict.findings if finding.severity == "blocker")
        return blockers or tuple(self._lost_tests(parts, verdict))

    def first_misfit(self, parts: Sequence[Part]) -> int:
        """Return the index of the first part with which those up to it fail. All of them together do."""
        index = bisect.bisect_left(
            range(len(parts) - 1), True, key=lambda n: bool(self.blockers(parts[: n + 1]))
        )
        if index == 0 and (names := self._old_failures(parts[:1])):
            message = f"Nothing has landed, as your own files fail without any of the results: {some(names)}."
            raise suspend(Exit.REJECTED, "baseline_failed", message, "boundline check")
        return index

    def verdict(self, parts: Sequence[Part]) -> Verdict:
        key = tuple(part.session for part in parts)
        if key not in self._verdicts:
            self.put_in_place(parts)
            self._verdicts[key] = gate.try_change(self._runtime, "gate", None)
        return self._verdicts[key]

    def put_in_place(self, parts: Sequence[Part]) -> None:
        tree = dict(self._users)
        for index, part in enumerate(parts):
            tree |= self._merge(tree, part, parts[:index])[0]
        self._move(tree, f"Together: {_numbers(parts) or 'none'}")

    def _move(self, tree: Mapping[str, Entry | None], summary: str) -> None:
        runtime = self._runtime
        edits = {path: Edit(runtime.checkout.disk.entry(path), entry) for path, entry in tree.items()}
        if edits := {path: edit for path, edit in edits.items() if edit.before != edit.after}:
            scope = Scope(runtime, f"combination@{runtime.session.seq}")
            files.move(scope.next_effect("write", summary, summary), edits)

    def _merge(self, tree: _Files, part: Part, others: Sequence[Part]) -> tuple[_Files, list[str]]:
        """Return the part's files on top of the `tree`, and the paths that conflict."""
        entries, conflicts = {}, []
        for path, edit in part.edits.items():
            namesakes = any(path in other.edits and set(other.tests) & set(part.tests) for other in others)
            keep_both = (
                self._takes_both_additions(path) and not namesakes
            )  # of which one test would hide the other
            try:
                entries[path] = merge_entries(
                    self._runtime.checkout.snapshots, edit.before, edit.after, tree[path], keep_both=keep_both
                )
            except Conflict:
                conflicts.append(path)
        return entries, conflicts

    def _takes_both_additions(self, path: str) -> bool:
        """Return whether two additions at one place of this file can stand in either order, as tests can."""
        return path.endswith(_DOCUMENTS) or any(
            runner.is_test(path) for runner in self._runtime.optional.available(Runner)
        )

    def _lost_tests(self, parts: Sequence[Part], verdict: Verdict) -> Iterator[Finding]:
        """Yield the parts' own tests that no longer pass, even if they are tolerated as old failures."""
        outcomes = {test.id: test.outcome for result in self._results(verdict.tree) for test in result.tests}
        passing = {_own_name(id) for id, outcome in outcomes.items() if outcome == "passed"}
        for part in parts if outcomes else ():
            lost = [
                id
                for id in part.tests
                if outcomes.get(id, "passed") != "passed" or _own_name(id) not in passing
            ]
            if lost:
                message = f"These tests of session {number_of(part.session)} no longer pass: {some(lost)}."
                yield Finding(message=message, guardian="gate", rule="lost-test")

    def _old_failures(self, parts: Sequence[Part]) -> list[str]:
        """Return what fails with these parts and without them, and is not tolerated."""
        verdict = self._verdicts.get(tuple(part.session for part in parts))
        if not verdict or self._runtime.settings.allow_old_failures:
            return []
        before, now = (
            _failures(self._results(tree)) for tree in (str(self._runtime.session.base), verdict.tree)
        )
        return [name for name in now if name in before]

    def _results(self, tree: str) -> list[CheckResult]:
        runner = self._runtime.services.get(Checks)
        return [result for check in self._runtime.settings.checks if (result := runner.recorded(check, tree))]


def _own_name(test: str) -> str:
    """Return a test's name without its parameters, which may shift, or its class, which may be renamed."""
    return re.split(r"::|\.| > ", test.partition("[")[0])[-1]


def _failures(results: Sequence[CheckResult]) -> list[str]:
    names = []
    for result in results:
        if not result.passed:
            names += [test.id for test in result.tests if test.failing] or [f"`{result.command}`"]
    return names


def _conflict(path: str, others: Sequence[Part]) -> Finding:
    rivals = [part for part in others if path in part.edits]
    whose = f"that of session {_numbers(rivals)}" if rivals else "your own"
    return Finding(
        message=f"Its edit to {path} conflicts with {whose}.",
        path=path,
        guardian="gate",
        rule="merge-conflict",
    )


def _numbers(parts: Sequence[Part]) -> str:
    return some([str(number_of(part.session)) for part in parts], 20)
