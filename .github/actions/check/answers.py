"""The step that has the token: it finds out who has accepted which risks, and runs no other code."""

import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import comments
import pull_request
import runner
from github import ApiError, GitHub

# REST does not say whether a review was edited, and anyone with write access can edit anyone's words.
_DETAILS = """
query($id: ID!) {
  node(id: $id) {
    ... on Comment { lastEditedAt createdViaEmail }
    ... on PullRequestReview { authorCanPushToRepository }
    ... on PullRequestReviewComment { pullRequestReview { authorCanPushToRepository } }
  }
}
"""
_NO_ACCESS = "Its writer has no write access to this repository."
_SUBMITTED = ("APPROVED", "CHANGES_REQUESTED", "COMMENTED")


@dataclasses.dataclass
class Answers:
    accepted: dict[str, str] = dataclasses.field(default_factory=dict)  # for each risk's id, a login
    ignored: dict[str, str] = dataclasses.field(default_factory=dict)  # for a comment's address, why
    error: str = ""  # why the comments could not be read

    @classmethod
    def read(cls, file: Path) -> "Answers":
        return cls(**json.loads(file.read_bytes()))


def main() -> int:
    """If a request fails, nothing counts as accepted. A change with no risk can still pass."""
    number = pull_request.from_event().number
    try:
        answers = _collect(GitHub(), number)
    except ApiError as error:
        answers = Answers(error=str(error))
        runner.annotate("warning", f"No risk counts as accepted, as the comments could not be read. {error}")
    file = runner.new_folder() / "answers.json"
    file.write_text(json.dumps(dataclasses.asdict(answers)))
    runner.set_output("file", file)
    return 0


def _collect(github: GitHub, number: int) -> Answers:
    author = github.get(f"pulls/{number}")["user"]
    answers = Answers()
    for comment, review_state in _comments(github, number):
        if not comments.mentions_command(comment["body"] or ""):
            continue
        if reason := _why_ignored(github, comment, review_state, author):
            answers.ignored[comment["html_url"]] = reason
            continue
        for id in comments.accepted_ids(comment["body"]):
            answers.accepted.setdefault(id, comment["user"]["login"])
    return answers


def _comments(github: GitHub, number: int) -> Iterator[tuple[Any, str | None]]:
    """Yield each comment, review and review comment, with the state of the review that it belongs to."""
    for comment in github.items(f"issues/{number}/comments"):
        yield comment, None
    states = {}
    for review in github.items(f"pulls/{number}/reviews"):
        states[review["id"]] = review["state"]
        yield review, review["state"]
    for comment in github.items(f"pulls/{number}/comments"):
        review_id = comment["pull_request_review_id"]
        yield comment, None if review_id is None else states.get(review_id, "PENDING")


def _why_ignored(github: GitHub, comment: Any, review_state: str | None, author: Any) -> str | None:
    user = comment["user"]
    if not comments.accepted_ids(comment["body"]):
        return "The command must be alone on its line with a whole id, and neither quoted nor set as code."
    if review_state not in (None, *_SUBMITTED):
        return "Its review was dismissed, or is not submitted."
    if not user or user["type"] != "User":
        return "It is by a bot, or a deleted account."
    if author and user["id"] == author["id"]:
        return "It is by the pull request's author."
    can_write = github.can_write(user["login"])
    if can_write is False:
        return _NO_ACCESS
    details = github.query(_DETAILS, id=comment["node_id"])["node"]
    if details["lastEditedAt"]:
        return "It was edited. Post a new comment."
    if details["createdViaEmail"]:
        return "It came by email, where quoted text cannot always be told from the reply."
    return None if can_write else _why_not_by_a_writer(details.get("pullRequestReview") or details)


def _why_not_by_a_writer(review: Any) -> str | None:
    """Go by what a review tells any reader, as the token was refused the permission endpoint."""
    if "authorCanPushToRepository" not in review:
        return "The job's token may not ask who has write access. Post the line in a review."
    return None if review["authorCanPushToRepository"] else _NO_ACCESS
