"""The `breaker` guardian: it warns a worker that gets nowhere, and then pauses the run."""

import time
from collections.abc import Iterator

import click

from boundline_core.api import Action, Finding, Flag, Guardian, Service, Services, hookimpl
from boundline_plugins.guardians.breaker.circuit import Circuit
from boundline_plugins.guardians.breaker.decisions import Options, decide, pause
from boundline_plugins.guardians.breaker.work import REVIEW_ROLES


def check(action: Action, services: Services) -> Iterator[Finding]:
    if action.planning or action.kind not in ("attempt", "ask"):
        return
    if action.request and action.request.role in REVIEW_ROLES:
        return
    circuit = services.get(Circuit)
    circuit.follow(services.events_after(circuit.seq))
    if action.request:  # it holds the results of the last reply's calls, and is yet to be recorded
        circuit.work.end_turn(action.request.messages)

    switch, warning = decide(circuit, services.options, time.time())
    if switch:
        services.emit(switch)
        circuit.follow(services.events_after(circuit.seq))
    if warning:
        yield warning
    if circuit.state == "open":
        yield pause(circuit, services.options, time.time())


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [Guardian("breaker", check, on="action", options=Options)]


@hookimpl
def boundline_services() -> list[Service]:
    def build(services: Services) -> Circuit:
        return Circuit(allow_old_failures=services.settings.allow_old_failures)

    return [Service(name="circuit", build=build)]


@hookimpl
def boundline_commands() -> list[Flag]:
    help = "Seconds until an open breaker allows a trial attempt."
    return [
        Flag(name="run.cooldown", setting="options.guardians.breaker.cooldown", help=help, type=click.FLOAT)
    ]
