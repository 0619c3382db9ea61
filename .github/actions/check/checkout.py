"""Making sure that the job's checkout is the pull request, and finding what to compare it with."""

import os
from pathlib import Path

from pull_request import PullRequest
from runner import ActionError

from boundline_core.api import Git


def project_folder() -> Path:
    given = os.environ["ACTION_FOLDER"]
    folder = Path(os.environ["GITHUB_WORKSPACE"], given)
    if not folder.is_dir():
        raise ActionError(f"The input `working-directory` is {given!r}, and the checkout has no such folder.")
    return folder


def refuse_stored_token(folder: Path) -> None:
    """By default, actions/checkout leaves the token in git's settings, where any test could read it."""
    if Git(folder).output("config", "--local", "--includes", "--get-regexp", r"^http\..*extraheader$"):
        raise ActionError(
            "The checkout holds the job's token, which the pull request's tests could read. "
            "Give actions/checkout `persist-credentials: false`."
        )


def base_commit(folder: Path, request: PullRequest) -> str:
    """Return a merge commit's first parent. The event's base can be older, and would add others' commits."""
    git = Git(folder)
    head = (git.output("rev-parse", "--verify", "HEAD") or b"").decode().strip()
    if not head:
        raise ActionError(f"{folder} is in no git repository. Run actions/checkout before this action.")
    parents = _parents(git, head)
    if head == request.head:
        base = request.base
    elif parents[1:] == [request.head]:
        base = parents[0]
    else:
        raise ActionError(
            f"The checkout is at {head[:12]}, which is neither the pull request's head nor its merge commit. "
            "Give actions/checkout no `ref`."
        )
    if not git.output("merge-base", base, head):
        raise ActionError("The checkout does not reach the base. Give actions/checkout `fetch-depth: 0`.")
    return base


def _parents(git: Git, commit: str) -> list[str]:
    """Read them from the commit itself, as a shallow clone hides them from other commands."""
    header = (git.output("cat-file", "commit", commit) or b"").partition(b"\n\n")[0]
    return [line.split()[1].decode() for line in header.split(b"\n") if line.startswith(b"parent ")]
