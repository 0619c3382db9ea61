"""Reading what the probe wrote."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import attrs

from boundline_core.api import Invocation, Place, TestReport, TestResult
from boundline_plugins._shared.runners.reports import (
    CUT_SHORT,
    FAILURES_HIDDEN,
    MOST_REPORT_BYTES,
    OVERSIZED,
    excerpt,
    own_folders,
    own_path,
    severity,
)
from boundline_plugins._shared.source.files import Source
from boundline_plugins.runners.javascript.builds import find_stale_builds, imports_source, with_imports
from boundline_plugins.runners.javascript.hooks import PROBE

_SETTINGS = re.compile(r"(^|/)(package\.json|Makefile|vite[^/]*\.[cm]?[jt]s(on)?)$")
_COLOR = re.compile(r"\x1b\[[\d;]*m")
_FRAME = re.compile(r"^(?: +at (?:[^(/\n]*\(|async )?)?(file://)?(/.+?):(\d+)(?::\d+\)?)?$", re.MULTILINE)
_STACK = re.compile(r"^ +at .*(\d|\)|>)$\n?", re.MULTILINE)
_SAYS_NOTHING = re.compile(
    r"Cannot find (module|package)|Failed to (load url|resolve import)|provide an export named"
    r"|Unexpected \.only|(Test|Hook) timed out|Exceeded timeout|Failing test passed|Expect test to fail"
    r"|Timeout of \d+ms exceeded|Pending test forbidden"
)
_WANTS_A_NAME = re.compile(
    r"ReferenceError|is not (a function|a constructor|defined)|propert.* of undefined|does not exist"
)


def read_report(runner: str, invocation: Invocation) -> TestReport | None:
    from boundline_plugins.runners.javascript.coverage import statements

    file = invocation.scratch / PROBE / f"{runner}.jsonl"
    if not file.exists():
        return None
    if file.stat().st_size > MOST_REPORT_BYTES:
        return TestReport(tests=(), fault=OVERSIZED)
    tests: dict[str, TestResult] = {}
    events, support, folders = Counter[str](), set[str | None](), set[Path]()
    try:
        for text in file.read_bytes().splitlines():
            line = json.loads(text)
            events[line["event"]] += 1
            support.update(
                own_path(invocation.root / each, invocation.root) for each in line.get("files", ())
            )
            if line["event"] == "file":
                folders.add(Path(line["cwd"]))
                for test in _tests(line, invocation.root):
                    tests[test.id] = max(tests.get(test.id, test), test, key=severity)
    except (ValueError, KeyError, TypeError, AttributeError):
        return TestReport(tests=tuple(tests.values()), fault=CUT_SHORT)
    is_whole = events["start"] == events["end"]
    fault = FAILURES_HIDDEN if events["muffled"] else "" if is_whole else CUT_SHORT
    files = {test.path for test in tests.values() if test.path}
    imported = with_imports(files, invocation, packages=runner in ("mocha", "node-test"))
    return TestReport(
        tests=tuple(tests.values()),
        fault=fault,
        support=tuple(sorted(filter(None, support))),
        copies=find_stale_builds(imported, invocation),
        loaded=own_folders(imported, invocation),
        ran_source=imports_source(files, invocation),
        statements=statements(file.parent, folders, invocation, is_whole=is_whole),
        isolated=runner != "mocha" and not _may_share_modules(invocation),
    )


def _may_share_modules(invocation: Invocation) -> bool:
    """Return whether the command or any settings speak of isolation, which is on unless they turn it off."""
    settings = (path for path in invocation.files if _SETTINGS.search(path))
    texts = [invocation.check.command, *(Source.on_disk(invocation.root, path).text for path in settings)]
    return any(re.search(r"\bisolat(e|ion)\b|single(Thread|Fork)", text) for text in texts)


def _tests(line: Mapping[str, Any], root: Path) -> Iterator[TestResult]:
    """The tests of one file. Those that share a name are numbered from the second on."""
    file = Path(line["file"])
    path = own_path(file, root)
    seen = Counter[str]()
    for entry in line["tests"]:
        id = _plain("::".join([path or file.name, *entry["names"]]), root)
        if entry["outcome"] != "unloadable":
            seen[id] += 1
        test = TestResult(
            id=f"{id}[{seen[id]}]" if seen[id] > 1 else id,
            outcome=entry["outcome"],
            path=path,
            flaky=entry["outcome"] == "passed" and bool(entry.get("retried")),
            seconds=round(entry.get("seconds") or 0, 3),
        )
        yield _explained(test, entry, line, root) if test.failing else test


def _explained(test: TestResult, entry: Mapping[str, Any], line: Mapping[str, Any], root: Path) -> TestResult:
    text = _STACK.sub("", _plain(entry["text"][:20_000], root))
    message = excerpt("\n".join(filter(str.strip, text.splitlines())))
    frames = tuple(reversed(list(_frames(entry["stack"][-20_000:], root))))
    headline = message.partition("\n")[0]
    in_source = bool(frames) and frames[-1].path != test.path
    inconclusive = _SAYS_NOTHING.search(headline) or (_WANTS_A_NAME.search(headline) and not in_source)
    return attrs.evolve(
        test,
        message=message,
        frames=frames,
        conclusive=test.outcome == "failed" and not (inconclusive or entry.get("indirect")),
        command=_command(entry["rerun"], Path(line["cwd"]), line["options"], root),
    )


def _frames(stack: str, root: Path) -> Iterator[Place]:
    for is_url, file, number in _FRAME.findall(_COLOR.sub("", stack)):
        if path := own_path(Path(unquote(file) if is_url else file), root):
            yield Place(path=path, line=int(number))


def _command(words: list[str], cwd: Path, options: str, root: Path) -> str:
    command = shlex.join(re.sub(f"(file://)?{re.escape(str(cwd))}/", "./", word) for word in words)
    if options:
        command = f"NODE_OPTIONS={shlex.quote(options)} {command}"
    folder = own_path(cwd, root)
    return command if folder in (None, ".") else f"cd {shlex.quote(f'./{folder}')} && {command}"


def _plain(text: str, root: Path) -> str:
    """Without colours, half characters, or the place of this checkout."""
    text = _COLOR.sub("", text).encode(errors="replace").decode()
    return text.replace(f"{root.as_uri()}/", "").replace(f"{root}/", "")
