"""Several tries at one attempt. Each is made in place from the same tree, judged, and taken back."""

from collections.abc import Callable

import attrs

from boundline_core.errors import Diverged, EffectError, some
from boundline_core.journal.session import Progress
from boundline_core.records.changes import Patch
from boundline_core.records.findings import Verdict
from boundline_core.records.tasks import Outcome
from boundline_core.records.tree import Edit
from boundline_core.runtime import gate
from boundline_core.runtime.effects import files
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import Services


@attrs.frozen
class _Draft:
    outcome: Outcome
    edits: dict[str, Edit]
    verdict: Verdict | None
    doubtful: tuple[str, ...]  # paths on which the operator's edits may lie among the worker's


def draft(
    runtime: Runtime, services: Services, progress: Progress, number: int, work: Callable[[Services], Outcome]
) -> Patch:
    name = f"candidate {number}"
    start = services.remember(f"{name} begins", int, lambda _: runtime.session.seq)

    def make(inner: Services) -> _Draft:
        outcome, verdict = work(inner), None
        if outcome.status == "finished":  # the guardians' own requests are outside any limit on the scope
            verdict = gate.try_change(runtime, f"judging/{inner.effects._scope}", progress)
        ledger = runtime.session.ledger
        doubtful = (path for path, deeds in ledger.since(start).items() if any(deed.doubt for deed in deeds))
        return _Draft(outcome, ledger.net(start), verdict, tuple(doubtful))

    made = services.remember(name, _Draft, make)
    stays = _set_aside(services, name, made)
    patch = Patch(number=number, outcome=made.outcome, files=runtime.files(made.edits), stays=stays)
    if made.verdict:
        return attrs.evolve(patch, findings=made.verdict.findings, proof=made.verdict.proof)
    return patch


def _set_aside(services: Services, name: str, made: _Draft) -> str:
    """Return why that cannot be done, if it cannot."""
    if made.doubtful:
        return f"{some(made.doubtful)} changed around an interruption, perhaps by your hand."
    back = {path: Edit(edit.after, edit.before) for path, edit in made.edits.items()}
    summary = f"set {name} aside: {some(back)}" if back else f"set {name} aside"
    try:
        files.move(services.effects._next("write", name, summary), back)
    except EffectError as error:
        return str(error)
    return ""


def keep(services: Services, patch: Patch) -> None:
    name = f"candidate {patch.number}"
    edits = {file.path: Edit(file.before, file.after) for file in patch.files if not patch.stays}
    try:
        files.move(services.effects._next("write", name, f"put {name} in place"), edits)
    except EffectError:  # somebody has edited its files since, so the attempt starts afresh
        raise Diverged from None
