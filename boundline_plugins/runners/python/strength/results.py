"""Reading the probe's log: which tests came by each statement, and which faults they noticed."""

import contextlib
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import attrs

from boundline_core.api import Invocation, Statement, TestResult
from boundline_plugins._shared.source.files import Source
from boundline_plugins.runners.python.strength.orders import id_of, pending_targets
from boundline_plugins.runners.python.strength.plan import Target, plan_for

#: These start Python without `subprocess`, so the probe is not in their children.
_SPAWNERS = {"multiprocessing.popen_spawn_posix", "multiprocessing.popen_forkserver", "ptyprocess", "sh"}
_OUTCOMES = ("unknown", "unnoticed", "noticed")  # where a command runs tests twice, the later of these stands

Modules = Collection[tuple[str, str]]  # the name and file of each that was loaded


def read_statements(
    invocation: Invocation, modules: Modules, tests: Collection[TestResult]
) -> tuple[Statement, ...]:
    if not invocation.watched:
        return ()
    try:
        log = _read_log(invocation)
        return tuple(
            _tried(invocation, log) if invocation.pending else _seen(invocation, log, modules, tests)
        )
    except (ValueError, LookupError, TypeError):  # the tests can write to this file too
        return ()


def _read_log(invocation: Invocation) -> list[dict[str, Any]]:
    with contextlib.suppress(FileNotFoundError):
        return [json.loads(line) for line in (invocation.scratch / "watch.jsonl").read_bytes().splitlines()]
    return []


def _seen(
    invocation: Invocation, log: list[dict[str, Any]], modules: Modules, tests: Collection[TestResult]
) -> Iterator[Statement]:
    plan, visitors = plan_for(invocation.watched), defaultdict[int | None, set[str | None]](set)
    for line in log:
        if "site" in line:
            visitors[line["site"]].add(line["test"])
    marked, folder = {line.get("marked") for line in log}, posixpath.join(invocation.check.cwd, "")
    doubts: dict[str, str] = {}
    for target in plan.targets:
        path = target.statement.path
        if not (path in marked or path.startswith(folder)):  # it is another check's business
            continue
        missed = [arm for site, arm in target.arms if not visitors[site]]
        if came := {test for site in target.sites for test in visitors[site.number]}:
            yield _executed(target, came | visitors[target.entry])
        else:
            missed = [attrs.evolve(target.statement, state="not-executed")]
        if missed and path not in doubts:
            doubts[path] = _doubt(path, log, modules, tests, invocation)
        for each in missed:
            each = attrs.evolve(
                each, column=each.column + (each.note != "")
            )  # an arm may begin its statement
            yield attrs.evolve(each, state="unmeasured", note=doubts[path]) if doubts[path] else each
    yield from (each for each in plan.unreadable if each.path.startswith(folder))


def _executed(target: Target, visitors: set[str | None]) -> Statement:
    names = () if target.is_shared or None in visitors else tuple(sorted(map(str, visitors)))
    can_vary = bool(target.revert) or any(site.faults for site in target.sites)
    return attrs.evolve(target.statement, tests=names, pending=can_vary)


def _doubt(
    path: str,
    log: list[dict[str, Any]],
    modules: Modules,
    tests: Iterable[TestResult],
    invocation: Invocation,
) -> str:
    """Return how the tests may have run a file's code unseen, if they may."""
    if _SPAWNERS.intersection(name for name, _ in modules):
        return "the tests start processes that cannot be watched"
    is_marked = any(line.get("marked") == path for line in log)
    is_loaded = any(file.endswith(f"/{path}") for _, file in modules)
    if any(line.get("unmarked") == path for line in log) or (is_loaded and not is_marked):
        return "its file is run as a script, or through an import hook"
    if is_marked:
        return ""
    name = re.compile(rf"""["'/]{re.escape(posixpath.basename(path))}["']""")
    sources = (Source.on_disk(invocation.root, each) for each in {test.path for test in tests} if each)
    is_named = any(name.search(source.text) for source in sources)
    return "a test may run its file as a script" if is_named else ""


def _tried(invocation: Invocation, log: list[dict[str, Any]]) -> Iterator[Statement]:
    results = sorted(
        (line for line in log if "trial" in line), key=lambda line: _OUTCOMES.index(line["outcome"])
    )
    outcomes = {line["trial"]: line["outcome"] for line in results}
    for statement, target in pending_targets(invocation):
        if answer := _answer(attrs.evolve(statement, pending=False), target, outcomes):
            yield answer


def _answer(statement: Statement, target: Target, outcomes: Mapping[object, str]) -> Statement | None:
    """Return what its trials say of a statement, or None if the time did not suffice for them."""
    revert = outcomes.get(id_of(target.revert)) if target.revert and not statement.is_needed else "untried"
    if revert == "unnoticed":
        return attrs.evolve(statement, state="unneeded")
    varied = {site: outcomes.get(site.number) for site in target.sites if site.faults}
    if revert is None or None in varied.values():
        return None
    for site, outcome in varied.items():
        if outcome == "unnoticed" and site.note:
            return attrs.evolve(statement, state="not-pinned", note=site.note)
    is_pinned = {*varied.values()} == {"noticed"} if varied else revert == "noticed"
    return attrs.evolve(statement, state="pinned") if is_pinned else statement
