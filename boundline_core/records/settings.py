"""The records behind `config.toml` and `workflows.toml`."""

import datetime
import posixpath
import re
import shlex
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import attrs
from attrs.validators import deep_iterable, ge, gt, le, max_len, min_len, optional

Requirement = Literal["checked", "proven", "pinned"]
Role = Literal["planning", "work", "review", "adjudication"]
Shadow = Literal["off", "standard", "strict"]
Trigger = Literal["validation_failed", "high_risk_change", "pr_ready"]
ROUTED = ("plan", "run")  # the stages that an adapter may claim
_LONGEST_COMMAND = 100_000  # the system passes no more in one argument
_LOCK_FILES = ("*.lock", "package-lock.json", "pnpm-lock.yaml", "go.sum")
_AMOUNT = [gt(0), le(1_000_000)]
_OR_ZERO = [ge(0), le(1_000_000)]

#: Plugins that are on until `disable` names them. The settings of the same name add to these.
ON_BY_DEFAULT = {
    "guardians": (
        *("syntax", "ruff", "eslint", "types", "checks", "bandit", "secrets"),
        *("tampering", "test-aware", "rules", "scope", "stubs", "suppressions", "hollow-tests"),
        *("swallowed-errors", "weakened-tests", "scratch-files"),
        *("skips", "strength", "examiner", "shadow", "breaker"),
    ),
    "context_sources": (  # each sees what those before it offer
        *("briefs", "failures", "memory", "changes", "documents", "files", "code"),
        *("guidance", "canon", "project", "traces"),
    ),
    "guidance": (),
    "tools": (
        *("read_file", "search", "find_code", "related", "edit_file", "create_file", "delete_file"),
        *("run_command", "finish", "give_up"),
    ),
    "observers": (),
}


def not_blank(_: object, attribute: "attrs.Attribute[str]", value: str) -> None:
    if not value.strip():
        raise ValueError(f"{attribute.name!r} must not be empty")


def _runnable(_: object, attribute: "attrs.Attribute[str]", value: str) -> None:
    if "\0" in value or len(value.encode(errors="replace")) > _LONGEST_COMMAND:
        raise ValueError(f"{attribute.name!r} must have no NUL, and at most {_LONGEST_COMMAND:,} bytes")


def _argument(instance: object, attribute: "attrs.Attribute[str]", value: str) -> None:
    not_blank(instance, attribute, value)
    _runnable(instance, attribute, value)


def _patterns(_: object, attribute: "attrs.Attribute[tuple[str, ...]]", value: tuple[str, ...]) -> None:
    """A mistake in a pattern would otherwise match nothing, and so protect nothing."""
    for pattern in value:
        if problem := _pattern_problem(pattern):
            raise ValueError(f"in {attribute.name!r}, {pattern!r} {problem}")


def _pattern_problem(pattern: str) -> str | None:
    """Why this is not a pattern as in `.gitignore`, if it is not."""
    if re.search(r"[\0-\x1f]", pattern):
        return "holds a control character; write / between folders"
    if re.search(r",(?!\])", pattern):
        return "is several patterns; give each on its own, and write a comma in a name as [,]"
    if "[" in pattern or "!" in pattern:  # nothing else can be malformed
        from pathspec import PathSpec

        try:
            PathSpec.from_lines("gitignore", [pattern.strip().replace("\\", "/")], backend="simple")
        except (ValueError, re.error):
            return "is not a pattern as in .gitignore"
    return None


def _inside(_: object, attribute: "attrs.Attribute[str]", value: str) -> None:
    if value.startswith("/") or {"..", ".git", ".boundline"} & set(value.split("/")):
        raise ValueError(f"{attribute.name!r} must be a folder of the project's, as a relative path")


def _folder(text: str) -> str:
    """Return a relative folder in its one spelling. The workspace itself is ""."""
    folder = posixpath.normpath(text.replace("\\", "/"))
    if folder.startswith("/") or ".." in folder.split("/") or re.search(r"[\0-\x1f]", folder):
        raise ValueError(f"'cwd' must be a folder in the workspace, as a relative path, and not {text!r}")
    return "" if folder == "." else folder


