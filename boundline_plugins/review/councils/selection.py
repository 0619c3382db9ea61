"""Which council a change gets: by name, trigger, risk or authority, or by the number of reviewers."""

from collections.abc import Collection

import attrs

from boundline_core.api import Council, Services
from boundline_plugins._shared.review.risk import Risk
from boundline_plugins._shared.sessions.review_events import CouncilRequired

AUTO = "auto"
STOPS = ("proceed", "adjudication_required", "human_gate_required", "hard_stop")
COUNCILS = [
    Council(name="none", roles=()),
    Council(name="light_single", roles=("correctness",)),
    Council(name="yellow_pair", roles=("correctness", "safety")),
    Council(name="red_five", roles=("correctness", "security", "tests", "design", "operations")),
    Council(name="restricted_manual", roles=(), stop="hard_stop"),
]


def choose_council(
    risk: Risk, fired: Collection[str], services: Services, *, asked: bool
) -> tuple[Council, str]:
    """Return the council and the reason for it. If `asked`, there is one even if no trigger has fired."""
    review, governed = services.settings.review, _by_authority(services)
    called = {trigger: name for trigger, name in sorted(review.triggers.items()) if trigger in fired}
    if review.council:
        choices = [(review.council, "the settings name it")]
    elif called and not (asked and review.reviewers and set(called.values()) == {"none"}):
        choices = [(name, f"{trigger} calls it") for trigger, name in called.items()]
    elif review.triggers and not asked:
        choices = [("none", "no trigger has fired")]
    else:
        choices = [] if governed and not review.reviewers else [by_default(services)]
    configured = [_resolve(name, why, risk, services) for name, why in choices]
    council, why = max([*governed, *configured], key=_strictness)
    if risk.listed_zone == "restricted":
        return services.plugin(Council, "restricted_manual"), risk.reason
    if risk.listed_zone == "red" and council.stop != "hard_stop":
        why = why if risk.reason in why else f"{why}, and {risk.reason}"
        return attrs.evolve(council, stop="human_gate_required"), why
    return council, why


def _by_authority(services: Services) -> list[tuple[Council, str]]:
    """Return the council that the stage `govern` asks for, if any. Settings can only call a stricter one."""
    events = services.events_of(CouncilRequired)
    if not events:
        return []
    required = events[-1]
    return [(attrs.evolve(services.plugin(Council, required.council), stop=required.stop), required.why)]


def by_default(services: Services) -> tuple[str, str]:
    review = services.settings.review
    named = len(review.reviewers)
    if named == 1:
        return "light_single", "1 reviewer is named"
    if named:
        return "yellow_pair" if named < 5 else "red_five", f"{named:,} reviewers are named"
    return (AUTO, "") if len(review.reserves) > 1 else ("light_single", "no council is named")


def _resolve(name: str, why: str, risk: Risk, services: Services) -> tuple[Council, str]:
    if name != AUTO:
        return services.plugin(Council, name), why
    if risk.zone == "restricted":
        council = services.plugin(Council, "restricted_manual")
    elif risk.zone == "red":
        council = attrs.evolve(services.plugin(Council, "red_five"), stop="human_gate_required")
    elif risk.is_systemic:
        council = attrs.evolve(services.plugin(Council, "red_five"), stop="adjudication_required")
    elif risk.zone == "yellow":
        council = services.plugin(Council, "yellow_pair")
    else:
        council = services.plugin(Council, "none" if risk.is_prose else "light_single")
    return council, f"the zone is {risk.zone}: {risk.reason}"


def _strictness(choice: tuple[Council, str]) -> tuple[int, int]:
    return STOPS.index(choice[0].stop), len(choice[0].roles)
