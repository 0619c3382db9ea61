"""Showing a queue at work: a line for each goal that ends and, on a terminal, a live table under those."""

import contextlib
import sys
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from boundline_core.api import BoundlineError, Line, Workspace, echo, printable
from boundline_plugins._shared.sessions.queued_goals import QueuedGoal
from boundline_plugins._shared.text.wording import gist
from boundline_plugins.commands.queue.table import COLORS, name_of, totals

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live


class Display:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._goals: dict[str, QueuedGoal] = {}
        self._began: dict[str, float] = {}  # of those that run
        self._live: Live | None = None
        if sys.stderr.isatty():
            from rich import console, live

            self._live = live.Live(console=console.Console(stderr=True), transient=True, auto_refresh=False)
            self._live.start()

    def show(self, goals: Iterable[QueuedGoal]) -> None:
        """Be told how these goals stand now."""
        for goal in goals:
            self._goals[goal.session] = goal
            if goal.standing != "running":
                if (began := self._began.pop(goal.session, None)) and goal.standing != "queued":
                    result = goal.proof if goal.standing == "completed" else goal.standing
                    text = f"{goal.number:>3} {result} after {_duration(began)}: {name_of(goal)}"
                    self.say(text, COLORS.get(goal.standing))
            elif goal.session not in self._began:
                self._began[goal.session] = time.monotonic()
                if not self._live:
                    self.say(f"{goal.number:>3} started: {name_of(goal)}")

    def say(self, text: str, color: str | None = None) -> None:
        if self._live:
            self._live.console.print(printable(text), style=color, markup=False, highlight=False, emoji=False)
        else:
            echo(Line(text, color))

    def refresh(self) -> None:
        if self._live:
            self._live.update(self._table(), refresh=True)

    def close(self) -> None:
        if self._live:
            self._live.stop()

    def _table(self) -> "RenderableType":
        from rich.console import Group
        from rich.table import Column, Table
        from rich.text import Text

        narrow = (Column(title, no_wrap=True, justify="right") for title in ("", "Time", "Cost"))
        wide = (Column(title, no_wrap=True, ratio=1) for title in ("Goal", "Now"))
        table = Table(*narrow, *wide, box=None, expand=True, pad_edge=False)
        for session, began in self._began.items():
            goal = self._goals[session]
            cells = f"{goal.number:>3}", _duration(began), *self._cost_and_news(goal)
            table.add_row(*(Text(printable(cell)) for cell in (*cells[:3], name_of(goal), cells[3])))
        return Group(table, Text(totals(list(self._goals.values())), "bold"))

    def _cost_and_news(self, goal: QueuedGoal) -> tuple[str, str]:
        with contextlib.suppress(BoundlineError):
            if (status := self._workspace.status(goal.session)).is_busy:
                cost = status.budget["cost"]["spent"] if status.budget else None
                return f"${cost:,.2f}" if cost else "", gist(status.activity, 200)
        return "", "In a clone" if goal.repository else ""


def _duration(began: float) -> str:
    minutes, seconds = divmod(round(time.monotonic() - began), 60)
    return f"{minutes}:{seconds:02}"