@attrs.frozen(kw_only=True)
class Check:
    """A command line that decides whether the work is done."""

    shorthand: ClassVar[str] = "command"

    command: str = attrs.field(validator=_argument)
    prepare: str | None = None  # runs first: a build, say
    timeout: float = attrs.field(default=900, validator=_AMOUNT)
    report: bool = True  # False judges it by its exit status alone
    junit: str | None = None  # a glob pattern for the JUnit XML that it writes
    parallel: bool = False  # it needs nothing of the other checks, and may run beside them
    serial: bool = False  # it needs a port or a database, so it takes turns with such checks of other runs
    pass_env: tuple[str, ...] = ()  # the secret variables that it may see
    cwd: str = attrs.field(default="", converter=_folder)  # where it runs, within the workspace
    paths: tuple[str, ...] = attrs.field(default=(), validator=_patterns)  # the files that call for it

    @property
    def line(self) -> str:
        """The command as it is typed in the workspace. Two checks can share a `command`, but not this."""
        return self.from_root(self.command)

    @property
    def lines(self) -> list[str]:
        """The same, after the `prepare` command if there is one."""
        return [self.from_root(command) for command in (self.prepare, self.command) if command]

    def from_root(self, command: str) -> str:
        """Return a command line that runs `command` in the check's folder."""
        if not self.cwd:
            return command
        folder = shlex.quote(f"./{self.cwd}" if self.cwd.startswith("-") else self.cwd)
        has_background_job = re.search(r"(?<![&<>|])&(?![&>])", command)  # which would take the `cd` along
        return f"cd {folder}{';' if has_background_job else ' &&'} {command}"


@attrs.frozen(kw_only=True)
class Waiver:
    """A person's word that one finding may stand, up to and including the day it `expires`."""

    finding: str = attrs.field(validator=not_blank)  # its id
    by: str = attrs.field(validator=not_blank)
    reason: str = attrs.field(validator=not_blank)
    expires: datetime.date


@attrs.frozen(kw_only=True)
class Price:
    """US dollars for a million tokens of the models that match a pattern such as `openai:qwen*`."""

    model: str = attrs.field(validator=not_blank)
    input: float = attrs.field(validator=_OR_ZERO)
    output: float = attrs.field(validator=_OR_ZERO)
    cached: float | None = attrs.field(default=None, validator=optional(_OR_ZERO))


@attrs.frozen(kw_only=True)
class Routes:
    """The models that stand in for `model`, which does the work, in the other roles."""

    planning: str | None = None
    review: str | None = None
    adjudication: str | None = None


@attrs.frozen(kw_only=True)
class Reviewer:
    """One seat of a council, as the settings name it."""

    shorthand: ClassVar[str] = "model"

    model: str = attrs.field(validator=not_blank)
    role: str | None = attrs.field(default=None, validator=optional(not_blank))  # a name, or any words
    weight: int = attrs.field(default=1, validator=ge(1))


@attrs.frozen(kw_only=True)
class Zones:
    """How risky it is to change these paths, as patterns."""

    green: tuple[str, ...] = attrs.field(default=(), validator=_patterns)
    yellow: tuple[str, ...] = attrs.field(default=(), validator=_patterns)
    red: tuple[str, ...] = attrs.field(default=(), validator=_patterns)
    restricted: tuple[str, ...] = attrs.field(default=(), validator=_patterns)


@attrs.frozen(kw_only=True)
class Review:
    """Who reviews a change, and how their votes count."""

    council: str | None = None
    triggers: Mapping[Trigger, str] = attrs.Factory(dict)  # the council that each one calls
    zones: Zones = Zones()
    reviewers: tuple[Reviewer, ...] = ()  # they all sit
    reserves: tuple[Reviewer, ...] = ()  # they fill the seats that are left
    vote: str = "majority"
    veto: bool = False
    quorum: int = attrs.field(default=1, validator=gt(0))
    rounds: int = attrs.field(default=3, validator=gt(0))
    max_parts: int = attrs.field(default=8, validator=[gt(0), le(1000)])
    skip: tuple[str, ...] = attrs.field(default=_LOCK_FILES, validator=_patterns)


