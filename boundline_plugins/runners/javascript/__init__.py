"""Runners for vitest, jest, mocha and node:test."""

import functools

from boundline_core.api import Runner, hookimpl
from boundline_plugins.runners.javascript import hooks, reports, sides, stubs

_VITEST_CACHES = (
    "node_modules/.vite/vitest",
    "node_modules/.vite-temp",
    "node_modules/.experimental-vitest-cache",
)


@hookimpl
def boundline_runners() -> list[Runner]:
    return [
        Runner(
            name=name,
            recognises=functools.partial(hooks.runs, name),
            instrument=functools.partial(hooks.hook, name),
            load_failed=functools.partial(hooks.load_failed, name),
            read=functools.partial(reports.read_report, name),
            is_test=sides.is_test,
            graft=sides.graft,
            stub=stubs.with_stubs,
            caches=_VITEST_CACHES if name == "vitest" else (),
            environments=("node_modules",),
            litter=("node_modules", ".nyc_output/"),
        )
        for name in ("vitest", "jest", "mocha", "node-test")
    ]
