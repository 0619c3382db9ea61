"""Filling the template. Every value passes through one function, which masks it and makes it harmless."""

import base64
import datetime
import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from boundline_core.api import FeedbackGiven
from boundline_plugins._shared.runners.results import counts
from boundline_plugins._shared.sessions.costs import cost_text, time_text, tokens_text
from boundline_plugins._shared.sessions.workers import setup_at_each
from boundline_plugins._shared.text.wording import count
from boundline_plugins.commands.report import (
    changes,
    checks,
    costs,
    decisions,
    marks,
    races,
    timeline,
    verdict,
)
from boundline_plugins.commands.report.goals import QueueData
from boundline_plugins.commands.report.inputs import SessionData
from boundline_plugins.commands.report.texts import SafeText, Texts, pieces, source_line

if TYPE_CHECKING:
    from jinja2 import Environment

TEMPLATES = Path(__file__).with_name("templates")
_OF_A_SESSION = changes.Limit(files=300, rows=10_000)


def session_page(session: SessionData) -> bytes:
    measurements = marks.standing(session)
    margin = marks.Margin(measurements)
    diff = changes.diff_of(session.files, session, _OF_A_SESSION, margin)
    return _render(
        "page.html",
        Texts(session.root, session.redactor),
        session=session,
        status=session.status,
        verdict=verdict.banner_of(session, measurements),
        setups=[setup for setup in dict.fromkeys(setup_at_each(session.events)) if setup.worker],
        chapters=timeline.chapters(session.events),
        races=races.comparisons(session),
        feedback=FeedbackGiven.among(session.events),
        diff=diff,
        legend=margin.legend,
        checks=checks.checks_of(session),
        findings=decisions.current_findings(session),
        earlier_findings=decisions.earlier_findings(session),
        opinions=decisions.opinions(session),
        approvals=decisions.approvals(session),
        costs=costs.costs_of(session),
    )


def queue_page(queue: QueueData) -> bytes:
    now = datetime.datetime.now(datetime.UTC).isoformat()
    texts = Texts(queue.root, queue.redactor)
    return _render("queue.html", texts, queue=queue, verdict=verdict.banner_of_queue(queue), now=now)


def _render(template: str, texts: Texts, **values: object) -> bytes:
    style = (TEMPLATES / "page.css").read_text("utf-8")
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    filled = _environment(texts).get_template(template)
    return filled.render(style=SafeText(style), style_hash=SafeText(style_hash), **values).encode()


def _environment(texts: Texts) -> "Environment":
    import jinja2
    from markupsafe import Markup

    def finalize(value: object) -> object:
        if isinstance(value, SafeText | int | float) or hasattr(value, "__html__"):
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
        number=lambda number: SafeText(f"{number:,}"),
        clock=lambda time: _local(time, "%H:%M:%S"),
        moment=lambda time: _local(time, "%Y-%m-%d %H:%M %Z"),
        duration=time_text,
        cost=lambda total: cost_text(total.cost, total.priced),
        tokens=lambda total: tokens_text(total.tokens, total.reported),
    )
    return environment


def _local(time: str, form: str) -> SafeText:
    return SafeText(datetime.datetime.fromisoformat(time).astimezone().strftime(form))