@attrs.frozen(kw_only=True)
class Reasoning:
    """When the reasoning profile is active, and its limits. The profile has its own for those left out."""

    when: tuple[Trigger, ...] = attrs.field(default=("pr_ready",), validator=min_len(1))
    paths: tuple[str, ...] = attrs.field(default=(), validator=_patterns)
    allow_degraded: bool = True
    candidates: int = attrs.field(default=3, validator=[ge(2), le(100)])
    max_calls: int | None = attrs.field(default=None, validator=optional(gt(0)))
    max_tokens: int | None = attrs.field(default=None, validator=optional(gt(0)))


@attrs.frozen(kw_only=True)
class Adapter:
    """The workspace's one adapter, as `adapter add` writes it. With no `command`, it is installed."""

    name: str | None = attrs.field(default=None, validator=optional(not_blank))
    command: str | None = attrs.field(default=None, validator=optional(not_blank))
    required: bool = False  # no built-in stage stands in for one that it declares
    values: Mapping[str, Any] = attrs.Factory(dict)  # of its own fields, but for the secret ones
    timeout: float = attrs.field(default=3600, validator=_AMOUNT)  # its own seconds in one stage
    pass_env: tuple[str, ...] = ()
    reported_version: str = "0.90.0"  # of the Rust program, whose versions V1 adapters check


@attrs.frozen(kw_only=True)
class Checkouts:
    """How much private checkouts may hold. The paths are of ignored files and folders."""

    max_mb: int = attrs.field(default=10_000, validator=gt(0))  # for one
    max_total_mb: int = attrs.field(default=30_000, validator=gt(0))  # for all of this user's
    share: tuple[str, ...] = ()  # linked and not copied, so that what is written there is the user's
    leave_out: tuple[str, ...] = ()


@attrs.frozen(kw_only=True)
class Settings:
    """The rules of a run, once every layer has been applied."""

    extends: tuple[str, ...] = attrs.field(default=(), validator=deep_iterable(not_blank))  # policies
    checks: tuple[Check, ...] = ()
    model: str | None = None
    routes: Routes = Routes()
    worker: str = "model"
    race: tuple[str, ...] = attrs.field(default=(), validator=[max_len(15), deep_iterable(not_blank)])
    examiner: str | None = attrs.field(default=None, validator=optional(not_blank))
    planner: str | None = None
    workflow: str = "change"
    adapter: Adapter = Adapter()
    require: Requirement = "checked"
    allow_old_failures: bool = False
    serial_checks: bool = False  # every check is `serial`
    in_place: bool = False
    setup: str | None = attrs.field(default=None, validator=optional(_argument))
    checkouts: Checkouts = Checkouts()
    commit: bool = False
    branch: str | None = attrs.field(default=None, validator=optional(_argument))
    message: str | None = attrs.field(default=None, validator=optional(_argument))
    evidence: str = attrs.field(default="docs/evidence", validator=_inside)  # empty for none
    review: Review = Review()
    profile: str | None = None
    reasoning: Reasoning = Reasoning()

    attempts: int = attrs.field(default=3, validator=gt(0))
    max_steps: int = attrs.field(default=20, validator=gt(0))
    max_tokens: int = attrs.field(default=20_000_000, validator=gt(0))
    max_cost: float = attrs.field(default=25, validator=_AMOUNT)
    max_minutes: float = attrs.field(default=240, validator=_AMOUNT)
    max_calls: int = attrs.field(default=5000, validator=gt(0))
    max_attempts: int = attrs.field(default=200, validator=gt(0))
    prices: tuple[Price, ...] = ()

    context_window: int = attrs.field(default=120_000, validator=gt(0))
    max_context: int = attrs.field(default=40_000, validator=gt(0))
    max_file_mb: int = attrs.field(default=50, validator=gt(0))
    max_checkpoints_mb: int = attrs.field(default=5000, validator=gt(0))
    request_timeout: float = attrs.field(default=3600, validator=_AMOUNT)
    silence_timeout: float = attrs.field(default=300, validator=_AMOUNT)
    retries: int = attrs.field(default=5, validator=[ge(0), le(100)])
    max_wait: float = attrs.field(default=120, validator=_OR_ZERO)
    guardian_timeout: float = attrs.field(default=60, validator=_AMOUNT)

    shadow: Shadow = "standard"
    allow_commands: tuple[str, ...] = ()
    deny_commands: tuple[str, ...] = ()
    allow_paths: tuple[str, ...] = attrs.field(default=(), validator=_patterns)
    deny_paths: tuple[str, ...] = attrs.field(default=(), validator=_patterns)
    sandbox: bool = False
    pass_env: tuple[str, ...] = ()

    guardians: tuple[str, ...] = ()
    advisory: tuple[str, ...] = ()
    waivers: tuple[Waiver, ...] = ()
    max_waiver_days: int | None = attrs.field(default=None, validator=optional(_AMOUNT))
    unwaivable: tuple[str, ...] = ()  # guardians
    context_sources: tuple[str, ...] = ()
    guidance: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    observers: tuple[str, ...] = ()
    disable: tuple[str, ...] = ()
    prefer: Mapping[str, Mapping[str, str]] = attrs.Factory(dict)
    options: Mapping[str, Mapping[str, Mapping[str, Any]]] = attrs.Factory(dict)

    @property
    def needs_proof(self) -> bool:
        return self.require != "checked"

    def fault_of(self, waiver: Waiver) -> str | None:
        """Why a waiver does not count today, as the end of a sentence about it."""
        days = (waiver.expires - datetime.date.today()).days
        if (guardian := waiver.finding.rpartition(":")[0]) in self.unwaivable:
            return f"does not count, as the guardian {guardian} is `unwaivable`"
        if days < 0:
            return f"expired on {waiver.expires}"
        if self.max_waiver_days and days > self.max_waiver_days:
            return f"runs for {days:,} days, and `max_waiver_days` is {self.max_waiver_days:,}"
        return None

    def model_for(self, role: Role) -> str | None:
        return getattr(self.routes, role, None) or self.model

    def enabled(self, kind: str) -> list[str]:
        """The names of the guardians, context sources, guidance packs, tools or observers that are on."""
        names = (*ON_BY_DEFAULT[kind], *getattr(self, kind), *(self.advisory if kind == "guardians" else ()))
        return [name for name in dict.fromkeys(names) if f"{kind}.{name}" not in self.disable]


