"""The `breaker` guardian: it warns a worker that gets nowhere, and then pauses the run."""

import datetime
import math
import time
from collections.abc import Iterator

import attrs
import click
from attrs.validators import ge, le

from boundline_core.api import Action, Finding, Flag, Guardian, Service, Services, hookimpl
from boundline_plugins.guardians.breaker.circuit import OPINIONS, Circuit

_ADVICE = "Try another approach, or give up and say why. If this goes on, the run will be stopped."


@attrs.frozen(kw_only=True)
class Options:
    repeats: int = attrs.field(default=5, validator=ge(2))  # replies in a row that bring nothing new
    failures: int = attrs.field(default=4, validator=ge(2))  # times that one failure may come
    cooldown: float = attrs.field(default=300, validator=[ge(0), le(10**6)])


def check(action: Action, services: Services) -> Iterator[Finding]:
    if action.planning or action.kind not in ("attempt", "ask"):
        return
    if action.request and action.request.role in OPINIONS:
        return
    circuit, options = services.get(Circuit), services.options

    def turn(state: str, summary: str, **data: object) -> None:
        services.record("state", f"The breaker is {state.replace('_', ' ')}: {summary}", state=state, **data)
        circuit.follow()

    circuit.follow(action.request)
    tally, limits = circuit.tally, (options.repeats, options.failures)
    if circuit.state == "open" and circuit.has_rerun and _wait(circuit, options) <= 0:
        allowance = {"idle": options.repeats / 2, "failures": options.failures - 1}
        turn("half_open", "it allowed one trial attempt.", **allowance)
        yield Finding(severity="warning", message=f"The run was stopped. {_cause(circuit)}", fix=_ADVICE)
    elif circuit.state != "open":
        is_trial, cause = circuit.state == "half_open", tally.stuck(*limits)
        if is_trial and circuit.trial == "lost":
            cause = cause or "The trial attempt brought no progress."
        if cause and (is_trial or tally.warned):
            turn("open", cause, cause=cause)
        elif is_trial and circuit.trial == "won":
            turn("closed", "there is progress again.")
        elif news := tally.warning(*limits):
            yield Finding(severity="warning", message=news, fix=_ADVICE)
    if circuit.state == "open":
        wait = _wait(circuit, options)
        when = f" in {wait:,} s; `--cooldown 0` does away with that wait for this session" if wait > 0 else ""
        fix = f"`run` gets one trial attempt{when}. Another model or a revised goal starts afresh."
        yield Finding(pause=True, rule="breaker_open", message=_cause(circuit), fix=fix)


def _cause(circuit: Circuit) -> str:
    return str(circuit.opening and circuit.opening.data["cause"])


def _wait(circuit: Circuit, options: Options) -> int:
    opened = datetime.datetime.fromisoformat(circuit.opening.time).timestamp() if circuit.opening else 0
    return math.ceil(opened + options.cooldown - time.time())


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [Guardian("breaker", check, on="action", options=Options)]


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="circuit", build=Circuit)]


@hookimpl
def boundline_commands() -> list[Flag]:
    help = "Seconds until an open breaker allows a trial attempt."
    return [
        Flag(name="run.cooldown", setting="options.guardians.breaker.cooldown", help=help, type=click.FLOAT)
    ]
