"""The one way to ask a model, run a command or touch a file.

Each effect goes: action guardians, budget, checkpoint, record the intent, do it,
redact, record the result. On resume, a recorded result is returned instead.
"""

import contextlib
import errno
import itertools
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import attrs

from boundline_core import recovery
from boundline_core.capabilities import Provider
from boundline_core.convert import dump, load
from boundline_core.errors import BoundlineError, Diverged, EffectError, Exit, Suspend, suspend
from boundline_core.journal import Event
from boundline_core.readiness import split_model
from boundline_core.records import Action, CommandResult, Message, Reply, Request
from boundline_core.runtime import Runtime
from boundline_core.storage import fingerprint
from boundline_core.system import run_shell
from boundline_core.tree import Edit, Entry

T = TypeVar("T")
MAX_FILE_BYTES = 5_000_000
_PATH_ERRORS = (errno.EACCES, errno.EEXIST, errno.ELOOP, errno.ENAMETOOLONG, errno.ENOTDIR, errno.EPERM)


@attrs.define
class _Effect:
    """One effect under way. Its key is its scope and its ordinal there."""

    runtime: Runtime
    kind: str
    key: str
    request: str
    summary: str
    facts: dict[str, Any] = attrs.Factory(dict)  # recorded beside the result

    def record(self, event: str, **data: Any) -> Event:
        return self.runtime.record(
            f"effect.{event}", self.summary, effect=self.kind, key=self.key, request=self.request, **data
        )


