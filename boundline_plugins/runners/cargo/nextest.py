"""Reading a run of `cargo nextest` from its text, as its JSON is experimental. Ids are `cargo test`'s."""

import re
from collections.abc import Iterator
from pathlib import Path

import attrs

from boundline_core.api import TestResult
from boundline_plugins._shared.runners.shims import Log
from boundline_plugins.runners.cargo.targets import Target, panic_message

_STATUS = re.compile(
    r"(?=.{12} \[) *(?:TRY (?P<try>\d+) )?(?P<word>[A-Z][A-Z +-]*?) \[ *(?:(?P<seconds>[\d.]+)s)?\]"
    r" (?:\([^)]*\) )?(?P<program>\S+) +(?P<name>\S.*)"
)
_SUMMARY = re.compile(r"     Summary \[.*?\] (\d+)(/\d+)? tests? run")
_PASSING = ("PASS", "LEAK", "TMPASS")
_UNCOMPILED = re.compile(r"^error: could not compile `([^`]+)` \((\w+)(?: \"([^\"]+)\")?", re.MULTILINE)
_ERROR = re.compile(r"^error(?!: could not compile).*\n(?:.+\n)*", re.MULTILINE)
_HARNESS = re.compile(
    r"^(running 1 test|test \S+ \.\.\. FAILED)\n|^failures:\n(?s:.*?)^test result:.*", re.MULTILINE
)


@attrs.frozen
class _Try:
    status: re.Match[str]
    output: list[str] = attrs.Factory(list)


def results(log: Log, root: Path) -> Iterator[TestResult]:
    targets = dict(_targets(log))
    lines = [line["text"] for line in log if "text" in line]
    tries: dict[tuple[str, str], _Try] = {}  # the last of each test
    output: list[str] = []
    is_whole = False
    for line in lines:
        if summary := _SUMMARY.match(line):
            is_whole = not summary[2]
            break
        if (status := _STATUS.match(line)) and status["program"] in targets:
            output = []
            if status["seconds"] or status["word"] == "SKIP":  # any other says that it has begun
                tries[status["program"], status["name"]] = _Try(status, output)
        elif line.startswith("    ") or not line.strip():
            output.append(line.removeprefix("    "))
    for (program, _), last in tries.items():
        yield _result(last, targets[program], log, root)
    if not tries:
        yield from _uncompiled("".join(lines), list(targets.values()), log, root)
    elif not is_whole:
        message = "nextest ended before every test had a result."
        yield TestResult(id=targets[next(iter(tries))[0]].package, outcome="unloadable", message=message)


def _targets(log: Log) -> Iterator[tuple[str, Target]]:
    """Yield each target with the id that nextest gives its program."""
    for package in log[0]["nextest"]:
        for each in package["targets"]:
            target = Target.of(package["name"], package["manifest_path"], each)
            if target.kind == "test":
                yield f"{target.package}::{target.name}", target
            elif not target.is_library:
                yield f"{target.package}::{target.kind}/{target.name}", target
            elif target.kind != "custom-build":
                yield target.package, target


def _result(last: _Try, target: Target, log: Log, root: Path) -> TestResult:
    word, name, output = last.status["word"], last.status["name"], "".join(last.output)
    test = TestResult(
        id=f"{target.id}::{name}",
        outcome="skipped" if word == "SKIP" else "passed",
        path=target.test_file(root),
        seconds=float(last.status["seconds"] or 0),
    )
    # nextest goes by the exit status, so it calls a test passed that ended the process with 0.
    has_quit = word == "PASS" and "running 1 test\n" in output and "test result: " not in output
    if word == "SKIP" or (word in _PASSING and not has_quit):
        return attrs.evolve(test, flaky=int(last.status["try"] or 1) > 1)
    message = "It ended the process." if has_quit else panic_message(f"\n{_HARNESS.sub('', output)}")
    return attrs.evolve(
        test,
        outcome="failed",
        message=message or f"nextest says {word}.",
        conclusive=word not in ("TIMEOUT", "TMT", "XFAIL"),  # the last could not be started
        frames=target.frames(output, root),
        command=target.command([*target.selection, "--", "--exact", name], log, root),
    )


def _uncompiled(text: str, targets: list[Target], log: Log, root: Path) -> Iterator[TestResult]:
    errors = _ERROR.findall(text)
    for package, kind, name in _UNCOMPILED.findall(text):
        own = [target for target in targets if target.package == package]
        if own and errors:
            target = next((each for each in own if (each.kind, each.name) == (kind, name)), own[0])
            yield target.uncompiled(errors[0], log, root)
