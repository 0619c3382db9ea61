"""The named records that hooks return. `hookspecs` says when each is used."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import attrs

from boundline_core.records.changes import Change, FileChange, Patch, Revision
from boundline_core.records.commands import Capability as Capability
from boundline_core.records.environments import EnvironmentFolder, Install, PackageChange
from boundline_core.records.findings import Ballot, Evidence, Finding, Measurement, Opinion
from boundline_core.records.models import Reply, Request
from boundline_core.records.results import Statement, TestReport, TestResult
from boundline_core.records.settings import Check
from boundline_core.records.tasks import ContextItem, Outcome, Plan, Task

if TYPE_CHECKING:
    from boundline_core.records.findings import Verdict
    from boundline_core.runtime.services import Services
    from boundline_core.workflow.flow import Flow

Subject = Literal["plan", "action", "change"]
Stop = Literal["proceed", "adjudication_required", "human_gate_required", "hard_stop"]


@attrs.frozen(kw_only=True)
class Planner(Capability):
    """Something that turns a task into a plan."""

    kind = "planners"

    plan: "Callable[[Task, Services], Plan]"
    needs_model: bool = False


@attrs.frozen(kw_only=True)
class Stage(Capability):
    """One part of a workflow, such as `plan` or `verify`."""

    kind = "stages"

    run: "Callable[[Flow, Services], None]"
    ready: "Callable[[Services], object] | None" = None
    recurs: bool = False  # though finished, it is called again whenever the session goes on


@attrs.frozen(kw_only=True)
class Worker(Capability):
    """Whoever does a step: `work` is given the task, edits the checkout and gives its own account."""

    kind = "workers"

    work: "Callable[[Task, Services], Outcome]"
    needs_model: bool = False
    planner: str | None = None  # the planner that suits it, unless the operator names one
    in_place: bool = False  # it can work only in the user's own folder
    writes_tests: bool = False  # it follows instructions, so it is worth sending back for a missing test
    ready: Callable[[str, Path, Any], None] | None = None
    ask: "Callable[[Request, Services], Reply] | None" = None  # an agent's, so that it can take a seat
    #: The variables that it logs in with. Where it works or reviews, a command gets them only by `pass_env`.
    secret_variables: Callable[[], Iterable[str]] = lambda: ()


@attrs.frozen
class Guardian(Capability):
    """Something that can say no: `check` is given a change, a plan or an action, and yields findings.

    `applies(change, services)` says whether a change gives it anything to look at, such as a file in its
    language. If not, a verdict does not list it among its `guardians`, unless it has yielded a finding or a
    measurement. `check` is called all the same, so a wrong answer hides nothing. `applies` performs no
    effects. A guardian without one is always listed.
    """

    kind = "guardians"

    check: "Callable[[Any, Services], Iterable[Finding | Evidence | Measurement] | None]"
    on: Subject | tuple[Subject, ...] = "change"
    after: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    slow: bool = attrs.field(default=False, kw_only=True)
    baseline: "Callable[[Any, Services], None] | None" = attrs.field(default=None, kw_only=True)
    confirm: "Callable[[Any, Services], Iterable[Finding]] | None" = attrs.field(default=None, kw_only=True)
    applies: "Callable[[Change, Services], bool] | None" = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not (self.subjects and set(self.subjects) <= set(get_args(Subject))):
            raise ValueError(f"'on' must be in {get_args(Subject)} (got {self.on!r})")

    @property
    def subjects(self) -> tuple[Subject, ...]:
        return self.on if isinstance(self.on, tuple) else (self.on,)


@attrs.frozen(kw_only=True)
class Council(Capability):
    """The seats that review a change, and what the run does after their vote."""

    kind = "councils"

    roles: tuple[str, ...]  # one for each seat that must give a review
    stop: Stop = attrs.field(default="proceed", validator=attrs.validators.in_(get_args(Stop)))


@attrs.frozen(kw_only=True)
class VoteRule(Capability):
    """A way to count a council's ballots. `decide` returns None if they settle nothing."""

    kind = "vote_rules"

    decide: Callable[[Sequence[Ballot]], Literal["accepted", "rejected"] | None]


@attrs.frozen(kw_only=True)
class ReasoningProfile(Capability):
    """A way to choose among several plans or tries, or to review the finished change."""

    kind = "reasoning_profiles"

    choose_plan: "Callable[[Iterator[Plan], Services], tuple[Plan, Opinion]] | None" = None
    choose_patch: "Callable[[Iterator[Patch], Services], tuple[Patch, Opinion]] | None" = None
    review: "Callable[[Change, Verdict, Services], Opinion] | None" = None
    ready: "Callable[[Services], object] | None" = None
    max_calls: int = 50  # to models, each time that it is active
    max_tokens: int = 2_000_000


@attrs.frozen(kw_only=True)
class Detection:
    """What a runner found in a project."""

    summary: str  # such as "Python, with pytest in .venv"
    checks: tuple[Check, ...] = ()


