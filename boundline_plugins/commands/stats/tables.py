"""The figures, as tables for a terminal."""

import datetime
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from boundline_core.api import Line, next_line
from boundline_plugins._shared.sessions.costs import cost_text, time_text, tokens_text
from boundline_plugins._shared.wording import count, gist
from boundline_plugins.commands.stats.rows import Row

Columns = Mapping[str, Callable[[Row], str]]  # by heading; one that ends in ">" is set flush right
_WIDEST = 60


def _number(key: str) -> Callable[[Row], str]:
    return lambda row: f"{row[key]:,}"


def _cost(row: Mapping[str, Any]) -> str:
    return cost_text(row["cost"], row["cost_complete"])


def _tokens(row: Mapping[str, Any]) -> str:
    return tokens_text(row["tokens"], row["tokens_complete"])


def _outcomes(row: Mapping[str, Any]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in row["outcomes"].items())


_WORKERS: Columns = {
    "Worker": lambda row: gist(row["worker"], _WIDEST),
    "Model": lambda row: gist(row["model"] or "-", _WIDEST),
    "Sessions>": _number("sessions"),
    "Attempts>": _number("attempts"),
    "Time>": lambda row: time_text(row["seconds"]),
    "Cost>": _cost,
    "Outcomes": _outcomes,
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


def lines(figures: Mapping[str, Any]) -> Iterator[str | Line]:
    if figures["sessions"]:
        yield from _summary(figures)
    elif not figures["damaged"]:
        yield "There is no session yet. After a run, this sums up outcomes, attempts, cost and time."
    for each in figures["damaged"]:
        yield Line(f"Left out: the session {each['session']}. {each['problem']}", "yellow")
    if figures["damaged"]:
        yield next_line(f"boundline inspect --verify --session {figures['damaged'][-1]['session']}")
    else:
        yield next_line("boundline session list" if figures["sessions"] else 'boundline run "TEXT"')


def _summary(figures: Mapping[str, Any]) -> Iterator[str | Line]:
    days = " to ".join(dict.fromkeys(_day(figures[key]) for key in ("first", "last")))
    yield Line(f"{count(figures['sessions'], 'session')}, {days}: {_outcomes(figures)}.", bold=True)
    attempts, time = count(figures["attempts"], "attempt"), time_text(figures["seconds"])
    yield f"{attempts} in {time}. Tokens: {_tokens(figures)}. Cost: {_cost(figures)}."
    yield ""
    for columns, key in ((_WORKERS, "workers"), (_MODELS, "models"), (_GUARDIANS, "guardians")):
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
