"""The runner for `cargo test` and nextest. It stands in for `cargo` on PATH, and needs no nightly Rust."""

import contextlib
import os
import re
from pathlib import Path

import attrs

from boundline_core.api import Invocation, Runner, TestReport, hookimpl
from boundline_plugins._shared.runners.shims import has_manifest, own_tests, read_logs, starts, with_shim
from boundline_plugins.runners.cargo import grafts, stubs

_TEST_SIDE = re.compile(r"(^|/)(tests/.*|tests?|[^/]*_tests?)\.rs$|(^|/)\.cargo/config(\.toml)?$")
_BUILD_SCRIPT_FAILED = "error: failed to run custom build command"
_BUILT = ("debug/", "release/", "tmp/", "CACHEDIR.TAG", ".rustc_info.json", ".rustdoc_fingerprint.json")


def recognises(command: str) -> bool:
    return starts(r"cargo\s+(\+\S+\s+)?(test|nextest\s+run)", command) and "--no-run" not in command


def instrument(invocation: Invocation) -> Invocation:
    from boundline_plugins.runners.cargo import coverage

    if not (recognises(invocation.command) or has_manifest(invocation, "Cargo.toml")):
        return invocation
    _touch_backdated(invocation.root)
    only: dict[str, set[str]] = {}
    for test in own_tests(invocation, ".rs"):
        package, _, rest = test.id.partition("::")
        target, _, name = rest.partition("::")
        only.setdefault(f"{package}::{target}", set()).add(name if target.endswith(".rs") else "")
    shim = Path(__file__).with_name("shim.py")
    return with_shim(invocation, "cargo", shim, only, **coverage.orders(invocation))


def read(invocation: Invocation) -> TestReport | None:
    from boundline_plugins.runners.cargo import coverage, crashes, reports

    report, statements = read_logs(invocation, "cargo", reports.results), coverage.statements(invocation)
    if invocation.pending and statements:
        return TestReport(tests=(), statements=statements)
    return report and attrs.evolve(crashes.judge_crashes(report, invocation), statements=statements)


def _touch_backdated(root: Path) -> None:
    """Cargo goes by modification times, so it would not rebuild a file that came back with an old one."""
    for folder, inner, names in os.walk(root):
        built = ("node_modules", "target") if "Cargo.toml" in names else ("node_modules",)
        inner[:] = [name for name in inner if not name.startswith(".") and name not in built]
        for file in (Path(folder, name) for name in names if name.endswith(".rs")):
            with contextlib.suppress(OSError):  # a broken link, or another user's file
                if (status := file.stat()).st_mtime_ns < status.st_ctime_ns:
                    os.utime(file)


@hookimpl
def boundline_runners() -> list[Runner]:
    return [
        Runner(
            name="cargo",
            recognises=recognises,
            instrument=instrument,
            load_failed=lambda check, output: recognises(check.command) and _BUILD_SCRIPT_FAILED in output,
            read=read,
            is_test=lambda path: bool(_TEST_SIDE.search(path)),
            graft=grafts.graft,
            stub=stubs.with_stubs,
            litter=tuple(f"**/target/{name}" for name in _BUILT),
        )
    ]
