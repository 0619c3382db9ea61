"""What holds for every reasoning profile: when it is active, its limits, and the least that it hands off."""

import contextlib
import itertools
from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

import attrs

from boundline_core.api import Allowance, Change, EffectError, Opinion, ReasoningProfile, Services, Verdict
from boundline_plugins._shared.review import risk
from boundline_plugins._shared.secrets.sensitive import listed
from boundline_plugins._shared.text.wording import count

T = TypeVar("T")
Room = Callable[[int], bool]  # whether the limits leave any for the try with this number
OUT_OF_ROOM = "It reached `reasoning.max_calls` or `reasoning.max_tokens`"


def selected(services: Services) -> ReasoningProfile | None:
    name = services.settings.profile
    return services.plugin(ReasoningProfile, name) if name else None


def require_ready(services: Services) -> None:
    if (profile := selected(services)) and profile.ready:
        with services.calling(profile) as theirs:
            profile.ready(theirs)


def inactivity(paths: Collection[str], found: risk.Risk, services: Services) -> Opinion | None:
    """Return the opinion of a profile that does not apply to these paths, or None if it is active."""
    rules = services.settings.reasoning
    if found.triggers(failed=risk.has_failed(services)).isdisjoint(rules.when):
        summary = f"No trigger of `reasoning.when` has fired: {', '.join(rules.when)}."
    elif rules.paths and not any(map(listed(rules.paths), paths)):
        summary = "No path is among `reasoning.paths`."
    else:
        return None
    return Opinion(outcome="inactive", summary=summary)


def review(profile: ReasoningProfile, change: Change, verdict: Verdict, services: Services) -> Opinion:
    """Have the profile review a change. The zones that the operator lists hold as they do for a council."""
    assert profile.review
    found = risk.of_change(change.files, services)
    if found.listed_zone == "restricted":
        summary = f"No model may judge this change, as {found.reason}."
        return Opinion(outcome="escalated", summary=summary, confidence="low", admission="gate")
    calls, tokens = _limits(profile, services)
    branch = services.branch(f"{change.tree[:12]}-{calls}-{tokens}")  # a higher limit lifts a refusal
    with branch.limited(calls=calls, tokens=tokens) as allowance, branch.calling(profile) as theirs:
        opinion = _exhausted()
        with until_the_limit():
            opinion = profile.review(change, verdict, theirs)
    if found.listed_zone == "red" and opinion.admission != "return":
        opinion = attrs.evolve(opinion, admission="gate", summary=f"{opinion.summary} {risk.RED_GATE}")
    return _bounded(opinion, allowance, services)


def choose(
    profile: ReasoningProfile,
    chooser: Callable[[Iterator[T], Services], tuple[T, Opinion]],
    make: Callable[[Room], Iterator[T]],
    objection: Callable[[T], Opinion | None],
    services: Services,
) -> tuple[T | None, Opinion]:
    """Have the profile choose among tries. The first one tells whether it is active."""

    def has_room(number: int) -> bool:
        return services.remember(f"room for candidate {number}", bool, lambda _: _has_room(allowance))

    def later() -> Iterator[T]:
        for each in tries:
            offered.append(each)
            yield each

    calls, tokens = _limits(profile, services)
    with services.limited(calls=calls, tokens=tokens) as allowance:
        tries = make(has_room)
        choice, opinion = next(tries, None), _exhausted()
        if choice is None:
            return None, opinion
        if inactive := objection(choice):
            return choice, inactive
        offered = [choice]
        with services.calling(profile) as theirs, until_the_limit():
            choice, opinion = chooser(itertools.chain([choice], later()), theirs)
            if choice not in offered:
                raise ValueError("it chose something that was not on offer")
    return choice, _bounded(opinion, allowance, services)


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


def _exhausted() -> Opinion:
    summary = f"{OUT_OF_ROOM} before it had an opinion."
    return Opinion(outcome="exhausted", summary=summary, independence="failed")


def _bounded(opinion: Opinion, allowance: Allowance, services: Services) -> Opinion:
    limits = f"{count(allowance.max_calls, 'call')} and {count(allowance.max_tokens, 'token')}"
    line = f"Limits: {limits}, {'not reached' if _has_room(allowance) else 'reached'}."
    return warranted(attrs.evolve(opinion, basis=(*opinion.basis, line)), services)


def warranted(opinion: Opinion, services: Services) -> Opinion:
    """Return the opinion, with no easier an admission than its independence warrants."""
    if opinion.independence == "degraded" and not services.settings.reasoning.allow_degraded:
        summary = f"{opinion.summary} `reasoning.allow_degraded` is off."
        opinion = attrs.evolve(opinion, independence="failed", summary=summary)
    if opinion.independence == "failed":
        is_returned = opinion.admission == "return"
        return attrs.evolve(opinion, confidence="low", admission="return" if is_returned else "gate")
    if opinion.independence == "degraded" and opinion.admission == "none":
        return attrs.evolve(opinion, admission="warn")
    return opinion
