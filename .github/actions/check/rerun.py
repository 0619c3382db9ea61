"""The step that runs a pull request's check again, so that it reads the new answers.

A run that a comment starts belongs to the default branch, and cannot change the pull request's status.
A re-run of the pull request's own run can, and keeps that run's limits, such as a fork's read-only token.
"""

import os
import time
import urllib.parse
from typing import Any

import runner
from github import ApiError, GitHub

LONGEST_PAUSE = 30  # seconds between two looks at a run that is under way


def main() -> int:
    github = GitHub()
    user, head = _who_and_where(github)
    if github.can_write(user) is False:  # in doubt, a run too many does no harm
        runner.annotate("notice", f"Nothing was run again, as {user} has no write access.")
        return 0
    runs = _latest_runs(github, head)
    if not runs:
        runner.annotate(
            "notice", f"The workflow has no run for {head[:12]} yet. Its first reads the answers."
        )
    for run in runs:
        _rerun(github, run)
    return 0


def _who_and_where(github: GitHub) -> tuple[str, str]:
    """Return the login of whoever answered, and the pull request's head commit."""
    name, event = runner.event_name(), runner.event()
    if name == "workflow_run":
        return event["workflow_run"]["actor"]["login"], event["workflow_run"]["head_sha"]
    if name == "issue_comment" and "pull_request" in event["issue"]:
        return event["sender"]["login"], github.get(f"pulls/{event['issue']['number']}")["head"]["sha"]
    raise runner.ActionError(
        "Run this on `workflow_run`, or on `issue_comment` with `if: github.event.issue.pull_request`."
    )


def _latest_runs(github: GitHub, head: str) -> list[Any]:
    """Return one run for each branch, as two pull requests can have the same head commit."""
    workflow = urllib.parse.quote(os.environ["ACTION_WORKFLOW"].strip().rpartition("/")[2])
    runs = github.items(
        f"actions/workflows/{workflow}/runs", "workflow_runs", event="pull_request", head_sha=head
    )
    latest = {}
    for run in sorted(runs, key=lambda run: run["id"]):
        latest[(run["head_repository"] or {}).get("id"), run["head_branch"]] = run
    return list(latest.values())


def _rerun(github: GitHub, run: Any) -> None:
    """Wait for a run that is under way, as it may have read the comments already. A later attempt has not."""
    path, attempt, seconds = f"actions/runs/{run['id']}", run["run_attempt"], 1
    while run["status"] != "completed" and run["run_attempt"] == attempt:
        time.sleep(seconds)
        run, seconds = github.get(path), min(2 * seconds, LONGEST_PAUSE)
    if run["conclusion"] == "action_required":
        runner.annotate("notice", f"The check waits for approval to run: {run['html_url']}")
        return
    if run["run_attempt"] == attempt:
        try:
            github.post(f"{path}/rerun")
        except ApiError:
            if github.get(path)["run_attempt"] == attempt:  # otherwise another answer's job was quicker
                raise
    runner.annotate("notice", f"The check runs again: {run['html_url']}")
