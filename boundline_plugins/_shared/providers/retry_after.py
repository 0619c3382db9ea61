"""Reading how long a server asks to be left alone."""

import contextlib
import re
import time
from collections.abc import Mapping

_UNITS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}  # by how their names begin
_NUMBER = r"\d+(?:\.\d+)?"
_AMOUNT = rf"({_NUMBER}) ?(ms|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)(?![a-z])"
_IN_WORDS = (
    r"(?:(?:try|retry)(?:ing)?(?: again)?|resets?|available(?: again)?|wait)(?: in| after| for)?:? "
    rf"(?:about |approximately |~)?(?P<amounts>(?:{_AMOUNT}(?:,? and |,? )?)+)"
)
_IN_A_FIELD = rf'"retry[-_]?(?:after|delay)[-_]?(ms|seconds)?": ?"?({_NUMBER})(ms|s)?["\s,}}]'
_LONGEST = 1e9


def named_wait(headers: Mapping[str, str], body: str) -> float:
    """Return the seconds that the headers ask for, or else the body's fields or words. 0 if none does."""
    for seconds in (*_in_headers(headers), max(_in_fields(body), _in_words(body))):
        if 0 < seconds < _LONGEST:
            return seconds
    return 0


def _in_headers(headers: Mapping[str, str]) -> list[float]:
    from email.utils import parsedate_to_datetime

    readings = []
    for name, unit in {"retry-after-ms": 0.001, "x-ms-retry-after-ms": 0.001, "retry-after": 1}.items():
        with contextlib.suppress(KeyError, ValueError):
            readings.append(float(headers[name]) * unit)
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        readings.append(round(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()))
    return readings


def _in_fields(body: str) -> float:
    """Such as Google's `"retryDelay": "2s"`, or the headers that an error in a stream carries along."""
    match = re.search(_IN_A_FIELD, body, re.IGNORECASE)
    if not match:
        return 0
    is_in_milliseconds = "ms" in ((match[1] or "").lower(), match[3])
    return float(match[2]) / (1000 if is_in_milliseconds else 1)


def _in_words(body: str) -> float:
    """Such as "try again in 1m24.5s", or "retry after 20 seconds"."""
    match = re.search(_IN_WORDS, body.lower())
    seconds = 0.0
    for number, unit in re.findall(_AMOUNT, match["amounts"] if match else ""):
        seconds += float(number) * next(size for name, size in _UNITS.items() if unit.startswith(name))
    return seconds
