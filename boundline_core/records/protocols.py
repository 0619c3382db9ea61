"""What plugins may ask each other for with `services.get`, and the records involved.

A service's entry point is named after its protocol, in lower case.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

import attrs

from boundline_core.records.changes import FileChange
from boundline_core.records.results import CheckResult, Statement, TestResult
from boundline_core.records.settings import Check
from boundline_core.records.status import Status
from boundline_core.records.tasks import Outcome, Owner, Task
from boundline_core.records.tree import Tree

if TYPE_CHECKING:
    from boundline_core.runtime.services import Services
    from boundline_core.workflow.attempt import Attempt
    from boundline_core.workflow.flow import Flow


class Checkpoints(Protocol):
    """The private, content-addressed store of file bytes. Each write is durable on return.

    No content of an ignored file may be stored in the workspace. A store that keeps anything there also has
    `withdraw(ignored)`, which moves out what it holds of those files and folders, and returns the paths.
    For a session to go on in another clone, it needs `export` and `adopt`, as the built-in store has them.
    """

    def save(self, tree: Tree, room: int | None = None) -> bool:
        """Keep `tree`, whose new content is in `services.root` now. False if that takes over `room` bytes."""

    def load(self, tree_id: str) -> Tree: ...

    def put(self, content: bytes) -> str:
        """Keep `content` and return its SHA-256."""

    def get(self, digest: str) -> bytes: ...

    def size(self) -> int:
        """The bytes that are kept."""

    def keep_only(self, trees: Collection[str], digests: Collection[str]) -> None:
        """Free everything but these trees, their files, and this other content."""


class Commits(Protocol):
    """Puts a change under version control, for `run --commit`."""

    def ready(self) -> None:
        """Raise `BoundlineError` if a commit is sure to fail. Called before any work."""

    def commit(self, files: Sequence[FileChange], message: str) -> str | None:
        """Commit these changes, in their order, and no others. Return the id, or None if nothing was left."""


class Bundles(Protocol):
    """Describes a completed session for people who do not have its journal."""

    def compose(self, status: Status, folder: str) -> tuple[str, str]:
        """The text of `README.md` and of `receipt.json`, which the core will write in `folder`."""


class Bridge(Protocol):
    """Leads to the workspace's adapter. It is loaded only where one is selected."""

    def owners(self) -> Sequence[Owner]:
        """Who would do `plan` and `run` now."""

    def check_values(self, values: Mapping[str, object]) -> None:
        """Raise `BoundlineError` unless a session may have these values for the adapter's fields."""

    def route(self, stage: str, flow: "Flow", services: "Services") -> bool:
        """Offer the stage. True if the adapter has done it; False leaves it to the built-in one."""

    def finish(self, flow: "Flow", services: "Services") -> bool:
        """Make the finishing call, if one is due. True if the stages must be looked at again."""


class Attempts(Protocol):
    """The body of the step loop, for whatever drives that loop: the `run` stage, or an adapter."""

    def work(self, task: Task, flow: "Flow", attempt: "Attempt") -> Outcome:
        """Have the worker do the task, once or as often as the reasoning profile asks."""


class Prices(Protocol):
    def cost(
        self, model: str, input_tokens: int, output_tokens: int, cached: int = 0, cache_write: int = 0
    ) -> float | None:
        """US dollars for one call to `PROVIDER:NAME`, or None if its price is unknown."""


class Secrets(Protocol):
    """Tells the core what to mask, beside the environment's secrets."""

    def is_for_secrets(self, path: str) -> bool: ...

    def in_files(self, paths: Iterable[str]) -> Mapping[str, str]:
        """By name, the user's stored values, and those in files for secrets among `paths` or at the top."""

    def in_version(self, path: str, content: bytes) -> Mapping[str, str]:
        """By name, the values in a version of a file for secrets that may no longer be on disk."""

    def in_text(self, text: str) -> Iterable[tuple[int, int]]:
        """The start and end of whatever has the shape of a secret, in order."""


class Credentials(Protocol):
    """The service that knows the keys of providers."""

    def get(self, variable: str) -> str | None:
        """The environment's value, or else the one that the user has stored. It is masked from then on."""


class Sandbox(Protocol):
    def wrapper(self, root: Path, scratch: Path | None, env: Mapping[str, str]) -> Sequence[str]:
        """The words to put before a program, so that it runs in `root` and writes only in these folders."""


@attrs.frozen(kw_only=True)
class Match:
    """Some lines of a file. It holds no text, so whoever shows it reads what is on disk."""

    path: str
    start: int  # the first line, from 1
    end: int  # the last
    symbol: str = ""  # such as `Cart.total`, or a heading
    why: str = ""


@attrs.frozen(kw_only=True)
class Related:
    """The code around a symbol, as a retriever finds it."""

    definitions: tuple[Match, ...] = ()
    callers: tuple[Match, ...] = ()
    callees: tuple[Match, ...] = ()
    tests: tuple[Match, ...] = ()


@attrs.frozen(kw_only=True)
class IndexStatus:
    """How a retriever's index stands against the files."""

    state: Literal["missing", "ready", "stale", "damaged"]
    files_count: int = 0  # that it holds
    changed_count: int = 0  # the files that it is behind on or, from `refresh`, has caught up with
    details: Mapping[str, str] = attrs.Factory(dict)  # for a person, by label
    problems: tuple[str, ...] = ()


class Retriever(Protocol):
    """Finds code. Its answers are about the files as they are now, whether or not it was refreshed."""

    def search(self, query: str, limit: int) -> Sequence[Match]:
        """From at most `limit` files, best first. Further matches in a file follow its best."""

    def related(self, symbol: str) -> Related: ...

    def refresh(self) -> IndexStatus:
        """Catch up with the files, however long it takes."""

    def status(self, *, thorough: bool = False) -> IndexStatus:
        """Change nothing. If `thorough`, look for damage too."""

    def clean(self) -> None:
        """Delete all that it has stored."""


class Projects(Protocol):
    """The service that says which folders are projects, and which checks they get."""

    def detect(self) -> tuple[list[str], list[Check]]:
        """What the workspace holds, in lines for a person, and the checks that `init` would write."""


class Checks(Protocol):
    """Runs checks with per-test results."""

    def run(self, check: Check, only: Sequence[TestResult] = (), *, watched: bool = False) -> CheckResult:
        """The result on the tree on disk. Within one run, a whole pass on the same tree is reused.

        The first whole run on a tree watches its changed statements, and so does one that is `watched`.
        """

    def recorded(self, check: Check, tree_id: str) -> CheckResult | None:
        """The session's latest result on that tree."""

    def settle(
        self, check: Check, pending: Sequence[Statement], only: Sequence[TestResult], seconds: float
    ) -> Sequence[Statement]:
        """What a run of their own tells of a report's pending statements. Call it in a trial."""
