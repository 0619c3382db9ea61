"""Everything that depends on the platform: child processes and the workspace's lock."""

import contextlib
import fcntl
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

from boundline_core.errors import BoundlineError, Exit

KEPT_BYTES = 16_000  # of a command's output, at each end


def run_shell(
    command: str, *, cwd: Path, env: Mapping[str, str], stdin: str, timeout: float
) -> tuple[int | None, str]:
    """Return the exit status, None if the deadline passed, and the output. No child is left running."""
    output, expired = _Output(), threading.Event()
    with tempfile.TemporaryFile() as source:
        source.write(stdin.encode(errors="replace"))
        source.seek(0)
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=cwd,
            env=env,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )

    def end_group() -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)

    def expire() -> None:
        expired.set()
        end_group()

    reader = threading.Thread(target=output.drain, args=(process.stdout,), daemon=True)
    timer = threading.Timer(timeout, expire)
    try:
        reader.start()
        timer.start()
        process.wait()
    finally:
        timer.cancel()
        end_group()
        process.wait()
    reader.join(timeout=1)  # a daemon that left the group may hold the pipe open
    return None if expired.is_set() else process.returncode, output.text()


class _Output:
    """The two ends of a stream of any length."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._dropped = 0

    def drain(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := stream.read(65536):
                self._kept += chunk
                self._dropped += max(0, len(self._kept) - 2 * KEPT_BYTES)
                del self._kept[KEPT_BYTES:-KEPT_BYTES]

    def text(self) -> str:
        cut = f"\n[{self._dropped:,} bytes cut]\n".encode() if self._dropped else b""
        return (self._kept[:KEPT_BYTES] + cut + self._kept[KEPT_BYTES:]).decode(errors="replace")


@contextlib.contextmanager
def hold_lock(path: Path) -> Iterator[None]:
    """Be the workspace's one writer. The kernel frees the lock if this process dies."""
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BoundlineError(
                f"Another Boundline command (process {path.read_text()}) holds this workspace.",
                code="workspace_locked",
                next_command="boundline status",
                exit_code=Exit.PAUSED,
            ) from None
        file.truncate(0)
        print(os.getpid(), end="", file=file, flush=True)
        try:
            yield
        finally:
            file.truncate(0)
