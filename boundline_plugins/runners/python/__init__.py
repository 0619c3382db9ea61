"""Runners for pytest and unittest."""

import functools
from pathlib import Path

from boundline_core.api import Detection, Runner, hookimpl
from boundline_plugins.runners.python import hooks, reports, sides, stubs


def detect(runner: str, root: Path) -> Detection | None:
    from boundline_plugins.runners.python import detection

    return detection.detect(runner, root)


@hookimpl
def boundline_runners() -> list[Runner]:
    python = functools.partial(
        Runner,
        is_test=sides.is_test,
        graft=sides.graft,
        stub=stubs.with_stubs,
        caches=("__pycache__",),
        environments=(".venv", "venv"),
        litter=("__pycache__/", ".pytest_cache/", ".tox/", ".venv", "/venv"),
    )
    return [
        python(
            name="pytest",
            detect=functools.partial(detect, "pytest"),
            recognises=hooks.runs_pytest,
            instrument=hooks.hook_pytest,
            hook_failed=hooks.probe_was_lost,
            load_failed=hooks.pytest_load_failed,
            read=functools.partial(reports.read_report, "pytest"),
        ),
        python(
            name="unittest",
            detect=functools.partial(detect, "unittest"),
            recognises=hooks.runs_unittest,
            instrument=hooks.hook_unittest,
            load_failed=hooks.unittest_load_failed,
            read=functools.partial(reports.read_report, "unittest"),
        ),
    ]
