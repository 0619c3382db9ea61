"""Keeping code that was made wrong from doing what the right code does not do.

With its guard negated, a test of "it refuses to delete my home" would delete it.
"""

from __future__ import annotations

import os
import sys
import tempfile
from typing import Any

from . import HERE, ORDERS, watch

#: The events that change a file, and the places of their arguments that name one.
_CHANGES = {
    **dict.fromkeys(["os.remove", "os.rmdir", "os.mkdir", "os.truncate", "os.chmod", "os.chown"], (0,)),
    **dict.fromkeys(["shutil.rmtree", "sqlite3.connect"], (0,)),
    **dict.fromkeys(["os.link", "os.symlink"], (1,)),
    "os.rename": (0, 1),
}
_STARTS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")
_EVENTS = {*_CHANGES, *_STARTS, "open", "os.kill", "os.killpg", "socket.connect", "socket.sendto"}


def put_up() -> None:
    """Note each act that reaches outside. Unless `state["allowed"]` is None, refuse those not among it."""
    temporary = os.path.realpath(tempfile.gettempdir())

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        act = event in _EVENTS and _outside_act(event, arguments, temporary)
        allowed = watch.state["allowed"]
        if act and act not in (allowed or ()):
            watch.note(act=act)
            if allowed is not None:
                raise PermissionError(f"A trial may not {act}.")

    sys.addaudithook(audit)


def _outside_act(event: str, arguments: tuple[Any, ...], temporary: str) -> str | None:
    if event in _STARTS:
        is_shell = event == "subprocess.Popen" and arguments[1][1:2] == ["-c"] and arguments[0] == "/bin/sh"
        program = arguments[1][2] if is_shell else arguments[0]
        return f"run {os.fsdecode(program).partition(' ')[0].rpartition(os.sep)[2]}"
    if event.startswith("socket."):
        address = arguments[1]
        return f"connect to {address[0] if isinstance(address, tuple) else 'a local socket'}"
    if event.startswith("os.kill"):
        return "send a signal" if arguments[1] else None
    if event == "open":
        places = (0,) if arguments[2] & (os.O_WRONLY | os.O_RDWR) else ()
    else:
        places = _CHANGES[event]  # type: ignore[assignment]
    for place in places:
        if not isinstance(arguments[place], int):
            path = os.path.realpath(os.fsdecode(arguments[place]))
            if not _is_own(path, temporary):
                return f"change {path.rpartition(os.sep)[0]}"
    return None


def _is_own(path: str, temporary: str) -> bool:
    def is_in(*folders: object) -> bool:
        return f"{path}/".startswith(tuple(f"{folder}/" for folder in folders))

    if is_in(ORDERS["root"], HERE, os.devnull) or "/__pycache__" in path:
        return True
    return path != temporary and is_in(temporary) and not is_in(ORDERS["original"])
