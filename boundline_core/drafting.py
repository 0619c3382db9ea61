"""Several tries at one attempt. Each is made in place from the same tree, judged, and taken back."""

from collections.abc import Callable

import attrs

from boundline_core import gate
from boundline_core.effects import files
from boundline_core.records import Outcome, Patch
from boundline_core.runtime import Runtime
from boundline_core.services import Services
from boundline_core.session import Progress, Verdict
from boundline_core.tree import Edit


@attrs.frozen
class _Draft:
    outcome: Outcome
    edits: dict[str, Edit]
    verdict: Verdict | None


def draft(
    runtime: Runtime, services: Services, progress: Progress, number: int, work: Callable[[Services], Outcome]
) -> Patch:
    name = f"candidate {number}"
    start = services.remember(f"{name} begins", int, lambda _: runtime.session.seq)

    def make(inner: Services) -> _Draft:
        outcome, verdict = work(inner), None
        if outcome.status == "finished":  # the guardians' own requests are outside any limit on the scope
            verdict = gate.try_change(runtime, f"judging/{inner.effects._scope}", progress)
        return _Draft(outcome, runtime.session.ledger.net(start), verdict)

    made = services.remember(name, _Draft, make)
    back = {path: Edit(edit.after, edit.before) for path, edit in made.edits.items()}
    files.move(services.effects._next("write", name, f"set {name} aside"), back)
    patch = Patch(number=number, outcome=made.outcome, files=runtime.files(made.edits))
    if made.verdict:
        return attrs.evolve(patch, findings=made.verdict.findings, proof=made.verdict.proof)
    return patch


def keep(services: Services, patch: Patch) -> None:
    name = f"candidate {patch.number}"
    edits = {file.path: Edit(file.before, file.after) for file in patch.files}
    files.move(services.effects._next("write", name, f"put {name} in place"), edits)
