"""Why a provider has no reply. The run pauses, unless the core finds another try worth its while."""

from boundline_core.api import ModelError

ANOTHER_MODEL = "boundline run --model PROVIDER:NAME"


def paused(code: str, message: str, next_command: str = "boundline run") -> ModelError:
    return ModelError(message, code=code, next_command=next_command)


def too_slow(who: str, seconds: float, *, retry_after: float | None = None) -> ModelError:
    return ModelError(
        f"{who} did not finish its reply in {seconds:g} s.",
        code="provider_timeout",
        next_command=f"boundline run --request-timeout {2 * seconds:g}",
        retry_after=retry_after,
        billed=True,
    )


def silent(who: str, seconds: float) -> ModelError:
    return ModelError(
        f"{who} sent nothing for {seconds:g} s.",
        code="provider_timeout",
        next_command=f"boundline config set --scope global silence_timeout {2 * seconds:g}",
        retry_after=0,
        billed=True,
    )


def malformed(who: str, problem: str) -> ModelError:
    message = f"{who} sent no usable reply: {problem.rstrip('.')}."
    return ModelError(message, code="provider_malformed", retry_after=0, billed=True)


def declined(reason: str, *, billed: bool = True) -> ModelError:
    message = f"The model declined to answer: {reason[:500].rstrip('.')}."
    return ModelError(message, code="provider_error", next_command=ANOTHER_MODEL, billed=billed)
