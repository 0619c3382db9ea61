"""Running checks for their results alone: with no session, no guardian and no verdict."""

import contextlib
import tempfile
from collections.abc import Iterable
from pathlib import Path

from boundline_core.errors import BoundlineError, Exit, Suspend
from boundline_core.layout import Layout
from boundline_core.records.protocols import Checks
from boundline_core.records.results import CheckResult
from boundline_core.records.settings import Check
from boundline_core.sessions import sessionless
from boundline_core.system.lock import writer_lives


def run_checks(layout: Layout, checks: Iterable[Check]) -> list[CheckResult]:
    if writer_lives(layout):
        message = "A run is in progress, and would take what the checks write for its own work."
        raise BoundlineError(
            message, code="workspace_locked", next_command="boundline status", exit_code=Exit.PAUSED
        )
    rules = sessionless.rules_of(layout, {}, {}, only=True)
    with (
        tempfile.TemporaryDirectory(prefix="boundline-") as scratch,
        contextlib.closing(sessionless.Visit(layout, rules, Path(scratch).resolve())) as visit,
    ):
        try:
            visit.compare({}, set())
            return [visit.service(Checks).run(check) for check in checks]
        except Suspend as suspension:
            raise suspension.error from None
