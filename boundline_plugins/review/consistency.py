"""`bounded_self_consistency`: several tries, among which the checks choose, then agreement, then size."""

import ast
import contextlib
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import Generic, TypeVar

import attrs

from boundline_core.api import FileChange, Opinion, Patch, Plan, ReasoningProfile, Services, hookimpl
from boundline_plugins._shared.review.risk import changed_lines
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.source.kinds import is_document
from boundline_plugins._shared.source.parsers import parse_python
from boundline_plugins._shared.wording import count, gist, some

T = TypeVar("T")
_RANKS = ("proven", "checked", "unverified", "risky", "rejected", "failed", "gave_up")
_BEST, _LAST_GOOD = 0, _RANKS.index("risky")


@attrs.frozen(kw_only=True)
class Candidate(Generic[T]):
    item: T
    number: int
    rank: int  # with the checks and the other guardians; the lowest wins
    fingerprint: Hashable  # equal for those that agree
    size: tuple[int, ...]
    description: str


def choose_plan(plans: Iterator[Plan], services: Services) -> tuple[Plan, Opinion]:
    """Choose by agreement, as no check can judge a plan. Plans agree if their steps name the same files."""

    def candidate(number: int, plan: Plan) -> Candidate[Plan]:
        files = sorted({path for step in plan.steps for path in step.files})
        steps = count(len(plan.steps), "step")
        return Candidate(
            item=plan,
            number=number,
            rank=_BEST,
            fingerprint=tuple(frozenset(step.files) for step in plan.steps),
            size=(len(plan.steps), len(files)),
            description=f"{steps} in {some(files)}" if files else steps,
        )

    return _choose((candidate(*each) for each in enumerate(plans, 1)), services)


def choose_patch(patches: Iterator[Patch], services: Services) -> tuple[Patch, Opinion]:
    """Choose a patch. Two agree if they leave the same source, whatever their tests and documents say."""

    def candidate(patch: Patch) -> Candidate[Patch]:
        tests = test_paths(services, [file.path for file in patch.files])
        source = [file for file in patch.files if not (file.path in tests or is_document(file.path))]
        source = source or list(patch.files)
        rank, cause = _rank(patch)
        lines = sum(map(changed_lines, patch.files))
        description = f"{rank.replace('_', ' ')}, {count(lines, 'line')}"
        return Candidate(
            item=patch,
            number=patch.number,
            rank=_RANKS.index(rank),
            fingerprint=frozenset((file.path, _fingerprint(file)) for file in source),
            size=(sum(map(changed_lines, source)), lines),
            description=f"{description}: {gist(cause, 120)}" if cause else description,
        )

    return _choose(map(candidate, patches), services)


def _rank(patch: Patch) -> tuple[str, str]:
    if patch.outcome.status != "finished":
        return patch.outcome.status, patch.outcome.summary
    for severity, rank in (("blocker", "rejected"), ("risk", "risky")):
        for finding in patch.findings:
            if finding.severity == severity:
                return rank, str(finding)
    return patch.proof, ""


def _fingerprint(file: FileChange) -> Hashable:
    """Return the new content without its blank lines and, in Python, its layout and comments."""
    if file.new is None or not file.is_protected:
        return file.after
    if file.path.endswith(".py") and (module := parse_python(file.new)):
        with contextlib.suppress(RecursionError):
            return ast.dump(module)
    return tuple(filter(None, map(bytes.rstrip, file.new.splitlines())))


def _choose(candidates: Iterator[Candidate[T]], services: Services) -> tuple[T, Opinion]:
    seen: list[Candidate[T]] = []
    support: Counter[tuple[int, Hashable]] = Counter()
    for candidate in candidates:
        seen.append(candidate)
        support[candidate.rank, candidate.fingerprint] += 1
        if 2 * support[_BEST, candidate.fingerprint] > services.settings.reasoning.candidates:
            break  # no later try could win
    winner = min(seen, key=lambda one: (one.rank, -support[one.rank, one.fingerprint], one.size))
    return winner.item, _opinion(winner, support[winner.rank, winner.fingerprint], seen)


def _opinion(winner: Candidate[T], support: int, seen: Sequence[Candidate[T]]) -> Opinion:
    basis = tuple(
        f"Candidate {one.number}{' (kept)' if one is winner else ''}: {one.description}" for one in seen
    )
    tied = sum(one.rank == winner.rank for one in seen)
    kept, total = f"Candidate {winner.number}", count(len(seen), "candidate")
    if winner.rank > _LAST_GOOD:
        summary = f"No candidate passed. {kept} came closest, and its edits stay."
        return Opinion(outcome="rejected", summary=summary, confidence="low", admission="return", basis=basis)
    if sum(one.rank < _RANKS.index("failed") for one in seen) == 1:
        summary = f"{kept} is the only one that was finished, so nothing confirms it."
        return Opinion(outcome="unconfirmed", summary=summary, independence="degraded", basis=basis)
    if tied == 1:
        return Opinion(
            outcome="selected", summary=f"The checks chose {kept.lower()} of {len(seen)}.", basis=basis
        )
    if 2 * support > tied:
        summary = f"{support} of {total} agree on what {kept.lower()} does."
        return Opinion(outcome="converged", summary=summary, confidence="high", basis=basis)
    summary = f"{tied} candidates are as good as each other, and no majority agrees. {kept} is kept"
    summary += ", as the smallest." if support == 1 else f", as {support} agree on it."
    return Opinion(outcome="disagreed", summary=summary, confidence="low", admission="warn", basis=basis)


@hookimpl
def boundline_reasoning_profiles() -> list[ReasoningProfile]:
    return [
        ReasoningProfile(
            name="bounded_self_consistency", choose_plan=choose_plan, choose_patch=choose_patch, max_calls=200
        )
    ]
