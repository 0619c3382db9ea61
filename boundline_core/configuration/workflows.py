"""Which workflows there are, and what one adds to the settings."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

import attrs

from boundline_core.configuration.layers import ADDITIVE, Table, merge, settings_of
from boundline_core.records.policies import AppliedPolicy
from boundline_core.records.settings import Settings, Workflow

TEMPLATES = Path(__file__).with_name("templates")
_FROM_WORKFLOW = ("require", "allow_old_failures", "guardians", "shadow", "review", "profile", "reasoning")


def built_in() -> Table:
    return dict(tomllib.loads((TEMPLATES / "workflows.toml").read_text())["workflow"])


def shipped(policies: Sequence[AppliedPolicy]) -> Table:
    """Return the built-in workflows and the policies', by name. No other policy redefines a locked one."""
    tables = built_in()
    for policy in policies:
        tables |= policy.workflows
    for policy in policies:
        if "workflow" in policy.locked:
            tables |= _locked_by(policy, policies)
    return tables


def edited(file: Table) -> Table:
    """Return a workspace's own. `init` writes out the built-in ones, and such a copy hides no policy's."""
    originals = built_in()
    return {name: table for name, table in file.get("workflow", {}).items() if table != originals.get(name)}


def name_in(policy: AppliedPolicy, policies: Sequence[AppliedPolicy]) -> str:
    """Return the workflow that a policy chooses, or that one which it extends does."""
    return settings_of(*(each.config for each in policy.family(policies))).workflow


def settings_in(workflow: Table) -> Table:
    own = {key: value for key, value in workflow.items() if key in _FROM_WORKFLOW}
    return own | dict(workflow.get("limits", {}))


def with_its_lock(policy: AppliedPolicy, policies: Sequence[AppliedPolicy]) -> AppliedPolicy:
    """Have a policy that locks its workflow lock what that sets too, or a flag could undo it."""
    if "workflow" not in policy.locked:
        return policy
    settings = settings_in(_locked_by(policy, policies).get(name_in(policy, policies), {}))
    config = merge(policy.config, settings, additive=ADDITIVE)
    return attrs.evolve(policy, config=config, locked=(*policy.locked, *settings))


def _locked_by(policy: AppliedPolicy, policies: Sequence[AppliedPolicy]) -> Table:
    """Return the policy's chosen workflow by its name, as it or those that it extends define it."""
    tables = built_in()
    for each in policy.family(policies):
        tables |= each.workflows
    name = name_in(policy, policies)
    return {name: tables[name]} if name in tables else {}


def with_second_opinions(workflow: Workflow, settings: Settings, flags: Table) -> Workflow:
    """A profile or a council brings its stage along, as does governance. Reviewers do so only as a flag."""
    review = settings.review
    convened = review.council or review.triggers or workflow.review or "govern" in workflow.stages
    wanted = {"reason": settings.profile, "review": convened or "review" in flags}
    added = (name for name in wanted if wanted[name] and name not in workflow.stages)
    return attrs.evolve(workflow, stages=(*workflow.stages, *added))
