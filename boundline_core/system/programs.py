"""Listening to a program whose stdout is data, and which may ask for things on a line of its own."""

import contextlib
import os
import selectors
import socket
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from boundline_core.storage import MB
from boundline_core.system import processes, threads
from boundline_core.system.lease import VARIABLE

MOST_STDOUT, MOST_STDERR = 1 * MB, 100 * MB  # a request may be as long as stdout
LONGEST_EVENT = 32 * MB  # an agent's may hold a whole file, or a picture


class Program(contextlib.ExitStack):
    """Only the time for which it is listened to counts against its `seconds`.

    If it `streams`, each line of its stdout is heard as a request is, and none is kept.
    """

    def __init__(self, seconds: float, *, leased: bool, streams: bool = False) -> None:
        super().__init__()
        self._seconds, self._is_leased, self._streams = seconds, leased, streams
        self._asked, self._unsent = bytearray(), b""
        self._selector = self.enter_context(selectors.DefaultSelector())
        self.stdout, self.stderr = processes.Output(MOST_STDOUT), processes.Output()
        self.exit_code: int | None = None
        self.stopped: Literal["deadline", "flood"] | None = None

    def start(self, words: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: str, tag: Path) -> None:
        self._line, theirs = map(self.enter_context, socket.socketpair())
        wakeup, wakeup_sender = map(self.enter_context, socket.socketpair())
        lease = [theirs.fileno()] if self._is_leased else []
        env = {name: value for name, value in env.items() if name != VARIABLE}
        env |= {VARIABLE: str(theirs.fileno())} if lease else {}
        self._alive = self.enter_context(contextlib.ExitStack())
        process = self._alive.enter_context(
            processes.supervised(
                words,
                cwd=cwd,
                env=env,
                stdin=stdin,
                tag=tag,
                stderr=subprocess.PIPE,
                pass_fds=lease,
            )
        )
        assert process.stdout and process.stderr
        sink = self._asked.extend if self._streams else self.stdout.add
        self._selector.register(self.enter_context(process.stdout), selectors.EVENT_READ, sink)
        self._selector.register(self.enter_context(process.stderr), selectors.EVENT_READ, self.stderr.add)
        self._selector.register(self._line, selectors.EVENT_READ, self._asked.extend)
        self._selector.register(wakeup, selectors.EVENT_READ)

        def wake_at_exit() -> None:  # the end of its streams does not tell, as a child may hold them open
            self.exit_code = process.wait()
            wakeup_sender.close()

        threading.Thread(target=wake_at_exit, daemon=True).start()

    def listen(self, at_most: float) -> str | None:
        """Its next request; or None, once it has ended or was `stopped`, and nothing is left of it."""
        began = time.monotonic()
        while not self.stopped and self.exit_code is None:
            threads.raise_if_cancelled()
            if (spent := time.monotonic() - began) > min(self._seconds, at_most):
                self.stopped = "deadline"
            elif b"\n" in self._asked and not self._unsent:
                self._seconds -= spent
                return self._take_line()
            else:
                self._send()
                self._read(0.001 if self._unsent else threads.TICK)
        self._alive.close()
        while not self.stopped and self._read(0):
            pass
        return self._take_line() if self._streams and self._asked and not self.stopped else None

    def _take_line(self) -> str:
        size = self._asked.find(b"\n") + 1 or len(self._asked)
        line = self._asked[:size].decode(errors="replace").removesuffix("\n")
        del self._asked[:size]
        return line

    def reply(self, text: str) -> None:
        self._unsent = f"{text}\n".encode()

    def _read(self, seconds: float) -> bool:
        """Whether there was anything."""
        ready = self._selector.select(seconds)
        for key, _ in ready:
            if chunk := os.read(key.fd, 65536):
                key.data(chunk)
            else:
                self._selector.unregister(key.fileobj)
        most = LONGEST_EVENT if self._streams else MOST_STDOUT
        if max(self.stdout.size, len(self._asked)) > most or self.stderr.size > MOST_STDERR:
            self.stopped = "flood"
        return bool(ready)

    def _send(self) -> None:
        """Only as much as it takes now, since a program that does not read must not hold up the deadline."""
        with contextlib.suppress(BlockingIOError):
            self._unsent = self._unsent and self._unsent[self._line.send(self._unsent, socket.MSG_DONTWAIT) :]
