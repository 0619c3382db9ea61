"""Runners for pytest and unittest."""

import functools

from boundline_core.api import Runner, hookimpl
from boundline_plugins.runners.python import detection, hooks, reports, sides, stubs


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
            detect=functools.partial(detection.detect, "pytest"),
            recognises=hooks.runs_pytest,
            instrument=hooks.hook_pytest,
            hook_failed=hooks.probe_was_lost,
            load_failed=hooks.pytest_load_failed,
            read=functools.partial(reports.read_report, "pytest"),
        ),
        python(
            name="unittest",
            detect=functools.partial(detection.detect, "unittest"),
            recognises=hooks.runs_unittest,
            instrument=hooks.hook_unittest,
            load_failed=hooks.unittest_load_failed,
            read=functools.partial(reports.read_report, "unittest"),
        ),
    ]
