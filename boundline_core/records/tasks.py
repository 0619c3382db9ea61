"""The records that pass between the core and its plugins."""

import difflib
import io
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal, get_args

import attrs
from attrs.validators import in_, instance_of, min_len, optional

from boundline_core.records.merge import merge
from boundline_core.records.settings import Role, Waiver, not_blank
from boundline_core.records.tree import Edit, Entry

Severity = Literal["observation", "warning", "risk", "blocker"]
Proof = Literal["unverified", "checked", "proven"]
Independence = Literal["passed", "degraded", "failed"]
Confidence = Literal["low", "medium", "high"]
Admission = Literal["none", "warn", "gate", "return"]


@attrs.frozen(kw_only=True)
class Step:
    """A bounded piece of work. Beyond its own `check` and `tests`, it must break nothing."""

    shorthand: ClassVar[str] = "intent"

    intent: str = attrs.field(validator=not_blank)
    files: tuple[str, ...] = ()  # likely to change; a hint, not a fence
    check: str | None = None  # a command line that must pass
    tests: tuple[str, ...] = ()  # ids of tests, or test files, that must pass
    documents: tuple[str, ...] = ()  # files that say what is wanted, for the worker to be shown


@attrs.frozen(kw_only=True)
class Plan:
    steps: tuple[Step, ...] = attrs.field(validator=min_len(1))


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

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part)
        return f"{self.message} ({place})" if place and place not in self.message else self.message


@attrs.frozen(kw_only=True)
class Evidence:
    """What a guardian's own checks show about a change. `summary` is a clause of the verdict."""

    proof: Proof = attrs.field(validator=in_(get_args(Proof)))
    summary: str
    tests: tuple[str, ...] = ()  # those that fail without the change and pass with it


