"""Reading the events of `go test -json`. An id is `PACKAGE::TestName`, with any subtest in brackets."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import attrs

from boundline_core.api import Place, TestResult
from boundline_plugins._shared.runners.reports import excerpt, own_path
from boundline_plugins._shared.runners.shims import Log, command_in
from boundline_plugins._shared.source.files import Source

_DECLARATION = re.compile(r"^func\s+((?:Test|Example|Fuzz)\w*)\s*\(", re.MULTILINE)
_PLACE = re.compile(r"^[ \t]*(\S[^:\n]*\.go):(\d+)", re.MULTILINE)
_FRAMING = re.compile(r"^[ \t]*(=== [A-Z]+ |--- [A-Z]+: |FAIL\b|exit status \d|# ).*\n?", re.MULTILINE)
_CRASH = re.compile(r"^(panic|fatal error): ", re.MULTILINE)
_STACK = re.compile(r"^(goroutine \d+ |runtime stack:)", re.MULTILINE)
_OLD_BUILD_FAILURE = re.compile(r"FAIL\t(\S+) \[(build|setup) failed\]")
_BY_SUBTEST, _ENDED = "A subtest failed.", "It ended the process."
_COMPARISON = re.compile(r"[!=]=|\b(assert|require)\.|Equal\(")
_SHAPING = ("-tags", "-race", "-short", "-mod", "-ldflags", "-gcflags", "-vet")
_OUTCOMES: dict[str, Literal["passed", "skipped"]] = {"pass": "passed", "skip": "skipped"}


@attrs.define
class _Record:
    """What is known of a test or, under the name "", of its package."""

    action: str = ""  # the latest
    output: list[str] = attrs.Factory(list)
    seconds: float = 0


def results(log: Log, root: Path) -> Iterator[TestResult]:
    packages = defaultdict[str, defaultdict[str, _Record]](lambda: defaultdict(_Record))
    builds = defaultdict[str, list[str]](list)
    for event in log[1:-1]:
        action, output = event["Action"], event.get("Output", "")
        if action == "build-output":
            builds[event.get("ImportPath", "")].append(output)
            if failure := _OLD_BUILD_FAILURE.match(output):
                packages[failure[1]][""] = _Record("fail", [output])
        elif "Package" in event:
            record = packages[event["Package"]][event.get("Test", "")]
            record.output += builds[event["FailedBuild"]] if "FailedBuild" in event else [output]
            record.seconds += event.get("Elapsed", 0)
            # Go calls a test passed that ended the process with status 0, and so printed no result.
            lacks_result = action == "pass" and not any("--- PASS" in text for text in record.output)
            if action not in ("output", "attr", "artifacts") and record.action != "fail" and not lacks_result:
                record.action = action
    for package, records in packages.items():
        yield from _package(package, records, log, root)


def _package(package: str, records: dict[str, _Record], log: Log, root: Path) -> Iterator[TestResult]:
    cwd = Path(log[0]["cwd"])
    folder = Path(log[-1]["folders"].get(package) or cwd)
    files = _test_files(folder, root)
    target = f"./{folder.relative_to(cwd)}".removesuffix("/.") if folder.is_relative_to(cwd) else package
    go_test = ["go", "test", *(flag for flag in log[0]["flags"] if flag.partition("=")[0] in _SHAPING)]
    whole = records.pop("", _Record())
    if whole.action == "fail" and not records:
        text = "".join(whole.output)
        frames = _frames(text, cwd, root)
        blamed = (frame.path for frame in reversed(frames) if frame.path.endswith("_test.go"))
        yield TestResult(
            id=package,
            outcome="unloadable",
            path=next(blamed, next(iter(files.values()), None)),
            message=_message(text) or excerpt(text),
            frames=frames,
            command=command_in(log, root, [*go_test, target]),
        )
    parents = {name.rpartition("/")[0] for name, record in records.items() if record.action not in _OUTCOMES}
    for name, record in records.items():
        function, _, subtest = name.partition("/")
        id = f"{package}::{function}[{subtest}]" if subtest else f"{package}::{function}"
        path = files.get(function)
        if record.action in _OUTCOMES:
            yield TestResult(id=id, outcome=_OUTCOMES[record.action], path=path, seconds=record.seconds)
        elif record.action != "pause" and not name.startswith("Benchmark"):
            text = "".join(record.output)
            if subtest and not _message(text):  # a subtest's panic is reported under its function
                text = "".join(records.get(function, record).output)
            silence = _BY_SUBTEST if name in parents else "It failed without a message."
            pattern = "/".join(f"^{re.escape(part)}$" for part in name.split("/"))
            yield TestResult(
                id=id,
                outcome="failed",
                path=path,
                message=_message(text) or (silence if record.action == "fail" else _ENDED),
                seconds=record.seconds,
                conclusive=True,  # it was compiled, so no name is missing
                frames=_frames(text, folder, root),
                command=command_in(log, root, [*go_test, "-run", pattern, target]),
            )


def is_crash(root: Path, test: TestResult) -> bool:
    """Return whether a test panicked, or failed only as a subtest did.

    One that finds too few items, at a line of its own that compares them, has found a wrong result.
    """
    if "out of range" in test.message and test.frames and test.frames[-1].path.endswith("_test.go"):
        place = test.frames[-1]
        if _COMPARISON.search(Source.on_disk(root, place.path).line(place.line)):
            return False
    return bool(_CRASH.search(test.message)) or test.message in (_BY_SUBTEST, _ENDED)


def _test_files(folder: Path, root: Path) -> dict[str, str | None]:
    """Map each test function in a package to its file."""
    files = {}
    for file in sorted(folder.glob("*_test.go")):
        if file.is_file():
            for name in _DECLARATION.findall(file.read_text(encoding="utf-8", errors="replace")):
                files[name] = own_path(file, root)
    return files


def _message(text: str) -> str:
    return excerpt(textwrap.dedent(_FRAMING.sub("", _STACK.split(text)[0])))


def _frames(text: str, folder: Path, root: Path) -> tuple[Place, ...]:
    """A crash's stack, or else the first place that complained."""
    crash = _CRASH.search(text)
    found = dict.fromkeys(_PLACE.findall(text[crash.start() if crash else 0 :][:20_000]))
    places = [
        Place(path=path, line=int(line))
        for name, line in found
        if len(name) < 255 and (folder / name).is_file() and (path := own_path(folder / name, root))
    ]
    return tuple(reversed(places) if crash else places[:1])
