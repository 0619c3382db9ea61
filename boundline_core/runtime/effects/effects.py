"""The one way to ask a model, run a command or touch a file.

Each effect goes: action guardians, budget, checkpoint, record the intent, do it,
redact, record the result. On resume, a recorded result is returned instead.
"""

import contextlib
import itertools
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from boundline_core.errors import some
from boundline_core.journal.events.effects import OnResume
from boundline_core.records.changes import Revision
from boundline_core.records.findings import Finding
from boundline_core.records.models import Reply, Request
from boundline_core.records.results import CallResult, CommandResult
from boundline_core.runtime.effects import commands, files, model_requests
from boundline_core.runtime.effects.effect import Effect
from boundline_core.runtime.runtime import Runtime
from boundline_core.storage import fingerprint
from boundline_core.system import threads

if TYPE_CHECKING:
    from boundline_core.runtime.effects.agent_runs import Agent

T = TypeVar("T")


class Effects:
    """Traced, bounded, undoable and resumable. A refusal raises `EffectError`."""

    def __init__(self, runtime: Runtime, scope: str, *, guarded: bool = True) -> None:
        self._runtime = runtime
        self._scope = scope
        self._guarded = guarded
        self._ordinals = itertools.count(1)
        self._warnings: list[Finding] = []
        self._conversation = model_requests.Conversation(runtime, self._next)

    def ask(self, request: Request) -> Reply:
        """Ask a model. If it cannot answer, or the budget is spent, the run pauses.

        A request that is too long for the model raises an `EffectError` with the code `context_overflow`.
        """
        return self._conversation.ask(request)

    def run(
        self,
        command: str,
        *,
        stdin: str = "",
        env: Mapping[str, str | None] | None = None,
        timeout: float = 900,
        on_resume: OnResume = "ask",
        title: str = "",
        pass_env: Collection[str] = (),
        trusted: bool = False,
        scratch: Path | None = None,
        confined: bool = True,
    ) -> CommandResult:
        """Run a shell command line in the workspace, unattended and without the environment's secrets.

        A None in `env` unsets a variable. `on_resume` is for a command that was cut short: `rerun`
        it, `ask` the operator first, or `ask_if_changed`: only if it had changed files.
        Only those that may `rerun` run beside others, and the last to end is told what they all changed.
        A `title` is shown as progress, in the place of a command that would tell a person little.
        `pass_env` names secret variables that it does get. If the operator named it, it is `trusted`.
        Where the sandbox is on and it is `confined`, it can write only in the workspace and in `scratch`.
        """
        effect = self._next("run", [command, stdin], title or f"$ {command}")
        job = commands.Job(
            command, stdin, env or {}, timeout, on_resume, pass_env, trusted, scratch, confined
        )
        return commands.run(effect, job)

    def call(
        self,
        words: Sequence[str],
        *,
        title: str,
        stdin: str = "",
        timeout: float = 60,
        pass_env: Collection[str] = (),
        scratch: Path | None = None,
        mask: Callable[[CallResult], CallResult] = lambda result: result,
        writes: bool = True,
        serve: Callable[[str], str] | None = None,
    ) -> CallResult:
        """As `run`, for a program that the operator named and that answers with data on stdout.

        It is stopped after `timeout` seconds of its own, 1 MB of stdout or 100 MB of stderr. Its `stdin` is
        not recorded, and `mask` sees its result before anything else does. A mere question, which by its
        contract `writes` nothing, is asked without checkpoints.

        With `serve` it has a lease: that function answers each line that it writes there, and may perform
        effects. Once it has used its lease, it is started again after an interruption, and nobody is asked.
        """
        from boundline_core.runtime.effects import rpc

        command = shlex.join(words)
        job = commands.Job(command, stdin, {}, timeout, "ask_if_changed", pass_env, True, scratch, True)
        return rpc.call(self._next("run", ["call", command], title), job, serve, mask, writes or bool(serve))

    def delegate(
        self,
        command: str,
        follow: "Callable[[Agent], str]",
        *,
        title: str,
        stdin: str,
        env: Mapping[str, str | None],
        timeout: float,
        asks: bool = False,
        apart: Path | None = None,
    ) -> CommandResult:
        """As `run`, for an agent that the operator named. `follow` listens to it, and returns the `output`.

        If that raises `BoundlineError` the agent is ended, and started again when the run goes on.
        One that `asks` inherits a socket for the replies, whose number is in BOUNDLINE_LEASE.
        With `apart` it runs in that folder, outside the sandbox, and the workspace takes no checkpoint.
        """
        from boundline_core.runtime.effects import agent_runs

        job = commands.Job(command, stdin, env, timeout, "ask_if_changed", (), True, apart, not apart)
        effect = self._next("run", [title, stdin], title)
        return agent_runs.delegate(effect, job, follow, asks=asks, writes=not apart)

    def hand_over(self, task: str, notice: str) -> tuple[str, ...]:
        """Stop the run with this notice, so that a person or their agent can do the task.

        When it goes on, return the paths that changed meanwhile. Those edits are the worker's.
        """
        from boundline_core.runtime.effects import handoff

        effect = self._next("run", ["hand over", task], "the host's turn")
        return handoff.hand_over(effect, task, notice).changed

    def read(self, path: str) -> str:
        """A file's text, with its own line endings. Each byte that is not UTF-8 reads as U+FFFD.

        If the file then changes, the attempt cannot edit it without reading it again.
        """
        return files.read(self._next("read", path, f"read {path}"), path)

    def edit(self, path: str, revise: Callable[[str | None], str | None]) -> None:
        """Apply one `Revision`."""
        self.apply(Revision(path, revise))

    def apply(self, *revisions: Revision) -> None:
        """Apply all of these, in order, or none.

        Bytes that are not UTF-8 survive as lone surrogates, and masked secrets are put back.
        """
        named = [f"{each.verb} {each.path}" for each in revisions]
        files.revise(self._next("write", named, some(dict.fromkeys(named), 6)), revisions)

    @contextlib.contextmanager
    def trial(self, contents: Mapping[str, bytes | None], notice: str) -> Iterator[None]:
        """Put other content in place for a while; None removes a file.

        A copy of the tree would not do: with an editable install, its tests run
        the original's source. The files come back even after a crash. Those that
        are too large for checkpoints stay as they are. No other guardian runs meanwhile.
        """
        runtime = self._runtime
        with runtime.judging.take(alone=True), runtime.changing.take(alone=True):
            swap = contextlib.ExitStack()
            try:
                with threads.off_the_clock():
                    threads.go_on()
                    swap.enter_context(runtime.trial(contents, notice))
                yield
            finally:
                with threads.off_the_clock():
                    swap.close()

    @contextlib.contextmanager
    def without_by_products(self, among: Collection[str] | None = None) -> Iterator[None]:
        """Keep what the checks created at the baseline out of the way. What is not made anew comes back."""
        with self._runtime.without_by_products(among):
            yield

    def _remember(self, name: str, kind: type[T], compute: "Callable[[Effects], T]") -> T:
        effect = self._next("remember", name, name)
        return effect.settle(kind, lambda: compute(self._within(effect.key)))

    def _within(self, scope: str) -> "Effects":
        return Effects(self._runtime, scope, guarded=self._guarded)

    def _next(self, kind: str, request: Any, summary: str) -> Effect:
        key = f"{self._scope}#{next(self._ordinals)}"
        return Effect(
            self._runtime, kind, key, fingerprint([kind, request]), summary, self._guarded, self._warnings
        )
