"""Running jobs on a Dask cluster. Dask itself hands those of a lost worker to the others."""

import contextlib
import importlib.metadata
import logging
import shlex
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from typing import Any

import distributed

from boundline_core.api import BoundlineError, Exit
from boundline_plugins._shared.sessions.queued_goals import RUN
from boundline_plugins._shared.text.wording import gist
from boundline_plugins.commands.queue.jobs import Job, Result
from boundline_plugins.commands.queue.machines import Machines

_SECONDS_TO_CONNECT = 10
_TICK = 0.5


class Cluster(Machines):
    is_remote = True

    def __init__(
        self, address: str, jobs: int | None, patience: float, notify: Callable[[str], None]
    ) -> None:
        """With no worker, it waits for one for `patience` seconds, and says so through `notify`."""
        self._address, self._jobs, self._patience, self._notify = address, jobs, patience, notify
        self._futures: list[Future[Result]] = []
        self._is_stopping = False
        logging.disable()  # Dask logs a traceback for each error that it also raises
        with self._reaching():
            self._client: Any = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        super().__init__(self._client.get_executor(pure=False), _is_cancelled)
        try:
            self._require_version()
        except BaseException:
            self.close()
            raise

    def submit(self, job: Job) -> Future[Result]:
        with self._reaching():
            future = super().submit(job)
        self._futures = [*(each for each in self._futures if not each.done()), future]
        return future

    def result_of(self, future: Future[Result]) -> Result:
        try:
            return future.result()
        except CancelledError:
            message = f"The Dask scheduler at {self._address} was lost while this goal ran."
            return Result(None if self._is_stopping else self._error(message, "scheduler_unreachable"))
        except Exception as error:  # whatever a worker raises, as when several have died of this job
            message = f"The cluster could not run this goal: {gist(str(error) or repr(error), 300)}"
            return Result(self._error(message, "job_lost"))

    def slots(self) -> int:
        deadline, has_said = time.monotonic() + self._patience, False
        while True:
            with self._reaching():
                threads = sum(self._client.nthreads().values())
            if threads:
                return min(int(threads), self._jobs or threads)
            if time.monotonic() >= deadline:
                message = f"The cluster at {self._address} has had no worker for {self._patience:g} s."
                raise self._error(message, "no_workers", f"dask worker {shlex.quote(self._address)}")
            if not has_said:
                self._notify(f"The cluster has no worker. Waiting up to {self._patience:g} s for one.")
            has_said = True
            time.sleep(_TICK)

    def stop(self) -> None:
        self._is_stopping = True
        for future in self._futures:
            future.cancel()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._client.close(timeout=_SECONDS_TO_CONNECT)

    def _require_version(self) -> None:
        """Refuse a scheduler or a worker with another Boundline. A job tests a later worker's itself."""
        version = importlib.metadata.version
        with self._reaching():
            found = self._client.run(version, "boundline", on_error="return")
            try:
                found["scheduler"] = self._client.run_on_scheduler(version, "boundline")
            except importlib.metadata.PackageNotFoundError:
                found["scheduler"] = None
        for name, theirs in sorted(found.items()):
            if theirs != (ours := version("boundline")):
                who = f"The scheduler at {self._address}" if name == "scheduler" else f"The worker at {name}"
                has = f"Boundline {theirs}" if isinstance(theirs, str) else "no Boundline"
                install = shlex.join(["pip", "install", f"boundline[dask]=={ours}"])
                message = f"{who} has {has}, and this is {ours}. Install the same version there."
                raise BoundlineError(message, code="version_differs", next_command=install)

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            message = f"{self._address!r} is not a scheduler's address, such as tcp://HOST:8786: {error}"
            raise BoundlineError(
                message, code="scheduler_invalid", next_command=f"{RUN} --scheduler ADDRESS"
            ) from None
        except (OSError, RuntimeError, distributed.client.ClosedClientError) as error:
            message = f"The Dask scheduler at {self._address} cannot be reached: {gist(str(error), 200)}"
            raise self._error(message, "scheduler_unreachable") from None

    def _error(self, message: str, code: str, next_command: str = "") -> BoundlineError:
        again = next_command or f"{RUN} --scheduler {shlex.quote(self._address)}"
        return BoundlineError(message, code=code, next_command=again, exit_code=Exit.PAUSED)


def _is_cancelled() -> bool:
    """On a worker: whether the task that calls this is no longer wanted, as when `queue run` has ended."""
    worker: Any = distributed.get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is None or task.state == "cancelled" or worker.status.name in ("closing", "closed")
