"""The `breaker` guardian: it warns a worker that gets nowhere, and then pauses the run."""

import datetime
import math
import time
from collections.abc import Iterator

import attrs
import click
from attrs.validators import ge, le

from boundline_core.api import Action, Finding, Flag, Guardian, Service, Services, hookimpl
from boundline_plugins.breaker.circuit import Circuit

_ADVICE = "Try another approach, or give up and say why. If this goes on, the run will be stopped."


@attrs.frozen(kw_only=True)
class Options:
    repeats: int = attrs.field(default=5, validator=ge(2))  # replies in a row that bring nothing new
    failures: int = attrs.field(default=4, validator=ge(2))  # times that one failure may come
    cooldown: float = attrs.field(default=300, validator=[ge(0), le(10**6)])


def check(action: Action, services: Services) -> Iterator[Finding]:
    if action.planning or action.kind not in ("attempt", "ask"):
        return
    circuit, options = services.get(Circuit), services.options

    def turn(state: str, summary: str, **data: object) -> None:
        services.record("state", f"{state}: {summary}", state=state, **data)
        circuit.follow()

    circuit.follow(action.request)
    if circuit.state == "open" and circuit.has_rerun and _wait(circuit, options) <= 0:
        turn(
            "half_open",
            "one trial attempt is allowed.",
            idle=options.repeats / 2,
            failures=options.failures - 1,
        )
        yield Finding(severity="warning", message=f"The run was stopped. {circuit.cause}", fix=_ADVICE)
        return
    if circuit.state != "open":
        cause = circuit.stuck(options.repeats, options.failures)
        if cause or (circuit.state == "half_open" and circuit.trial == "lost"):
            cause = cause or "The trial attempt brought no progress."
            turn("open", cause, cause=cause)
        elif circuit.state == "half_open" and circuit.trial == "won":
            turn("closed", "there is progress again.")
        elif news := circuit.warning(options.repeats / 2, math.ceil(options.failures / 2)):
            yield Finding(severity="warning", message=news, fix=_ADVICE)
    if circuit.state == "open":
        wait = math.ceil(_wait(circuit, options))
        fix = f"In {wait:,} s, `run` gets one trial attempt; `--cooldown 0` allows it now." * (wait > 0)
        fix = f"{fix or '`run` gets one trial attempt.'} Another model or a revised goal starts afresh."
        yield Finding(pause=True, rule="breaker_open", message=circuit.cause, fix=fix)


def _wait(circuit: Circuit, options: Options) -> float:
    return datetime.datetime.fromisoformat(circuit.opened).timestamp() + options.cooldown - time.time()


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
