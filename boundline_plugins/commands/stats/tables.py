"""The figures, as tables for a terminal."""

import datetime
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from boundline_core.api import Line, next_line
from boundline_plugins._shared.sessions.costs import cost_text, time_text, tokens_text
from boundline_plugins._shared.text.wording import count, gist
from boundline_plugins.commands.stats.rows import Row

Columns = Mapping[str, Callable[[Row], str]]  # by heading; one that ends in ">" is set flush right
_WIDEST = 60
_MOST_LEFT_OUT = 5


def _number(key: str) -> Callable[[Row], str]:
    return lambda row: f"{row[key]:,}"


def _cost(row: Mapping[str, Any]) -> str:
    return cost_text(row["cost"], row["cost_complete"])


def _tokens(row: Mapping[str, Any]) -> str:
    return tokens_text(row["tokens"], row["tokens_complete"])


def _outcomes(row: Mapping[str, Any]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in row["outcomes"].items())


def _model(row: Row) -> str:
    return gist(row["model"] or "-", _WIDEST)


def _cost_per_win(row: Row) -> str:
    return cost_text(row["cost_per_win"], row["cost_complete"]) if row["wins"] else "-"


def _both_ends(text: str) -> str:
    """Cut in the middle, as addresses and command lines tend to differ at their ends."""
    text = " ".join(text.split())
    return text if len(text) <= _WIDEST else f"{text[:20]}...{text[23 - _WIDEST :]}"


_WORK: Columns = {
    "Sessions>": _number("sessions"),
    "Attempts>": _number("attempts"),
    "Time>": lambda row: time_text(row["seconds"]),
    "Cost>": _cost,
    "Outcomes": _outcomes,
}
_REPOSITORIES: Columns = {"Repository": lambda row: _both_ends(row["repository"] or "(this one)"), **_WORK}
_WORKERS: Columns = {"Worker": lambda row: gist(row["worker"], _WIDEST), "Model": _model, **_WORK}
_RACES: Columns = {
    "Racer": lambda row: _both_ends(row["worker"]),
    "Model": _model,
    "Races>": _number("entered"),
    "Wins>": _number("wins"),
    "Win rate>": lambda row: f"{row['win_rate']:.0%}",
    "Cost>": _cost,
    "Per win>": _cost_per_win,
}
_MODELS: Columns = {
    "Spent by": lambda row: gist(row["model"], _WIDEST),
    "Calls>": _number("calls"),
    "Tokens>": _tokens,
    "Cost>": _cost,
    "For": lambda row: ", ".join(row["roles"]),
}
_GUARDIANS: Columns = {
    "Guardian": lambda row: gist(row["guardian"], _WIDEST),
    "Stops>": _number("stops"),
    "Rejected>": _number("rejected"),
    "Refused>": _number("refused"),
    "Asked>": _number("asked"),
    "Paused>": _number("paused"),
    "Sessions>": _number("sessions"),
}
_FINDINGS: Columns = {
    "Guardian": lambda row: gist(row["guardian"], _WIDEST),
    "Findings>": _number("findings"),
    "Blockers>": _number("blockers"),
    "Open risks>": _number("risks"),
    "Warnings>": _number("warnings"),
    "Accepted>": _number("accepted"),
    "Waived>": _number("waived"),
}
_FINDINGS_BY_REPOSITORY: Columns = {
    "Repository": lambda row: _both_ends(row["repository"] or "(not named)"),
    **_FINDINGS,
}


