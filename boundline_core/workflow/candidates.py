"""Several tries at one attempt. Each is made from the same tree, judged, and taken back."""

from collections.abc import Callable, Mapping

import attrs

from boundline_core.checkout.changes import file_changes
from boundline_core.errors import Diverged, EffectError, some
from boundline_core.journal.session import StepState
from boundline_core.records.changes import Patch
from boundline_core.records.findings import Verdict
from boundline_core.records.tasks import Outcome
from boundline_core.records.tree import Edit, inverted
from boundline_core.runtime import gate
from boundline_core.runtime.effects import files
from boundline_core.runtime.effects.effect import Effect, Scope
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import Services


@attrs.frozen
class _Candidate:
    """It is remembered in the journal, so its fields keep their names."""

    outcome: Outcome
    edits: dict[str, Edit]
    verdict: Verdict | None
    doubtful: tuple[str, ...]  # paths on which the operator's edits may lie among the worker's


def make(
    runtime: Runtime, services: Services, step: StepState, number: int, work: Callable[[Services], Outcome]
) -> tuple[Patch, Verdict | None]:
    """Have `work` make a candidate and the guardians judge it, and then take its edits back."""
    name = f"candidate {number}"
    start = services.remember(f"{name} begins", int, lambda _: runtime.session.seq)

    def work_and_judge(inner: Services) -> _Candidate:
        outcome, verdict = work(inner), None
        if outcome.status == "finished":  # the guardians' own requests are outside any limit on the scope
            verdict = gate.try_change(runtime, f"judging/{inner._scope.name}", step)
        ledger = runtime.session.ledger
        uncertain = [
            path for path, edits in ledger.since(start).items() if any(each.uncertainty for each in edits)
        ]
        return _Candidate(outcome, ledger.net(start), verdict, tuple(uncertain))

    candidate = services.remember(name, _Candidate, work_and_judge)
    stays = _set_aside(services._scope, name, candidate)
    patch = Patch(
        number=number,
        outcome=candidate.outcome,
        files=file_changes(runtime.checkout, candidate.edits),
        stays=stays,
    )
    if verdict := candidate.verdict:
        patch = attrs.evolve(patch, findings=verdict.findings, proof=verdict.proof, tree=verdict.tree)
    return patch, verdict


def put_in_place(services: Services, patch: Patch) -> None:
    name = f"candidate {patch.number}"
    edits = {} if patch.stays else {file.path: Edit(file.before, file.after) for file in patch.files}
    move_or_diverge(services._scope.next_effect("write", name, f"put {name} in place"), edits)


def move_or_diverge(effect: Effect, edits: Mapping[str, Edit]) -> None:
    try:
        files.move(effect, edits)
    except EffectError:  # somebody has edited its files since, so the attempt starts afresh
        raise Diverged from None


def _set_aside(scope: Scope, name: str, candidate: _Candidate) -> str:
    """Take a candidate's edits back. Return why that cannot be done, if it cannot."""
    if candidate.doubtful:
        return f"{some(candidate.doubtful)} changed around an interruption, perhaps by your hand."
    back = inverted(candidate.edits)
    summary = f"set {name} aside: {some(back)}" if back else f"set {name} aside"
    try:
        files.move(scope.next_effect("write", name, summary), back)
    except EffectError as error:
        return str(error)
    return ""