@attrs.frozen(kw_only=True)
class Invocation:
    """A check about to run. A runner returns a copy with its hooks added."""

    check: Check
    command: str
    env: Mapping[str, str | None]  # changes to the environment; None unsets
    root: Path
    scratch: Path  # an empty folder for reports
    only: tuple[TestResult, ...] = ()  # if there are any, no other test need run
    stale_caches: bool = False  # some of the `caches` are tracked, and so could not be dropped
    copy_of: Path | None = None  # the workspace, if `root` is a copy of it
    files: frozenset[str] = frozenset()  # the paths in the tree; any other file under `root` is ignored
    edits: tuple[FileChange, ...] = ()  # the runner may put the tests that these add last
    watched: tuple[FileChange, ...] = ()  # the source whose changed statements the report may describe
    pending: tuple[Statement, ...] = ()  # if there are any, this run is only to settle these
    seconds: float = 0  # that it may spend on them

    @property
    def cwd(self) -> Path:
        """The folder in which the command starts."""
        return self.root / self.check.cwd


@attrs.frozen(kw_only=True)
class Runner(Capability):
    """What is known of one test runner: how to detect it, hook into it and read its results."""

    kind = "runners"

    detect: Callable[[Path], Detection | None] = lambda root: None
    recognises: Callable[[str], bool] = lambda command: False
    instrument: Callable[[Invocation], Invocation] = lambda invocation: invocation
    read: Callable[[Invocation], TestReport | None] = lambda invocation: None
    hook_failed: Callable[[str], bool] = lambda output: False
    load_failed: Callable[[Check, str], bool] = lambda check, output: False
    is_test: Callable[[str], bool] = lambda path: False
    graft: Callable[[str, bytes, bytes], bytes | None] = lambda path, source, tests: None
    stub: Callable[[str, bytes | None, bytes | None], bytes | None] = lambda path, old, new: old
    caches: tuple[str, ...] = ()
    environments: tuple[str, ...] = ()
    litter: tuple[str, ...] = ()


@attrs.frozen(kw_only=True)
class Environment(Capability):
    """How one tool chain's packages are found, compared and installed for a checkout."""

    kind = "environments"

    find: Callable[[Path, Sequence[Path]], Iterable[EnvironmentFolder]] = lambda workspace, ignored: ()
    manifests: tuple[str, ...] = ()
    declared: Callable[[str, bytes], Mapping[str, str]] = lambda path, content: {}
    installs: Callable[
        [Path, Sequence[PackageChange], Mapping[Path, EnvironmentFolder]], Iterable[Install]
    ] = lambda root, changes, copies: ()
    fresh_installs: Callable[[Path, Sequence[str]], Iterable[Install]] = lambda root, files: ()

    def is_manifest(self, path: str) -> bool:
        return self._rank(path) is not None

    def compare(self, path: str, old: bytes | None, new: bytes | None) -> list[PackageChange]:
        """Return how the packages of two versions of a manifest differ. A malformed one says nothing."""
        if old == new:
            return []
        try:
            before, after = (self.declared(path, side) if side else {} for side in (old, new))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return []
        names = [name for name in sorted({*before, *after}) if before.get(name) != after.get(name)]
        return [
            PackageChange(path=path, name=name, old=before.get(name), new=after.get(name)) for name in names
        ]

    def describe(self, changes: Iterable[PackageChange]) -> list[str]:
        """Return a phrase for each package. The direct ones come first, and with their locked versions."""
        ranked = sorted(changes, key=lambda change: self._rank(change.path) or 0)
        return list({change.name: str(change) for change in ranked}.values())

    def _rank(self, path: str) -> int | None:
        matches = (fnmatchcase(f"/{path}", f"*/{pattern}") for pattern in self.manifests)
        return next((rank for rank, is_match in enumerate(matches) if is_match), None)


@attrs.frozen(kw_only=True)
class Provider(Capability):
    """A way to reach models, which are then named `PROVIDER:NAME`."""

    kind = "providers"

    ask: "Callable[[Request, Services], Reply]"
    ready: Callable[[str, Path], None] | None = None
    caveat: str = ""  # shown beside the model's name: "recorded", "scripted"
    key_variable: str | None = None  # such as OPENAI_API_KEY, for `models auth`
    free: bool = False  # its models cost nothing
    models: Callable[[], Iterable[str]] = tuple  # the names that are available on this machine

    def label_of(self, model: str) -> str:
        return f"{model} ({self.caveat})" if self.caveat else model


@attrs.frozen(kw_only=True)
class Tool(Capability):
    """A function that a model may call."""

    kind = "tools"

    description: str
    parameters: Mapping[str, Any]  # a JSON Schema
    call: "Callable[[Mapping[str, Any], Services], str | Outcome | Revision]"
    revises: bool = False  # it returns a `Revision` for the worker to apply, and does nothing itself


@attrs.frozen(kw_only=True)
class ContextSource(Capability):
    """Something that offers items for a worker's context pack."""

    kind = "context_sources"

    gather: "Callable[[Task, Services], Iterable[ContextItem]]"
    weight: int = attrs.field(default=1, validator=attrs.validators.gt(0))  # of its share of the room
    first: bool = False  # it takes what it needs before the room is shared
    vital: bool = False  # the operator is warned if any of it does not fit
    learn: "Callable[[Services], None] | None" = None  # once a run has completed or failed


@attrs.frozen
class GuidancePack(Capability):
    """A folder of Markdown that workers are shown."""

    kind = "guidance"

    folder: Path = attrs.field(converter=Path)  # of Markdown files


@attrs.frozen(kw_only=True)
class Service(Capability):
    """The supplier of one protocol, which `services.get` builds on first use."""

    kind = "services"

    build: "Callable[[Services], object]"
    ready: Callable[[str, Path], None] | None = None
