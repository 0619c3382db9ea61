"""Judging a change with no session: no lock is taken, and no file of the user's is written."""

import contextlib
import functools
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import attrs

from boundline_core.checkout.changes import change_to
from boundline_core.checkout.originals import store_base
from boundline_core.checkout.read_only import ReadOnlyCheckout
from boundline_core.checkout.snapshots import MemoryCheckpoints
from boundline_core.configuration.config import Rules
from boundline_core.configuration.layers import Table
from boundline_core.errors import CHECKOUT_MOVED, BoundlineError, EffectError, Exit, Suspend, some
from boundline_core.journal.events.base import CORE
from boundline_core.journal.events.files import BaselineTaken
from boundline_core.journal.events.work import CheckFinished
from boundline_core.journal.journal import MemoryJournal
from boundline_core.journal.lookup import read_session
from boundline_core.journal.session import Session
from boundline_core.layout import Layout
from boundline_core.records.capabilities import Capability, Subject
from boundline_core.records.changes import Action, Change, Original
from boundline_core.records.findings import Finding, Verdict
from boundline_core.records.protocols import Checkpoints, Checks
from boundline_core.records.results import CheckResult
from boundline_core.records.settings import Check
from boundline_core.records.tasks import Plan
from boundline_core.runtime import completion, gate
from boundline_core.runtime.acceptance import with_answers
from boundline_core.runtime.effects.setup import set_up_copy
from boundline_core.runtime.findings import with_diffs, with_lines
from boundline_core.runtime.interference import ask_undisturbed
from boundline_core.runtime.reply_cache import ReplyCache
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import Services
from boundline_core.runtime.trials import borrowing
from boundline_core.sessions.init import detect
from boundline_core.sessions.rules import rules_without_session
from boundline_core.system.lock import folder_is_held


class Visitor:
    """A command's handle on the guardians and services, where there is no session."""

    def __init__(self, open_runtime: Callable[[], Runtime]) -> None:
        self._open_runtime, self._runtime = open_runtime, open_runtime()

    def verify(self) -> Verdict:
        """What the guardians say of the change."""
        return self._verdict(_judge)

    def decide(
        self, accepted: Mapping[str, str], review: Callable[[Verdict], Iterable[Finding]] = lambda _: ()
    ) -> Verdict:
        """As `verify`, for a gate that people answer.

        `review` may add findings. It is shown the verdict with the proof that it has once all is accepted.

        Each risk's id is bound to the change. It is an observation if `accepted` maps that id to a person,
        or if this user has approved it.
        """
        began = time.time()

        def answer(verdict: Verdict, change: Change) -> list[Finding]:
            runtime = self._runtime
            findings = [*verdict.findings, *with_diffs(review(verdict), change, runtime.secrets)]
            return with_answers(findings, change, runtime.checkout, accepted, began=began)

        return self._verdict(functools.partial(_judge, answer=answer))

    @property
    def change(self) -> Change:
        checkout = self._runtime.checkout
        return change_to(checkout, checkout.snapshot())

    @property
    def rules(self) -> Rules:
        """Those by which the change is judged."""
        return self._runtime.rules

    def _verdict(self, judge: Callable[[Runtime], Verdict]) -> Verdict:
        try:
            return judge(self._runtime)
        except Suspend as suspension:
            if suspension.error.code != CHECKOUT_MOVED:
                raise
        earlier, self._runtime = self._runtime.session, self._open_runtime()
        self._runtime.session.goal, self._runtime.session.briefs = earlier.goal, earlier.briefs
        return judge(self._runtime)

    def ask(self, subject: Plan | Action) -> list[Finding]:
        """What the guardians say of a plan or an action, which is not carried out."""
        on: Subject = "plan" if isinstance(subject, Plan) else "action"
        return self._runtime.guardians.ask(on, subject, on).findings

    def services(
        self, plugin: Capability, *, goal: str | None = None
    ) -> contextlib.AbstractContextManager[Services]:
        """Services under the name of `plugin`, which edit no file. The guardians see the `goal` too.

        If it is the current session's goal, its briefs come with it.
        """
        runtime = self._runtime
        runtime.session.goal = goal
        with contextlib.suppress(BoundlineError):  # there is no workspace, or its session is damaged
            if goal and (current := read_session(runtime.layout)).goal == goal:
                runtime.session.briefs = current.briefs
        return runtime.services.for_plugin(plugin, plugin.label)


@contextlib.contextmanager
def read_only_runtime(
    layout: Layout, rules: Rules, observers: Sequence[str] = (), *, recorded: bool = False
) -> Iterator[Runtime]:
    """Yield a runtime whose state is in a temporary folder. If `recorded`, its events are saved."""
    with tempfile.TemporaryDirectory(prefix="boundline-", ignore_cleanup_errors=True) as state:
        layout = Layout(layout.home, state=Path(state).resolve())
        layout.running.mkdir()
        journal, replies = MemoryJournal(), ReplyCache(layout.home)
        runtime = Runtime(layout, rules, journal, Session(), checkout=ReadOnlyCheckout, capped=False)
        runtime.services.provide(Checkpoints, MemoryCheckpoints(layout.home))
        runtime.reply_cache = replies
        try:
            runtime.observe(observers)
            yield runtime
            replies.clear()
        except Suspend as suspension:
            raise suspension.error from None
        except BoundlineError:  # unlike a pause, the same replies would lead to it again
            replies.clear()
            raise
        finally:
            runtime.writer.report_progress(CORE, "")  # nothing is under way any more
            runtime.close()
            if recorded and layout.config.exists():
                with contextlib.suppress(OSError):  # a read-only folder can be judged too
                    journal.save(layout.traces / "checks")
                runtime.checkout.save_hashes()


