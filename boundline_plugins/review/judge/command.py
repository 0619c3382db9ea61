"""`boundline judge`: a score for a change, a file or a plan; or the better of two."""

import shlex
from pathlib import Path
from typing import Any

import attrs
import click

from boundline_core.api import (
    BoundlineError,
    Output,
    Services,
    Step,
    Workspace,
    command,
    open_workspace,
)
from boundline_plugins._shared.commands import sessionless
from boundline_plugins._shared.prompts import excerpts
from boundline_plugins._shared.prompts.excerpts import RESTRICTED, Material
from boundline_plugins._shared.prompts.purpose import judging_model
from boundline_plugins._shared.prompts.submissions import Unusable
from boundline_plugins._shared.sessions.initial_files import MOST_BYTES, Unreadable, decode, withheld
from boundline_plugins.review.judge import pairwise, report, rubrics, scores
from boundline_plugins.review.judge.guardian import GUARDIAN, plan_text
from boundline_plugins.review.judge.rubrics import Rubric


@command("judge")
@click.argument("files", metavar="[FILE [FILE]]", nargs=-1, type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--rubric",
    "name",
    metavar="NAME|FILE",
    help="code, plan, security, tests, your own; or goal, to draw one.",
)
@click.option("--plan", "is_plan", is_flag=True, help="The files are plans. With none, judge the session's.")
@click.option("--goal", metavar="TEXT", default="", help="What the work is for, if it is not the session's.")
@click.option("--model", metavar="PROVIDER:NAME", help="The judge. By default, the model that reviews.")
@sessionless.change_options
@sessionless.budget_options
@sessionless.trust_option
def judge_command(
    files: tuple[Path, ...],
    name: str | None,
    is_plan: bool,
    goal: str,
    model: str | None,
    base: str | None,
    new_rules: bool,
    trust: bool,
    **budget: Any,
) -> Output:
    """Score the working tree's change, or a FILE, by a rubric. With two files, say which is better.

    It needs no session and no init. Exits with 0 for a pass or a comparison, 1 for a score below
    the mark, and 3 if the judge could not decide.
    """
    if len(files) > 2:
        raise click.UsageError("Name at most two files.", click.get_current_context())
    if base and (files or is_plan):
        raise click.UsageError("--base is for a change, not a file or a plan.", click.get_current_context())
    kind = "file" if files else "change"
    if is_plan:
        kind = "plan"
    workspace = open_workspace(trust=trust)
    with sessionless.advising():
        comparison = sessionless.compared(workspace, base, new_rules=new_rules) if kind == "change" else None
        if comparison:
            paths = list(comparison.originals)
            visit = sessionless.visit(workspace, comparison, budget, only=True)
        else:
            paths = [_workspace_path(file, workspace.root) for file in files]
            visit = workspace.visit(only=True, **sessionless.given(budget))
        purpose = goal.strip() or sessionless.goal_behind(workspace, None if is_plan else paths)
        with visit as visitor, visitor.services(GUARDIAN, goal=purpose) as services:
            options = services.options
            name = name or ((options.plan_rubric or "plan") if is_plan else options.rubric)
            if comparison:
                sessionless.require_change(services, comparison)
            model = judging_model(services, model or options.model)
            label = services.require_model(model)
            subject = report.Subject(kind=kind, files=files, rubric=name, model=label, comparison=comparison)
            try:
                return _judge(subject, model, workspace, services)
            except Unusable as cause:
                return report.undecided(str(cause), subject)


def _judge(subject: report.Subject, model: str, workspace: Workspace, services: Services) -> Output:
    """Score or compare. All the input is read before any token is spent."""
    written = _named_rubric(subject, services)
    if len(subject.files) == 2:
        a, b = (_read(file, services) for file in subject.files)
        rubric = written or rubrics.from_goal(subject.kind, model, services)
        return report.of_pairing(
            pairwise.compare(a, b, subject.kind, rubric, model, services), rubric, subject
        )
    material = _material(subject, workspace, services)
    rubric = written or rubrics.from_goal(subject.kind, model, services)
    card = scores.score(material, subject.kind, rubric, model, services)
    return report.of_card(card, rubric, subject, material)


def _material(subject: report.Subject, workspace: Workspace, services: Services) -> Material:
    if subject.files:
        return excerpts.of_text(str(subject.files[0]), _read(subject.files[0], services), services)
    if subject.comparison:
        return excerpts.of_change(services.change().files, services)
    keys = attrs.fields_dict(Step).keys()
    steps = [Step(**{key: step[key] for key in keys & step.keys()}) for step in workspace.status().steps]
    if not steps:
        raise BoundlineError(
            "There is no plan to judge yet.", code="plan_missing", next_command="boundline plan"
        )
    return excerpts.of_text("plan", plan_text(steps), services)


def _named_rubric(subject: report.Subject, services: Services) -> Rubric | None:
    name = subject.rubric
    if name.lower().endswith(".toml"):
        found = rubrics.read_rubrics({name: _read(Path(name), services)})
        if len(found) != 1:
            message = f"{name} must hold one table such as [rubrics.NAME], and has {len(found)}."
            raise BoundlineError(message, code="input_invalid", next_command="boundline judge --help")
        return found.popitem()[1]
    if name == rubrics.FROM_GOAL and not services.goal:
        raise BoundlineError(
            "There is no goal to draw a rubric from.",
            code="goal_missing",
            next_command=f"boundline {shlex.join(click.get_current_context().obj)} --goal TEXT",
        )
    try:
        return rubrics.written(name, services)
    except BoundlineError as error:
        if error.code == "rubric_unknown" and subject.comparison and subject.comparison.rules:
            error.args = (f"{error} One that the change itself adds needs --new-rules.",)
        raise


def _workspace_path(file: Path, root: Path) -> str:
    place = file.resolve()
    return (place.relative_to(root) if place.is_relative_to(root) else place).as_posix()


def _read(file: Path, services: Services) -> str:
    path = _workspace_path(file, services.workspace)
    try:
        if reason := withheld(path, services):
            raise Unreadable(reason)
        if excerpts.is_restricted(path, services):
            raise Unreadable(RESTRICTED)
        with file.open("rb") as stream:
            text = decode(stream.read(MOST_BYTES + 1))
        if not text.strip():
            raise Unreadable("it is empty")
    except (OSError, Unreadable) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        message = f"{file} cannot be read: {cause}."
        raise BoundlineError(message, code="input_invalid", next_command="boundline judge --help") from None
    return text
