"""The runner for `go test`.

It stands in for `go` on PATH, because `-json` in GOFLAGS would make `go vet` pass whatever it found.
"""

import functools
import re
from pathlib import Path

import attrs

from boundline_core.api import Invocation, Runner, TestReport, hookimpl
from boundline_plugins._shared.runners.shims import has_manifest, own_tests, read_logs, starts, with_shim
from boundline_plugins._shared.runners.stand_ins.crashes import without_crashes_as_proof
from boundline_plugins._shared.source.files import Source
from boundline_plugins.runners.go import stubs

_TEST_SIDE = re.compile(r"_test\.go$|(^|/)testdata/")
_MANIFEST = re.compile(r"(^|/)(go\.(mod|sum|work|work\.sum)|vendor/modules\.txt)$")
_REPLACE = re.compile(rb"^[ \t]*replace\b[ \t]*(?:\([^)]*\)|.*)", re.MULTILINE)


def recognises(command: str) -> bool:
    return starts(r"go\s+test", command)


def instrument(invocation: Invocation) -> Invocation:
    from boundline_plugins.runners.go import cache, coverage

    if not (recognises(invocation.command) or has_manifest(invocation, "go.mod")):
        return invocation
    only: dict[str, set[str]] = {}
    for test in own_tests(invocation, "_test.go"):
        package, _, name = test.id.partition("[")[0].partition("::")
        only.setdefault(package, set()).add(name if name.isidentifier() else "")
    shim = Path(__file__).with_name("shim.py")
    return with_shim(invocation, "go", shim, only, salt=cache.salt(invocation), **coverage.orders(invocation))


def read(invocation: Invocation) -> TestReport | None:
    from boundline_plugins.runners.go import coverage, reports

    report = read_logs(invocation, "go", reports.results)
    if report is None:
        return None
    is_crash = functools.partial(reports.is_crash, invocation.root)
    report = without_crashes_as_proof(report, invocation, "go", is_crash, _test_code)
    return attrs.evolve(report, statements=coverage.statements(invocation))


def _test_code(source: Source) -> str:
    return source.text if _TEST_SIDE.search(source.path) else ""


def graft(path: str, source: bytes, tests: bytes) -> bytes | None:
    """Requirements go with the source. A `replace` goes with the tests, as it can swap their assertions."""
    if not _MANIFEST.search(path):
        return None
    if not (source and tests) or _REPLACE.findall(source) == _REPLACE.findall(tests):
        return source
    return b"\n".join([_REPLACE.sub(b"", source), *_REPLACE.findall(tests), b""])


@hookimpl
def boundline_runners() -> list[Runner]:
    return [
        Runner(
            name="go",
            recognises=recognises,
            instrument=instrument,
            read=read,
            is_test=lambda path: bool(_TEST_SIDE.search(path)),
            graft=graft,
            stub=stubs.with_stubs,
        )
    ]
