"""What a model's server has refused, remembered for as long as this process lives."""

import functools

import attrs

from boundline_plugins._shared.providers.refusals import Refusal

_CAP = r"max_?(completion_|output_?)?tokens"
_MAXIMUM = (
    r"(?:supports at most|less than or equal to|valid range of \w+ is \[1,|value <=|tokens: \d+ >) `?(\d+)"
    r"|to (\d+) \(exclusive\)"
)


@attrs.define
class Quirks:
    refused: set[str] = attrs.Factory(set)  # parameters, and ways of asking
    ceiling: int | None = None  # of a reply's tokens

    def cap(self, wanted: int | None) -> int | None:
        return wanted and min(wanted, self.ceiling or wanted)

    def lower_ceiling(self, refusal: Refusal, wanted: int | None) -> bool:
        """Whether the refusal names a maximum below what was wanted."""
        if not (wanted and refusal.says(_CAP) and (match := refusal.says(_MAXIMUM))):
            return False
        most = int(match[1] or int(match[2]) - 1)
        if not 0 < most < wanted:
            return False
        self.ceiling = most
        return True


@functools.cache
def quirks_of(address: str, model: str | None) -> Quirks:
    return Quirks()


def is_cap_too_high(refusal: Refusal, cap: int | None) -> bool:
    """Whether the cap is more than the server could ever write, so that leaving it out spends no more."""
    beyond = rf"{_CAP}.{{0,60}}(too (large|high|big)|exceed|greater than|out of range)"
    return bool(cap and refusal.says(rf"{beyond}|\b{cap} (in|for) the (completion|output)"))
