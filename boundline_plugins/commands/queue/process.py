"""The process that runs one job. It reads the job on stdin, and writes the result on stdout."""

import contextlib
import importlib.metadata
import os
import pickle
import select
import signal
import socket
import threading
from typing import Any

from boundline_core.api import BoundlineError, Exit, Git, Status, Workspace, collect_rarely
from boundline_plugins._shared.sessions.queued_goals import RUN
from boundline_plugins.commands.queue.branches import free_name, known_branches
from boundline_plugins.commands.queue.jobs import Job, Result, Source, failing_alone


def main() -> None:
    collect_rarely()
    with os.fdopen(os.dup(0), "rb") as lifeline, os.fdopen(os.dup(1), "wb") as reply:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        job = pickle.load(lifeline)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        threading.Thread(target=_interrupt_at_end, args=(lifeline.fileno(), job.seconds), daemon=True).start()
        result = _result_of(job)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        with contextlib.suppress(BrokenPipeError):
            pickle.dump(result, reply)


def _interrupt_at_end(lifeline: int, seconds: float | None) -> None:
    select.select([lifeline], [], [], seconds)
    os.kill(os.getpid(), signal.SIGINT)


def _result_of(job: Job) -> Result:
    try:
        if (version := importlib.metadata.version("boundline")) != job.version:
            message = f"{socket.gethostname()} has Boundline {version}, and the queue has {job.version}."
            raise BoundlineError(message, code="version_differs", next_command=RUN, exit_code=Exit.PAUSED)
        with failing_alone():
            if isinstance(job.place, Source):
                from boundline_plugins.commands.queue.clones import run_in_clone

                return run_in_clone(job, job.place, lambda workspace, flags: _run(workspace, job, flags))
            _run(Workspace(job.place, trust=job.is_trusted), job, {})
    except BoundlineError as error:
        return Result(error)
    except KeyboardInterrupt:
        pass
    return Result()


def _run(workspace: Workspace, job: Job, flags: dict[str, Any]) -> Status:
    """Go on with the session, within its share of the budget. If its branch is taken, it gets another."""
    settings, spent = workspace.rules(session=job.session).settings, workspace.status(job.session).budget
    once: dict[str, Any] = {"serial_checks": True} if job.serial_checks else {}
    for name, share in job.share.items():
        limit = type(share)(share + ((spent[name]["spent"] or 0) if spent else 0))
        once[f"max_{name}"] = min(limit, getattr(settings, f"max_{name}"))
    try:
        return workspace.run(session=job.session, once=once, **flags)
    except BoundlineError as error:
        is_about_branch = settings.branch and error.code in ("branch_refused", "commit_failed")
        if (
            not is_about_branch
            or (name := free_name(known_branches(Git(workspace.root)), str(settings.branch)))
            == settings.branch
        ):
            raise
    return workspace.run(session=job.session, once=once, **flags | {"branch": name})


if __name__ == "__main__":
    main()
