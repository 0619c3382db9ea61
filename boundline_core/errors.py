"""What can go wrong, and the exit code that tells it."""

import contextlib
import enum
import errno
import itertools
from collections.abc import Collection, Iterable, Iterator
from typing import Any

CHECKOUT_MOVED = "checkout_moved"


class Exit(enum.IntEnum):
    """The exit codes of the command line."""

    DONE = 0
    REJECTED = 1
    BAD_INPUT = 2
    WAITING = 3
    PAUSED = 4
    BUG = 70
    INTERRUPTED = 130


class BoundlineError(Exception):
    """A refusal for the operator: its cause, a stable code, and what to type next."""

    def __init__(
        self, message: str, *, code: str, next_command: str, exit_code: Exit = Exit.BAD_INPUT
    ) -> None:
        super().__init__(message)
        self.code = code
        self.next_command = next_command
        self.exit_code = exit_code

    def __reduce__(self) -> tuple[Any, ...]:
        """Let it cross to another process. Otherwise pickle calls `__init__` with the message alone."""
        return _without_init, (type(self), *self.args), vars(self)


def _without_init(cls: type[BaseException], *args: object) -> BaseException:
    return cls.__new__(cls, *args)


class GuardianPause(BoundlineError):
    """A guardian's finding has paused the run."""

    def __init__(self, message: str, *, code: str, guardian: str) -> None:
        super().__init__(message, code=code, next_command="boundline run", exit_code=Exit.PAUSED)
        self.guardian = guardian


class ModelError(BoundlineError):
    """A provider has no reply. The run pauses, unless asking again after `retry_after` seconds may help.

    With a `retry_after` of 0 the core chooses the wait. A request that is `billed` counts in the budget.
    """

    def __init__(
        self,
        message: str,
        *,
        code: str,
        next_command: str = "boundline run",
        retry_after: float | None = None,
        billed: bool = False,
    ) -> None:
        super().__init__(message, code=code, next_command=next_command, exit_code=Exit.PAUSED)
        self.retry_after = retry_after
        self.billed = billed


class EffectError(Exception):
    """An effect was refused or could not be done. The message is meant for the worker."""

    index: int | None = None  # of the revision at fault, if several were to be applied together

    def __init__(self, message: str, *, code: str = "effect_refused") -> None:
        super().__init__(message)
        self.code = code  # `context_overflow` or `limit_reached`, if a request was too long or too many


class Suspend(BaseException):
    """Unwinds a run to the engine. Not an `Exception`, so that no plugin swallows it."""

    def __init__(self, error: BoundlineError) -> None:
        super().__init__(error)
        self.error = error


class Diverged(BaseException):
    """What is asked for on resume is not what the journal recorded, so replay cannot go on."""


def error_of(stop: Suspend | BoundlineError) -> BoundlineError:
    return stop.error if isinstance(stop, Suspend) else stop


def suspend(exit_code: Exit, code: str, message: str, next_command: str = "boundline run") -> Suspend:
    return Suspend(BoundlineError(message, code=code, next_command=next_command, exit_code=exit_code))


def checkout_lost() -> Suspend:
    """Return the pause to raise when the private checkout has been deleted."""
    return suspend(Exit.PAUSED, "checkout_lost", "The checkout was deleted. It can be made again.")


def checkout_moved() -> Suspend:
    """Return the pause after `Copies.move`, from which a command goes on by itself."""
    return suspend(Exit.PAUSED, CHECKOUT_MOVED, "The checkout's path may be at fault, so it moves.")


def raise_first(errors: Iterable[BoundlineError]) -> None:
    for error in errors:
        raise error


@contextlib.contextmanager
def pausing_when_full() -> Iterator[None]:
    """A full disk is nobody's fault, and nothing may be skipped or rejected because of it."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        message = (
            f"The disk is full ({error.strerror}). Nothing is lost. To make room, "
            "`boundline checkpoint prune` frees the checkouts, and what finished sessions hold."
        )
        raise suspend(Exit.PAUSED, "disk_full", message) from error


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown name."""
    import difflib

    known = sorted(choices)
    if close := difflib.get_close_matches(word.lower(), known, n=1):
        return f" Did you mean {close[0]!r}?"
    return f" Known: {', '.join(known)}." if known else ""


def some(names: Collection[str], most: int = 5) -> str:
    """The first few of `names`, for a sentence."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(itertools.islice(names, most)) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
