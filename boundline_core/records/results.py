"""How commands, checks and tests ended."""

from collections.abc import Mapping
from typing import Literal

import attrs


@attrs.frozen(kw_only=True)
class CommandResult:
    """How a shell command ended."""

    exit_code: int | None  # None if it ran out of time, or was cut short
    output: str  # stdout and stderr, or both ends of them. Of a command that was run `whole`: all of stdout
    stderr: str = ""  # of a command that was run `whole`; only both ends, if it is long
    changed: tuple[str, ...] = ()  # the paths in the tree that it wrote or deleted
    withheld: tuple[str, ...] = ()  # the secret variables that it was not given
    cut_short: bool = False  # an interruption ended it, and the operator would not have it repeated
    too_long: bool = False  # it was run `whole`, and printed more than can be kept


@attrs.frozen(kw_only=True)
class CallResult:
    """How a program that answers with data ended."""

    exit_code: int | None = None  # None if it was stopped
    stdout: str = ""  # bytes that are not UTF-8 are lone surrogates
    stderr: str = ""  # only both ends, if it is long
    #: An `interruption` stands only if the operator would not have the call repeated.
    stopped: Literal["deadline", "flood", "interruption"] | None = None


@attrs.frozen(kw_only=True)
class Place:
    """A line of a file."""

    path: str  # relative to the workspace
    line: int


@attrs.frozen(kw_only=True)
class TestResult:
    """One test; or, when `unloadable`, a file of tests, whose id the ids of its tests begin with.

    An id is the same in every run and checkout. What may shift, such as a parameter, ends it in `[...]`.
    """

    __test__ = False  # not a test class, whatever pytest makes of the name

    id: str
    outcome: Literal["passed", "failed", "skipped", "unloadable"]
    path: str | None = None  # None for a test inside a source file
    message: str = ""
    conclusive: bool = False  # it failed over what the code does, and not for want of a name
    command: str = ""  # a command line that runs this failure alone
    frames: tuple[Place, ...] = ()  # of a failure, within the workspace, outermost first
    #: The runner tried it again, and it passed. If it is `failed` all the same, the exit status is to decide.
    flaky: bool = False
    seconds: float = 0  # how long it ran, if the runner says

    @property
    def failing(self) -> bool:
        return self.outcome in ("failed", "unloadable")


@attrs.frozen(kw_only=True)
class Statement:
    """A changed statement of the source, or one arm of a conditional, and what the tests make of it.

    A runner that can tell no more than coverage says `executed` or `not-executed`.
    """

    path: str
    line: int
    end_line: int
    column: int = 0  # tells it from another on its line
    state: Literal["unmeasured", "not-executed", "executed", "not-pinned", "unneeded", "pinned"]
    #: A clause: why it is `unmeasured`, or what was done to it that the tests did not notice.
    note: str = ""
    tests: tuple[str, ...] = ()  # those that may notice a fault in it. With none, any test may
    pending: bool = False  # a run of its own, in a private checkout, can tell more
    is_needed: bool = False  # that run need not ask whether the tests pass without its edit


@attrs.frozen(kw_only=True)
class TestReport:
    """What a runner read from one run of a check."""

    __test__ = False

    tests: tuple[TestResult, ...]
    fault: str = ""  # why it cannot be relied on, as a clause: "the runner died before its report was whole"
    fallback: bool = False  # it counts only if no other runner reports
    environment: tuple[str, ...] = ()  # the folders of packages outside the workspace that it used
    support: tuple[str, ...] = ()  # the project's files that it loaded as its own plugins or setup
    copies: Mapping[str, str] = attrs.Factory(dict)  # a path, and the different file that ran in its place
    ran_source: bool = False  # the tests loaded the source in the folder that the check was started in
    loaded: tuple[str, ...] = ()  # the tree's folders that the tests loaded from: "" or "shop/"
    isolated: bool = False  # each test file ran apart, so that none could reach the tests of another
    #: The test files whose edits only add tests, each with those tests. They ran after all the others.
    additions: Mapping[str, tuple[str, ...]] = attrs.Factory(dict)
    order: Literal["kept", "moved", "matters"] = "kept"  # whether that moved them, and they then left a trace
    followers: tuple[str, ...] = ()  # the tests that stood behind them in their files, the nearest first
    statements: tuple[Statement, ...] = ()  # of the files that the invocation `watched`


@attrs.frozen(kw_only=True)
class CheckResult:
    """How one check ended on one tree."""

    command: str
    tree: str
    exit_code: int | None  # None if it ran out of time
    output: str
    seconds: float
    report: TestReport | None = None
    changed: tuple[str, ...] = ()  # the paths that it wrote, which void a pass

    @property
    def tests(self) -> tuple[TestResult, ...]:
        return self.report.tests if self.report else ()

    @property
    def passed(self) -> bool:
        """The exit status and the report must both say so."""
        whole = not (self.report and self.report.fault)
        return self.exit_code == 0 and whole and not any(test.failing for test in self.tests)
