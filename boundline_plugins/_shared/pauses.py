"""Why a provider has no reply. The run pauses, and can be resumed."""

from boundline_core.api import BoundlineError, Exit


def paused(code: str, message: str, next_command: str = "boundline run") -> BoundlineError:
    return BoundlineError(message, code=code, next_command=next_command, exit_code=Exit.PAUSED)


def too_slow(who: str, seconds: float) -> BoundlineError:
    message = f"{who} did not finish its reply in {seconds:g} s."
    return paused("provider_timeout", message, f"boundline run --request-timeout {2 * seconds:g}")
