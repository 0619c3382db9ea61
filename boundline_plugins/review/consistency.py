"""`bounded_self_consistency`: several tries, among which the checks choose, then agreement, then size."""

import ast
import contextlib
from collections.abc import Hashable, Iterator, Sequence
from typing import Generic, TypeVar

import attrs

from boundline_core.api import FileChange, Opinion, Patch, Plan, ReasoningProfile, Services, hookimpl
from boundline_plugins._shared.review.standings import ENDINGS, Merit, Score, scores_of, source_of
from boundline_plugins._shared.source.parsers import parse_python
from boundline_plugins._shared.text.wording import count, gist, some

T = TypeVar("T")


@attrs.frozen(kw_only=True)
class Candidate(Generic[T]):
    item: T
    number: int
    merit: Merit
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
            merit=Merit(),
            fingerprint=tuple(frozenset(step.files) for step in plan.steps),
            size=(len(plan.steps), len(files)),
            description=f"{steps} in {some(files)}" if files else steps,
        )

    seen: list[Candidate[Plan]] = []
    for number, plan in enumerate(plans, 1):
        seen.append(latest := candidate(number, plan))
        if 2 * _support(latest, seen) > services.settings.reasoning.candidates:
            break  # no later try could win
    return _choose(seen)


def choose_patch(patches: Iterator[Patch], services: Services) -> tuple[Patch, Opinion]:
    """Choose a patch. Two agree if they leave the same source, whatever their tests and documents say."""

    def candidate(patch: Patch, score: Score) -> Candidate[Patch]:
        source = source_of(patch, services) or patch.files
        description = f"{score.rank.replace('_', ' ')}, {count(score.lines, 'line')}"
        if score.tests:
            description += f", passes {score.tests_passed:,} of {count(score.tests, 'new test')}"
        return Candidate(
            item=patch,
            number=patch.number,
            merit=score.merit,
            fingerprint=frozenset((file.path, _fingerprint(file)) for file in source),
            size=score.tidiness,
            description=f"{description}: {gist(score.cause, 120)}" if score.cause else description,
        )

    tries = list(patches)
    return _choose(list(map(candidate, tries, scores_of(tries, services))))


def _fingerprint(file: FileChange) -> Hashable:
    """Return the new content without its blank lines and, in Python, its layout and comments."""
    if file.new is None or not file.is_protected:
        return file.after
    if file.path.endswith(".py") and (module := parse_python(file.new)):
        with contextlib.suppress(RecursionError):
            return ast.dump(module)
    return tuple(filter(None, map(bytes.rstrip, file.new.splitlines())))


def _choose(seen: Sequence[Candidate[T]]) -> tuple[T, Opinion]:
    winner = min(seen, key=lambda one: (one.merit, -_support(one, seen), one.size))
    return winner.item, _opinion(winner, _support(winner, seen), seen)


def _support(candidate: Candidate[T], seen: Sequence[Candidate[T]]) -> int:
    return sum((one.merit, one.fingerprint) == (candidate.merit, candidate.fingerprint) for one in seen)


def _opinion(winner: Candidate[T], support: int, seen: Sequence[Candidate[T]]) -> Opinion:
    basis = tuple(
        f"Candidate {one.number}{' (kept)' if one is winner else ''}: {one.description}" for one in seen
    )
    tied = sum(one.merit == winner.merit for one in seen)
    kept, total = f"Candidate {winner.number}", count(len(seen), "candidate")
    if winner.merit.ending >= ENDINGS.index("rejected"):
        summary = f"No candidate passed. {kept} came closest, and its edits stay."
        return Opinion(outcome="rejected", summary=summary, confidence="low", admission="return", basis=basis)
    if sum(one.merit.ending < ENDINGS.index("failed") for one in seen) == 1:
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
            name="bounded_self_consistency",
            choose_plan=choose_plan,
            choose_patch=choose_patch,
            max_calls=600,
            max_tokens=6_000_000,
        )
    ]
