"""The one way to ask a model, run a command or touch a file.

Each effect goes: action guardians, budget, checkpoint, record the intent, do it,
redact, record the result. On resume, a recorded result is returned instead.
"""

import contextlib
import functools
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from boundline_core.checkout import by_products
from boundline_core.errors import pausing_when_full, some
from boundline_core.journal.events.base import CORE
from boundline_core.journal.events.effects import OnResume
from boundline_core.records.changes import Revision
from boundline_core.records.models import Reply, Request
from boundline_core.records.results import CallResult, CommandResult
from boundline_core.runtime import trials
from boundline_core.runtime.effects import agent_runs, commands, files, handoff, rpc
from boundline_core.runtime.effects.agent_runs import Agent
from boundline_core.runtime.effects.effect import Scope
from boundline_core.runtime.effects.launch import Job
from boundline_core.runtime.effects.model_requests import Conversation
from boundline_core.runtime.effects.setup import set_up_copy
from boundline_core.system import threads
from boundline_core.system.machine_lock import machine_lock

T = TypeVar("T")


class Effects:
    """Traced, bounded, undoable and resumable. A refusal raises `EffectError`."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._conversation = Conversation(scope)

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
        more_stdin: Callable[[], str] | None = None,
        env: Mapping[str, str | None] | None = None,
        timeout: float = 900,
        on_resume: OnResume = "ask",
        title: str = "",
        pass_env: Collection[str] = (),
        trusted: bool = False,
        scratch: Path | None = None,
        confined: bool = True,
        whole: bool = False,
    ) -> CommandResult:
        """Run a shell command line in the checkout, unattended and without the environment's secrets.

        A None in `env` unsets a variable. `on_resume` is for a command that was cut short: `rerun`
        it, `ask` the operator first, or `ask_if_changed`: only if it had changed files.
        Only those that may `rerun` run beside others, and the last to end is told what they all changed.
        A `title` is shown as progress, in the place of a command that would tell a person little.
        `pass_env` names secret variables that it does get. If the operator named it, it is `trusted`.
        Where the sandbox is on and it is `confined`, it can write only in the checkout and in `scratch`.
        `more_stdin` gives input that is costly to make. It is called only once all of `stdin` has been read.

        Only the two ends of a long output are kept, unless it is wanted `whole`: `output` is then all of
        stdout, and `stderr` is apart. Over 20 MB, that raises an `EffectError` with the code `too_long`.
        A guardian's command also finds the programs that are installed beside Boundline, last on its PATH.
        """
        request = [command, stdin, "whole"] if whole else [command, stdin]
        effect = self._scope.next_effect("run", request, title or f"$ {command}")
        if more_stdin and effect.was_another:  # 0.1.0 knew a command by the whole of its input
            stdin, more_stdin = stdin + more_stdin(), None
            effect = self._scope.effect_at(effect.key, "run", [command, stdin], effect.summary)
        job = Job(
            command=command,
            titled=bool(title),
            stdin=stdin,
            env=env or {},
            timeout=timeout,
            on_resume=on_resume,
            pass_env=pass_env,
            trusted=trusted,
            scratch=scratch,
            confined=confined,
            whole=whole,
            own_tools=self._scope.own_tools,
        )
        return commands.run(effect, job, more_stdin)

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
        in_workspace: bool = False,
    ) -> CallResult:
        """As `run`, for a program that the operator named and that answers with data on stdout.

        It is stopped after `timeout` seconds of its own, 1 MB of stdout or 100 MB of stderr. Its `stdin` is
        not recorded, and `mask` sees its result before anything else does. A mere question, which by its
        contract `writes` nothing, is asked without checkpoints.

        With `serve` it has a lease: that function answers each line that it writes there, and may perform
        effects. Once it has used its lease, it is started again after an interruption, and nobody is asked.

        A program that keeps records of its own runs `in_workspace`: in the user's folder, even when the
        work is in a private checkout. What it writes there is then no part of the session's change.
        """
        command = shlex.join(words)
        job = Job(
            command=command,
            titled=True,
            stdin=stdin,
            timeout=timeout,
            pass_env=pass_env,
            scratch=scratch,
            in_workspace=in_workspace and self._scope.runtime.checkout.in_copy,
            own_tools=self._scope.own_tools,
        )
        return rpc.call(
            self._scope.next_effect("run", ["call", command], title), job, serve, mask, writes or bool(serve)
        )

    def delegate(
        self,
        command: str,
        follow: Callable[[Agent], str],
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
        job = Job(
            command=command,
            titled=True,
            stdin=stdin,
            env=env,
            timeout=timeout,
            scratch=apart,
            confined=not apart,
        )
        effect = self._scope.next_effect("run", [title, stdin], title)
        return agent_runs.delegate(effect, job, follow, asks=asks, writes=not apart)

    def hand_over(self, task: str, notice: str) -> tuple[str, ...]:
        """Stop the run with this notice, so that a person or their agent can do the task.

        When it goes on, return the paths that changed meanwhile. Those edits are the worker's.
        """
        effect = self._scope.next_effect("run", ["hand over", task], "the host's turn")
        return handoff.hand_over(effect, task, notice).changed

    def read(self, path: str) -> str:
        """A file's text, with its own line endings. Each byte that is not UTF-8 reads as U+FFFD.

        If the file then changes, the attempt cannot edit it without reading it again.
        """
        return files.read(self._scope.next_effect("read", path, f"read {path}"), path)

    def edit(self, path: str, revise: Callable[[str | None], str | None]) -> None:
        """Apply one `Revision`."""
        self.apply(Revision(path, revise))

    def apply(self, *revisions: Revision) -> None:
        """Apply all of these, in order, or none.

        Bytes that are not UTF-8 survive as lone surrogates, and masked secrets are put back.
        """
        named = [f"{each.verb} {each.path}" for each in revisions]
        files.revise(self._scope.next_effect("write", named, some(dict.fromkeys(named), 6)), revisions)

    def trial(
        self, contents: Mapping[str, bytes | None], notice: str, *, is_baseline: bool = False
    ) -> contextlib.AbstractContextManager[None]:
        """Have `services.root` hold other content for a while; None removes a file.

        That is always in a private checkout, and whatever its commands do to the tree is taken back. Files
        that are too large for checkpoints stay as they are. No other guardian runs meanwhile.
        In place, a copy that cannot be had raises an `EffectError` with the code `no_copy`.
        If it `is_baseline`, the files that its commands create are by-products from then on.
        """
        return self._alone(trials.trial(self._scope.runtime, contents, notice, is_baseline=is_baseline))

    def in_copy(self, notice: str) -> contextlib.AbstractContextManager[None]:
        """As `trial`, with the tree as it is: to see if a copy is faithful, or to leave no trace."""
        return self._alone(trials.trial(self._scope.runtime, {}, notice, in_copy=True))

    def in_workspace(self) -> contextlib.AbstractContextManager[bool]:
        """From a private checkout, run commands in the user's own folder for a while, as a control.

        It gives False, and changes nothing, unless that folder is free and has the same files and packages.
        """
        return self._alone(trials.in_workspace(self._scope.runtime))

    @contextlib.contextmanager
    def _alone(self, place: contextlib.AbstractContextManager[T]) -> Iterator[T]:
        """Enter a place while no other guardian or command runs. Getting there is on no guardian's time."""
        runtime = self._scope.runtime
        with runtime.guardian_lock.hold(exclusive=True), runtime.file_lock.hold(exclusive=True):
            stack, had_packages = contextlib.ExitStack(), runtime.packages.are_installed
            try:
                with threads.timeout_paused(), pausing_when_full():
                    threads.raise_if_cancelled()
                    entered = stack.enter_context(place)
                runtime.packages.require()
                with trials.borrowing(runtime):
                    set_up_copy(runtime)
                yield entered
            finally:
                with threads.timeout_paused():
                    stack.close()
            if had_packages:
                runtime.packages.require()
            set_up_copy(runtime)

    def in_turn(self, name: str) -> contextlib.AbstractContextManager[None]:
        """Wait until no other run of this user's on this machine is in a block of this name."""
        runtime = self._scope.runtime
        notice = functools.partial(runtime.writer.report_progress, CORE, f"Waiting for a turn at the {name}.")
        return machine_lock(name, notice)

    @contextlib.contextmanager
    def without_by_products(self, among: Collection[str] | None = None) -> Iterator[None]:
        """In a private checkout, delete what the checks created at the baseline, for them to make anew."""
        by_products.drop(self._scope.runtime.checkout, among)
        yield