@attrs.frozen(kw_only=True)
class Limits:
    attempts: int | None = attrs.field(default=None, validator=optional(gt(0)))
    max_steps: int | None = attrs.field(default=None, validator=optional(gt(0)))
    max_tokens: int | None = attrs.field(default=None, validator=optional(gt(0)))
    max_cost: float | None = attrs.field(default=None, validator=optional(_AMOUNT))
    max_minutes: float | None = attrs.field(default=None, validator=optional(_AMOUNT))
    max_calls: int | None = attrs.field(default=None, validator=optional(gt(0)))
    max_attempts: int | None = attrs.field(default=None, validator=optional(gt(0)))


@attrs.frozen(kw_only=True)
class Preflight:
    """A command that must pass before a stage is first entered."""

    before: str
    command: str = attrs.field(validator=not_blank)
    fix: str = ""


@attrs.frozen(kw_only=True)
class Workflow:
    stages: tuple[str, ...]
    summary: str = ""
    require: Requirement | None = None
    allow_old_failures: bool | None = None
    guardians: tuple[str, ...] | None = None
    shadow: Shadow | None = None
    examined: bool = False  # unless an examiner is named, one of the worker's own kind
    sandbox: bool = False  # it is required, whatever the flags say
    review: Review | None = None
    profile: str | None = None
    reasoning: Reasoning | None = None
    limits: Limits = Limits()
    preflight: tuple[Preflight, ...] = ()

    def __attrs_post_init__(self) -> None:
        if len(set(self.stages)) < len(self.stages):
            raise ValueError("'stages' names a stage twice")
        if [stage for stage in self.stages if stage in ("plan", "run")] != ["plan", "run"]:
            raise ValueError("'stages' must hold 'plan' and, after it, 'run'")
        if early := {"reason", "review"}.intersection(self.stages[: self.stages.index("run")]):
            raise ValueError(f"in 'stages', {min(early)!r} must come after 'run'")
        if [stage for stage in self.stages if stage in ("govern", "review")] == ["review", "govern"]:
            raise ValueError("in 'stages', 'govern' must come before 'review', as it chooses the council")
        for preflight in self.preflight:
            if preflight.before not in self.stages:
                raise ValueError(f"a preflight comes before {preflight.before!r}, which is not in 'stages'")


@attrs.frozen(kw_only=True)
class Workflows:
    workflow: Mapping[str, Workflow] = attrs.Factory(dict)