@attrs.frozen(kw_only=True)
class FileChange:
    """One file. The bytes of one that is too large for checkpoints are not kept, and read as empty."""

    path: str
    before: Entry | None
    after: Entry | None
    _read: Callable[[str], bytes] = attrs.field(eq=False, repr=False)

    @property
    def is_new(self) -> bool:
        return self.before is None

    @property
    def is_deleted(self) -> bool:
        return self.after is None

    @property
    def is_protected(self) -> bool:
        return Edit(self.before, self.after).is_protected

    @property
    def old(self) -> bytes | None:
        return self._bytes(self.before)

    @property
    def new(self) -> bytes | None:
        return self._bytes(self.after)

    def added_lines(self) -> list[tuple[int, str]]:
        """The number and text of each line that the file did not have before, or not that often."""
        old, new = ([] if not side or b"\0" in side else _lines(side) for side in (self.old, self.new))
        start = next(
            (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
        )
        while min(len(old), len(new)) > start and old[-1] == new[-1]:
            del old[-1], new[-1]
        had, added = Counter(old[start:]), []
        for number, line in enumerate(new[start:], start + 1):
            had[line] -= 1
            if had[line] < 0:
                added.append((number, line))
        return added

    def applied_to(self, content: bytes) -> bytes | None:
        """Another version of the file, with this change merged in. None if the two overlap."""
        return merge(self.old or b"", content, self.new or b"")

    def _bytes(self, entry: Entry | None) -> bytes | None:
        if entry is None:
            return None
        return self._read(entry.digest) if entry.is_protected else b""

    def diff(self) -> str:
        """A unified diff."""
        old, new = self.old or b"", self.new or b""
        names = (
            "/dev/null" if self.is_new else f"a/{self.path}",
            "/dev/null" if self.is_deleted else f"b/{self.path}",
        )
        if not self.is_protected:
            return "Files {} and {} differ, and are too large for checkpoints\n".format(*names)
        if b"\0" in old or b"\0" in new:
            return "Binary files {} and {} differ\n".format(*names)
        sides = ([line.decode(errors="replace") for line in io.BytesIO(side)] for side in (old, new))
        lines = difflib.unified_diff(next(sides), next(sides), *names)
        body = "".join(
            line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in lines
        )
        if self.before and self.after and self.before.mode != self.after.mode:
            modes = f"old mode {self.before.mode:o}\nnew mode {self.after.mode:o}\n"
            return "diff --git {} {}\n".format(*names) + modes + body
        return body or "Files {} and {} differ in existence only\n".format(*names)


def _lines(content: bytes) -> list[str]:
    return [line.rstrip("\n") for line in io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace")]


@attrs.frozen(kw_only=True)
class Change:
    """Everything that differs from the session's start, and what it is being judged for."""

    files: tuple[FileChange, ...]
    base: str  # the id of the tree at the start
    tree: str  # the id of the tree on disk
    accepted: str  # the id of the tree that the last finished step left, or the base
    recent: tuple[str, ...] = ()  # the paths that have changed since then, but for paperwork
    paperwork: tuple[str, ...] = ()  # documents that plan or track the work, and are not the work
    plan: Plan | None = None  # None without a session
    step: Step | None = None  # the step just worked on, if any
    final: bool = True  # whether passing completes the session


@attrs.frozen(kw_only=True)
class Action:
    """An effect that is about to happen, or an attempt that is about to begin."""

    kind: Literal["attempt", "ask", "run", "read", "write", "tool"]  # the last is an agent's own
    summary: str
    path: str | None = None
    command: str | None = None
    trusted: bool = False  # the operator named this command
    file: FileChange | None = None  # what a write would do
    request: "Request | None" = None
    planning: bool = False  # the core fills this in


@attrs.frozen
class Revision:
    """A change to one file: `revise` turns its text into the new one, and None is no file on either side.

    It may raise `EffectError` to refuse. Without `revise` the path itself is deleted, even a link.
    To `create` is refused where a file exists; `revise` is given the text of one that the session deleted.
    """

    path: str
    revise: Callable[[str | None], str | None] | None
    verb: Literal["edit", "create", "delete"] = "edit"


@attrs.frozen(kw_only=True)
class ContextItem:
    """Something for the context pack or, with `left_out`, something that its source set aside."""

    origin: str = attrs.field(validator=instance_of(str))  # such as a path
    text: str = attrs.field(default="", validator=instance_of(str))
    why: str = attrs.field(default="", validator=instance_of(str))  # it is offered
    path: str | None = attrs.field(default=None, validator=optional(instance_of(str)))  # that it is from
    left_out: str = attrs.field(default="", validator=instance_of(str))  # the reason: "it is for docs/"
    faulty: bool = False  # that reason is for the operator to mend, so the run tells it
    source: str = ""  # the core fills this in


@attrs.frozen(kw_only=True)
class Task:
    """What a planner or a worker is asked to do. A planner's task has no step."""

    goal: str
    context: tuple[ContextItem, ...] = ()
    plan: Plan | None = None
    step: Step | None = None
    number: int = 0  # of the step, from 1
    attempt: int = 1
    candidate: int = 0  # from 1, where a reasoning profile has the same task done several times
    findings: tuple[Finding, ...] = ()  # about the attempt before this one
    done: tuple[Step, ...] = ()  # for a planner: what passed before the goal was revised
    changed: tuple[str, ...] = ()  # the paths that the session has changed so far


@attrs.frozen(kw_only=True)
class Outcome:
    """A worker's own account of an attempt. Only guardians can accept the work."""

    status: Literal["finished", "failed", "gave_up"] = "finished"
    summary: str = ""


@attrs.frozen(kw_only=True)
class Patch:
    """One of several independent tries at a task, and what the guardians say of it."""

    number: int
    outcome: Outcome
    files: tuple[FileChange, ...]  # from the tree that every try starts from
    findings: tuple[Finding, ...] = ()
    proof: Proof = "unverified"
    stays: str = ""  # why it could not be taken back. It is then the one to keep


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
class CommandResult:
    exit_code: int | None  # None if it ran out of time, or was cut short
    output: str  # stdout and stderr; only both ends, if it is long
    changed: tuple[str, ...] = ()  # the paths in the tree that it wrote or deleted
    withheld: tuple[str, ...] = ()  # the secret variables that it was not given
    cut_short: bool = False  # an interruption ended it, and the operator would not have it repeated


@attrs.frozen(kw_only=True)
class CallResult:
    exit_code: int | None = None  # None if it was stopped
    stdout: str = ""  # bytes that are not UTF-8 are lone surrogates
    stderr: str = ""  # only both ends, if it is long
    #: An `interruption` stands only if the operator would not have the call repeated.
    stopped: Literal["deadline", "flood", "interruption"] | None = None


@attrs.frozen(kw_only=True)
class Usage:
    """What an outside agent says that it has used."""

    model: str  # AGENT:NAME, or only the agent
    input_tokens: int = 0  # with those that were read from a cache, or written to one
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None  # in dollars; by default, the model's price decides


@attrs.frozen(kw_only=True)
class Owner:
    """Who does the stage `plan` or `run`, and why."""

    stage: str
    source: Literal["built_in", "adapter"] = "built_in"
    reason: str = "no_adapter_selected"
    why: str = "No adapter is selected."
    adapter: str | None = None
    claim: Literal["not_claimed", "claimed", "completed", "failed_after_claim"] = "not_claimed"
    failure_class: str | None = None
    note: str | None = None  # a code for the cause
    next_command: str | None = None  # that may mend it
    needs_worker: bool = True  # the built-in stage does, and so does an adapter that asks for a lease
    warnings: tuple[str, ...] = ()

    def __str__(self) -> str:
        who = f"the adapter {self.adapter}" if self.source == "adapter" else "built-in"
        is_claimed = self.claim != "not_claimed"
        codes = (self.reason, is_claimed and self.claim, self.failure_class, is_claimed and self.note)
        return f"{self.stage}: {who} ({', '.join(code for code in codes if code)}). {self.why}"


@attrs.frozen(kw_only=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, unchecked


@attrs.frozen(kw_only=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    is_error: bool = False  # the call that it answers was refused, or failed
    opaque: Mapping[str, Any] = attrs.Factory(dict)  # a provider's own fields, handed back untouched


@attrs.frozen(kw_only=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON Schema


@attrs.frozen(kw_only=True)
class Request:
    """A question for a model. A provider may ignore `prefill` and return fewer `samples`."""

    messages: tuple[Message, ...]
    model: str | None = None  # PROVIDER:NAME; by default, the model for the `role`
    role: Role = "work"
    tools: tuple[ToolSpec, ...] = ()
    samples: int = 1
    prefill: str = ""  # how each reply must begin
    stop: tuple[str, ...] = ()  # text that ends a prefilled reply
    temperature: float | None = None
    max_tokens: int | None = None
    seed: int | None = None


@attrs.frozen(kw_only=True)
class Reply:
    samples: tuple[Message, ...] = attrs.field(validator=min_len(1))
    input_tokens: int = 0  # with those that were read from a cache, or written to one
    output_tokens: int = 0  # with those spent on reasoning
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    truncated: bool = False
    #: The guardians' warnings, which the core put at the request's end. Keep them in the conversation.
    inserted: tuple[Message, ...] = ()

    @property
    def message(self) -> Message:
        return self.samples[0]
