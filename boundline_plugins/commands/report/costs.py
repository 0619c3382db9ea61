"""What the session spent, by whom, and how much of each budget that is."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from boundline_plugins._shared.sessions.costs import (
    Charge,
    Total,
    caveats,
    charges,
    cost_text,
    time_text,
    tokens_text,
    total,
)
from boundline_plugins.commands.report.inputs import Story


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


def costs_of(story: Story) -> Costs:
    found, by_spender = charges(story.events), defaultdict[str, list[Charge]](list)
    for charge in found:
        by_spender[charge.spender].append(charge)
    spenders = [
        Spender(name, list(dict.fromkeys(each.role for each in own)), total(own))
        for name, own in by_spender.items()
    ]
    timed = (event.data for event in reversed(story.events) if event.source == "core")
    seconds = next((data["elapsed"] for data in timed if "elapsed" in data), 0)
    spent, labels = total(found), list(caveats(story.events).values())
    return Costs(spent, spenders, seconds, _budgets(story, spent, seconds), labels)


def _budgets(story: Story, spent: Total, seconds: float) -> list[Budget]:
    budgets = []
    for name, row in story.status.budget.items():
        amount, limit = row["spent"] or 0, row["limit"]
        texts = {
            "tokens": (tokens_text(spent.tokens, spent.reported), f"{limit:,.0f}"),
            "cost": (cost_text(spent.cost, spent.priced), cost_text(limit, True)),
            "minutes": (time_text(seconds), f"{limit:,g} min"),
        }
        used, allowed = texts.get(name, (f"{amount:,}", f"{limit:,}"))
        share = None if used == "unknown" else min(amount / limit, 1) if limit else 1
        budgets.append(Budget("time" if name == "minutes" else name, used, allowed, share))
    return budgets
