"""Telling whether two failures, or two outputs, are the same one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from boundline_core.api import Finding, TestResult
from boundline_plugins._shared.runners.results import without_noise
from boundline_plugins._shared.text.wording import some

_NUMBER = re.compile(r"-?\d{1,30}")


class Failure(NamedTuple):
    name: str
    signature: int  # the same for another wrong number, and different for another kind of error
    numbers: tuple[int, ...] = ()
    weight: float = 1


def of_tests(tests: Sequence[TestResult]) -> list[Failure]:
    """Return two failures: these tests with these errors and, weighing less, these tests with any errors."""
    name = some([test.id for test in tests], 1)
    errors = {test.id: _error_in(without_noise(test.message)) for test in tests}
    wordings, numbers = set(), list[int]()
    for id, error in errors.items():
        words = re.findall(r"\w+", _NUMBER.sub("", error))
        wordings.add((id, *sorted(words)))
        numbers += map(int, _NUMBER.findall(error))
    return [
        Failure(name, hash(frozenset(wordings)), tuple(numbers)),
        Failure(name, hash(frozenset(errors)), tuple(numbers), weight=1 / 4),
    ]


def of_output(command: str, output: str) -> Failure:
    return Failure(f"`{command[:80]}`", hash(without_noise(output)))


def of_findings(findings: Sequence[Finding]) -> Failure:
    texts = frozenset((each.path, without_noise(each.message + each.detail)) for each in findings)
    return Failure(findings[0].message.rstrip("."), hash(texts))


def is_closer(now: Failure, before: Failure) -> bool:
    """Whether its two numbers are nearer to each other, as `assert 8 == 40` is after `assert 7 == 40`."""
    gaps = [abs(each.numbers[0] - each.numbers[1]) for each in (now, before) if len(each.numbers) == 2]
    return len(gaps) == 2 and gaps[0] < gaps[1]


def _error_in(message: str) -> str:
    """Return the error's own line. A traceback also quotes the source, which changes with every patch."""
    errors = re.findall(r"(?m)^(?:E +)?((?:[\w.]*(?:Error|Exception)\b|assert ).*)", message)
    return str(errors[0]) if errors else message
