"""Filling a council's seats, so that no model has two voices. All of it is known before any call."""

import itertools
import re
from collections.abc import Iterable, Sequence

import attrs

from boundline_core.api import BoundlineError, Council, Reviewer, Services, VoteRule, Worker
from boundline_plugins.review.councils.roles import ROLES

MOST_SEATS = 25
_VENDOR = re.compile(r"^[\w.-]+/(?=[^/]+$)")
_EDITION = re.compile(r"[:@-](latest|\d{4}-\d\d-\d\d|\d{8})$")


@attrs.frozen(kw_only=True)
class Seat:
    model: str
    label: str  # for a person
    role: str
    weight: int = 1
    is_required: bool = True


@attrs.frozen(kw_only=True)
class Panel:
    """A council with a model in each seat."""

    council: Council
    rule: VoteRule
    veto: bool = False
    seats: tuple[Seat, ...] = ()
    adjudicator: Seat | None = None
    warnings: tuple[str, ...] = ()  # that it may not be independent, as sentences


def identity(model: str) -> str:
    """Return a name that is the same for one model, whatever its provider and its edition."""
    name = model.partition(":")[2].strip().casefold()
    return _EDITION.sub("", _VENDOR.sub("", name)) or model


def source(model: str) -> str:
    """Return the provider or, for one that serves many vendors' models, the vendor."""
    provider, _, name = model.casefold().partition(":")
    return vendor[0].removesuffix("/") if (vendor := _VENDOR.match(name.strip())) else provider


def build_panel(
    council: Council,
    services: Services,
    *,
    named: Sequence[Reviewer] | None = None,
    reserves: Sequence[Reviewer] | None = None,
    adjudicator: str | None = None,
) -> Panel:
    """Fill the council's seats.

    Every named reviewer gets one. Reserves fill what is left; with neither, the workspace's own models do.
    """
    settings, review = services.settings, services.settings.review
    panel = Panel(council=council, rule=services.plugin(VoteRule, review.vote), veto=review.veto)
    if not council.roles or council.stop == "hard_stop":
        return panel
    adjudicator = adjudicator or settings.routes.adjudication
    named = review.reviewers if named is None else named
    reserves = review.reserves if reserves is None else reserves
    refuse_duplicates([each.model for each in named], adjudicator)
    own = [] if named or reserves else list(filter(None, [settings.model, settings.routes.planning]))
    spare = [*reserves, *(Reviewer(model=model) for model in [settings.routes.review, *own] if model)]
    needed = max(len(council.roles), review.quorum)
    taken = [*(each.model for each in named), *filter(None, [adjudicator])]
    members = [*named, *itertools.islice(distinct_reviewers(spare, taken), max(0, needed - len(named)))]
    if not needed <= len(members) <= MOST_SEATS:
        raise _wrong_size(council, needed, members)

    seats = _assign_roles(members, council, services)
    last_seat = None
    if adjudicator:
        last_seat = Seat(model=adjudicator, label=services.require_model(adjudicator), role="adjudicator")
    warnings = [_independence_warning(seat, own, services) for seat in (*seats, last_seat) if seat]
    return attrs.evolve(panel, seats=seats, adjudicator=last_seat, warnings=tuple(filter(None, warnings)))


def _assign_roles(members: Sequence[Reviewer], council: Council, services: Services) -> tuple[Seat, ...]:
    """Return a seat for each member. One that names no role gets the next that is free."""
    claimed = {member.role for member in members[: len(council.roles)]}
    free = (role for role in dict.fromkeys([*council.roles, *ROLES]) if role not in claimed)
    seats = []
    for number, member in enumerate(members):
        seat = Seat(
            model=member.model,
            label=services.require_model(member.model),
            role=member.role or next(free, "critic"),
            weight=member.weight,
            is_required=number < len(council.roles),
        )
        seats.append(seat)
    return tuple(seats)


def distinct_reviewers(candidates: Iterable[Reviewer], taken: Iterable[str]) -> Iterable[Reviewer]:
    """Yield each candidate whose model is not `taken`, and not that of an earlier candidate."""
    known = set(map(identity, taken))
    for each in candidates:
        if identity(each.model) not in known:
            known.add(identity(each.model))
            yield each


def refuse_duplicates(models: Sequence[str], adjudicator: str | None) -> None:
    first: dict[str, str] = {}
    for number, model in enumerate([*models, *filter(None, [adjudicator])]):
        if duplicate := first.get(identity(model)):
            which = (
                f"{model} is named twice" if duplicate == model else f"{duplicate} and {model} are one model"
            )
            if number == len(models):
                which = f"The adjudicator {model} is also a reviewer"
            raise BoundlineError(
                f"{which}, and one model never votes twice. Name another in its place.",
                code="council_not_independent",
                next_command="boundline models list",
            )
        first[identity(model)] = model


def _wrong_size(council: Council, needed: int, members: Sequence[Reviewer]) -> BoundlineError:
    if len(members) > MOST_SEATS:
        message = f"A council has at most {MOST_SEATS} seats, and {len(members):,} reviewers are named."
    else:
        needs = "1 reviewer" if needed == 1 else f"{needed:,} reviewers, each another model"
        has = f"only {', '.join(member.model for member in members)}" if members else "none"
        message = (
            f"{council.name} needs {needs}, and has {has}. "
            "Name each with --reviewer PROVIDER:NAME or --reviewer AGENT, or list them in `review.reserves`."
        )
    return BoundlineError(message, code="council_unavailable", next_command="boundline models list")


def _independence_warning(seat: Seat, own: Sequence[str], services: Services) -> str:
    settings = services.settings
    writes = services.plugin(Worker, settings.worker.partition(":")[0]).needs_model
    if writes and settings.model and identity(seat.model) == identity(settings.model):
        return f"{seat.model} is also the worker's model, so the work may be its own."
    if any(_may_be_one(seat.model, worker) for worker in (settings.worker, *settings.race)):
        return f"{seat.model} is also the worker, so the work may be its own."
    if seat.model in own and seat.model != settings.routes.review and seat.role != "adjudicator":
        return f"No reviewer is named, so {seat.model} stands in, and the work may be its own."
    return ""


def _may_be_one(first: str, second: str) -> bool:
    """Return whether they may be one model. An agent named without a model may be using any of its own."""
    (agent, _, model), (other, _, other_model) = first.partition(":"), second.partition(":")
    if other == "acp":  # its command names the agent, as in `gemini --acp` or `codex-acp`
        return agent in re.findall("[a-z]+", other_model)
    return agent == other and (not model or not other_model or identity(first) == identity(second))
