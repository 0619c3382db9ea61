"""Filling the template. Every value passes through one function, which masks it and makes it harmless."""

import base64
import datetime
import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from boundline_plugins._shared.runners.results import counts
from boundline_plugins._shared.sessions.costs import cost_text, crews, time_text, tokens_text
from boundline_plugins._shared.wording import count
from boundline_plugins.commands.report import changes, checks, costs, decisions, timeline, verdict
from boundline_plugins.commands.report.inputs import Story
from boundline_plugins.commands.report.texts import Shown, Texts, pieces, source_line

if TYPE_CHECKING:
    from jinja2 import Environment

TEMPLATES = Path(__file__).with_name("templates")


def page_of(story: Story) -> bytes:
    template = _environment(Texts(story)).get_template("page.html")
    style = (TEMPLATES / "page.css").read_text("utf-8")
    page = template.render(
        style=Shown(style),
        style_hash=Shown(base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()),
        story=story,
        status=story.status,
        verdict=verdict.banner_of(story),
        crews=[crew for crew in dict.fromkeys(crews(story.events)) if crew.worker],
        chapters=timeline.chapters(story.events),
        diffs=changes.diffs(story),
        checks=checks.checks_of(story),
        findings=decisions.standing_findings(story),
        earlier_findings=decisions.earlier_findings(story),
        opinions=decisions.opinions(story),
        approvals=decisions.approvals(story),
        costs=costs.costs_of(story),
    )
    return page.encode()


def _environment(texts: Texts) -> "Environment":
    import jinja2
    from markupsafe import Markup

    def finalize(value: object) -> object:
        if isinstance(value, Shown | int | float) or hasattr(value, "__html__"):
            return value
        return "" if value is None else texts.start(str(value))

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        finalize=finalize,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        start=texts.start,
        ends=texts.ends,
        heading=texts.title,
        source=source_line,
        breakable=lambda text, *most: Markup("<wbr>").join(pieces(texts.start(text, *most))),
        counted=count,
        counts=counts,
        number=lambda number: Shown(f"{number:,}"),
        clock=lambda time: _local(time, "%H:%M:%S"),
        moment=lambda time: _local(time, "%Y-%m-%d %H:%M %Z"),
        duration=time_text,
        cost=lambda total: cost_text(total.cost, total.priced),
        tokens=lambda total: tokens_text(total.tokens, total.reported),
    )
    return environment


def _local(time: str, form: str) -> Shown:
    return Shown(datetime.datetime.fromisoformat(time).astimezone().strftime(form))