def take_change(
    runtime: Runtime, originals: Mapping[str, Original | None], left_out: Collection[str]
) -> None:
    """Take the files on disk, less `left_out`, as a change from `originals`."""
    checkout = _read_only(runtime)
    found = checkout.read([path for path, original in originals.items() if original], left_out)
    runtime.secrets.learn_from(found.files)
    runtime.record(
        BaselineTaken(summary="", tree=store_base(checkout, originals, left_out).id, unprotected=())
    )


def run_checks(layout: Layout, checks: Iterable[Check], flags: Table, *, repeat: bool) -> list[CheckResult]:
    """Run checks in a copy, for their results alone. With `repeat`, a failure is tried at home too."""
    with read_only_runtime(layout, rules_without_session(layout, {}, flags, only=True)) as runtime:
        take_change(runtime, {}, ())
        checkout, runner = _read_only(runtime), runtime.services.get(Checks)
        _move_to_copy(runtime)

        def run(check: Check) -> CheckResult:
            earlier = set(checkout.written())
            result = runner.run(check)
            return attrs.evolve(result, changed=tuple(sorted(set(checkout.written()) - earlier)))

        results = [(check, run(check)) for check in checks]
        if not (repeat and checkout.in_copy) or folder_is_held(layout):
            return [result for _, result in results]
        checkout.leave_copy()
        return [result if result.passed else run(check) for check, result in results]


def with_detected_checks(layout: Layout, rules: Rules) -> Rules:
    """Where no checks are configured, the checks are those that `init` would write."""
    settings = rules.settings
    if not ("checks" in settings.enabled("guardians") and rules.lacks_checks):
        return rules
    settings = attrs.evolve(settings, checks=tuple(detect(layout, rules)[1]))
    return attrs.evolve(rules, settings=settings, checks_are_detected=True)


def _judge(runtime: Runtime, answer: Callable[[Verdict, Change], list[Finding]] | None = None) -> Verdict:
    """The tree is read once before the guardians, and once after them."""
    checkout, settings = _read_only(runtime), runtime.settings
    runs_checks = settings.checks and "checks" in settings.enabled("guardians")
    # In place, the checks would see what is left out, and a run would take what they write for its own work.
    needs_copy = runs_checks and (checkout.is_partial or folder_is_held(runtime.layout))
    no_copy = _move_to_copy(runtime) if needs_copy else None
    runtime.guardians.take_baselines(defer_slow=True)
    change = change_to(checkout, checkout.snapshot())
    report = ask_undisturbed(runtime, change, "check")

    findings = list(with_lines(with_diffs(report.findings, change, runtime.secrets), change))
    if no_copy:
        message = "The checks ran in your own folder, where they could see the files that are left out."
        findings.append(
            Finding(severity="warning", guardian="gate", rule="no-copy", message=message, fix=no_copy)
        )
    if changed := checkout.changed_since_read():
        message = f"Changed while the guardians ran, and so not judged: {some(changed)}."
        fix = "Check again. If a check rewrites them every time, stop it or have git ignore them."
        findings.append(Finding(guardian="gate", rule="files-changed", message=message, fix=fix))
    verdict = Verdict(
        tree=change.tree,
        rules=gate.rules_id(runtime.rules),
        step=None,
        final=True,
        findings=tuple(findings),
        evidence=tuple(report.evidence),
        proof=completion.proof_of(report.evidence),
        guardians=tuple(report.guardians),
        measurements=tuple(report.measurements),
    )
    if answer:
        verdict = attrs.evolve(verdict, findings=tuple(answer(verdict, change)))
    if any(finding.severity in ("blocker", "risk") for finding in verdict.findings):
        verdict = attrs.evolve(verdict, proof="unverified")
    runtime.record(CheckFinished(summary=f"Findings: {len(verdict.findings):,}.", verdict=verdict))
    return verdict


def _move_to_copy(runtime: Runtime) -> str | None:
    """Go on in a copy. If none can be had, stay in the user's folder provided it is free, and return why."""
    checkout = _read_only(runtime)
    try:
        with borrowing(runtime):
            checkout.move_to_copy()
            set_up_copy(runtime)
    except EffectError as error:
        checkout.leave_copy()
        if not folder_is_held(runtime.layout):
            return str(error)
        message = f"A run holds your folder, so the checks need a copy until it has ended. {error}"
        raise BoundlineError(
            message, code="workspace_locked", next_command="boundline status", exit_code=Exit.PAUSED
        ) from error
    return None


def _read_only(runtime: Runtime) -> ReadOnlyCheckout:
    assert isinstance(runtime.checkout, ReadOnlyCheckout)
    return runtime.checkout
