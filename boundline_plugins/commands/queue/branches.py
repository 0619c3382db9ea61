"""Bringing a result home as a branch, and pushing it. No branch of anybody else's is overwritten."""

import hashlib
import itertools
import os
import re
import subprocess
from pathlib import Path

from boundline_core.api import BoundlineError, Exit, Git, Status, top_of
from boundline_plugins._shared.secrets.patterns import masked
from boundline_plugins._shared.sessions.queue import Entry, Queue
from boundline_plugins._shared.sessions.queued_goals import RUN
from boundline_plugins._shared.wording import tail
from boundline_plugins.commands.queue.repositories import is_url

_LOGIN = re.compile(
    r"(GH|GITHUB|GITLAB|GLAB)_\w*TOKEN|GIT_(ASKPASS|SSH\w*|CONFIG_(COUNT|KEY_\d+|VALUE_\d+))|SSH_\w+"
)
_UNATTENDED = {
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
    "gc.auto": "0",
    "maintenance.auto": "false",
}


def git_for_remotes(folder: Path) -> Git:
    """Return git with this user's logins. It asks for none, and gives up on a server that says nothing."""
    logins = {name: value for name, value in os.environ.items() if _LOGIN.fullmatch(name)}
    return Git(folder, env={**logins, "GIT_TERMINAL_PROMPT": "0"}, settings=_UNATTENDED)


def require(
    done: subprocess.CompletedProcess[bytes], failure: str, code: str, next_command: str = RUN
) -> bytes:
    if done.returncode:
        cause = masked(tail(done.stderr.decode(errors="replace"), 5))
        raise BoundlineError(
            f"{failure}: {cause}", code=code, next_command=next_command, exit_code=Exit.REJECTED
        )
    return done.stdout


def free_name(git: Git, wanted: str, commit: str | None = None) -> str:
    """Return a name like `wanted` that no branch has, here or on a remote, unless it has just this commit."""
    taken: dict[str, str] = {}
    for line in os.fsdecode(
        git.output("for-each-ref", "--format=%(objectname) %(refname)") or b""
    ).splitlines():
        if ref := re.fullmatch(r"(\w+) refs/(?:heads|remotes/[^/]+)/(.+)", line):
            taken.setdefault(ref[2], ref[1])
    if any(wanted.startswith(f"{other}/") for other in taken):
        wanted = wanted.replace("/", "-")
    names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    return next(
        name
        for name in names
        if taken.get(name, commit) == commit and not any(other.startswith(f"{name}/") for other in taken)
    )


def home_of(repository: str | None, queue: Queue) -> Path:
    """Return where a repository's branches are on this machine. For a URL, the queue keeps a bare clone."""
    if repository and is_url(repository):
        name = re.sub(r"\W+", "-", repository.rstrip("/").removesuffix(".git"))[-40:].strip("-")
        return (
            queue.folder
            / "repositories"
            / f"{name}-{hashlib.sha256(repository.encode()).hexdigest()[:8]}.git"
        )
    return top_of(Path(repository) if repository else queue.folder.parent.parent)


def deliver(status: Status, entry: Entry, bundle: Path, queue: Queue) -> str:
    """Make a branch of the commit in a bundle, or move the goal's own to it. Return the branch's name."""
    home, commit = home_of(status.repository, queue), str(status.commit)

    def git(*arguments: str) -> bytes:
        failure = f"The result could not be brought to {home}"
        return require(git_for_remotes(home).run(*arguments), failure, "delivery_failed")

    if status.repository and is_url(status.repository):
        home.mkdir(parents=True, exist_ok=True)
        git("init", "--quiet", "--bare")
        git("config", "remote.origin.url", status.repository)
        git("fetch", "--quiet", "--prune", "origin", "+refs/heads/*:refs/remotes/origin/*")
    if bundle.stat().st_size:
        git("bundle", "unbundle", str(bundle))

    own = (
        git("for-each-ref", "--format=%(objectname)%(worktreepath)", f"refs/heads/{entry.branch}")
        if entry.branch
        else b""
    )
    if entry.branch and (present := os.fsdecode(own).strip()) in (entry.commit, commit):
        name = entry.branch
    else:
        name = free_name(Git(home), str(status.branch), commit)
        present = commit if Git(home).output("rev-parse", "--verify", "--quiet", f"refs/heads/{name}") else ""
    git("update-ref", "-m", "boundline", f"refs/heads/{name}", commit, present)
    return name


def push(status: Status, entry: Entry, queue: Queue) -> None:
    """Push a result to `origin`, where the branch is new or still has what was pushed last."""
    ref = f"refs/heads/{entry.branch}"
    hooks = ["--no-verify"] if status.repository and not entry.trusted else []
    options = (
        "--quiet",
        "--no-follow-tags",
        "--no-recurse-submodules",
        f"--force-with-lease={ref}:{entry.pushed or ''}",
    )
    done = git_for_remotes(home_of(status.repository, queue)).run(
        "push", *options, *hooks, "origin", f"{entry.commit}:{ref}"
    )
    failure = f"{entry.branch} was not pushed"
    if b"stale info" in done.stderr:
        failure += ", as origin has another branch of that name"
    require(done, failure, "push_failed", f"{RUN} --push")
