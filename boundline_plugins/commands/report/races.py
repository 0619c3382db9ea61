"""Each race's comparison, and what those who did not lead the latest one had made."""

from collections.abc import Sequence
from typing import NamedTuple

from boundline_core.api import Standing
from boundline_plugins._shared.sessions.costs import Charge, Total, charges, total
from boundline_plugins._shared.sessions.outcomes import races_of
from boundline_plugins.commands.report.changes import Diff, Limit, diff_of
from boundline_plugins.commands.report.inputs import SessionData

_OF_A_LOSER = Limit(files=50, rows=2000)


class Place(NamedTuple):
    standing: Standing
    spent: Total
    diff: Diff | None


class Comparison(NamedTuple):
    step: int
    attempt: int
    is_won: bool
    places: Sequence[Place]  # the lead first


def comparisons(session: SessionData) -> list[Comparison]:
    """Return them, the latest first."""
    races = races_of(session.events)
    in_races = [charge for charge in charges(session.events) if charge.racer] if races else []
    found, began = [], 0
    for race in races:
        decided, places = race.decided, []
        files = session.losers_files if race is races[-1] else {}
        for standing in decided.standings:
            own = [each for each in in_races if _is_of(each, standing, range(began, decided.seq))]
            diff = diff_of(files[standing.number], session, _OF_A_LOSER) if standing.number in files else None
            places.append(Place(standing, total(own), diff))
        found.append(Comparison(decided.step, decided.attempt, race.is_won, places))
        began = decided.seq
    return found[::-1]


def _is_of(charge: Charge, standing: Standing, span: range) -> bool:
    """A standing's own cost reads 0 for a worker that reports nothing, which the charges know better."""
    return charge.racer is not None and charge.racer.number == standing.number and charge.seq in span
