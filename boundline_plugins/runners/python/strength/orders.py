"""What the probe is told: the files' text with markers, and in a run of its own, the faults to try."""

import time
import zlib
from collections.abc import Iterator
from typing import Any

from boundline_core.api import Invocation, Statement
from boundline_plugins.runners.python.strength.markers import MARKER
from boundline_plugins.runners.python.strength.plan import Revert, Target, plan_for

_MOST_VISITORS = 100  # of a statement. With more, any test may be one
_MOST_VISITS = 30_000  # to all of them, since the journal keeps each


def orders_for(invocation: Invocation) -> dict[str, Any]:
    plan = plan_for(invocation.watched)
    paths = {target.statement.path for target in plan.targets}
    return {
        "marker": MARKER,
        "most_visitors": min(_MOST_VISITORS, _MOST_VISITS // max(1, len(plan.targets))),
        "watched": [
            {"path": file.path, "checksum": zlib.crc32(file.new or b""), "text": text}
            for file, text in plan.texts.items()
            if file.path in paths
        ],
        "trials": sorted(_trials(invocation), key=lambda trial: len(trial["tests"])),
        "seconds": {test.id: test.seconds for test in invocation.only if invocation.pending},
        "deadline": time.time() + invocation.seconds,
    }


def pending_targets(invocation: Invocation) -> Iterator[tuple[Statement, Target]]:
    def place(statement: Statement) -> object:
        return statement.path, statement.line, statement.column

    targets = {place(target.statement): target for target in plan_for(invocation.watched).targets}
    for statement in invocation.pending:
        if place(statement) in targets:
            yield statement, targets[place(statement)]


def id_of(revert: Revert) -> str:
    return f"{revert.path}:{revert.line}"


def _trials(invocation: Invocation) -> Iterator[dict[str, Any]]:
    reverts: dict[Revert, list[str]] = {}
    for statement, target in pending_targets(invocation):
        for number, faults, *_ in target.sites:
            if faults:
                yield {
                    "id": number,
                    "site": number,
                    "faults": faults,
                    "revert": None,
                    "tests": statement.tests,
                }
        if target.revert and not statement.is_needed:
            reverts.setdefault(target.revert, []).extend(statement.tests)
    for revert, tests in reverts.items():
        order = list(dict.fromkeys(tests))
        yield {
            "id": id_of(revert),
            "site": None,
            "faults": [None],
            "revert": revert._asdict(),
            "tests": order,
        }
