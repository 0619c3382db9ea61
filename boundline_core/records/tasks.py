"""Plans, their steps, and the tasks that planners and workers are given."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import attrs
from attrs.validators import instance_of, min_len, optional

from boundline_core.records.findings import Finding
from boundline_core.records.settings import not_blank


@attrs.frozen(kw_only=True, cache_hash=True)
class Step:
    """A bounded piece of work. Beyond its own `check` and `tests`, it must break nothing."""

    shorthand: ClassVar[str] = "intent"

    intent: str = attrs.field(validator=not_blank)
    id: str | None = None  # its author's own name for it, such as T004
    files: tuple[str, ...] = ()  # likely to change; a hint, not a fence
    check: str | None = None  # a command line that must pass
    tests: tuple[str, ...] = ()  # ids of tests, or test files, that must pass
    documents: tuple[str, ...] = ()  # files that say what is wanted, for the worker to be shown


@attrs.frozen(kw_only=True)
class Plan:
    """The steps that lead to a goal, in order."""

    steps: tuple[Step, ...] = attrs.field(validator=min_len(1))


@attrs.frozen(kw_only=True)
class ContextItem:
    """Something for the context pack or, with `left_out`, something that its source set aside."""

    origin: str = attrs.field(validator=instance_of(str))  # such as a path
    text: str = attrs.field(default="", validator=instance_of(str))
    why: str = attrs.field(default="", validator=instance_of(str))  # it is offered
    path: str | None = attrs.field(default=None, validator=optional(instance_of(str)))  # that it is from
    left_out: str = attrs.field(default="", validator=instance_of(str))  # the reason: "it is for docs/"
    faulty: bool = False  # that reason is for the operator to fix, so the run tells it
    source: str = ""  # the core fills this in


@attrs.frozen(kw_only=True)
class Task:
    """What a planner or a worker is asked to do. A planner's task has no step."""

    goal: str
    context: Sequence[ContextItem] = ()  # it may be gathered only when it is first read
    plan: Plan | None = None
    step: Step | None = None
    number: int = 0  # of the step, from 1
    attempt: int = 1
    candidate: int = 0  # from 1, where a reasoning profile has the same task done several times
    findings: tuple[Finding, ...] = ()  # about the attempt before this one
    feedback: tuple[str, ...] = ()  # the operator's, on the work so far. The last is the newest
    done: tuple[Step, ...] = ()  # for a planner: what passed before the goal was revised
    changed: tuple[str, ...] = ()  # the paths that the session has changed so far
    argument: str = ""  # for a worker: what follows its name in `--worker NAME:ARGUMENT`
    role: Literal["worker", "examiner"] = "worker"  # an examiner's `goal` is to write tests for the session's
    is_accepted: bool = False  # the work stands, and the `findings` only say what would prove it better

    @property
    def is_last_step(self) -> bool:
        return not self.plan or self.number >= len(self.plan.steps)


@attrs.frozen(kw_only=True)
class Outcome:
    """A worker's own account of an attempt. Only guardians can accept the work."""

    status: Literal["finished", "failed", "gave_up"] = "finished"
    summary: str = ""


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
    next_command: str | None = None  # that may fix it
    needs_worker: bool = True  # the built-in stage does, and so does an adapter that asks for a lease
    warnings: tuple[str, ...] = ()

    def __str__(self) -> str:
        who = f"the adapter {self.adapter}" if self.source == "adapter" else "built-in"
        is_claimed = self.claim != "not_claimed"
        codes = (self.reason, is_claimed and self.claim, self.failure_class, is_claimed and self.note)
        return f"{self.stage}: {who} ({', '.join(code for code in codes if code)}). {self.why}"
