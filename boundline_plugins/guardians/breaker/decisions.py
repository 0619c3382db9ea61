"""What the breaker does before an attempt or a request: nothing, warn, or switch its state."""

import math
from typing import NamedTuple

import attrs
from attrs.validators import ge, le

from boundline_core.api import Finding
from boundline_plugins.guardians.breaker.circuit import BreakerSwitched, Circuit

_ADVICE = "Try another approach, or give up and say why. If this goes on, the run will be stopped."


@attrs.frozen(kw_only=True)
class Options:
    repeats: int = attrs.field(default=5, validator=ge(2))  # replies in a row that bring nothing new
    failures: int = attrs.field(default=4, validator=ge(2))  # times that one failure may come
    cooldown: float = attrs.field(default=300, validator=[ge(0), le(10**6)])


class Decision(NamedTuple):
    switch: BreakerSwitched | None = None  # to be recorded
    warning: Finding | None = None


def decide(circuit: Circuit, options: Options, now: float) -> Decision:
    """Return what to do. A closed breaker opens only after a warning, and a half-open one without."""
    if circuit.state == "open":
        if circuit.work.recent.new_run and _seconds_left(circuit, options, now) <= 0:
            return _allow_a_trial(circuit, options)
        return Decision()

    tally = circuit.work.tally
    cause = tally.stuck(options.repeats, options.failures)
    if circuit.state == "half_open":
        if cause or circuit.trial == "lost":
            return _open(cause or "The trial attempt brought no progress.")
        if circuit.trial == "won":
            summary = "The breaker is closed: there is progress again."
            return Decision(BreakerSwitched(summary=summary, state="closed"))
    elif cause and tally.warned:
        return _open(cause)
    message = tally.new_warning(options.repeats, options.failures)
    return Decision(warning=_warning(message) if message else None)


def pause(circuit: Circuit, options: Options, now: float) -> Finding:
    """Return the finding with which an open breaker stops the run."""
    wait = _seconds_left(circuit, options, now)
    when = f" in {wait:,} s; `--cooldown 0` does away with that wait for this session" if wait > 0 else ""
    fix = f"`run` gets one trial attempt{when}. Another model or a revised goal starts afresh."
    return Finding(pause=True, rule="breaker_open", message=circuit.cause, fix=fix)


def _open(cause: str) -> Decision:
    return Decision(BreakerSwitched(summary=f"The breaker is open: {cause}", state="open", cause=cause))


def _allow_a_trial(circuit: Circuit, options: Options) -> Decision:
    """Switch to half open, with counts so near the limits that a little more of the same reaches them."""
    switch = BreakerSwitched(
        summary="The breaker is half open: it allowed one trial attempt.",
        state="half_open",
        idle=options.repeats / 2,
        failures=options.failures - 1,
    )
    return Decision(switch, _warning(f"The run was stopped. {circuit.cause}"))


def _warning(message: str) -> Finding:
    return Finding(severity="warning", rule="no-progress", message=message, fix=_ADVICE)


def _seconds_left(circuit: Circuit, options: Options, now: float) -> int:
    return math.ceil(circuit.opened_at + options.cooldown - now)
