"""Where jobs run: in processes on this machine, unless a cluster is named."""

import abc
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor

from boundline_plugins.commands.queue.jobs import Job, Result, run_job


class Machines(abc.ABC):
    """Any executor will do whose calls can tell by `is_stopped` that they are no longer wanted."""

    is_remote = False

    def __init__(self, executor: Executor, is_stopped: Callable[[], bool]) -> None:
        self._executor, self._is_stopped = executor, is_stopped

    def submit(self, job: Job) -> Future[Result]:
        return self._executor.submit(run_job, job, self._is_stopped)

    def result_of(self, future: Future[Result]) -> Result:
        return future.result()

    @abc.abstractmethod
    def slots(self) -> int:
        """Return how many jobs may run at once just now."""

    @abc.abstractmethod
    def stop(self) -> None:
        """Have the jobs that run stop in good order."""

    def close(self) -> None:
        self._executor.shutdown(wait=False)


class ThisMachine(Machines):
    def __init__(self, jobs: int) -> None:
        self._jobs, self._stopping = jobs, threading.Event()
        super().__init__(ThreadPoolExecutor(jobs), self._stopping.is_set)

    def slots(self) -> int:
        return self._jobs

    def stop(self) -> None:
        self._stopping.set()
