"""What the session spent, by whom, and how much of each budget that is."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from boundline_plugins._shared.sessions.costs import (
    Charge,
    Total,
    charges,
    cost_text,
    running_time,
    time_text,
    tokens_text,
    total,
)
from boundline_plugins._shared.sessions.workers import model_caveats
from boundline_plugins.commands.report.inputs import SessionData


class Spender(NamedTuple):
    name: str
    roles: Sequence[str]
    total: Total


class Budget(NamedTuple):
    name: str
    spent: str
    limit: str
    share: float | None  # None if nothing is known of it


class Costs(NamedTuple):
    total: Total
    spenders: Sequence[Spender]
    seconds: float
    budgets: Sequence[Budget]
    caveats: Sequence[str]  # the models that were no live ones, as their providers label them


def costs_of(session: SessionData) -> Costs:
    all_charges = charges(session.events)
    by_spender: defaultdict[str, list[Charge]] = defaultdict(list)
    for charge in all_charges:
        by_spender[charge.spender].append(charge)
    spenders = []
    for name, own in by_spender.items():
        roles = dict.fromkeys(charge.role for charge in own)
        spenders.append(Spender(name, list(roles), total(own)))
    spent, seconds = total(all_charges), running_time(session.events)
    caveats = list(model_caveats(session.events).values())
    return Costs(spent, spenders, seconds, _budgets(session, spent, seconds), caveats)


def _budgets(session: SessionData, spent: Total, seconds: float) -> list[Budget]:
    budgets = []
    for name, row in session.status.budget.items():
        amount, limit = row["spent"] or 0, row["limit"]
        texts = {
            "tokens": (tokens_text(spent.tokens, spent.reported), f"{limit:,.0f}"),
            "cost": (cost_text(spent.cost, spent.priced), cost_text(limit, True)),
            "minutes": (time_text(seconds), f"{limit:,g} min"),
        }
        used, allowed = texts.get(name, (f"{amount:,}", f"{limit:,}"))
        share = None
        if used != "unknown":
            share = min(amount / limit, 1) if limit else 1
        budgets.append(Budget("time" if name == "minutes" else name, used, allowed, share))
    return budgets
