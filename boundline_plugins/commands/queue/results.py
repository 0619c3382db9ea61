"""Taking in what a job has sent back. It is saved first, and each later part can be repeated after a kill."""

import contextlib

from boundline_core.api import BoundlineError, Workspace, write_atomically
from boundline_plugins._shared.sessions.queue import Queue
from boundline_plugins.commands.queue import branches
from boundline_plugins.commands.queue.jobs import Result, failing_alone


def take_in(session: str, result: Result, workspace: Workspace, queue: Queue, *, push: bool) -> None:
    for suffix, content in ((".bundle", result.bundle), (".zip", result.packed)):
        if content is not None:
            write_atomically(queue.file(session, suffix), content)
    error = result.error
    try:
        with failing_alone():
            _take_journal(session, workspace, queue)
            _take_branch(session, workspace, queue, push=push)
    except BoundlineError as failure:
        error = failure

    if error and error.code != "workspace_locked":  # whoever holds the session goes on with it
        with contextlib.suppress(BoundlineError):  # a damaged journal says so itself
            problem = {"code": error.code, "message": str(error), "next_command": error.next_command}
            seq = workspace.status(session).seq
            queue.update(session, problem=problem | {"exit_code": error.exit_code, "seq": seq})
    queue.update(session, running=False)


def _take_journal(session: str, workspace: Workspace, queue: Queue) -> None:
    if not (packed := queue.file(session, ".zip")).exists():
        return
    try:
        workspace.history.unpack(packed.read_bytes())
    except BoundlineError as error:
        if error.code != "transfer_refused":
            raise
        queue.file(session, ".bundle").unlink(missing_ok=True)  # what was said here meanwhile stands
    packed.unlink()


def _take_branch(session: str, workspace: Workspace, queue: Queue, *, push: bool) -> None:
    status, entry, bundle = workspace.status(session), queue.get(session), queue.file(session, ".bundle")
    if entry and status.branch and status.commit != entry.commit:
        name = branches.deliver(status, entry, bundle, queue) if bundle.exists() else status.branch
        queue.update(session, branch=name, commit=status.commit, problem=None)
    bundle.unlink(missing_ok=True)

    entry = queue.get(session)
    if entry and status.branch and status.unlanded and push and entry.pushed != entry.commit:
        name = branches.push(status, entry, queue)
        queue.update(session, pushed=entry.commit, pushed_as=name, problem=None)
    elif entry and entry.problem and entry.problem["code"] == "push_failed":  # the result itself stands
        queue.update(session, problem=None)
