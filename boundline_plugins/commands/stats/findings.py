"""The findings of sessions and of checks, and what became of each."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from boundline_core.api import (
    ApprovalAnswered,
    ApprovalRequested,
    Event,
    Finding,
    FindingsNoted,
    VerdictReached,
    dump,
    lasting_id,
)

T = TypeVar("T")

#: Of the ways in which one finding has been seen, the last of these stands.
FATES = ("warning", "risk", "blocker", "waived", "accepted")


class Sighting(NamedTuple):
    guardian: str
    finding: str  # the same wherever it is seen again
    fate: str


class CheckedTree(NamedTuple):
    """One result of `check`."""

    repository: str | None  # 0.1.0 did not say
    tree: str
    sightings: list[Sighting]


class Unreadable(Exception):
    """A file that holds no result. The message is a clause."""


def in_session(events: Sequence[Event], counted: Collection[int]) -> Iterator[Sighting]:
    """Yield what the guardians said in a session. A risk that the operator approved is accepted."""
    approved = {answer.id for answer in ApprovalAnswered.among(events) if answer.approved}
    for event in events:
        if event.seq not in counted:
            continue
        if isinstance(event, VerdictReached):
            yield from _sightings(dump(event.verdict.findings))
        elif isinstance(event, FindingsNoted):
            yield from _sightings(dump(event.findings))
        elif isinstance(event, ApprovalRequested):
            referral = (
                [Finding(guardian=event.by, severity="risk", message=event.question)] if event.by else []
            )
            for sighting in _sightings(dump(event.findings or referral)):
                yield sighting._replace(fate="accepted") if event.id in approved else sighting


def saved_result(file: Path) -> CheckedTree:
    """Read the output of `check --json`."""

    def result(data: Any) -> CheckedTree:
        if "error" in data:
            raise Unreadable("that check ended in an error, and judged nothing")
        if not isinstance(data["passed"], bool):
            raise TypeError
        return _checked_tree(data.get("repository"), data)

    return _read(file, result)


def recorded_checks(file: Path, repository: str) -> list[CheckedTree]:
    """Read one of the traces that a workspace keeps of its latest checks."""

    def results(data: Any) -> list[CheckedTree]:
        endings = [event for event in data["events"] if event["kind"] == "check.finished"]
        return [_checked_tree(repository, event["data"]["verdict"]) for event in endings]

    return _read(file, results)


def _read(file: Path, convert: Callable[[Any], T]) -> T:
    try:
        data = json.loads(file.read_bytes())
    except OSError as error:
        raise Unreadable(str(error.strerror).lower()) from None
    except (ValueError, RecursionError):
        raise Unreadable("it is not JSON, or not whole") from None
    try:
        return convert(data)
    except (LookupError, TypeError, AttributeError):
        raise Unreadable("it is not the JSON of `check`") from None


def _checked_tree(repository: Any, verdict: Mapping[str, Any]) -> CheckedTree:
    return CheckedTree(
        repository and str(repository), str(verdict["tree"]), list(_sightings(verdict["findings"]))
    )


def _sightings(findings: Sequence[Mapping[str, Any]]) -> Iterator[Sighting]:
    """Findings are read as plain data, since another release may have other keys."""
    for finding in findings:
        fate = finding["severity"]
        if finding.get("accepted_by"):
            fate = "accepted"
        elif finding.get("waiver"):
            fate = "waived"
        if fate in FATES:
            name = lasting_id(finding.get("id") or f"{finding.get('path')} {finding['message']}")
            yield Sighting(str(finding.get("guardian") or "gate"), name, fate)
