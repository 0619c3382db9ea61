"""GitHub's API, for the repository that the workflow runs in."""

import http.client
import json
import os
import re
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator
from email.message import Message
from typing import Any

from runner import ActionError

ATTEMPTS = 3
LONGEST_WAIT = 60  # seconds
_NEXT_PAGE = re.compile(r'<([^>]+)>;\s*rel="next"')


class ApiError(ActionError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class GitHub:
    """A path starts after `/repos/OWNER/NAME/`. Whatever fails raises `ApiError`."""

    def __init__(self) -> None:
        self._api = os.environ["GITHUB_API_URL"]
        self._repository = f"{self._api}/repos/{os.environ['GITHUB_REPOSITORY']}"
        self._token = os.environ["ACTION_TOKEN"].strip()
        self._writers: dict[str, bool | None] = {}

    def get(self, path: str) -> Any:
        return self._request(f"{self._repository}/{path}")[0]

    def post(self, path: str) -> None:
        self._request(f"{self._repository}/{path}", {})

    def items(self, path: str, key: str | None = None, **query: str) -> Iterator[Any]:
        """Yield the items of every page. Some endpoints put the list under a `key`."""
        url = f"{self._repository}/{path}?{urllib.parse.urlencode({**query, 'per_page': 100})}"
        while True:
            page, headers = self._request(url)
            yield from page[key] if key else page
            if not (link := _NEXT_PAGE.search(headers.get("Link", ""))):
                return
            url = link[1]
            if not url.startswith(f"{self._api}/"):
                raise ApiError(f"The next page of {path} is not at {self._api}, so it was not read.")

    def query(self, graphql: str, **variables: object) -> Any:
        reply, _ = self._request(os.environ["GITHUB_GRAPHQL_URL"], {"query": graphql, "variables": variables})
        if errors := reply.get("errors"):
            raise ApiError(f"GitHub refused a GraphQL query: {errors[0]['message']}")
        return reply["data"]

    def can_write(self, login: str) -> bool | None:
        """Return whether the user has write access now, or None if this token may not know.

        A comment's `author_association` cannot tell, as it is MEMBER or COLLABORATOR for a reader too.
        """
        if login not in self._writers:
            self._writers[login] = self._ask_permission(login)
        return self._writers[login]

    def _ask_permission(self, login: str) -> bool | None:
        try:
            permission = self.get(f"collaborators/{urllib.parse.quote(login)}/permission")["permission"]
        except ApiError as error:
            if error.status == 404:
                return False
            if error.status == 403 and "rate limit" not in str(error):
                return None
            raise
        return permission in ("admin", "write")  # a maintainer has `write` here

    def _request(self, url: str, body: object = None, attempt: int = 1) -> tuple[Any, Message]:
        headers = {
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "User-Agent": "boundline",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), headers)
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        asked = f"{request.get_method()} {urllib.parse.urlsplit(url).path}"
        try:
            with urllib.request.urlopen(request, timeout=30) as response:
                return json.loads(response.read() or "null"), response.headers
        except urllib.error.HTTPError as refusal:
            error = ApiError(f"GitHub answered {refusal.code} to {asked}. {_advice(refusal)}", refusal.code)
            seconds = _seconds_to_wait(refusal, attempt)
        except (OSError, ValueError, http.client.HTTPException) as failure:
            error, seconds = ApiError(f"GitHub gave no usable answer to {asked}: {failure}."), attempt
        if seconds is None or seconds > LONGEST_WAIT or attempt == ATTEMPTS:
            raise error
        time.sleep(seconds)
        return self._request(url, body, attempt + 1)


def _seconds_to_wait(refusal: urllib.error.HTTPError, attempt: int) -> int | None:
    """Return None if another try would not help."""
    if (seconds := refusal.headers.get("Retry-After", "")).isdecimal():
        return int(seconds)
    return attempt if refusal.code >= 500 else None


def _advice(refusal: urllib.error.HTTPError) -> str:
    headers = refusal.headers
    if headers.get("X-RateLimit-Remaining") == "0" and (reset := headers.get("X-RateLimit-Reset")):
        return f"The rate limit is used up until {time.strftime('%H:%M', time.gmtime(int(reset)))} UTC."
    try:
        message = f"{json.load(refusal)['message'].rstrip('.')}."
    except (OSError, ValueError, LookupError, TypeError):  # a proxy's page, say
        message = f"{refusal.reason}."
    if message.startswith("Resource not accessible") and (
        needed := headers.get("X-Accepted-GitHub-Permissions")
    ):
        return f"{message} The job's `permissions` must include {needed}."
    return message
