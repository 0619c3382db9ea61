"""Running the tests against one fault after another, each in a fork, to see which they notice.

Most forks are made once the tests are loaded. A fault in what runs at import needs an earlier one. So the
process also forks before it loads the first changed file, and the parent waits there for what is left over.
"""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import time
from typing import Any, Callable, NamedTuple, NoReturn  # noqa: UP035

from . import HERE, ORDERS, fence, watch

_PATIENCE, _SPARE_SECONDS, _SECONDS_TO_END = 5, 1.0, 3.0
_PASSED, _FAILED, _HUNG = "passed", "failed", "hung"


class _Forked(BaseException):
    """Takes a new child out of its parent's loops."""


class _Run(NamedTuple):
    ending: str
    test: str | None  # the last that began
    seconds: float  # that it took
    is_varied: bool
    acts: set[str]


class _Child(NamedTuple):
    tests: list[str]
    pipe: int  # takes the id of each test as it begins, and then the ending


_child: _Child | None = None


def prepare() -> None:
    if ORDERS["trials"]:
        watch.before_loading.append(_wait_at_import)


def take_over(tests: dict[str, Any], passes: Callable[[list[Any]], bool]) -> None:
    """Try the faults on the loaded tests. `passes` runs some, until one fails, and tears them down."""
    watch.before_loading.clear()
    is_early = _child is not None
    if not is_early:
        watch.note(ready=os.getpid(), at=time.time())
        with contextlib.suppress(_Forked):
            _Judge(loading_seconds=0).settle(_possible_now(tests))
    if _child is None:
        return
    chosen, has_passed = _select(_child.tests, tests), False
    with contextlib.suppress(BaseException):
        has_passed = chosen is not None and passes(chosen)
    _tell(_PASSED if has_passed else _FAILED)
    if not is_early:  # what was set up before the fork is the parent's to tear down
        os._exit(0)


def begin_test(id: str) -> None:
    watch.attribute_to(id)
    if _child:
        _tell(id)


def _tell(message: str) -> None:
    assert _child
    os.write(_child.pipe, json.dumps(message).encode() + b"\n")


def _select(ids: list[str], tests: dict[str, Any]) -> list[Any] | None:
    """Return the tests with these ids, or None if one is missing. Parameters may differ from run to run."""
    chosen = {}
    for id in ids:
        stem = id.partition("[")[0]
        found = [id] if id in tests else [each for each in tests if each.partition("[")[0] == stem]
        if not found:
            return None
        chosen.update({each: tests[each] for each in found})
    return list(chosen.values())


def _possible_now(tests: dict[str, Any]) -> list[dict[str, Any]]:
    possible = []
    for trial in ORDERS["trials"]:
        if _select(trial["tests"], tests) is None:
            watch.note(trial=trial["id"], outcome="unknown", pid=os.getpid())
        elif trial["site"] not in watch.seen and (trial["revert"] or {}).get("path") not in watch.loaded:
            possible.append(trial)
    return possible


def _wait_at_import() -> None:
    """Let a child go on and try what it can, and then try the rest from here. Only children return."""
    log, began = _Log(), time.time()
    log.news()
    pid = os.fork()
    if not pid:
        return
    _, status = os.waitpid(pid, 0)
    news = log.news()
    done = {each["trial"] for each in news if each.get("pid") == pid}
    ready = [each for each in news if each.get("ready") == pid]
    with contextlib.suppress(_Forked):
        if ready:  # or else this process runs no tests
            judge = _Judge(ready[0]["at"] - began, [each for each in news if "control" in each])
            judge.settle([trial for trial in ORDERS["trials"] if trial["id"] not in done])
        os._exit(os.WEXITSTATUS(status) if os.WIFEXITED(status) else 1)


class _Log:
    def __init__(self) -> None:
        self._offset = 0

    def news(self) -> list[dict[str, Any]]:
        with (HERE / "watch.jsonl").open("a+b") as file:
            file.seek(self._offset)
            lines = file.readlines()
            self._offset = file.tell()
        return [json.loads(line) for line in lines]


