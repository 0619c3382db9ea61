"""The `progress` observer: each step, action and check as it happens, on stderr."""

import atexit
import sys
import textwrap
from typing import TYPE_CHECKING

import attrs

from boundline_core.api import Event, Line, echo, hookimpl, printable

if TYPE_CHECKING:
    from rich.live import Live

_HEADINGS = ("attempt.started", "attempt.resumed")
_NOTICES = ("plugin.skipped", "work.returned", "findings.noted", "stage.interrupted", "request.failed")
_WARNINGS = ("session.set_aside", "projection.rebuilt", "restore.abandoned", "edits.found", "room.made")
_PLAIN = ("run.started", "baseline.taken", "workspace.initialized", "session.resumed", "work.touched_up")
_MOST_FINDINGS = 5


class Display:
    """Lines that stay and, on a terminal, a spinner beside whatever is under way."""

    def __init__(self) -> None:
        self._spinner: Live | None = None
        self._in_trial = False
        self._told: list[str] = []  # the warnings about the last pack, which the next need not repeat
        self._warned: set[str] = set()  # at the end of an earlier attempt
        atexit.register(self._stop_spinner)

    def show(self, event: Event) -> None:
        live = sys.stderr.isatty()
        if live and event.summary and event.kind in ("effect.started", "progress"):
            self._spin(event.summary)
            return
        self._stop_spinner()
        if event.kind in ("trial.started", "trial.finished", "run.started"):
            self._in_trial = event.kind == "trial.started"
        if event.kind in ("context.packed", "run.started") and event.source == "core":
            warnings = event.data.get("warnings", [])
            echo(*(Line(f"  {each}", "yellow") for each in warnings if each not in self._told))
            self._told = warnings
        if event.kind == "attempt.finished" and event.source == "core":
            event = self._without_old_warnings(event)
        if event.kind == "trial.started" or not self._in_trial:
            echo(*_lines(event))

    def _without_old_warnings(self, event: Event) -> Event:
        findings = [each for each in event.data["findings"] if each["message"] not in self._warned]
        self._warned.update(each["message"] for each in findings if each["severity"] == "warning")
        return attrs.evolve(event, data={**event.data, "findings": findings})

    def _spin(self, text: str) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.padding import Padding
        from rich.spinner import Spinner
        from rich.text import Text

        label = Text(printable(text.partition("\n")[0]), "dim")
        spinner = Padding(Spinner("dots", label), (0, 2), expand=False)
        if self._spinner is None:
            self._spinner = Live(console=Console(stderr=True), transient=True, refresh_per_second=8)
            self._spinner.start()
        self._spinner.update(spinner, refresh=True)

    def _stop_spinner(self) -> None:
        if self._spinner:
            self._spinner.stop()
            self._spinner = None


def _lines(event: Event) -> list[Line]:
    data, kind, indented = event.data, event.kind, textwrap.indent(event.summary, "  ")
    if not event.summary:
        return []
    if event.source != "core":
        if "passed" in data:
            return [Line(indented, "green" if data["passed"] else "red")]
        return [Line(indented)]
    if kind in _HEADINGS:
        return [Line(f"{event.summary} (resumed)" if kind == "attempt.resumed" else event.summary, bold=True)]
    if kind in _NOTICES and data.get("wait", 0) is not None:  # a last failure is told with the ending
        return [Line(indented, "yellow")]
    if kind in _WARNINGS:
        return [Line(event.summary, "yellow")]
    if kind in _PLAIN:
        return [Line(event.summary)]
    if kind == "plan.adopted" and len(data["plan"]["steps"]) > 1:
        return [Line(event.summary)]
    if kind == "stage.started" and data["stage"] not in ("plan", "run", "verify", "reason"):
        return [Line(event.summary, bold=True)]
    if kind in ("trial.started", "usage.reported") or (kind == "baseline.finished" and data["by_products"]):
        return [Line(indented)]
    if kind == "stage.routed":
        owner = data["owners"][0]
        if owner["source"] == "built_in":
            return [Line(event.summary, "yellow" if owner["next_command"] else None)]
        if owner["claim"] == "claimed" and not owner["next_command"]:
            return [Line(f"The adapter {owner['adapter']} takes the stage {owner['stage']}.")]
        if owner["claim"] == "completed":  # a stop is told with the ending
            return [Line(f"  {owner['adapter']}: {owner['why']}")]
    if kind == "opinion.weighed":
        return [Line(indented, None if data["opinion"]["admission"] == "none" else "yellow")]
    if kind == "attempt.finished":
        findings = [Line(f"    {finding['message']}") for finding in data["findings"][:_MOST_FINDINGS]]
        return [Line(indented, "green" if data["outcome"] == "passed" else "red"), *findings]
    if kind == "effect.started" and data["effect"] == "run" and not data.keys() & {"turn", "task"}:
        return [Line(indented)]
    if kind == "effect.finished" and _worth_a_line(event):
        return [Line(indented, "yellow" if "error" in data else None)]
    return []


def _worth_a_line(event: Event) -> bool:
    """A service, a linter, or whatever is remembered tells its own result. So does the evidence."""
    data = event.data
    told = data["effect"] == "remember" or "drawn" in data or data["key"].startswith(("services.", "bundle"))
    titled = data["effect"] == "run" and not event.summary.startswith("$ ") and not data.get("edits")
    return "error" in data or not (told or titled)


_display = Display()


@hookimpl
def boundline_event(event: Event) -> None:
    _display.show(event)