class Effects:
    """Traced, bounded, undoable and resumable. A refusal raises `EffectError`."""

    def __init__(self, runtime: Runtime, scope: str, *, guarded: bool = True) -> None:
        self._runtime = runtime
        self._scope = scope
        self._guarded = guarded
        self._ordinals = itertools.count(1)
        self._last_ask: tuple[tuple[Message, ...], _Effect] | None = None

    def ask(self, request: Request) -> Reply:
        """Ask a model. If it cannot answer, or the budget is spent, the run pauses."""
        from boundline_core.services import Services

        runtime = self._runtime
        spec = request.model or runtime.settings.model
        provider_name, name = split_model(spec)
        provider = runtime.plugins.get(Provider, provider_name)
        label = f"{spec} ({provider.caveat})" if provider.caveat else str(spec)

        # Only what is new in a conversation is recorded, so that the journal grows linearly.
        earlier, previous = self._last_ask or ((), None)
        if not earlier or request.messages[: len(earlier)] != earlier:
            earlier, previous = (), None
        intent = dump(attrs.evolve(request, model=spec, messages=request.messages[len(earlier) :]))
        effect = self._next("ask", [intent, previous and previous.request], f"ask {label}")
        self._last_ask = request.messages, effect

        def perform() -> Reply:
            self._guard(effect, Action(kind="ask", summary=effect.summary))
            estimate = _tokens_in(request.messages)
            _check_budget(runtime, estimate)
            effect.record("started", **intent, continues=previous and previous.key)
            try:
                with Services.open(runtime, effect.key, provider) as services:
                    reply = provider.ask(attrs.evolve(request, model=name), services)
            except BoundlineError as error:
                raise Suspend(error) from error
            tokens = (reply.input_tokens or estimate) + (reply.output_tokens or _tokens_in(reply.samples))
            effect.facts = {"tokens": tokens, "model": spec}
            effect.summary = (
                f"{label} answered: {tokens:,} tokens, {runtime.session.tokens + tokens:,} in all"
            )
            return reply

        return self._settle(effect, Reply, perform)

    def run(
        self,
        command: str,
        *,
        stdin: str = "",
        env: Mapping[str, str | None] | None = None,
        timeout: float = 900,
        repeatable: bool = False,
    ) -> CommandResult:
        """Run a shell command line in the workspace, without the environment's secrets.

        A None in `env` unsets a variable. After a crash, only a `repeatable`
        command is simply run again; for any other, a new attempt begins.
        """
        runtime = self._runtime
        effect = self._next("run", [command, stdin], f"$ {command}")

        def perform() -> CommandResult:
            self._guard(effect, Action(kind="run", summary=effect.summary, command=command))
            variables = {**runtime.redactor.child_environment(runtime.settings.pass_env), **(env or {})}
            before = runtime.checkpoint()
            effect.record("started", command=command, stdin=stdin, tree=before.id, repeatable=repeatable)
            exit_code, output = run_shell(
                command,
                cwd=runtime.layout.root,
                env={name: value for name, value in variables.items() if value is not None},
                stdin=stdin,
                timeout=timeout,
            )
            edits = effect.facts["edits"] = before.edits_to(runtime.checkpoint())
            ending = "timed out" if exit_code is None else f"exit {exit_code}"
            files = ", ".join(edits) if len(edits) <= 3 else f"{len(edits):,} files"
            effect.summary += f" ({ending}; changed {files})" if edits else f" ({ending})"
            withheld = tuple(sorted(os.environ.keys() - variables.keys()))
            return CommandResult(exit_code=exit_code, output=output, changed=tuple(edits), withheld=withheld)

        with runtime.changing:
            return self._settle(effect, CommandResult, perform)

    def read(self, path: str) -> str:
        """A file's text, with its own line endings. Bytes that are not UTF-8 read as U+FFFD."""
        effect = self._next("read", path, f"read {path}")

        @_blaming_the_path(path)
        def perform() -> str:
            located = self._runtime.disk.locate(path)
            self._guard(effect, Action(kind="read", summary=effect.summary, path=located))
            content = self._content(located)
            if content is None:
                raise EffectError(f"{path} does not exist.")
            return content.decode(errors="replace")

        return self._settle(effect, str, perform)

    def edit(self, path: str, revise: Callable[[str | None], str | None], *, verb: str = "edit") -> None:
        """Replace a file's text with `revise(text)`. On either side, None means no file.

        Bytes that are not UTF-8 survive, and masked secrets are put back.
        `revise` may raise `EffectError` to refuse.
        """
        runtime = self._runtime
        effect = self._next("write", [path, verb], f"{verb} {path}")

        @_blaming_the_path(path)
        def perform() -> None:
            located = runtime.disk.locate(path)
            old = self._content(located)
            text = None if old is None else old.decode(errors="surrogateescape")
            revised = revise(runtime.redactor.mask(text))
            new = None
            if revised is not None:
                new = runtime.redactor.unmask(revised, text or "").encode(errors="surrogateescape")
            edits = {located: self._prepare(located, new)}
            (file,) = runtime.files(edits)
            self._guard(effect, Action(kind="write", summary=effect.summary, path=located, file=file), edits)
            effect.record("started", edits=edits)
            runtime.put(located, edits[located].after)
            effect.facts["edits"] = edits

        with runtime.changing:
            self._settle(effect, type(None), perform)

    @contextlib.contextmanager
    def trial(self, files: Mapping[str, bytes | None], notice: str) -> Iterator[None]:
        """Put other content in place for a while; None removes a file.

        A copy of the tree would not do: with an editable install, its tests run
        the original's source. The files come back even after a crash.
        """
        runtime = self._runtime
        with runtime.changing:
            if runtime.session.trial:
                raise EffectError("Trials cannot be nested.")
            known = runtime.base.files.keys() | runtime.session.touched.keys()
            paths = {path if path in known else runtime.disk.locate(path): new for path, new in files.items()}
            edits = {path: self._prepare(path, new) for path, new in paths.items()}
            runtime.record("trial.started", notice, edits=edits)
            try:
                for path, edit in edits.items():
                    runtime.put(path, edit.after)
                yield
            finally:
                recovery.settle_effects(runtime)
                recovery.end_trial(runtime)

    def _remember(self, name: str, kind: type[T], compute: "Callable[[Effects], T]") -> T:
        effect = self._next("remember", name, name)
        return self._settle(effect, kind, lambda: compute(self._within(effect.key)))

    def _within(self, scope: str) -> "Effects":
        return Effects(self._runtime, scope, guarded=self._guarded)

    def _next(self, kind: str, request: Any, summary: str) -> _Effect:
        key = f"{self._scope}#{next(self._ordinals)}"
        return _Effect(self._runtime, kind, key, fingerprint([kind, request]), summary)

    def _settle(self, effect: _Effect, kind: type[T], perform: Callable[[], T]) -> T:
        """The caller always gets what the journal holds, so live and resumed runs see the same."""
        event = self._runtime.session.results.get(effect.key)
        if event is None:
            try:
                outcome = {"result": perform()}
            except EffectError as error:
                effect.summary += f": {str(error).splitlines()[0]}"
                event = effect.record("finished", error=str(error))
            else:
                event = effect.record("finished", **outcome, **effect.facts)
        if event.data["request"] != effect.request or event.data.get("unknown"):
            raise Diverged
        if "error" in event.data:
            raise EffectError(event.data["error"])
        return load(event.data["result"], kind)

    def _guard(self, effect: _Effect, action: Action, edits: object = None) -> None:
        from boundline_core.gate import judge_action

        if self._guarded:
            judge_action(self._runtime, action, subject=[effect.key, effect.request, edits])

    def _content(self, path: str) -> bytes | None:
        file = self._runtime.layout.root / path
        if not file.exists():
            return None
        if not file.is_file():
            raise EffectError(f"{path} is not a file.")
        if file.stat().st_size > MAX_FILE_BYTES:
            raise EffectError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes.")
        content = file.read_bytes()
        if b"\0" in content:
            raise EffectError(f"{path} is not a text file.")
        return content

    def _prepare(self, path: str, new: bytes | None) -> Edit:
        """Store both sides of a write before it happens: no checkpoint, no edit."""
        runtime = self._runtime
        before, original = runtime.disk.entry(path), runtime.base.files.get(path)
        if before:
            runtime.checkpoints.put(runtime.disk.content(path))
        if new is None:
            return Edit(before, None)
        after = Entry(runtime.checkpoints.put(new))
        if before and before.kind != "link":
            return Edit(before, attrs.evolve(after, mode=before.mode))
        return Edit(before, original if original and original.digest == after.digest else after)


@contextlib.contextmanager
def _blaming_the_path(path: str) -> Iterator[None]:
    """What is wrong with a path or a text is the worker's to mend. A full disk is not."""
    try:
        yield
    except UnicodeError:
        raise EffectError(f"The text for {path} is not valid Unicode.") from None
    except OSError as error:
        if error.errno not in _PATH_ERRORS:
            raise
        raise EffectError(f"{path}: {error.strerror}.") from None


def _tokens_in(messages: tuple[Message, ...]) -> int:
    """A rough count, for before a provider has counted."""
    size = sum(len(each.content) + sum(len(call.arguments) for call in each.tool_calls) for each in messages)
    return size // 4 + 1


def _check_budget(runtime: Runtime, estimate: int) -> None:
    spent, budget = runtime.session.tokens, runtime.settings.max_tokens
    if spent + estimate > budget:
        raise suspend(
            Exit.PAUSED,
            "token_budget",
            f"The next request would pass the session's budget: {spent:,} of {budget:,} tokens are spent.",
            f"boundline run --max-tokens {2 * max(budget, spent + estimate)}",
        )
