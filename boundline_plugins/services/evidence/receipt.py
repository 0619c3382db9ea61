"""`receipt.json`. A long list is cut short, beside the number of all that it would hold."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import attrs

from boundline_core.api import BoundlineError, Check, Mark, PolicyVersion, Waiver, dump, parse

VERSION = 3
#: The version that brought each of these. A receipt takes the lowest that holds it, for older readers.
_ADDED_IN = {"measurements": 2, "policies": 3}
PAGE, RECEIPT = "README.md", "receipt.json"
MOST_BYTES = 10_000_000


@attrs.frozen(kw_only=True)
class TreeRecord:
    """The files that were judged, as any clone of them can tell."""

    hash: str
    files: int
    litter: tuple[str, ...]  # ignore patterns, beside the project's own
    caches: tuple[str, ...]  # the names of folders that never count
    left_out: tuple[str, ...]  # by-products of the checks
    ignored: tuple[str, ...]  # judged, and edited by the session, but in no clone and so not in the hash
    commit: str | None  # git's HEAD at the time
    uncommitted: Mapping[str, str | None]  # a short hash of each file that was not as in that commit
    uncommitted_count: int


@attrs.frozen(kw_only=True)
class Outcome:
    """One run of a check."""

    passed: bool
    exit_code: int | None
    summary: str
    tests_passed: int | None  # None if it names no tests
    failing: tuple[str, ...]
    failing_hash: str  # of all their ids


@attrs.frozen(kw_only=True)
class CheckRecord:
    check: Check
    before: Outcome | None
    after: Outcome | None  # None if no guardian ran it


@attrs.frozen(kw_only=True)
class ProvingTest:
    id: str
    baseline: str  # its outcome before the work, or "absent"


@attrs.frozen(kw_only=True)
class Remark:
    """A finding that did not stop the change."""

    id: str
    guardian: str
    severity: str
    message: str
    path: str | None
    line: int | None
    waiver: Waiver | None


@attrs.frozen(kw_only=True)
class OpinionRecord:
    """What a council or a reasoning profile last said."""

    headline: str
    summary: str
    basis: tuple[str, ...]


@attrs.frozen(kw_only=True)
class MeasurementRecord:
    """How far the tests reach into the change, or another guardian's figure."""

    name: str
    summary: str
    counts: Mapping[str, int | None]
    marks: tuple[Mark, ...]
    marks_count: int


@attrs.frozen(kw_only=True)
class Approval:
    question: str
    approved: bool
    reason: str
    time: str


@attrs.frozen(kw_only=True)
class JournalRecord:
    session: str
    began: str
    events: int
    head: str  # the hash of the last of those events


@attrs.frozen(kw_only=True)
class Receipt:
    folder: str  # of the bundle, within the workspace
    completed: str
    goal: str
    goal_hash: str
    proof: Literal["proven", "checked", "unverified"]
    summary: str
    adapter: str | None  # that claimed the stage `run`
    worker: str | None  # None if that adapter took no lease
    model: str | None
    changed: Mapping[str, str]  # each path, and whether it was added, edited or deleted
    changed_count: int
    tree: TreeRecord
    guardians: tuple[str, ...]
    policies: tuple[PolicyVersion, ...] = ()
    checks: tuple[CheckRecord, ...]
    proven_by: tuple[ProvingTest, ...]
    proven_by_count: int
    measurements: tuple[MeasurementRecord, ...] = ()
    warnings: tuple[Remark, ...]
    warnings_count: int
    waivers: tuple[Remark, ...]
    opinions: tuple[OpinionRecord, ...] = ()
    approvals: tuple[Approval, ...]
    journal: JournalRecord
    page_hash: str = ""


class Altered(Exception):
    """A bundle is not as it was written. The message says how."""


def hash_of(texts: Iterable[str]) -> str:
    return hashlib.sha256(json.dumps(list(texts)).encode()).hexdigest()


def sealed(receipt: Receipt, page: str) -> str:
    data = {"version": 1, **dump(attrs.evolve(receipt, page_hash=hash_of(page.split())))}
    for key, version in _ADDED_IN.items():
        if data[key]:
            data["version"] = version
        else:
            del data[key]
    text = json.dumps({**data, "checksum": _checksum(data)}, indent=2, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode() + "\n"  # a file's name may hold lone surrogates


def read_receipt(folder: Path) -> Receipt:
    """Return the receipt of a bundle that is intact. Line endings and layout may have changed on the way."""
    try:
        data = json.loads(read_text(folder / RECEIPT))
    except (ValueError, RecursionError):
        raise Altered(f"{RECEIPT} is not valid JSON") from None
    if not isinstance(data, dict) or not isinstance(version := data.get("version"), int):
        raise Altered(f"{RECEIPT} is not a receipt")
    if version > VERSION:
        message = f"{folder / RECEIPT} has format version {version}, which this Boundline does not know."
        raise BoundlineError(
            f"{message} Upgrade Boundline.", code="version_unknown", next_command="boundline --version"
        )
    if data.pop("checksum", None) != _checksum(data):
        raise Altered(f"{RECEIPT} does not match its checksum")
    del data["version"]
    try:
        receipt = parse(data, Receipt, origin=RECEIPT, next_command="")
    except BoundlineError as error:
        raise Altered(str(error).rstrip(".")) from None
    if hash_of(read_text(folder / PAGE).split()) != receipt.page_hash:
        raise Altered(f"{PAGE} is not the page that the receipt was written with")
    return receipt


def read_text(file: Path) -> str:
    if not file.is_file():
        raise Altered(f"{file.name} is missing")
    if file.stat().st_size > MOST_BYTES:
        raise Altered(f"{file.name} is larger than {MOST_BYTES:,} bytes")
    return file.read_text("utf-8-sig", "replace")


def _checksum(data: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()