class _Judge:
    """Believes that a test has noticed a fault only once it has seen it pass, in a fork, without one."""

    def __init__(self, loading_seconds: float, controls: list[dict[str, Any]] | None = None) -> None:
        self._loading_seconds, self._log = loading_seconds, _Log()
        self._controls = {each["control"]: each for each in controls or ()}

    def settle(self, trials: list[dict[str, Any]]) -> None:
        with contextlib.suppress(TimeoutError):
            for trial in trials:
                outcomes = set()
                for fault in trial["faults"]:
                    if "noticed" not in outcomes:
                        outcomes.add(self._outcome(trial, fault))
                outcome = next(each for each in ("noticed", "unknown", "unnoticed") if each in outcomes)
                watch.note(trial=trial["id"], outcome=outcome, pid=os.getpid())

    def _outcome(self, trial: dict[str, Any], fault: str) -> str:
        while True:
            sound = [id for id in trial["tests"] if self._controls.get(id, {}).get("passed", True)]
            allowed = [act for control in self._controls.values() for act in control["acts"]]
            run = self._run(sound, site=trial["site"], revert=trial["revert"], fault=fault, allowed=allowed)
            if run.ending == _PASSED and not run.acts:
                return "unnoticed" if run.is_varied and sound == trial["tests"] else "unknown"
            if run.test in self._controls or run.test is None:
                return "unknown" if run.acts or not self._is_sound(run.test) else "noticed"
            limit = self._limit(run.test)
            self._control(run.test)
            is_slow = run.ending == _HUNG and self._limit(run.test) > 2 * limit
            if self._is_sound(run.test) and not (is_slow or run.acts):
                return "noticed"

    def _is_sound(self, test: str | None) -> bool:
        return test is None or bool(self._controls[test]["passed"])

    def _control(self, test: str) -> None:
        run = self._run([test], allowed=None)
        facts = {"passed": run.ending == _PASSED, "seconds": run.seconds, "acts": sorted(run.acts)}
        self._controls[test] = facts
        watch.note(control=test, **facts)

    def _limit(self, test: str | None) -> float:
        usual = self._controls.get(test, {}).get("seconds", ORDERS["seconds"].get(test, 0))
        return float(_SPARE_SECONDS + _PATIENCE * (self._loading_seconds if test is None else usual))

    def _run(self, tests: list[str], **state: Any) -> _Run:
        if time.time() > ORDERS["deadline"]:
            raise TimeoutError
        self._log.news()
        reader, writer = os.pipe()
        began, pid = time.time(), os.fork()
        if not pid:
            _become_child(_Child(tests, writer), state)
        os.close(writer)
        ending = _HUNG
        try:
            ending, test = self._follow(reader, is_control=state["allowed"] is None)
        finally:
            _end(pid, is_running=ending == _HUNG)
            os.close(reader)
        news = self._log.news()
        acts = {each["act"] for each in news if "act" in each}
        return _Run(ending, test, time.time() - began, any("varied" in each for each in news), acts)

    def _follow(self, reader: int, *, is_control: bool) -> tuple[str, str | None]:
        test, unread = None, b""
        while True:
            left = max(0, ORDERS["deadline"] - time.time())
            if not select.select([reader], [], [], left if is_control else min(left, self._limit(test)))[0]:
                if time.time() >= ORDERS["deadline"]:
                    raise TimeoutError
                return _HUNG, test
            chunk = os.read(reader, 1 << 16)
            *lines, unread = (unread + chunk).split(b"\n")
            for message in map(json.loads, lines) if chunk else [_FAILED]:
                if message in (_PASSED, _FAILED):
                    return message, test
                test = message


def _become_child(child: _Child, state: dict[str, Any]) -> NoReturn:
    global _child
    _child = child
    os.setpgid(0, 0)
    signal.signal(signal.SIGUSR1, signal.default_int_handler)
    watch.state.update(state)
    fence.put_up()
    raise _Forked


def _end(pid: int, *, is_running: bool) -> None:
    """Give a child time to tear its fixtures down, and then end all that it has started."""
    if is_running:
        os.kill(pid, signal.SIGUSR1)
    deadline, is_over = time.time() + _SECONDS_TO_END, False
    while not is_over and time.time() < deadline:
        time.sleep(0.001)
        is_over = bool(os.waitpid(pid, os.WNOHANG)[0])
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    if not is_over:
        os.waitpid(pid, 0)
