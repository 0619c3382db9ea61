"""One run of one goal: what is sent to whoever runs it, and what comes back."""

import contextlib
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from boundline_core.api import BoundlineError, Exit
from boundline_plugins._shared.secrets.patterns import masked
from boundline_plugins._shared.sessions.queued_goals import RUN
from boundline_plugins._shared.text.wording import tail

NOT_HERE = "source_not_here"  # the code of the error from a machine that lacks a repository's path
_TICK = 0.2  # seconds between looks at whether a job is still wanted


class Source(NamedTuple):
    """What it takes to run a goal in a new clone. None of it is a secret."""

    location: str  # a URL, or the path of a repository's top
    prefix: str  # the way from there to the workspace
    commit: str | None  # to start from, if that is settled
    branch: str | None  # that the work is meant for
    packed: bytes  # the session
    repository: str | None  # as the session names it
    author: Mapping[str, str]  # the operator's name and address, as git settings
    bundle: bytes | None = None  # the repository, for a machine that does not have the path


class Job(NamedTuple):
    session: str
    place: str | Source  # a workspace on this machine, or one to be cloned
    version: str  # of Boundline
    is_trusted: bool
    share: Mapping[str, float]  # of the queue's budgets: what it may spend from now on
    seconds: float | None  # after which it is interrupted
    serial_checks: bool


class Result(NamedTuple):
    error: BoundlineError | None = None  # that is in no journal
    packed: bytes | None = None  # the session, if it ran in a clone
    bundle: bytes | None = None  # and the commit that it made there


@contextlib.contextmanager
def failing_alone() -> Iterator[None]:
    """Make what the system refuses for one goal that goal's error, so that it stops no other."""
    try:
        yield
    except OSError as error:
        cause = f"{error.strerror}: {error.filename}" if error.filename else error
        message = f"The system refused: {cause}."
        raise BoundlineError(message, code="system_error", next_command=RUN, exit_code=Exit.PAUSED) from error


def run_job(job: Job, is_stopped: Callable[[], bool]) -> Result:
    """Run a job in a process of its own, which stops in good order as soon as its stdin is closed.

    So a crash costs only that goal, and no job outlives a `queue run` or a Dask worker that is killed.
    """
    command, pipe = [sys.executable, "-P", "-m", f"{__package__}.process"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True) as process:
        assert process.stdin
        with process.stdin as lifeline:
            process.stdin = None  # so that `communicate` leaves it open
            pickle.dump(job, lifeline)
            lifeline.flush()
            while True:
                try:
                    output, errors = process.communicate(timeout=_TICK)
                    break
                except subprocess.TimeoutExpired:
                    if is_stopped():
                        lifeline.close()
    if output:
        result: Result = pickle.loads(output)
        return result
    cause = masked(tail(errors.decode(errors="replace"), 3))
    message = f"The process of this goal ended with status {process.returncode}. {cause}".strip()
    return Result(BoundlineError(message, code="job_died", next_command=RUN, exit_code=Exit.PAUSED))
