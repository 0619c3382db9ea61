"""Commands as child processes. No plugin or check can print to the client's streams, or read them."""

import asyncio
import contextlib
import json
import sys
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

from boundline_core.api import BoundlineError
from boundline_plugins._shared.text.wording import gist

Answer = dict[str, Any]
GRACE = 5  # seconds for a command to put its session in order, once it is told to stop
_TOP = '{\n  "'  # only a command's whole answer begins like this, and nothing nested in it


class Job:
    """One command under way. It outlives the request that started it."""

    def __init__(self, root: Path, words: Sequence[str], stdin: str = "") -> None:
        self.latest, self.lines = "Starting.", 0  # of what it prints on stderr
        self._stopping = asyncio.Event()
        self._task = asyncio.create_task(self._run(root, words, stdin))

    @property
    def is_done(self) -> bool:
        return self._task.done()

    def when_done(self, call: Callable[[], object]) -> None:
        self._task.add_done_callback(lambda task: call())

    async def answer(self) -> Answer:
        """What it printed for `--json`. A refusal is raised, but a run that has stopped is an answer."""
        answer = await asyncio.shield(self._task)
        if answer.keys() == {"error"}:
            error = answer["error"]
            raise BoundlineError(error["message"], code=error["code"], next_command=error["next_command"])
        return answer

    async def watch(self, seconds: float, report: Callable[[int, str], Awaitable[None]]) -> None:
        """Return when it is done, or after so long."""
        reported, until = -1, asyncio.get_running_loop().time() + seconds
        while not self.is_done and asyncio.get_running_loop().time() < until:
            if self.lines > reported:
                reported = self.lines
                await report(reported, self.latest)
            await asyncio.wait([self._task], timeout=0.2)

    async def stop(self) -> None:
        """As Ctrl-C would, so that the session can be resumed."""
        self._stopping.set()
        await asyncio.wait([self._task])

    async def _run(self, root: Path, words: Sequence[str], stdin: str) -> Answer:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "boundline_core", "--json", f"--workspace={root}", *words),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,  # with no terminal, it asks nobody
        )
        assert process.stdin and process.stdout and process.stderr
        stopper = asyncio.create_task(self._stop_on_request(process))
        process.stdin.write(stdin.encode(errors="replace"))
        process.stdin.close()
        printed, *_ = await asyncio.gather(
            process.stdout.read(), self._listen(process.stderr), process.wait()
        )
        stopper.cancel()
        text = printed.decode(errors="replace")
        if _TOP in text:
            with contextlib.suppress(ValueError):
                return dict(json.JSONDecoder().raw_decode(text, text.rindex(_TOP))[0])
        message = f"The command was ended before it could answer. Its last words: {self.latest}"
        return {"error": {"code": "interrupted", "message": message, "next_command": "boundline status"}}

    async def _listen(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(65536):
            if lines := chunk.decode(errors="replace").strip().splitlines():
                self.latest, self.lines = gist(lines[-1], 200), self.lines + len(lines)

    async def _stop_on_request(self, process: asyncio.subprocess.Process) -> None:
        await self._stopping.wait()
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
            await asyncio.sleep(GRACE)
            process.kill()


class Jobs:
    """Starts every command, and knows those that are under way."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._running: set[Job] = set()

    def start(self, *words: str, stdin: str = "") -> Job:
        job = Job(self.root, words, stdin)
        self._running.add(job)
        job.when_done(lambda: self._running.discard(job))
        return job

    async def ask(self, *words: str) -> Answer:
        return await self.start(*words).answer()

    async def stop(self) -> None:
        await asyncio.gather(*(job.stop() for job in self._running))
