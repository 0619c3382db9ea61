"""Reading what the probe wrote."""

import functools
import json
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Final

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
from boundline_plugins.runners.python.commands import command_for
from boundline_plugins.runners.python.copies import find_copies
from boundline_plugins.runners.python.sides import is_test

MOST_FOLLOWERS = 200
_ORDERS: Final = ("kept", "moved", "matters")
_FRAME = re.compile(r'^(?:E?[ \t]*File "(.+\.py)", line (\d+)|(\S.*\.py):(\d+):)', re.MULTILINE)


def read_report(runner: str, invocation: Invocation) -> TestReport | None:
    from boundline_plugins.runners.python.strength import read_statements

    file = invocation.scratch / f"{runner}.jsonl"
    if not file.exists():
        return None
    if file.stat().st_size > MOST_REPORT_BYTES:
        return TestReport(tests=(), fault=OVERSIZED)
    tests: dict[str, TestResult] = {}
    start: dict[str, Any] = {}
    modules, sites, support = set[tuple[str, str]](), set[str](), set[str | None]()
    additions: list[dict[str, Any]] = []
    running, runs, fault = 0, 0, ""
    locate = functools.cache(lambda file: own_path(Path(file), invocation.root))  # most tests share theirs
    try:
        for line in map(json.loads, file.read_bytes().splitlines()):
            match line["event"]:
                case "start":
                    running, runs, start = running + 1, runs + 1, line
                case "end":
                    running -= 1
                case "loaded":
                    modules.update(line["modules"].items())
                    sites.update(line["sites"])
                    support.update(
                        own_path(Path(start["cwd"], each), invocation.root) for each in line["support"]
                    )
                case "added":
                    additions.append(
                        {
                            "files": dict(line["files"]),
                            "order": _ORDERS.index(line["order"]),
                            "followers": list(map(str, line["followers"])),
                        }
                    )
                case "stopped":
                    fault = CUT_SHORT
                case "muffled":
                    fault = FAILURES_HIDDEN
                case "test":
                    test = _test(line, start, locate, invocation)
                    tests[test.id] = max(tests.get(test.id, test), test, key=severity)
    except (ValueError, LookupError, TypeError):  # the tests can write to this file too
        fault = CUT_SHORT
    return TestReport(
        tests=tuple(tests.values()),
        fault=CUT_SHORT if running or not start else fault,
        support=tuple(sorted(filter(None, support))),
        copies=find_copies(modules, invocation),
        environment=_outside(sites, invocation),
        ran_source=_ran_source([file for _, file in modules], tests.values(), invocation),
        loaded=own_folders((file for _, file in modules), invocation),
        additions=_additions(additions, invocation.root) if len(additions) == runs == 1 else {},
        followers=tuple(id for each in additions for id in each["followers"])[:MOST_FOLLOWERS],
        statements=read_statements(invocation, modules, tests.values()),
        order=_ORDERS[max((each["order"] for each in additions), default=0)],
    )


def _additions(accounts: Iterable[Mapping[str, Any]], root: Path) -> dict[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = {}
    for account in accounts:
        for file, tests in account["files"].items():
            if path := own_path(Path(file), root):
                found[path] = (*found.get(path, ()), *tests)
    return found


def _ran_source(loaded: Iterable[str], tests: Iterable[TestResult], invocation: Invocation) -> bool:
    """Return whether source was loaded from this tree, and none from the folder that it copies."""
    root, original = invocation.root, invocation.copy_of
    files = [file for file in loaded if file.startswith((f"{root}/", f"{original or root}/"))]
    if original and any(own_path(Path(file), original) in invocation.files for file in files):
        return False
    own = invocation.files.intersection(own_path(Path(file), root) for file in files)
    return not all(map(is_test, own - {test.path for test in tests}))


def _test(
    line: Mapping[str, Any],
    start: Mapping[str, Any],
    locate: Callable[[str | Path], str | None],
    invocation: Invocation,
) -> TestResult:
    root = invocation.root
    frames = tuple(
        Place(path=path, line=int(match[2] or match[4]))
        for match in _FRAME.finditer(line["text"])
        if (path := locate(Path(start["cwd"], match[1] or match[3])))
    )
    module = f"/{line['id'].rpartition('.')[2]}.py"  # of a file that unittest could not load
    named = (frame.path for frame in frames if f"/{frame.path}".endswith(module))
    path = locate(line["file"]) if line["file"] else next(named, None)
    test = TestResult(
        id=line["id"],
        outcome=line["outcome"],
        path=path,
        message=_message(line["text"]),
        frames=frames,
        seconds=round(line.get("seconds", 0), 2),
    )
    if not test.failing:
        return test
    conclusive = (
        test.outcome == "failed"
        and line["wants"] is not None
        and all(_asked_by_source(files, path, root) for files in line["wants"])
    )
    return attrs.evolve(test, conclusive=conclusive, command=command_for(test.id, path, start, invocation))


def _asked_by_source(files: Iterable[str], test: str | None, root: Path) -> bool:
    """A name that source misses is a bug in it. One that a test misses may only be unwritten."""
    own = [path for file in files if file.endswith(".py") and (path := own_path(root / file, root))]
    return bool(own) and own[-1] != test and not is_test(own[-1])


def _message(text: str) -> str:
    """The failing line and its error, without the rest of the traceback."""
    lines = text.strip().splitlines()
    marked = [line for line in lines if line.startswith(("E ", "> "))]
    last_frame = max((index for index, line in enumerate(lines) if line.startswith("  File ")), default=-1)
    return excerpt("\n".join(marked or [line for line in lines[last_frame + 1 :] if line.strip(" ^~")]))


def _outside(sites: Iterable[str], invocation: Invocation) -> tuple[str, ...]:
    return tuple(site for site in sorted(sites) if not Path(site).is_relative_to(invocation.root))
