"""The `progress` observer: each step, action and check as it happens, on stderr."""

import atexit
import sys
import textwrap
from typing import TYPE_CHECKING

from boundline_core import api
from boundline_core.api import Event, Finding, Line, echo, hookimpl, printable

if TYPE_CHECKING:
    from rich.live import Live

_MOST_FINDINGS = 5
_STAGES_WITHOUT_HEADING = ("plan", "run", "verify", "reason")
#: A trial is shown only by its start. The others can come before a trial that crashed is ended.
_SHOWN_IN_A_TRIAL = (
    api.TrialStarted,
    api.RunStarted,
    api.ProjectionRebuilt,
    api.SessionResumed,
    api.SessionSetAside,
)


class _PluginProgress(api.PluginEvent, kind="progress"):
    """What a plugin passes to `services.progress`. The core's own progress is only for the spinner."""


class Spinner:
    """A line on the terminal that says what is under way, and leaves no trace."""

    def __init__(self) -> None:
        self._live: Live | None = None
        atexit.register(self.stop)

    def show(self, text: str) -> None:
        from rich import console, live, padding, spinner
        from rich.text import Text

        if self._live is None:
            self._live = live.Live(console=console.Console(stderr=True), transient=True, refresh_per_second=8)
            self._live.start()
        label = Text(printable(text.partition("\n")[0]), "dim")
        indented = padding.Padding(spinner.Spinner("dots", label), (0, 2), expand=False)
        self._live.update(indented, refresh=True)

    def stop(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None


class Transcript:
    """Turns events into the lines that stay. It remembers warnings, so as not to repeat them."""

    def __init__(self) -> None:
        self._context_warnings: tuple[str, ...] = ()  # about the last context pack
        self._attempt_warnings: set[str] = set()

    def lines(self, event: Event) -> list[Line]:
        if event.in_trial and not isinstance(event, _SHOWN_IN_A_TRIAL):
            return []
        match event:
            case api.ContextPacked(warnings=warnings):
                new = [warning for warning in warnings if warning not in self._context_warnings]
                self._context_warnings = warnings
                return [Line(f"  {warning}", "yellow") for warning in new]
            case api.AttemptFinished():
                findings = self._new_findings(event)[:_MOST_FINDINGS]
                ending = _indented(event.summary, "green" if event.outcome == "passed" else "red")
                return [ending, *(Line(f"    {finding.message}") for finding in findings)]
            case api.NestedEvent():
                inner = _line(api.unnested(event)) if event.summary else None
                return [_indented(event.summary, inner.color)] if inner else []
            case api.RunStarted():
                self._context_warnings = ()
        line = _line(event) if event.summary else None
        return [line] if line else []

    def _new_findings(self, attempt: api.AttemptFinished) -> list[Finding]:
        new = [finding for finding in attempt.findings if finding.message not in self._attempt_warnings]
        self._attempt_warnings.update(finding.message for finding in new if finding.severity == "warning")
        return new


def _line(event: Event) -> Line | None:
    """Return the line that an event deserves, if any."""
    summary = event.summary
    match event:
        # The session
        case api.WorkspaceInitialized() | api.RunStarted() | api.SessionResumed():
            return Line(summary)
        case api.BaselineTaken() | api.WorkTouchedUp() | api.FeedbackGiven():
            return Line(summary)
        case api.SessionSetAside() | api.ProjectionRebuilt() | api.RestoreAbandoned():
            return Line(summary, "yellow")
        case api.EditsFound() | api.RoomMade():
            return Line(summary, "yellow")
        case api.CheckoutSynced() if event.merged:
            return Line(summary)
        case api.CheckoutLeft() | api.CombinationChosen() | api.LandingFinished():
            return Line(summary)
        case api.LandingAbandoned():
            return Line(summary, "yellow")
        case api.PlanAdopted() if len(event.plan.steps) > 1:
            return Line(summary)

        # Headings
        case api.StageRouted():
            return _owner_line(event)
        case api.StageStarted() if event.stage not in _STAGES_WITHOUT_HEADING:
            return Line(summary, bold=True)
        case api.AttemptStarted() | api.ExtraRoundStarted() | api.RaceDecided():
            return Line(summary, bold=True)
        case api.AttemptResumed():
            return Line(f"{summary} (resumed)", bold=True)

        # What happens under a heading
        case api.EffectEvent():
            return _effect_line(event)
        case api.TrialStarted() | api.UsageReported() | api.ExtraRoundFinished():
            return _indented(summary)
        case api.BaselineFinished() if event.by_products:
            return _indented(summary)
        case api.OpinionWeighed():
            return _indented(summary, None if event.opinion.admission == "none" else "yellow")
        case api.PluginSkipped() | api.WorkReturned() | api.FindingsNoted() | api.StageInterrupted():
            return _indented(summary, "yellow")
        case api.WritesReset():
            return _indented(summary, "yellow")
        case api.RequestFailed() if event.wait is not None:  # the last failure is shown with the ending
            return _indented(summary, "yellow")
        case api.PluginEvent():
            return _indented(summary, _plugin_color(event))
        case api.ProgressReported() if _PluginProgress.view(event):
            return _indented(summary)
    return None


def _effect_line(event: api.EffectEvent) -> Line | None:
    """Return an effect's line. There is none for a result that another event reports better."""
    match event:
        case api.CommandStarted() | api.AgentStarted():
            return _indented(event.summary)
        case api.EffectRefused():
            return _indented(event.summary, "yellow")
        case api.ValueRemembered() | api.AgentReplied():
            return None
        case api.EffectFinished(effect="run", titled=True) if not event.edits:  # such as a linter
            return None
        case api.EffectFinished() if not (event.by_service or event.writes_evidence):
            return _indented(event.summary)
    return None


def _owner_line(event: api.StageRouted) -> Line | None:
    """Return who does a stage. An adapter that has stopped is shown with the ending."""
    owner = event.owners[0]
    if owner.source == "built_in":
        return Line(event.summary, "yellow" if owner.next_command else None)
    if owner.claim == "claimed" and not owner.next_command:
        return Line(f"The adapter {owner.adapter} takes the stage {owner.stage}.")
    if owner.claim == "completed":
        return Line(f"  {owner.adapter}: {owner.why}")
    return None


def _plugin_color(event: api.PluginEvent) -> str | None:
    return {True: "green", False: "red", None: None}[event.passed]


def _indented(text: str, color: str | None = None) -> Line:
    return Line(textwrap.indent(text, "  "), color)


_spinner = Spinner()
_transcript = Transcript()


@hookimpl
def boundline_event(event: Event) -> None:
    is_under_way = isinstance(event, api.EffectStarted | api.ProgressReported)
    if is_under_way and event.summary and sys.stderr.isatty():
        _spinner.show(event.summary)
    else:
        _spinner.stop()
        echo(*_transcript.lines(event))
