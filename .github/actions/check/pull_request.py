"""The pull request that an event is about."""

import re
from typing import NamedTuple

import runner


class PullRequest(NamedTuple):
    number: int
    base: str
    head: str


def from_event() -> PullRequest:
    """Refuse other events, as their jobs have secrets or a write token, and the check runs untrusted code."""
    name, event = runner.event_name(), runner.event()
    if name == "pull_request":
        request = event["pull_request"]
        return PullRequest(request["number"], request["base"]["sha"], request["head"]["sha"])
    if name == "merge_group":
        group = event["merge_group"]
        if not (number := re.search(r"/pr-(\d+)-[0-9a-f]+$", group["head_ref"])):
            raise runner.ActionError("The merge queue's branch does not name a pull request.")
        return PullRequest(int(number[1]), group["base_sha"], group["head_sha"])
    raise runner.ActionError(
        f"This action runs a pull request's tests, so it does not run on `{name}`. "
        "Start the workflow with `on: pull_request` or `on: merge_group`."
    )
