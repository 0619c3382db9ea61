"""`boundline review`: a council, or a profile's reviewers, on any change, with no session."""

from typing import Any

import attrs
import click

from boundline_core.api import (
    BoundlineError,
    Opinion,
    Output,
    Services,
    Verdict,
    Visitor,
    command,
    open_workspace,
)
from boundline_plugins._shared.commands import sessionless
from boundline_plugins._shared.review import profiles, risk
from boundline_plugins._shared.sessions.review_events import ReviewRoundHeld
from boundline_plugins.review.councils import selection, stage
from boundline_plugins.review.councils.panel import build_panel
from boundline_plugins.review.councils.report import Report, output


@command("review")
@click.option("--council", metavar="NAME", help="Such as yellow_pair or red_five; auto goes by the risk.")
@click.option("--reviewer", "reviewers", metavar="MODEL", multiple=True, help="Seats PROVIDER:NAME.")
@click.option("--adjudicator", metavar="MODEL", help="Settles a split vote.")
@click.option("--vote", metavar="RULE", help="majority (the default) or weighted.")
@click.option("--veto", is_flag=True, help="One block rejects the change.")
@click.option("--profile", metavar="NAME", help="Hear a reasoning profile in place of a council.")
@click.option(
    "--goal", metavar="TEXT", default="", help="What the change is for, if it is not the session's."
)
@click.option("--no-checks", is_flag=True, help="Run no check and no guardian first.")
@sessionless.checking_options
@sessionless.change_options
@sessionless.budget_options
def review_command(
    council: str | None,
    reviewers: tuple[str, ...],
    adjudicator: str | None,
    vote: str | None,
    veto: bool,
    profile: str | None,
    goal: str,
    no_checks: bool,
    checks: tuple[str, ...],
    base: str | None,
    new_rules: bool,
    trust: bool,
    **settings: Any,
) -> Output:
    """Have models review the working tree, against HEAD. It needs no session and no init.

    Exits with 0 if the change is accepted, 1 if it is rejected, and 3 if a person must decide.
    """
    if (council and profile) or (checks and no_checks):
        flags = "--council and --profile" if council and profile else "--check and --no-checks"
        raise click.UsageError(f"{flags} exclude each other. Choose one.", click.get_current_context())
    settings |= {
        "review": {"council": council, "reviewers": list(reviewers), "vote": vote, "veto": veto},
        "routes": {"adjudication": adjudicator},
        "profile": profile,
        "checks": list(checks),
    }
    workspace = open_workspace(trust=trust)
    with sessionless.advising():
        comparison = sessionless.compared(workspace, base, new_rules=new_rules)
        purpose = goal.strip() or sessionless.goal_behind(workspace, comparison.originals)
        with (
            sessionless.visit(workspace, comparison, settings, only=no_checks) as visitor,
            visitor.services(stage.STAGE, goal=purpose) as services,
        ):
            sessionless.require_change(services, comparison)
            report = _by_profile(visitor, services) if profile else _by_council(visitor, services)
    return output(report, comparison)


def _by_council(visitor: Visitor, services: Services) -> Report:
    """Have a council review the change. A faulty panel is refused before the checks take their time."""
    change = services.change()
    found = risk.of_change(change.files, services)
    council, _ = selection.choose_council(found, found.triggers(failed=False), services, asked=True)
    build_panel(council, services)
    verdict = visitor.verify()
    council, why = selection.choose_council(
        found, found.triggers(failed=verdict.rejected), services, asked=True
    )
    opinion = stage.ask_panel(build_panel(council, services), change, verdict, services)
    return attrs.evolve(_report(opinion, verdict, services), council=council.name, why=why)


def _by_profile(visitor: Visitor, services: Services) -> Report:
    profile = profiles.selected(services)
    if not (profile and profile.review):
        raise BoundlineError(
            f"{services.settings.profile} chooses among a worker's tries, and reviews no finished change.",
            code="profile_unfit",
            next_command="boundline plugins",
        )
    profiles.require_ready(services)
    verdict = visitor.verify()
    opinion = profiles.review(profile, services.change(), verdict, services)
    with services.calling(profile) as theirs:
        return attrs.evolve(_report(opinion, verdict, theirs), profile=profile.name)


def _report(opinion: Opinion, verdict: Verdict, services: Services) -> Report:
    held = services.events_of(ReviewRoundHeld)
    return Report(opinion=opinion, verdict=verdict, last_round=held[-1].review_round if held else None)