def lines(figures: Mapping[str, Any], *, of_queue: bool, here: bool) -> Iterator[str | Line]:
    """Yield the tables. Only for the workspace `here` is there an obvious command to go on with."""
    if figures["sessions"]:
        yield from _summary(figures, "queued goal" if of_queue else "session")
    elif of_queue and not figures["damaged"]:
        yield "The queue is empty."
    elif not (figures["damaged"] or figures["checks"]):
        yield "There is no session yet. After a run, this sums up outcomes, attempts, cost and time."
    if figures["checks"] or figures["findings"]:
        yield from _findings(figures)
    yield from _left_out(figures)
    if figures["damaged"]:
        last = figures["damaged"][-1]
        place = f" --workspace {shlex.quote(last['workspace'])}" if "workspace" in last else ""
        yield next_line(f"boundline inspect --verify --session {last['session']}{place}")
    elif here and of_queue:
        yield next_line("boundline report --queue" if figures["sessions"] else 'boundline queue add "TEXT"')
    elif here:
        yield next_line("boundline session list" if figures["sessions"] else 'boundline run "TEXT"')


def _findings(figures: Mapping[str, Any]) -> Iterator[str | Line]:
    found, accepted, waived = (
        sum(row[key] for row in figures["findings"]) for key in ("findings", "accepted", "waived")
    )
    amounts = {
        "session": figures["sessions"],
        "checked tree": sum(row["checks"] for row in figures["checks"]),
    }
    where = " and ".join(count(number, noun) for noun, number in amounts.items() if number)
    repositories = {row["repository"] for row in (*figures["checks"], *figures["findings"])}
    if len(repositories) > 1:
        where += f" of {len(repositories):,} repositories"
    yield Line(f"{count(found, 'finding')} in {where}: {accepted:,} accepted, {waived:,} waived.", bold=True)
    yield ""
    yield from _table(_FINDINGS_BY_REPOSITORY, figures["findings"])
    if len({row["repository"] for row in figures["findings"]}) > 1:
        yield from _table(_FINDINGS, figures["findings_by_guardian"])


def _left_out(figures: Mapping[str, Any]) -> Iterator[Line]:
    for each in figures["damaged"]:
        place = f" of {each['workspace']}" if "workspace" in each else ""
        yield Line(f"Left out: the session {each['session']}{place}. {each['problem']}", "yellow")
    for each in figures["left_out"][:_MOST_LEFT_OUT]:
        yield Line(f"Left out: {_both_ends(each['path'])}: {each['problem']}.", "yellow")
    if more := figures["left_out"][_MOST_LEFT_OUT:]:
        yield Line(f"Left out: {count(len(more), 'more file')}, which --json names.", "yellow")


def _summary(figures: Mapping[str, Any], noun: str) -> Iterator[str | Line]:
    days = " to ".join(dict.fromkeys(_day(figures[key]) for key in ("first", "last")))
    yield Line(f"{count(figures['sessions'], noun)}, {days}: {_outcomes(figures)}.", bold=True)
    attempts, time = count(figures["attempts"], "attempt"), time_text(figures["seconds"])
    yield f"{attempts} in {time}. Tokens: {_tokens(figures)}. Cost: {_cost(figures)}."
    yield ""
    if len(figures["repositories"]) > 1:
        yield from _table(_REPOSITORIES, figures["repositories"])
    tables = {"workers": _WORKERS, "races": _RACES, "models": _MODELS, "guardians": _GUARDIANS}
    for key, columns in tables.items():
        yield from _table(columns, figures[key])
    if not figures["guardians"]:
        yield "No guardian has stopped anything."


def _day(time: str) -> str:
    return f"{datetime.datetime.fromisoformat(time).astimezone():%Y-%m-%d}"


def _table(columns: Columns, rows: Sequence[Row]) -> Iterator[str | Line]:
    if not rows:
        return
    aligned = []
    for heading, text_of in columns.items():
        cells = [heading.removesuffix(">"), *map(text_of, rows)]
        align = str.rjust if heading.endswith(">") else str.ljust
        width = max(map(len, cells))
        aligned.append([align(cell, width) for cell in cells])
    head, *body = ("  ".join(cells).rstrip() for cells in zip(*aligned, strict=True))
    yield Line(head, bold=True)
    yield from (*body, "")
