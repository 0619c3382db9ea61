"""Running a command so that it asks nothing, ends on time and leaves no process behind.

Each command has a *tag*: an empty file that exists while its outcome is unrecorded, and a
variable that all its descendants inherit, by which they are found even in another session. On Linux
they also inherit a *mark*, in the place of a limit that the kernel ignores, which `env -i` leaves alone.
"""

import contextlib
import os
import queue
import resource
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from boundline_core.system import threads

KEPT_BYTES = 16_000  # of a command's output, at each end
GRACE_SECONDS = 1  # between SIGTERM and SIGKILL
UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
    "PIP_NO_INPUT": "1",
    "DEBIAN_FRONTEND": "noninteractive",
}
# Reads the process group, then its exit status. End of input instead means that Boundline has died.
# The status goes into a file's name, because an empty file can be made on a full disk.
_WATCHDOG = """
read -r group || exit
if read -r _ status; then : > "$0.$status"; exit; fi
kill -s KILL -- "-$group"
: > "$0."
find . -name .git -prune -o ! -cnewer "$0" -print0 > "$0-untouched.list"
"""
# The command names its group itself, so that it never runs unwatched.
_LAUNCH = 'echo $$ >&{0}; ulimit -S -x {1} 2>/dev/null; exec "$@" {0}>&-'
_RLIMIT_LOCKS = 10
_MARKS = range(1 << 60, 1 << 61)


class Ending(NamedTuple):
    time_ns: int  # by the file system's clock
    exit_code: int | None  # None if it was cut short
    untouched: frozenset[str]  # some or all of the paths that it had left alone, if Boundline died first


def run_shell(
    command: str,
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: str,
    timeout: float,
    tag: Path,
    wrapper: Sequence[str] = (),
    more_stdin: Callable[[], str] | None = None,
    stdout: "Output | None" = None,
) -> tuple[int | None, str]:
    """Return the exit status, None if it had to be stopped, and the output.

    Given `stdout`, that stream goes there instead, and the command is stopped once it no longer fits.
    """
    output, deadline, pause = Output(), time.monotonic() + timeout, 0.002
    words = [*wrapper, "bash", "-o", "pipefail", "-c", command]
    stderr = subprocess.PIPE if stdout else subprocess.STDOUT
    with (
        _Feed(stdin, more_stdin) if more_stdin else contextlib.nullcontext() as feed,
        supervised(
            words, cwd=cwd, env=env, stdin=feed.outlet if feed else stdin, tag=tag, stderr=stderr
        ) as process,
    ):
        readers = [
            threading.Thread(target=output.drain, args=(process.stderr or process.stdout,), daemon=True)
        ]
        if stdout:
            readers.append(threading.Thread(target=stdout.fill, args=(process.stdout,), daemon=True))
        waiter = threading.Thread(target=process.wait, daemon=True)  # `wait(timeout)` would poll
        for thread in (*readers, waiter):
            thread.start()
        while waiter.is_alive() and time.monotonic() < deadline and not (stdout and stdout.is_cut):
            threads.raise_if_cancelled()
            deadline += feed.top_up() if feed else 0
            waiter.join(pause := min(2 * pause, threads.TICK))
        exit_code = process.returncode
    for reader in readers:
        reader.join(timeout=1)  # another user's process may hold the pipe open
    return exit_code, output.text()


class _Feed(contextlib.ExitStack):
    """A pipe that holds `text`, and that gets `more` only once all of that has been read."""

    def __init__(self, text: str, more: Callable[[], str]) -> None:
        super().__init__()
        self.outlet, inlet = os.pipe()
        self.callback(os.close, self.outlet)
        self._more: Callable[[], str] | None = more
        self._is_sent, self._rest = threading.Event(), queue.SimpleQueue[str]()
        self.callback(self._rest.put, "")
        threading.Thread(target=self._write, args=(inlet, text), daemon=True).start()

    def top_up(self) -> float:
        """Send the rest if the reader waits for it. Return the seconds for which it was kept waiting."""
        began = time.monotonic()
        if self._more and self._is_sent.is_set() and not select.select([self.outlet], [], [], 0)[0]:
            more, self._more = self._more, None
            self._rest.put(more())
        return time.monotonic() - began

    def _write(self, inlet: int, text: str) -> None:
        with contextlib.suppress(BrokenPipeError), open(inlet, "wb") as pipe:
            pipe.write(text.encode(errors="replace"))
            pipe.flush()
            self._is_sent.set()
            pipe.write(self._rest.get().encode(errors="replace"))


