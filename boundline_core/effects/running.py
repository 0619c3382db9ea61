"""Running a command between two checkpoints."""

import contextlib
import os
import secrets
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from boundline_core.consent import consent
from boundline_core.effects.effect import Effect
from boundline_core.errors import some
from boundline_core.protocols import Sandbox
from boundline_core.records import Action, CommandResult
from boundline_core.runtime import Overlap, Runtime
from boundline_core.surroundings import around, loose_ignored_files, moved_in
from boundline_core.system import processes

OnResume = Literal["ask", "ask_if_changed", "rerun"]


class Job(NamedTuple):
    """The arguments of `Effects.run`."""

    command: str
    stdin: str
    env: Mapping[str, str | None]
    timeout: float
    on_resume: OnResume
    pass_env: Collection[str]
    trusted: bool
    scratch: Path | None
    confined: bool


def run(effect: Effect, job: Job) -> CommandResult:
    runtime, command, on_resume = effect.runtime, job.command, job.on_resume
    tag = runtime.layout.running / secrets.token_hex(6)

    def perform() -> CommandResult:
        effect.guard(Action(kind="run", summary=effect.summary, command=command, trusted=job.trusted))
        if unrepeated := _unrepeated(effect, command, on_resume):
            return unrepeated
        runtime.budget.require_time()
        inherited = runtime.redactor.child_environment([*runtime.settings.pass_env, *job.pass_env])
        variables = {**inherited, **processes.UNATTENDED, **job.env}
        env = {name: value for name, value in variables.items() if value is not None}
        confined = job.confined and runtime.settings.sandbox
        wrapper = runtime.service(Sandbox).wrapper(runtime.root, job.scratch, env) if confined else ()
        with _joining(runtime, watching=on_resume != "rerun") as overlap:
            before, beside = overlap.before, overlap.beside
            intent = {"command": command, "stdin": job.stdin, "on_resume": on_resume, "tag": tag.name}
            effect.record("started", **intent, trusted=job.trusted, tree=before.id, around=beside.id)
            exit_code, output = processes.run_shell(
                command,
                cwd=runtime.root,
                env=env,
                stdin=job.stdin,
                timeout=min(job.timeout, runtime.budget.seconds_left),
                tag=tag,
                wrapper=wrapper,
            )
            if exit_code is None:
                runtime.budget.require_time()
            until_recorded.enter_context(runtime.lock)
        edits = {}
        if runtime.overlap is None:
            after = runtime.checkpoint()
            edits = before.edits_to(after)
            others = beside.edits_to(runtime.save(around(runtime, overlap.watched)))
            runtime.conceal_secrets_in([*edits, *others])
            doubts = moved_in(runtime, edits, processes.began_ns(tag), before, beside)
            effect.facts = {"tree": after.id, "edits": edits, "edits_around": others, "doubts": doubts}
        ending = "timed out" if exit_code is None else f"exit {exit_code}"
        verb = "it, or a command beside it, changed" if overlap.shared else "changed"
        effect.summary += f" ({ending}; {verb} {some(edits)})" if edits else f" ({ending})"
        withheld = tuple(sorted(os.environ.keys() - variables.keys()))
        return CommandResult(exit_code=exit_code, output=output, changed=tuple(edits), withheld=withheld)

    with runtime.changing.take(alone=on_resume != "rerun"), contextlib.ExitStack() as until_recorded:
        result = effect.settle(CommandResult, perform)
    processes.forget(tag)
    return result


@contextlib.contextmanager
def _joining(runtime: Runtime, *, watching: bool) -> Iterator[Overlap]:
    with runtime.lock:
        if runtime.overlap is None:
            before, shield = runtime.checkpoint(), contextlib.ExitStack()
            watched = loose_ignored_files(runtime, before, only_secrets=not watching)
            beside = runtime.save(around(runtime, watched))
            shield.enter_context(runtime.shielded())
            runtime.overlap = Overlap(before, beside, watched, shield)
        overlap = runtime.overlap
        overlap.shared |= overlap.running > 0
        overlap.running += 1
    try:
        yield overlap
    finally:
        with runtime.lock:
            overlap.running -= 1
            if not overlap.running:
                runtime.overlap = None
                overlap.shield.close()


def _unrepeated(effect: Effect, command: str, on_resume: OnResume) -> CommandResult | None:
    """What stands for the result of a command that was cut short, if the operator refuses a repeat."""
    cut = effect.runtime.session.cut_short.get(effect.key)
    if cut is None or cut.data["request"] != effect.request or on_resume == "rerun":
        return None
    changed = tuple(cut.data["edits"])
    if on_resume == "ask_if_changed" and not changed:
        return None
    told = f"`{command}` was cut short" + (f" after changing {some(changed)}." if changed else ".")
    question = (
        f"{told} Approve to run it again, on the files as they are now; reject to go on without running it."
    )
    if consent(effect.runtime, [effect.key, cut.seq], question) is None:
        return None
    effect.summary += " (not repeated)"
    output = f"{told} Its outcome is unknown, and the operator chose not to run it again."
    return CommandResult(exit_code=None, output=output, changed=changed, cut_short=True)
