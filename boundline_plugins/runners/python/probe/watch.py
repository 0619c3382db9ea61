"""Loading the changed files with markers in them, and noting which tests come by each.

The markers are in the text that `ORDERS["watched"]` holds for a file. Nothing on disk is changed.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
import json
import os
import subprocess
import sys
from importlib.machinery import SourceFileLoader
from json import dumps
from os import close, write
from os import open as open_file
from types import CodeType
from typing import Any, Callable  # noqa: UP035
from zlib import crc32

from . import HERE, ORDERS, faults

_VARIABLE = "BOUNDLINE_WATCH"
_LOG = str(HERE / "watch.jsonl")
_NAMES = {file["path"].rpartition("/")[2] for file in ORDERS["watched"]}

seen: set[int] = set()  # the sites that the current test has come by
loaded: set[str] = set()
before_loading: list[Callable[[], None]] = []
#: What a process hands on to those that it starts. In a trial, that includes the fault.
state: dict[str, Any] = {"probe": str(HERE), "test": None, "site": None, "fault": None, "revert": None}
_visitors: dict[int, set[str | None]] = {}


def note(**facts: Any) -> None:
    """Append to the log, through names bound early, as tests may replace `os.open` or close any file."""
    with contextlib.suppress(OSError):
        log = open_file(_LOG, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        write(log, (dumps(facts) + "\n").encode())
        close(log)


def is_child() -> bool:
    """Return whether a test started this process, and if so, go on from where that test stood."""
    inherited = json.loads(os.environ.get(_VARIABLE, "{}"))
    if inherited.get("probe") != str(HERE):
        return False
    state.update(inherited)
    return True


def install() -> None:
    if not ORDERS["watched"] or hasattr(builtins, ORDERS["marker"]):
        return
    setattr(builtins, ORDERS["marker"], _see)
    get_code = SourceFileLoader.get_code

    def get_marked_code(loader: Any, name: str) -> CodeType | None:
        is_plain = type(loader) is SourceFileLoader  # another loader may rewrite the code itself
        file = is_plain and _find(loader.path)
        return (file and _compile(file, loader.path)) or get_code(loader, name)

    SourceFileLoader.get_code = get_marked_code  # type: ignore[method-assign,assignment]
    if script := _find(sys.argv[0]):  # the interpreter reads that without a loader
        note(unmarked=script["path"])


def follow_children() -> None:
    """Have the Python processes that tests start watch too, whatever environment they are given."""
    start = subprocess.Popen.__init__

    @functools.wraps(start)
    def start_watching(process: Any, *arguments: Any, **options: Any) -> None:
        env = dict(os.environ if options.get("env") is None else options["env"])
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(HERE), str(env.get("PYTHONPATH", ""))]))
        start(process, *arguments, **{**options, "env": {**env, _VARIABLE: dumps(state)}})

    if ORDERS["watched"]:
        subprocess.Popen.__init__ = start_watching  # type: ignore[method-assign,assignment]


def attribute_to(test: str | None) -> None:
    """Say which test is running. What runs under None, such as a shared fixture, may matter to any."""
    state["test"] = test
    seen.clear()


def _see(site: int, value: Any) -> Any:
    is_new = site not in seen
    if is_new:
        seen.add(site)
        _note_visit(site)
    if site != state["site"]:
        return value
    wrong, is_fair = faults.apply(state["fault"], value)
    if is_fair and not state.get("is_varied"):
        state["is_varied"] = True
        note(varied=True)
    return wrong


def _note_visit(site: int) -> None:
    visitors = _visitors.setdefault(site, set())
    if ORDERS["trials"] or None in visitors or state["test"] in visitors:
        return
    visitor = state["test"] if len(visitors) < ORDERS["most_visitors"] else None
    visitors.add(visitor)
    note(site=site, test=visitor)


def _find(path: str) -> dict[str, Any] | None:
    """Return the watched file that has these bytes. The tests may load an installed copy of it."""
    name = os.fspath(path).rpartition(os.sep)[2]
    if name not in _NAMES:
        return None
    try:
        checksum = crc32(SourceFileLoader(name, path).get_data(path))
    except OSError:
        return None
    alike = [file for file in ORDERS["watched"] if file["checksum"] == checksum]
    return max(alike, key=lambda file: str(path).endswith(f"/{file['path']}"), default=None)


def _compile(file: dict[str, Any], path: str) -> CodeType | None:
    while before_loading:
        before_loading.pop()()
    lines, revert = file["text"].split("\n"), state["revert"]
    if revert and revert["path"] == file["path"]:
        lines[revert["line"] - 1 : revert["end_line"]] = [revert["text"]]
        note(varied=True)
    try:
        code = compile("\n".join(lines), path, "exec", dont_inherit=True)
    except SyntaxError:  # the file itself will say why, or else it runs unwatched
        note(unmarked=file["path"])
        return None
    loaded.add(file["path"])
    note(marked=file["path"])
    return code
