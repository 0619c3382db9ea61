"""Second opinions from other models: councils, their vote rules, and the profiles that rest on them."""

from boundline_core.api import Command, Council, ReasoningProfile, Stage, VoteRule, hookimpl
from boundline_plugins.review.councils import profiles, selection, stage, voting
from boundline_plugins.review.councils.command import review_command


@hookimpl
def boundline_councils() -> list[Council]:
    return selection.COUNCILS


@hookimpl
def boundline_vote_rules() -> list[VoteRule]:
    return voting.RULES


@hookimpl
def boundline_reasoning_profiles() -> list[ReasoningProfile]:
    return profiles.PROFILES


@hookimpl
def boundline_stages() -> list[Stage]:
    return [stage.STAGE]


@hookimpl
def boundline_commands() -> list[Command]:
    return [Command(name="review", command=review_command)]
