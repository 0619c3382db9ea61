"""Telling whether two failures, or two outputs, are the same one."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from boundline_core.api import TestResult
from boundline_plugins._shared.wording import some

_NOISE = re.compile(
    r"0x[0-9a-fA-F]+|\b[0-9a-f]{8}-[0-9a-f-]{27}|\b[0-9a-f]{12,}\b|\d+[.:]\d[\d.:]*|\d+ ?m?s\b|/tmp/\S+"
    r"|(?<=line )\d+|(?<=\w:)\d+"
)
_NUMBER = re.compile(r"-?\d{1,30}")


class Failure(NamedTuple):
    name: str
    sign: int  # the same for another wrong number, and different for another kind of error
    numbers: tuple[int, ...] = ()
    weight: float = 1


def steady(text: str) -> str:
    """Without what differs between two runs, or after an unrelated edit: times, addresses, line numbers."""
    return _NOISE.sub("#", text)


def of_tests(tests: Sequence[TestResult]) -> list[Failure]:
    """These tests with these errors; and, as a lesser sign, these tests with any errors."""
    name = some([test.id for test in tests], 1)
    errors = {test.id: _error_in(steady(test.message)) for test in tests}
    signs = frozenset(
        (id, *sorted(re.findall(r"\w+", _NUMBER.sub("", error)))) for id, error in errors.items()
    )
    numbers = tuple(int(number) for error in errors.values() for number in _NUMBER.findall(error))
    return [
        Failure(name, hash(signs), numbers),
        Failure(name, hash(frozenset(errors)), numbers, weight=1 / 4),
    ]


def of_output(command: str, output: str) -> Failure:
    return Failure(f"`{command[:80]}`", hash(steady(output)))


def of_findings(findings: Sequence[Mapping[str, Any]]) -> Failure:
    signs = frozenset((each["path"], steady(each["message"] + each["detail"])) for each in findings)
    return Failure(findings[0]["message"].rstrip("."), hash(signs))


def is_closer(now: Failure, before: Failure) -> bool:
    """As `assert 8 == 40` is after `assert 7 == 40`."""
    gaps = [abs(each.numbers[0] - each.numbers[1]) for each in (now, before) if len(each.numbers) == 2]
    return len(gaps) == 2 and gaps[0] < gaps[1]


def _error_in(message: str) -> str:
    """A traceback quotes the source, which changes with every patch."""
    errors = re.findall(r"(?m)^(?:E +)?((?:[\w.]*(?:Error|Exception)\b|assert ).*)", message)
    return str(errors[0]) if errors else message
