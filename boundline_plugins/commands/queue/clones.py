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
from boundline_plugins._shared.git.names import folder_name
from boundline_plugins._shared.sessions.queued_goals import RUN
from boundline_plugins.commands.queue import environment
from boundline_plugins.commands.queue.branches import git_for_remotes, require
from boundline_plugins.commands.queue.jobs import NOT_HERE, Job, Result, Source
from boundline_plugins.commands.queue.repositories import is_url, not_cloned

_OWN_FOLDERS = (".boundline", ".boundline/traces", ".boundline/checkpoints", ".boundline/running")


def run_in_clone(job: Job, source: Source, run: Callable[[Workspace, dict[str, Any]], Status]) -> Result:
    """Clone, take the session in, `run` it with its flags, and return it with its commit."""
    name = folder_name(source.location).strip(".") or "clone"
    with _scratch() as folder:
        top, error = folder / name, None
        _clone(source, top)
        workspace = Workspace(top / source.prefix, trust=job.is_trusted, clone_of=source.repository)
        try:
            workspace.history.unpack(source.packed)
            flags = dict(workspace.rules(session=job.session).layers["flag"])
            if not job.is_trusted:
                raise _untrusted(workspace, flags)
            environment.install(workspace, environment.installs_for(workspace))
            workspace.init()
            run(workspace, flags)
        except BoundlineError as stop:
            error = _without_clone(stop, top, source)
        except KeyboardInterrupt:
            pass
        try:
            status = workspace.status(job.session)
            return Result(error, workspace.history.pack(job.session), _bundle(top, status))
        except BoundlineError as failure:  # it did not get so far as to have the session
            return Result(error or failure)
        finally:
            with contextlib.suppress(BoundlineError, OSError):
                workspace.forget()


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
        clone(
            top,
            "checkout",
            "--quiet",
            *(("-B", source.branch) if source.branch else ("--detach",)),
            source.commit,
        )
    if (top / ".gitmodules").exists():
        clone(top, "submodule", "--quiet", "update", "--init", "--recursive")
    for key, value in {**source.author, "remote.origin.pushurl": "no-pushing-from-here"}.items():
        clone(top, "config", key, value)
    if not (top / source.prefix).is_dir():
        raise not_cloned(source.location, f"its commit has no folder {source.prefix}")
    if any((top / source.prefix / place).is_symlink() for place in _OWN_FOLDERS):
        raise not_cloned(source.location, "it has a link in the place of a folder of Boundline's")


def _untrusted(workspace: Workspace, flags: dict[str, Any]) -> BoundlineError:
    """Say what would run. Any repository may bring more, such as a linter's plugin, so every one waits."""
    installs = environment.installs_for(workspace)
    checks = [check.line for check in workspace.rules(**flags).settings.checks] or workspace.detected_checks()
    lines = [
        "The repository's own commands and tools run only once you trust it.",
        *(f"  install: {environment.describe(each, workspace.root)}" for each in installs),
        *(f"  check: {line}" for line in checks),
        *(str(each) for each in workspace.obstacles(**flags) if each.code == "untrusted"),
    ]
    return BoundlineError(
        "\n".join(lines), code="untrusted", next_command=f"{RUN} --trust", exit_code=Exit.WAITING
    )


def _without_clone(error: BoundlineError, top: Path, source: Source) -> BoundlineError:
    """Have an error name the repository, and not a clone that is about to go."""
    message, command = (text.replace(str(top), source.location) for text in (str(error), error.next_command))
    return BoundlineError(message, code=error.code, next_command=command, exit_code=error.exit_code)


def _bundle(top: Path, status: Status) -> bytes | None:
    """Return the session's commit as a git bundle. It is empty if the branch has no commit of its own."""
    if not (status.branch and status.commit):
        return None
    return Git(top).output("bundle", "create", "--quiet", "-", f"refs/heads/{status.branch}", "^HEAD") or b""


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
