"""Runners for pytest and unittest."""

import functools
import re

from boundline_core.api import Runner, hookimpl
from boundline_plugins.python_runners import detection, hooks, reports, stubs

_TEST_SIDE = re.compile(
    r"(^|/)(tests/|(conftest|tests|test_[^/]*|[^/]*_test)\.py$|(pytest|tox)\.ini$)|^test/"
)


@hookimpl
def boundline_runners() -> list[Runner]:
    python = functools.partial(
        Runner,
        is_test=lambda path: bool(_TEST_SIDE.search(path)),
        stub=stubs.with_stubs,
        caches=("__pycache__",),
        litter=("__pycache__/", ".pytest_cache/", ".tox/", ".venv/", "/venv/"),
    )
    return [
        python(
            name="pytest",
            detect=functools.partial(detection.detect, "pytest"),
            recognises=hooks.runs_pytest,
            instrument=hooks.hook_pytest,
            hook_failed=hooks.probe_was_lost,
            read=functools.partial(reports.read_report, "pytest"),
        ),
        python(
            name="unittest",
            detect=functools.partial(detection.detect, "unittest"),
            recognises=hooks.runs_unittest,
            instrument=hooks.hook_unittest,
            read=functools.partial(reports.read_report, "unittest"),
        ),
    ]