@contextlib.contextmanager
def supervised(
    words: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: str | int,
    tag: Path,
    stderr: int = subprocess.STDOUT,
    pass_fds: Sequence[int] = (),
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a command, and afterwards end whatever is left of it. `stdin` is text, or a descriptor."""
    tag.touch()
    os.utime(tag, ns=(began_ns(tag) - 1,) * 2)  # whatever the command writes is then newer
    with _watchdog(tag, cwd) as watchdog, tempfile.TemporaryFile() as source:
        source.write(stdin.encode(errors="replace") if isinstance(stdin, str) else b"")
        source.seek(0)
        process = subprocess.Popen(
            ["bash", "--posix", "-c", _LAUNCH.format(watchdog.fileno(), _mark(tag)), "bash", *words],
            pass_fds=[watchdog.fileno(), *pass_fds],
            cwd=cwd,
            env={**env, _variable(tag): "1"},
            stdin=source if isinstance(stdin, str) else stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            bufsize=0,
            start_new_session=True,
        )
        try:
            yield process
        finally:
            exit_code = process.returncode
            end_processes(tag, session=process.pid)
            process.wait()
            watchdog.write(f"ended {'' if exit_code is None else exit_code}\n".encode())


def end_processes(tag: Path, *, session: int | None = None) -> None:
    """End what is left of a command: politely at first, so that it can drop its own lock files."""
    sessions, deadline = {session} if session else set(), time.monotonic() + GRACE_SECONDS
    alive = _survivors(tag, sessions)
    _send(signal.SIGTERM, alive)
    while alive and time.monotonic() < deadline + 5 * GRACE_SECONDS:
        time.sleep(0.01)
        alive = _survivors(tag, sessions)
        if time.monotonic() > deadline:
            _send(signal.SIGKILL, alive)


def is_supervised() -> bool:
    """Whether this process descends from a command of some run."""
    return any(name.startswith("BOUNDLINE_TAG_") for name in os.environ) or _mark_of(0) in _MARKS


def disown() -> None:
    """For a test suite that a run has started, and that acts as the operator of its own workspaces."""
    if _mark_of(0) in _MARKS:
        resource.setrlimit(_RLIMIT_LOCKS, (resource.getrlimit(_RLIMIT_LOCKS)[1],) * 2)


def began_ns(tag: Path) -> int:
    return tag.stat().st_mtime_ns


def ending(tag: Path) -> Ending | None:
    """When and how a command ended, unless its watchdog died too, as in a power cut."""
    for mark in tag.parent.glob(f"{tag.name}.*"):
        listed = b"".join(file.read_bytes() for file in tag.parent.glob(f"{tag.name}-untouched.list"))
        untouched = frozenset(path[2:] for path in os.fsdecode(listed).split("\0")[:-1])
        exit_code = None if mark.name.endswith(".") else int(mark.suffix[1:])
        return Ending(mark.stat().st_mtime_ns, exit_code, untouched)
    return None


def forget(tag: Path) -> None:
    for file in sorted(tag.parent.glob(f"{tag.name}*")):
        file.unlink()


@contextlib.contextmanager
def _watchdog(tag: Path, cwd: Path) -> Iterator[IO[bytes]]:
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, tag],
        cwd=cwd,
        env={"PATH": os.environ.get("PATH", os.defpath)},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    ) as process:
        assert process.stdin
        with contextlib.suppress(BrokenPipeError):  # the command killed it, as `pkill sh` would
            yield process.stdin


def _variable(tag: Path) -> str:
    """The folder's inode survives a rename, and keeps a copied workspace off the original's processes."""
    inode = 0
    with contextlib.suppress(FileNotFoundError):
        inode = tag.parent.stat().st_ino
    return f"BOUNDLINE_TAG_{tag.name}_{inode}"


def _mark(tag: Path) -> int:
    return _MARKS[zlib.crc32(_variable(tag).encode())]


def _mark_of(pid: int) -> int:
    return resource.prlimit(pid, _RLIMIT_LOCKS)[0] if sys.platform == "linux" else 0


def _survivors(tag: Path, sessions: set[int]) -> set[int]:
    """The processes that are tagged, in one of `sessions`, or children of those. Theirs join `sessions`."""
    import psutil

    variable, mark, since, found = _variable(tag), _mark(tag), 0.0, set[int]()
    with contextlib.suppress(FileNotFoundError):
        since = tag.stat().st_mtime - 60
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if (session := os.getsid(pid)) in (0, os.getsid(0)):  # the kernel's, or ours
                continue
            process = psutil.Process(pid)
            if process.create_time() < since or process.status() == psutil.STATUS_ZOMBIE:
                continue
            if (
                session in sessions
                or process.ppid() in found
                or _mark_of(pid) == mark
                or variable in process.environ()
            ):
                found.add(pid)
                sessions.add(session)
    return found


def _send(number: signal.Signals, pids: set[int]) -> None:
    for pid in sorted(pids):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


class Output:
    """The two ends of a stream of any length."""

    def __init__(self, kept: int = KEPT_BYTES) -> None:
        self._end, self._kept = kept, bytearray()
        self.size = 0

    @property
    def is_cut(self) -> bool:
        return self.size > 2 * self._end

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._kept += chunk
        del self._kept[self._end : -self._end]

    def drain(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := stream.read(65536):
                self.add(chunk)

    def fill(self, stream: IO[bytes]) -> None:
        """As `drain`, but no further than the first chunk that does not fit."""
        with stream:
            while not self.is_cut and (chunk := stream.read(65536)):
                self.add(chunk)

    def text(self, errors: str = "replace") -> str:
        dropped = self.size - len(self._kept)
        cut = f"\n[{dropped:,} bytes cut]\n".encode() if dropped else b""
        return (self._kept[: self._end] + cut + self._kept[self._end :]).decode(errors=errors)
