"""`bounded_self_consistency`: several tries, among which the checks choose, then agreement, then size."""

import ast
import contextlib
import warnings
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import Generic, TypeVar

import attrs

from boundline_core.api import FileChange, Opinion, Patch, Plan, ReasoningProfile, Services, hookimpl
from boundline_plugins._shared.review.risk import changed_lines
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.source.kinds import is_document
from boundline_plugins._shared.wording import count, gist, some

T = TypeVar("T")
_STANDINGS = ("proven", "checked", "unverified", "risky", "rejected", "failed", "gave_up")
_BEST, _LAST_GOOD = 0, _STANDINGS.index("risky")


@attrs.frozen(kw_only=True)
class Entrant(Generic[T]):
    item: T
    number: int
    standing: int  # with the checks and the other guardians; the lowest wins
    essence: Hashable  # equal for those that agree
    size: tuple[int, ...]
    words: str


def choose_plan(plans: Iterator[Plan], services: Services) -> tuple[Plan, Opinion]:
    """No check can judge a plan. Plans agree if their steps name the same files, in the same order."""

    def entrant(number: int, plan: Plan) -> Entrant[Plan]:
        files = sorted({path for step in plan.steps for path in step.files})
        steps = count(len(plan.steps), "step")
        return Entrant(
            item=plan,
            number=number,
            standing=_BEST,
            essence=tuple(frozenset(step.files) for step in plan.steps),
            size=(len(plan.steps), len(files)),
            words=f"{steps} in {some(files)}" if files else steps,
        )

    return _choose((entrant(*each) for each in enumerate(plans, 1)), services)


def choose_patch(patches: Iterator[Patch], services: Services) -> tuple[Patch, Opinion]:
    """Patches agree if they leave the same source, whatever their tests and documents say."""

    def entrant(patch: Patch) -> Entrant[Patch]:
        tests = test_paths(services, [file.path for file in patch.files])
        source = [file for file in patch.files if not (file.path in tests or is_document(file.path))]
        source = source or list(patch.files)
        standing, cause = _standing(patch)
        lines = sum(map(changed_lines, patch.files))
        words = f"{standing.replace('_', ' ')}, {count(lines, 'line')}"
        return Entrant(
            item=patch,
            number=patch.number,
            standing=_STANDINGS.index(standing),
            essence=frozenset((file.path, _essence(file)) for file in source),
            size=(sum(map(changed_lines, source)), lines),
            words=f"{words}: {gist(cause, 120)}" if cause else words,
        )

    return _choose(map(entrant, patches), services)


def _standing(patch: Patch) -> tuple[str, str]:
    if patch.outcome.status != "finished":
        return patch.outcome.status, patch.outcome.summary
    for severity, standing in (("blocker", "rejected"), ("risk", "risky")):
        if worst := [finding for finding in patch.findings if finding.severity == severity]:
            return standing, str(worst[0])
    return patch.proof, ""


def _essence(file: FileChange) -> Hashable:
    """Less its blank lines and, in Python, its layout and comments."""
    if file.new is None or not file.is_protected:
        return file.after
    if file.path.endswith(".py"):
        with contextlib.suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.dump(ast.parse(file.new))
    return tuple(filter(None, map(bytes.rstrip, file.new.splitlines())))


def _choose(entrants: Iterator[Entrant[T]], services: Services) -> tuple[T, Opinion]:
    seen: list[Entrant[T]] = []
    for each in entrants:
        seen.append(each)
        leaders = Counter(one.essence for one in seen if one.standing == _BEST)
        if 2 * leaders[each.essence] > services.settings.reasoning.candidates:
            break  # no later try could win
    support = Counter((one.standing, one.essence) for one in seen)
    winner = min(seen, key=lambda one: (one.standing, -support[one.standing, one.essence], one.size))
    return winner.item, _opinion(winner, support[winner.standing, winner.essence], seen)


def _opinion(winner: Entrant[T], support: int, seen: Sequence[Entrant[T]]) -> Opinion:
    basis = tuple(f"Candidate {one.number}{' (kept)' if one is winner else ''}: {one.words}" for one in seen)
    rivals = sum(one.standing == winner.standing for one in seen)
    kept, total = f"Candidate {winner.number}", count(len(seen), "candidate")
    if winner.standing > _LAST_GOOD:
        summary = f"No candidate passed. {kept} came closest, and its edits stay."
        return Opinion(outcome="rejected", summary=summary, confidence="low", admission="return", basis=basis)
    if sum(one.standing < _STANDINGS.index("failed") for one in seen) == 1:
        summary = f"{kept} is the only one that was finished, so nothing confirms it."
        return Opinion(outcome="unconfirmed", summary=summary, independence="degraded", basis=basis)
    if rivals == 1:
        return Opinion(
            outcome="selected", summary=f"The checks chose {kept.lower()} of {len(seen)}.", basis=basis
        )
    if 2 * support > rivals:
        summary = f"{support} of {total} agree on what {kept.lower()} does."
        return Opinion(outcome="converged", summary=summary, confidence="high", basis=basis)
    summary = f"{rivals} candidates are as good as each other, and no majority agrees. {kept} is kept"
    summary += ", as the smallest." if support == 1 else f", as {support} agree on it."
    return Opinion(outcome="disagreed", summary=summary, confidence="low", admission="warn", basis=basis)


@hookimpl
def boundline_reasoning_profiles() -> list[ReasoningProfile]:
    return [
        ReasoningProfile(
            name="bounded_self_consistency", choose_plan=choose_plan, choose_patch=choose_patch, max_calls=200
        )
    ]
