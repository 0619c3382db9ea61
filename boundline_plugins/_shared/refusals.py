"""What a server's refusal means, in whichever words it comes."""

import contextlib
import json
import re
import time
from collections.abc import Callable, Mapping
from typing import Any

from boundline_core.api import ModelError
from boundline_plugins._shared.servers import Server

QUOTA_WAIT = 300  # seconds; above the default `max_wait`, so that waiting for a quota is opt-in

OVERFLOW = (
    r"context_length_exceeded|exceed_context_size|maximum (context|prompt) length|prompt is too long"
    r"|exceeds? (the )?(available |model's |maximum )*context|input token count.{0,40}exceeds"
    r"|context (length|window) of only|request.too.large"
)
_QUOTA = (
    r"insufficient.(quota|balance|credits)|billing_(error|hard_limit|not_active)|spend(ing)?.(limit|cap)"
    r"|credit balance|credits are depleted|usage limits|per.?day"
)
_BAD_KEY = r"API_KEY_INVALID|API key (not valid|expired)|invalid_api_key|authentication_error"
_NO_TOOLS = (
    r"not support (tools|tool use|function call)|(tools|tool use|(function|tool).calling)\W* (is|are) not "
    r"(supported|enabled)|no endpoints found that support tool|enable-auto-tool-choice|requires --jinja"
)
_BUSY = r"overloaded|rate.limit"


class Refusal(Exception):
    """An error from a server: with an HTTP status, or inside a reply that began with 200."""

    def __init__(self, body: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> None:
        self.text = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
        with contextlib.suppress(ValueError, RecursionError):
            body = json.loads(self.text)
        error = body[0] if isinstance(body, list) and body else body
        if isinstance(error, dict):
            error = error.get("error") or error
        details = error if isinstance(error, dict) else {"message": error}
        self.message = " ".join(str(details.get("message") or self.text).split())
        self.began = status == 200
        code = details.get("code")
        self.status: int = code if self.began and type(code) is int else status
        self._headers = headers or {}

    def says(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self.message, re.IGNORECASE) or re.search(pattern, self.text, re.IGNORECASE)

    @property
    def retry_after(self) -> float:
        """The seconds that the headers ask for, or 0."""
        from email.utils import parsedate_to_datetime

        readings: list[Callable[[], float]] = [
            lambda: float(self._headers["retry-after-ms"]) / 1000,
            lambda: float(self._headers["retry-after"]),
            lambda: round(parsedate_to_datetime(self._headers["retry-after"]).timestamp() - time.time()),
        ]
        for reading in readings:
            with contextlib.suppress(KeyError, ValueError, OverflowError):
                if 0 < (seconds := reading()) < 1e9:
                    return seconds
        return 0

    def explain(self, server: Server, mask: Callable[[str], str]) -> ModelError:
        how = "sent an error for a reply" if self.began else f"answered HTTP {self.status}"
        said = f"{server} {how}: {mask(self.message)[:500].rstrip('.') or 'no reason given'}."

        def error(
            code: str, note: str = "", then: str = "boundline run", wait: float | None = None
        ) -> ModelError:
            message = f"{said} {note}".strip()
            return ModelError(message, code=code, next_command=then, retry_after=wait, billed=self.began)

        if self.status == 413 or self.says(OVERFLOW):
            return error("context_overflow")
        if self.status == 402 or self.says(_QUOTA) or (self.status == 429 and self.retry_after > QUOTA_WAIT):
            note = "The quota is used up. `--max-wait` says how long a run waits for it."
            return error("provider_quota", note, wait=self.retry_after or QUOTA_WAIT)
        if self.status in (401, 403) or self.says(_BAD_KEY):
            note = f"Check {server.key_variable}." if server.key_variable else ""
            return error("provider_refused_key", note, server.if_refused)
        if self.says(_NO_TOOLS):
            return error("tools_unsupported", then="boundline run --worker rewrite --planner direct")
        if self.says("error parsing tool call"):
            return error("provider_malformed", wait=0)
        if self.status in (408, 409, 429) or (self.status >= 500 and self.status != 501) or self.says(_BUSY):
            delay = self.says(r'"retryDelay": ?"(\d+(\.\d+)?)s"')
            return error("provider_busy", wait=self.retry_after or (float(delay[1]) if delay else 0))
        if self.began:
            return error("provider_malformed", wait=0)
        if self.status == 404 or self.says("model_not_found"):
            return error("provider_error", then=server.if_unknown)
        return error("provider_error")
