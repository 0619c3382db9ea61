"""Bringing a result home as a branch, and pushing it. No branch of anybody else's is overwritten."""

import hashlib
import itertools
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from boundline_core.api import BoundlineError, Exit, Git, Status, top_of
from boundline_plugins._shared.secrets.patterns import masked
from boundline_plugins._shared.sessions.queue import Entry, Queue
from boundline_plugins._shared.sessions.queued_goals import RUN
from boundline_plugins._shared.text.wording import tail
from boundline_plugins.commands.queue.repositories import is_url

NOT_HOME = ("delivery_failed", "push_failed")  # the work is done, and only its branch is not where it belongs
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


def require(done: subprocess.CompletedProcess[bytes], failure: str, code: str) -> bytes:
    if done.returncode:
        raise _error(f"{failure}: {masked(tail(done.stderr.decode(errors='replace'), 5))}", code)
    return done.stdout


def _error(message: str, code: str) -> BoundlineError:
    again = f"{RUN} --push" if code == "push_failed" else RUN
    return BoundlineError(
        message, code=code, next_command=again, exit_code=Exit.PAUSED if code in NOT_HOME else Exit.REJECTED
    )


def known_branches(git: Git) -> dict[str, str]:
    """Return the commit of each branch, here or as last seen on a remote."""
    return _branches(git.output("show-ref") or b"")


def free_name(taken: Mapping[str, str], wanted: str, commit: str | None = None) -> str:
    """Return a name like `wanted` that is not taken, unless by just this commit."""
    if any(wanted.startswith(f"{other}/") for other in taken):
        wanted = wanted.replace("/", "-")
    for name in itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2))):
        if taken.get(name, commit) == commit and not any(other.startswith(f"{name}/") for other in taken):
            break
    return name


def _branches(listing: bytes) -> dict[str, str]:
    refs = re.findall(r"(?m)^(\w+)\s+refs/(?:heads|remotes/[^/]+)/(.+)", os.fsdecode(listing))
    return {name: commit for commit, name in reversed(refs)}  # a branch here counts before a remote's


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
        git(
            "fetch", "--quiet", "--prune", "--update-shallow", "origin", "+refs/heads/*:refs/remotes/origin/*"
        )
    if not home.is_dir():
        raise _error(f"The result could not be brought to {home}, which is gone.", "delivery_failed")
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
        name = free_name(known_branches(Git(home)), str(status.branch), commit)
        present = commit if Git(home).output("rev-parse", "--verify", "--quiet", f"refs/heads/{name}") else ""
    git("update-ref", "-m", "boundline", f"refs/heads/{name}", commit, present)
    return name


def push(status: Status, entry: Entry, queue: Queue) -> str:
    """Push a result to `origin`, as a new branch or over what was pushed last. Return its name there."""
    home, failure = home_of(status.repository, queue), f"{entry.branch} was not pushed"
    git = git_for_remotes(home)
    if not git.output("remote", "get-url", "origin"):
        raise _error(f"{failure}, as {home} is gone or has no remote named origin.", "push_failed")
    theirs = _branches(require(git.run("ls-remote", "--heads", "origin"), failure, "push_failed"))
    name = entry.pushed_as
    if not (name and theirs.get(name) == entry.pushed):
        name = free_name(theirs, str(entry.branch), entry.commit)
    options = [
        "--quiet",
        "--no-follow-tags",
        "--no-recurse-submodules",
        f"--force-with-lease=refs/heads/{name}:{theirs.get(name, '')}",
    ]
    require(git.run("push", *options, "origin", f"{entry.commit}:refs/heads/{name}"), failure, "push_failed")
    return name
