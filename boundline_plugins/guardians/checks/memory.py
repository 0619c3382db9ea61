"""Passes that are remembered between commands, so that the next one needs no baseline.

Only a baseline is ever taken from here. A verdict always rests on a run of its own.
"""

import contextlib
import datetime
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import attrs

from boundline_core.api import (
    Check,
    CheckoutSynced,
    CheckRan,
    CheckResult,
    CommandFinished,
    FileChange,
    Services,
)
from boundline_plugins._shared.commands import state
from boundline_plugins._shared.runners.fingerprint import content_id, fingerprint, folders_used
from boundline_plugins.guardians.checks.service import identity

MOST_SECONDS = 24 * 3600  # the date and the services that a test calls are in no fingerprint


@attrs.frozen(kw_only=True)
class Pass:
    result: CheckResult
    folders: tuple[str, ...]  # as `fingerprint` was given them
    environment: str
    time: float


def recall(
    checks: Iterable[Check], undone: Sequence[FileChange], services: Services
) -> dict[Check, CheckResult]:
    """Return the passes on the tree without the `undone` edits, in the environment as it is now."""
    tree, found = content_id(services, undone), {}
    environments: dict[tuple[str, ...], str] = {}
    for check in checks:
        known = state.read(_file(check, tree, services), Pass)
        if not (known and 0 <= time.time() - known.time < MOST_SECONDS):
            continue
        if known.folders not in environments:
            environments[known.folders] = fingerprint(services, known.folders).digest
        if known.environment == environments[known.folders]:
            found[check] = known.result
    return found


def remember(results: dict[Check, CheckResult], began: float, services: Services) -> None:
    """Keep those of these results on the tree on disk that would be the same in the user's folder.

    Their runs `began` at that time. None is kept if the environment has changed under them.
    """
    passes = {check: result for check, result in results.items() if _is_worth_keeping(result, services)}
    if not passes or _have_written(services):
        return
    folders = folders_used(passes.values())
    environment = fingerprint(services, folders)
    if services.in_copy and environment.changed_at >= _copied_at(began, services):
        return
    tree = content_id(services)
    with contextlib.suppress(OSError):  # then the next command takes its own baseline
        for check, result in passes.items():
            report = result.report and attrs.evolve(result.report, statements=())
            known = Pass(
                result=attrs.evolve(result, output="", report=report),
                folders=folders,
                environment=environment.digest,
                time=time.time(),
            )
            state.write(file := _file(check, tree, services), known)
        state.sweep(file.parent, MOST_SECONDS)


def _is_worth_keeping(result: CheckResult, services: Services) -> bool:
    """A pass in a copy counts only if it was of the copy's source."""
    saw_the_tree = not services.in_copy or bool(result.report and result.report.ran_source)
    return result.passed and saw_the_tree


def _have_written(services: Services) -> bool:
    """Return whether the checks write to the tree. Only a real baseline tells which files are by-products."""
    have_remade = any(event.remade for event in services.events_of(CommandFinished))
    return have_remade or any(ran.changed for ran in services.events_of(CheckRan))


def _copied_at(began: float, services: Services) -> float:
    """Return when the copy was last like the user's folder."""
    syncs = services.events_of(CheckoutSynced)
    if not syncs:
        return began
    before_copying = services.events_after(syncs[-1].seq - 2)[0]
    return datetime.datetime.fromisoformat(before_copying.time).timestamp()


def _file(check: Check, tree: str, services: Services) -> Path:
    return state.place("passes", str(services.workspace), identity(check), check.pass_env, tree)
