"""What is sent along with a job that runs in a clone."""

import os
from pathlib import Path

from boundline_core.api import (
    BoundlineError,
    CheckoutSynced,
    Exit,
    Git,
    Workspace,
    prefix_of,
    read_head,
    top_of,
)
from boundline_plugins._shared.sessions.queued_goals import RUN
from boundline_plugins.commands.queue.branches import require
from boundline_plugins.commands.queue.jobs import NOT_HERE, Job, Result, Source
from boundline_plugins.commands.queue.repositories import is_url, not_cloned


def for_clone(job: Job, workspace: Workspace) -> Job:
    """Return the job with its session and its repository, for a machine that may have neither."""
    status, is_trusted = workspace.status(job.session), job.is_trusted
    if not status.repository:
        if not workspace.rules(session=job.session).settings.branch:
            message = "This goal goes on from the files in your folder, so it cannot run on another machine."
            raise BoundlineError(message, code="local_only", next_command=RUN, exit_code=Exit.PAUSED)
        if is_trusted:  # as a run here would have it, for the landing
            Workspace(workspace.root, trust=True).require_trust("", RUN)
        flags = workspace.rules(session=job.session).layers["flag"]
        is_trusted = is_trusted or all(each.code != "untrusted" for each in workspace.obstacles(**flags))

    syncs = CheckoutSynced.among(workspace.history.events(job.session)) if status.checkout else []
    location, prefix = status.repository or str(workspace.root), ""
    commit, branch = (syncs[-1].head.commit, syncs[-1].head.branch) if syncs else (None, None)
    folder = workspace.root
    if not is_url(location):
        folder = Path(location)
        if not os.path.isdir(folder):  # noqa: PTH112
            raise not_cloned(location, "there is no such folder")
        if not (
            head := os.fsdecode(Git(folder).output("rev-parse", "--quiet", "--verify", "HEAD") or b"").strip()
        ):
            raise not_cloned(location, "it has no commit, or is no git repository that you can read")
        top = top_of(folder)
        location, prefix, commit = str(top), prefix_of(folder, top), commit or head
        branch = branch if syncs else read_head(folder).branch

    packed = workspace.history.pack(job.session, with_rules=not status.repository)
    source = Source(location, prefix, commit, branch, packed, status.repository, _author(folder))
    return job._replace(place=source, is_trusted=is_trusted)


def with_bundle(job: Job, result: Result) -> Job | None:
    """Return the job with the repository itself, if it came back from a machine that lacks its path."""
    source = job.place
    if not (result.error and result.error.code == NOT_HERE and isinstance(source, Source)) or source.bundle:
        return None
    done = Git(Path(source.location)).run("bundle", "create", "--quiet", "-", "HEAD", "--tags")
    bundle = require(done, f"{source.location} could not be sent", "clone_failed")
    return job._replace(place=source._replace(bundle=bundle))


def _author(folder: Path) -> dict[str, str]:
    found = {key: Git(folder).output("config", key) for key in ("user.name", "user.email")}
    return {key: os.fsdecode(value).strip() for key, value in found.items() if value}
