"""What holds for every reasoning profile: when it is active, its limits, and the least that it hands off."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

import attrs

from boundline_core.api import (
    Allowance,
    Change,
    EffectError,
    Handoff,
    ReasoningProfile,
    Services,
    Verdict,
)
from boundline_plugins._shared import risk
from boundline_plugins._shared.sensitive import listed
from boundline_plugins._shared.wording import count

T = TypeVar("T")


def selected(services: Services) -> ReasoningProfile | None:
    name = services.settings.profile
    return services.plugin(ReasoningProfile, name) if name else None


def require_ready(services: Services) -> None:
    if (profile := selected(services)) and profile.ready:
        with services.calling(profile) as theirs:
            profile.ready(theirs)


def inactivity(paths: Collection[str], found: risk.Risk, services: Services) -> Handoff | None:
    """The handoff of a profile that has no business with these paths, or None if it is active."""
    rules = services.settings.reasoning
    if found.triggers(failed=risk.has_failed(services)).isdisjoint(rules.when):
        summary = f"No trigger of `reasoning.when` has fired: {', '.join(rules.when)}."
    elif rules.paths and not any(map(listed(rules.paths), paths)):
        summary = "No path is among `reasoning.paths`."
    else:
        return None
    return Handoff(outcome="inactive", summary=summary)


def review(profile: ReasoningProfile, change: Change, verdict: Verdict, services: Services) -> Handoff:
    assert profile.review
    calls, tokens = _limits(profile, services)
    branch = services.branch(f"{change.tree[:12]}-{calls}-{tokens}")  # a higher limit lifts a refusal
    with branch.limited(calls=calls, tokens=tokens) as allowance, branch.calling(profile) as theirs:
        handoff = _exhausted()
        with until_the_limit():
            handoff = profile.review(change, verdict, theirs)
    return _bounded(handoff, allowance, services)


def choose(
    profile: ReasoningProfile,
    chooser: Callable[[Iterator[T], Services], tuple[T, Handoff]],
    make: Callable[[int], T | None],
    objection: Callable[[T], Handoff | None],
    services: Services,
) -> tuple[T | None, Handoff]:
    """Have the profile choose among tries. Where its activation depends on the work, the first try tells."""
    rules, made = services.settings.reasoning, list[T]()
    is_certain = not rules.paths and not inactivity((), risk.of_paths((), services), services)
    calls, tokens = _limits(profile, services)
    with contextlib.nullcontext() if not is_certain else services.limited(calls=calls, tokens=tokens):
        first = make(1)
    if first is None:
        return None, _exhausted()
    if not is_certain and (inactive := objection(first)):
        return first, inactive

    def tries(allowance: Allowance) -> Iterator[T]:
        yield first
        for number in range(2, rules.candidates + 1):
            if not services.remember(f"room for candidate {number}", bool, lambda _: _has_room(allowance)):
                return
            if (each := make(number)) is not None:
                made.append(each)
                yield each

    with services.limited(calls=calls, tokens=tokens) as allowance, services.calling(profile) as theirs:
        choice, handoff = first, _exhausted()
        with until_the_limit():
            choice, handoff = chooser(tries(allowance), theirs)
        if choice not in (first, *made):
            raise ValueError("it chose something that was not on offer")
    return choice, _bounded(handoff, allowance, services)


@contextlib.contextmanager
def until_the_limit() -> Iterator[None]:
    """Leave the block, quietly, at a request that the profile's limits refuse."""
    try:
        yield
    except EffectError as error:
        if error.code != "limit_reached":
            raise


def _limits(profile: ReasoningProfile, services: Services) -> tuple[int, int]:
    rules = services.settings.reasoning
    return rules.max_calls or profile.max_calls, rules.max_tokens or profile.max_tokens


def _has_room(allowance: Allowance) -> bool:
    return not allowance.reached and allowance.calls < allowance.max_calls


def _exhausted() -> Handoff:
    summary = "It reached `reasoning.max_calls` or `reasoning.max_tokens` before it had an opinion."
    return Handoff(outcome="exhausted", summary=summary, independence="failed")


def _bounded(handoff: Handoff, allowance: Allowance, services: Services) -> Handoff:
    """No profile lets work pass more easily than its independence warrants."""
    if handoff.independence == "degraded" and not services.settings.reasoning.allow_degraded:
        summary = f"{handoff.summary} `reasoning.allow_degraded` is off."
        handoff = attrs.evolve(handoff, independence="failed", summary=summary)
    if handoff.independence == "failed":
        is_returned = handoff.admission == "return"
        handoff = attrs.evolve(handoff, confidence="low", admission="return" if is_returned else "gate")
    elif handoff.independence == "degraded" and handoff.admission == "none":
        handoff = attrs.evolve(handoff, admission="warn")
    limits = f"{count(allowance.max_calls, 'call')} and {count(allowance.max_tokens, 'token')}"
    used = "reached" if not _has_room(allowance) else "not reached"
    return attrs.evolve(handoff, basis=(*handoff.basis, f"Limits: {limits}, {used}."))
