"""What an exception says about why a test failed."""

from __future__ import annotations

import inspect
import re
import traceback
from typing import Any, Iterator  # noqa: UP035

_SIGNATURE = re.compile(
    r"\(\) (got an unexpected keyword|got multiple values|got some positional-only|missing \d+ required"
    r"|takes .*argument)"
)
_WRONG_VALUE = re.compile(r"'(NoneType|object|bool|int|float|str|bytes|list|tuple|set|dict)' object has no")


def wants(error: BaseException | None) -> list[list[str]]:
    """For each name or signature that was missing, the files that asked for it, outermost first.

    A missing import or fixture lists no file: it shows nothing, whoever asked.
    """
    found: list[list[str]] = []
    for each in _chain(error):
        frames = [frame.f_code for frame, _ in traceback.walk_tb(each.__traceback__)]
        text = str(each.args[0]) if each.args and isinstance(each.args[0], str) else ""
        if isinstance(each, ImportError) or type(each).__name__ == "FixtureLookupError":
            found.append([])
        elif isinstance(each, (NameError, AttributeError)) and not _WRONG_VALUE.match(text):
            found.append([code.co_filename for code in frames if not code.co_name.startswith("__getattr")])
        elif isinstance(each, TypeError) and _SIGNATURE.search(text):
            forwards = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS  # as a decorator's wrapper does
            found.append([code.co_filename for code in frames if not code.co_flags & forwards])
    return found


def skipped_at(error: BaseException | None) -> str:
    """The stack of the call that skipped a test, if one did."""
    skips = [each for each in _chain(error) if type(each).__name__ in ("Skipped", "SkipTest", "XFailed")]
    return "".join(traceback.format_tb(skips[-1].__traceback__)) if skips else ""


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """The error, with its causes and the members of a group."""
    waiting: list[Any] = [error]
    seen = set()
    while waiting:
        each = waiting.pop()
        if isinstance(each, BaseException) and id(each) not in seen:
            seen.add(id(each))
            yield each
            waiting.append(each.__cause__ if each.__suppress_context__ else each.__context__)
            if type(each).__name__.endswith("ExceptionGroup"):
                waiting += getattr(each, "exceptions", ())
            elif type(each).__module__ == "doctest":
                waiting += getattr(each, "exc_info", ())
