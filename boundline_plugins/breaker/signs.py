"""Telling whether two failures, or two outputs, are the same one."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

_NOISE = re.compile(
    r"0x[0-9a-fA-F]+|\d+[.:]\d[\d.:]*|\d+ ?m?s\b|/tmp/\S+|\b[0-9a-f]{12,}\b|(?<=line )\d+|(?<=\w:)\d+"
)


class Failure(NamedTuple):
    sign: int
    name: str


def steady(text: str) -> str:
    """Without what differs between two runs, or after an unrelated edit: times, addresses, line numbers."""
    return _NOISE.sub("#", text)


def failing_tests(result: Mapping[str, Any], tolerated: Collection[str] = ()) -> list[Mapping[str, Any]]:
    tests = (result["report"] or {}).get("tests", ())
    return [
        test for test in tests if test["outcome"] in ("failed", "unloadable") and test["id"] not in tolerated
    ]


def of_tests(tests: Sequence[Mapping[str, Any]]) -> Failure:
    """Another wrong number is no news. Another kind of error is."""
    signs = frozenset(
        (test["id"], re.sub(r"-?\d+", "#", _error_in(steady(test["message"])))) for test in tests
    )
    return Failure(hash(signs), tests[0]["id"] + f" and {len(tests) - 1:,} more" * (len(tests) > 1))


def of_output(command: str, output: str) -> Failure:
    return Failure(hash(steady(output)), f"`{command[:80]}`")


def of_findings(findings: Sequence[Mapping[str, Any]]) -> Failure:
    signs = frozenset((each["path"], steady(each["message"] + each["detail"])) for each in findings)
    return Failure(hash(signs), findings[0]["message"].rstrip("."))


def _error_in(message: str) -> str:
    """A traceback quotes the source, which changes with every patch."""
    errors = re.findall(r"(?m)^(?:E +)?((?:[\w.]*(?:Error|Exception)\b|assert ).*)", message)
    return str(errors[0]) if errors else message
