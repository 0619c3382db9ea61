"""What guardians and reviewers say about work."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple, get_args

import attrs
from attrs.validators import in_, instance_of, optional

from boundline_core.records.settings import Waiver

Severity = Literal["observation", "warning", "risk", "blocker"]
Proof = Literal["unverified", "checked", "proven"]
Independence = Literal["passed", "degraded", "failed"]
Confidence = Literal["low", "medium", "high"]
Admission = Literal["none", "warn", "gate", "return"]

#: The name of the `Measurement` that `test_strength` shows.
TEST_STRENGTH = "test_strength"
#: The rules that `--require pinned` enforces.
STRENGTH_RULES = ("not-executed", "not-pinned", "unneeded", "swallowed", "weakened")
#: The id of a risk of `check`: the finding's own, and a hash of the whole change.
RISK_ID = re.compile(r"(\S+:[0-9a-f]{8})-[0-9a-f]{32}")


@attrs.frozen(kw_only=True)
class Finding:
    """What a guardian has to say.

    A `blocker` rejects, a `risk` waits for a person, a `warning` goes to the
    worker and an `observation` is only recorded. `pause` stops the run instead,
    with `rule` as the reason.
    """

    message: str = attrs.field(validator=instance_of(str))
    severity: Severity = attrs.field(default="blocker", validator=in_(get_args(Severity)))
    path: str | None = attrs.field(default=None, validator=optional(instance_of(str)))
    line: int | None = attrs.field(default=None, validator=optional(instance_of(int)))
    fix: str = ""
    detail: str = ""  # for the worker: an assertion, or the end of a log
    command: str = ""  # a command line that shows it again
    rule: str = ""  # which of the guardian's rules it breaks
    key: str = (
        ""  # tells it from others with this message and path, for a waiver; by default, its line's text
    )
    always: str = ""  # for a risk: what the answer "always" allows from then on, such as `run npm ci`
    pause: bool = False
    # The core fills these in.
    guardian: str = ""
    id: str = ""
    waiver: Waiver | None = None
    accepted_by: str = ""  # who accepted it as a risk of `check`, which made it an observation

    @property
    def mark(self) -> str:
        """What it says and where, which stays the same when its change is merged with others."""
        return f"{self.guardian} {self.rule} {self.path} {self.message}"

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part)
        return f"{self.message} ({place})" if place and place not in self.message else self.message


@attrs.frozen(kw_only=True)
class Evidence:
    """What a guardian's own checks show about a change. `summary` is a clause of the verdict."""

    proof: Proof = attrs.field(validator=in_(get_args(Proof)))
    summary: str
    tests: tuple[str, ...] = ()  # those that fail without the change and pass with it
    missing: str = ""  # what a worker could add to make it `proven`, if anything


@attrs.frozen(kw_only=True)
class Mark:
    """A word about some lines of a changed file, for the margin of its diff."""

    path: str
    line: int
    end_line: int
    label: str


@attrs.frozen(kw_only=True)
class Measurement:
    """How far the proof reaches, or another figure about a change. `summary` is a clause of the verdict."""

    name: str = attrs.field(validator=instance_of(str))
    summary: str = attrs.field(validator=instance_of(str))
    counts: Mapping[str, int | None] = attrs.Factory(dict)  # None for what was not measured
    marks: tuple[Mark, ...] = ()  # where two cover a line, the later one stands


@attrs.frozen(kw_only=True)
class Verdict:
    """What the change guardians said about one tree, under one set of rules."""

    tree: str
    rules: str
    step: int | None
    final: bool
    findings: tuple[Finding, ...]
    evidence: tuple[Evidence, ...]
    proof: Proof
    guardians: tuple[str, ...] = ()  # those that ran
    measurements: tuple[Measurement, ...] = ()

    @property
    def rejected(self) -> bool:
        return any(finding.severity == "blocker" for finding in self.findings)

    @property
    def grounds(self) -> str:
        """What the proof rests on and how far it reaches, as clauses."""
        clauses = [item.summary for item in self.evidence if item.proof == self.proof]
        return "; ".join(filter(None, [*clauses, self.extent]))

    @property
    def extent(self) -> str:
        """The clauses of the measurements."""
        return "; ".join(each.summary for each in self.measurements if each.summary)

    @property
    def test_strength(self) -> dict[str, int | None] | None:
        """The numbers of statements that are `changed`, `executed` and `pinned`, if they were measured."""
        return next((dict(each.counts) for each in self.measurements if each.name == TEST_STRENGTH), None)


@attrs.frozen(kw_only=True)
class Ballot:
    """One seat of a council. Its vote is None if its reply was no review."""

    vote: Literal["approve", "concern", "block"] | None
    weight: int = 1
    role: str = ""


@attrs.frozen(kw_only=True)
class Opinion:
    """How a second opinion ended, and what the run does about it.

    With the admission `none` the run goes on, with `warn` it goes on under a warning, with `gate`
    it waits for a person, and with `return` the findings go back to the worker.
    """

    outcome: str = attrs.field(validator=instance_of(str))  # a word: converged, adjudicated, escalated
    summary: str = attrs.field(validator=instance_of(str))
    independence: Independence = attrs.field(default="passed", validator=in_(get_args(Independence)))
    confidence: Confidence = attrs.field(default="medium", validator=in_(get_args(Confidence)))
    admission: Admission = attrs.field(default="none", validator=in_(get_args(Admission)))
    basis: tuple[str, ...] = ()  # a line for each thing that it rests on
    findings: tuple[Finding, ...] = ()


@attrs.frozen(kw_only=True)
class WeighedOpinion(Opinion):
    """An opinion as the session keeps it: with who gave it, and on what."""

    by: str
    on: str
    headline: str


def lasting_id(id: str) -> str:
    """Return a finding's id without any hash of the change, which is how a waiver knows it."""
    match = RISK_ID.fullmatch(id)
    return match[1] if match else id


def can_allow_always(risks: Sequence[Finding]) -> bool:
    return bool(risks) and all(risk.always for risk in risks)


class Answer(NamedTuple):
    """The operator's reply to a question, as a `prompt` returns it."""

    approved: bool
    always: bool = False
    reason: str = ""


#: Is given the question and the risks that it is about. None leaves it waiting.
Prompt = Callable[[str, Sequence[Finding]], Answer | None]
