"""`boundline judge`: a score for a change, a file or a plan; or the better of two."""

import contextlib
from collections.abc import Iterator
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
from boundline_plugins._shared import excerpts, visits
from boundline_plugins._shared.excerpts import Material
from boundline_plugins._shared.outset import MOST_BYTES, Unreadable, decode, withheld
from boundline_plugins._shared.purpose import judging_model
from boundline_plugins._shared.submissions import Unusable
from boundline_plugins.judge import comparing, report, rubrics, scoring
from boundline_plugins.judge.guardian import GUARDIAN, plan_text
from boundline_plugins.judge.rubrics import Rubric


@command("judge")
@click.argument("files", metavar="[FILE [FILE]]", nargs=-1, type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--rubric",
    "name",
    metavar="NAME|FILE",
    help="code, plan, security, tests, your own; or goal, to draw one.",
)
@click.option("--plan", "is_plan", is_flag=True, help="The files are plans. With none, judge the session's.")
@click.option("--goal", metavar="TEXT", help="What the work is for. By default, the session's goal.")
@click.option("--model", metavar="PROVIDER:NAME", help="The judge. By default, the model that reviews.")
@visits.change_options
@visits.budget_options
def judge_command(
    files: tuple[Path, ...],
    name: str | None,
    is_plan: bool,
    goal: str | None,
    model: str | None,
    base: str | None,
    new_rules: bool,
    **budget: Any,
) -> Output:
    """Score the working tree's change, or a FILE, by a rubric. With two files, say which is better.

    It needs no session and no init. Exits with 0 for a pass or a comparison, 1 for a score below
    the mark, and 3 if the judge could not decide.
    """
    if len(files) > 2 or (base and (files or is_plan)):
        problem = (
            "Name at most two files." if len(files) > 2 else "--base is for a change, not a file or a plan."
        )
        raise click.UsageError(problem, click.get_current_context())
    kind = "plan" if is_plan else "file" if files else "change"
    workspace = open_workspace()
    with visits.advising(), _opened(workspace, kind, goal, base, new_rules, budget) as services:
        options = services.options
        name = name or ((options.plan_rubric or "plan") if is_plan else options.rubric)
        texts = [_read(file, services) for file in files]
        material = _material(workspace, kind, files, texts, services)
        rubric, model = _written(name, services), judging_model(services, model or options.model)
        about = report.About(
            kind=kind, files=tuple(map(str, files)), rubric=name, model=services.require_model(model)
        )
        try:
            rubric = rubric or rubrics.from_goal(kind, model, services)
            if len(texts) == 2:
                return report.of_match(
                    comparing.compare(texts[0], texts[1], kind, rubric, model, services), rubric, about
                )
            return report.of_card(
                scoring.score(material, kind, rubric, model, services), rubric, about, material
            )
        except Unusable as cause:
            return report.undecided(str(cause), about)


@contextlib.contextmanager
def _opened(
    workspace: Workspace,
    kind: str,
    goal: str | None,
    base: str | None,
    new_rules: bool,
    flags: dict[str, Any],
) -> Iterator[Services]:
    comparison = visits.compared(workspace, base, new_rules=new_rules) if kind == "change" else None
    if comparison:
        goal = goal or visits.goal_behind(workspace, comparison.originals)
        visit = visits.visit(workspace, comparison, flags, only=True)
    else:
        with contextlib.suppress(BoundlineError):  # there is no workspace
            goal = goal or (workspace.status().goal if kind == "plan" else None)
        visit = workspace.visit(only=True, **visits.given(flags))
    with visit as visitor, visitor.services(GUARDIAN, goal=goal) as services:
        if comparison:
            visits.require_change(services, comparison)
        yield services


def _material(
    workspace: Workspace, kind: str, files: tuple[Path, ...], texts: list[str], services: Services
) -> Material:
    if files:
        return excerpts.of_text(str(files[0]), texts[0], services)
    if kind == "change":
        return excerpts.of_change(services.change().files, services)
    steps = [Step(**{key: step[key] for key in attrs.fields_dict(Step)}) for step in workspace.status().steps]
    if not steps:
        raise BoundlineError(
            "There is no plan to judge yet.", code="plan_missing", next_command="boundline plan"
        )
    return excerpts.of_text("plan", plan_text(steps), services)


def _written(name: str, services: Services) -> Rubric | None:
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
            next_command="boundline judge --rubric goal --goal TEXT",
        )
    return rubrics.written(name, services)


def _read(file: Path, services: Services) -> str:
    place = file.resolve()
    inside = place.relative_to(services.workspace) if place.is_relative_to(services.workspace) else place
    try:
        if reason := withheld(inside.as_posix(), services):
            raise Unreadable(reason)
        with file.open("rb") as stream:
            text = decode(stream.read(MOST_BYTES + 1))
        if not text.strip():
            raise Unreadable("it is empty")
    except (OSError, Unreadable) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        message = f"{file} cannot be read: {cause}."
        raise BoundlineError(message, code="input_invalid", next_command="boundline judge --help") from None
    return text
