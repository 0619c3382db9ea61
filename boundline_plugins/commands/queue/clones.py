"""Running a goal in a clone that lasts for one job."""

import contextlib
import fcntl
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import platformdirs

from boundline_core.api import BoundlineError, Exit, Git, Status, Workspace
from boundline_plugins._shared.sessions.queued_goals import RUN
from boundline_plugins.commands.queue import environment
from boundline_plugins.commands.queue.branches import git_for_remotes, require
from boundline_plugins.commands.queue.jobs import NOT_HERE, Job, Result, Source
from boundline_plugins.commands.queue.repositories import is_url

_OWN_FOLDERS = (".boundline", ".boundline/traces", ".boundline/checkpoints", ".boundline/running")


def run_in_clone(job: Job, source: Source, run: Callable[[Workspace, dict[str, Any]], Status]) -> Result:
    """Clone, take the session in, `run` it with its flags, and return it with its commit."""
    name = source.location.rstrip("/").rpartition("/")[2].removesuffix(".git").strip(".") or "clone"
    with _scratch() as folder:
        top = folder / name
        _clone(source, top)
        if any((top / source.prefix / place).is_symlink() for place in _OWN_FOLDERS):
            message = f"{source.location} has a link in the place of a folder of Boundline's."
            raise BoundlineError(message, code="clone_failed", next_command=RUN, exit_code=Exit.REJECTED)
        workspace = Workspace(top / source.prefix, trust=job.is_trusted, clone_of=source.repository)
        error = None
        try:
            workspace.history.unpack(source.packed)
            flags = dict(workspace.rules(session=job.session).layers["flag"])
            _prepare(workspace, flags, is_trusted=job.is_trusted)
            try:
                run(workspace, flags)
            except BoundlineError as stop:
                error = stop
            except KeyboardInterrupt:
                pass
            return Result(
                error, workspace.history.pack(job.session), _bundle(top, workspace.status(job.session))
            )
        finally:
            _forget(workspace)


def _clone(source: Source, top: Path) -> None:
    origin = source.location
    if source.bundle:
        (bundle := top.with_name(".bundle")).write_bytes(source.bundle)
        origin = str(bundle)
    elif not is_url(origin) and (
        not Path(origin).is_dir()
        or Git(Path(origin)).run("cat-file", "-e", f"{source.commit}^{{commit}}").returncode
    ):
        raise BoundlineError(
            f"{origin} does not have the commit {source.commit}.", code=NOT_HERE, next_command=RUN
        )

    def clone(folder: Path, *arguments: str) -> None:
        require(
            git_for_remotes(folder).run(*arguments), f"{source.location} could not be cloned", "clone_failed"
        )

    clone(top.parent, "clone", "--quiet", "--no-hardlinks", "--origin=origin", "--", origin, top.name)
    if source.commit:
        clone(top, "reset", "--quiet", "--hard", source.commit)
    if (top / ".gitmodules").exists():
        clone(top, "submodule", "--quiet", "update", "--init", "--recursive")
    for key, value in {**source.author, "remote.origin.pushurl": "no-pushing-from-here"}.items():
        clone(top, "config", key, value)


def _prepare(workspace: Workspace, flags: dict[str, Any], *, is_trusted: bool) -> None:
    """Install the packages and detect the checks. Without trust, only what the operator typed may run."""
    installs = environment.installs_for(workspace)
    if not is_trusted:
        claims = [f"install: {environment.describe(each, workspace.root)}" for each in installs]
        if not (flags.get("checks") or workspace.rules().settings.checks):
            claims += [f"check: {line}" for line in workspace.detected_checks()]
        for obstacle in workspace.obstacles(**flags):
            claims += map(str.strip, str(obstacle).splitlines()[1:]) if obstacle.code == "untrusted" else ()
        if claims:
            message = "\n  ".join(["The repository's own commands run only once you trust it:", *claims])
            raise BoundlineError(
                message, code="untrusted", next_command=f"{RUN} --trust", exit_code=Exit.WAITING
            )
    environment.install(workspace, installs)
    workspace.init()


def _bundle(top: Path, status: Status) -> bytes | None:
    """Return the session's commit as a git bundle. It is empty if the branch has no commit of its own."""
    if not (status.branch and status.commit):
        return None
    return Git(top).output("bundle", "create", "--quiet", "-", f"refs/heads/{status.branch}", "^HEAD") or b""


def _forget(workspace: Workspace) -> None:
    """Delete what this user's folders hold for a clone that is about to go."""
    with contextlib.suppress(BoundlineError, OSError):
        workspace.forget()


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    """Yield a new folder, and delete it afterwards. Those that dead jobs have left go first."""
    clones = platformdirs.user_cache_path("boundline").resolve() / "clones"
    clones.mkdir(0o700, parents=True, exist_ok=True)
    with (clones / ".lock").open("a") as turn, contextlib.ExitStack() as held:
        fcntl.flock(turn, fcntl.LOCK_EX)
        for lock in clones.glob("*/.lock"):
            with contextlib.suppress(OSError), lock.open("rb") as stale:
                fcntl.flock(stale, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(lock.parent, ignore_errors=True)
        folder = Path(tempfile.mkdtemp(dir=clones))
        fcntl.flock(held.enter_context((folder / ".lock").open("a")), fcntl.LOCK_EX)
        held.callback(shutil.rmtree, folder, ignore_errors=True)
        fcntl.flock(turn, fcntl.LOCK_UN)
        yield folder
