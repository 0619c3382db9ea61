"""What a server's refusal means, in whichever words it comes."""

import contextlib
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from boundline_core.api import ModelError
from boundline_plugins._shared.providers.errors import ANOTHER_MODEL
from boundline_plugins._shared.providers.retry_after import named_wait
from boundline_plugins._shared.providers.servers import Server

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
_BUSY = r"overloaded|rate.limit|too.many.requests"
_POLICY = (
    r'invalid_prompt|"code": ?"\w+_policy"|policy.?violation|(content|usage|safety|management).?polic(y|ies)'
    r"|content.?filter|\bflagged\b|moderation_blocked|prohibited.content"
)
_DAILY_AT_GOOGLE = r'"quotaId": ?"\w*PerDay'  # which names a wait of seconds all the same
#: The HTTP status that the code or type of an error inside a stream stands for.
_STATUSES = {
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
    "server_error": 500,
    "api_error": 500,
    "service_unavailable_error": 503,
    "permission_error": 403,
    "not_found_error": 404,
    "invalid_request_error": 400,
    "data_residency_mismatch": 400,
}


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
        self.status = _status_in(details) if self.began else status
        self.headers = headers or {}
        self.follows_output = False  # the model had begun to write, and that is paid for

    def says(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self.message, re.IGNORECASE) or re.search(pattern, self.text, re.IGNORECASE)

    def explain(self, server: Server, mask: Callable[[str], str]) -> ModelError:
        """Return the error that tells the core whether to ask again, and what to count as spent."""
        how = "sent an error for a reply" if self.began else f"answered HTTP {self.status}"
        answer = f"{server} {how}: {mask(self.message)[:500].rstrip('.') or 'no reason given'}."
        named = named_wait(self.headers, self.text)

        def error(
            code: str, note: str = "", then: str = "boundline run", wait: float | None = None
        ) -> ModelError:
            message = f"{answer} {note}".strip()
            billed = self.follows_output or code == "provider_malformed"
            return ModelError(message, code=code, next_command=then, retry_after=wait, billed=billed)

        is_limited = self.status == 429 or self.says(_BUSY)
        if self.status == 413 or self.says(OVERFLOW):
            return error("context_overflow")
        if self.says(_POLICY) and not is_limited:
            return error("provider_error", "Its policy forbids this request.", ANOTHER_MODEL)
        if self.status == 402 or self.says(_QUOTA) or (is_limited and named > QUOTA_WAIT):
            note = "The quota is used up. `--max-wait` says how long a run waits for it."
            wait = max(named, QUOTA_WAIT) if self.says(_DAILY_AT_GOOGLE) else named or QUOTA_WAIT
            return error("provider_quota", note, wait=wait)
        if self.status in (401, 403) or self.says(_BAD_KEY):
            note = f"Check {server.key_variable}." if server.key_variable else ""
            return error("provider_refused_key", note, server.if_refused)
        if self.says(_NO_TOOLS):
            return error("tools_unsupported", then="boundline run --worker rewrite --planner direct")
        if self.says("error parsing tool call|failed to parse (input|tool call)"):
            return error("provider_malformed", wait=0)
        is_failing = self.status in (408, 409) or (self.status >= 500 and self.status != 501)
        if is_limited or is_failing or (self.began and named):
            return error("provider_busy", wait=named)
        if self.status == 404 or self.says("model_not_found"):
            return error("provider_error", then=server.if_unknown)
        if self.status == 200:
            return error("provider_malformed", wait=0)
        return error("provider_error")


def _status_in(details: Mapping[str, Any]) -> int:
    """Return the status that an error inside a stream names or stands for, or else 200."""
    for name in ("code", "type"):
        value = str(details.get(name))
        if re.fullmatch(r"[45]\d\d", value):
            return int(value)
        if value in _STATUSES:
            return _STATUSES[value]
    return 200
