"""Whether a failed request to a model is sent again, and after how long."""

from boundline_core.errors import BoundlineError, ModelError
from boundline_core.records.settings import Settings

FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 60  # seconds; a longer wait is a quota's, and no retry
_TRUSTED_WAITS = 5  # after so many, a server that keeps naming short waits is given longer ones


class Retries:
    """The failures of one request.

    A refusal costs nothing, so it is retried until `max_wait` is spent. `retries` limits the tries that
    are billed and, if the operator has set it, all others too.
    """

    def __init__(self, settings: Settings, *, is_count_explicit: bool) -> None:
        self._settings, self._is_count_explicit = settings, is_count_explicit
        self._waited = 0.0
        self._failures = self._counted = self._timeouts = 0

    def wait_after(self, error: BoundlineError) -> float | None:
        """Return the seconds until the next try, or None. If `max_wait` forbids it, the error says so."""
        if not isinstance(error, ModelError) or error.retry_after is None:
            return None
        named, left = error.retry_after, self._settings.max_wait - self._waited
        backoff = self._backoff(is_named=named > 0)
        if named <= LONGEST_BACKOFF:
            self._failures += 1
            self._counted += error.billed or self._is_count_explicit
        self._timeouts += error.code == "provider_timeout"
        if self._counted > self._settings.retries or self._timeouts > 1:
            return None
        if named > left or left < 0.001:
            if error.code == "provider_busy":
                need = f"It asks for a wait of {named:,g} s" if named else "It needs a longer wait"
                error.args = (f"{error} {need}, which `--max-wait` can allow.",)
            return None
        wait = max(named, min(backoff, left))
        self._waited += wait
        return wait

    def _backoff(self, *, is_named: bool) -> float:
        doublings = self._failures - _TRUSTED_WAITS if is_named else self._failures
        if doublings < 0:
            return 0
        return min(FIRST_BACKOFF * 2.0 ** min(doublings, 10), LONGEST_BACKOFF)
