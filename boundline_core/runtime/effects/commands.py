"""Running a command between two checkpoints."""

import contextlib
import os
import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from boundline_core.checkout.surroundings import around, loose_ignored_files, moved_in
from boundline_core.errors import BoundlineError, some
from boundline_core.journal.events.effects import OnResume
from boundline_core.records.capabilities import Worker
from boundline_core.records.changes import Action
from boundline_core.records.protocols import Sandbox
from boundline_core.records.results import CommandResult
from boundline_core.runtime.approvals import consent
from boundline_core.runtime.effects.effect import Effect
from boundline_core.runtime.runtime import Overlap, Runtime
from boundline_core.system import processes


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


class Launch(NamedTuple):
    """A job that may start."""

    job: Job
    tag: Path
    env: Mapping[str, str]
    wrapper: Sequence[str]
    withheld: tuple[str, ...]


def run(effect: Effect, job: Job) -> CommandResult:
    runtime, tag = effect.runtime, new_tag(effect)

    def perform() -> CommandResult:
        if unrepeated := admit(effect, job):
            return unrepeated
        launch = prepare(runtime, job, tag)
        with between_checkpoints(effect, launch, until_recorded, stdin=job.stdin):
            exit_code, output = processes.run_shell(
                job.command,
                cwd=runtime.root,
                env=launch.env,
                stdin=job.stdin,
                timeout=min(job.timeout, runtime.budget.seconds_left),
                tag=tag,
                wrapper=launch.wrapper,
            )
            if exit_code is None:
                runtime.budget.require_time()
        changed = tuple(effect.facts.get("edits", ()))
        effect.summary += told("timed out" if exit_code is None else f"exit {exit_code}", effect)
        return CommandResult(exit_code=exit_code, output=output, changed=changed, withheld=launch.withheld)

    with runtime.changing.take(alone=job.on_resume != "rerun"), contextlib.ExitStack() as until_recorded:
        result = effect.settle(CommandResult, perform)
    processes.forget(tag)
    return result


def new_tag(effect: Effect) -> Path:
    return effect.runtime.layout.running / secrets.token_hex(6)


def admit(effect: Effect, job: Job) -> CommandResult | None:
    """Raise if the job may not start. Return what stands for its result, if it is not to be repeated."""
    effect.guard(Action(kind="run", summary=effect.summary, command=job.command, trusted=job.trusted))
    return _unrepeated(effect, job.on_resume)


def prepare(runtime: Runtime, job: Job, tag: Path) -> Launch:
    runtime.budget.require_time()
    allowed = {*runtime.settings.pass_env, *job.pass_env}
    inherited = runtime.redactor.child_environment(allowed)
    for name in _logins(runtime) - allowed:
        inherited.pop(name, None)
    variables = {**inherited, **processes.UNATTENDED, **job.env}
    env = {name: value for name, value in variables.items() if value is not None}
    confined = job.confined and runtime.settings.sandbox
    wrapper = runtime.service(Sandbox).wrapper(runtime.root, job.scratch, env) if confined else ()
    return Launch(job, tag, env, wrapper, tuple(sorted(os.environ.keys() - variables.keys())))


def _logins(runtime: Runtime) -> set[str]:
    """The variables that the worker and the reviewing agents log in with, whatever they are named."""
    settings, review = runtime.settings, runtime.settings.review
    chosen = [settings.worker, settings.routes.review, settings.routes.adjudication]
    chosen += [seat.model for seat in (*review.reviewers, *review.reserves)]
    variables: set[str] = set()
    for name in {each.partition(":")[0] for each in chosen if each}:
        with contextlib.suppress(BoundlineError):  # it is a provider, or whoever needs it will hear of it
            worker = runtime.plugins.get(Worker, name)
            with runtime.plugins.blame(worker):
                variables.update(worker.secret_variables())
    return variables


@contextlib.contextmanager
def between_checkpoints(
    effect: Effect, launch: Launch, until_recorded: contextlib.ExitStack, **intent: object
) -> Iterator[None]:
    """Record the intent, and afterwards leave what was changed in the effect's facts."""
    runtime, job = effect.runtime, launch.job
    with _joining(runtime, watching=job.on_resume != "rerun") as overlap:
        before, beside = overlap.before, overlap.beside
        intent |= {"on_resume": job.on_resume, "tag": launch.tag.name, "trusted": job.trusted}
        effect.record("started", command=job.command, **intent, tree=before.id, around=beside.id)
        yield
        until_recorded.enter_context(runtime.lock)
    if runtime.overlap is None:
        after = runtime.checkpoint()
        edits = before.edits_to(after)
        others = beside.edits_to(runtime.save(around(runtime, overlap.watched)))
        runtime.conceal_secrets_in([*edits, *others])
        doubts = moved_in(runtime, edits, processes.began_ns(launch.tag), before, beside)
        effect.facts = {"tree": after.id, "edits": edits, "edits_around": others, "doubts": doubts}
        effect.shared = overlap.shared


def told(ending: str, effect: Effect) -> str:
    verb = "it, or a command beside it, changed" if effect.shared else "changed"
    return f" ({ending}; {verb} {some(edits)})" if (edits := effect.facts.get("edits")) else f" ({ending})"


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


def _unrepeated(effect: Effect, on_resume: OnResume) -> CommandResult | None:
    """What stands for the result of a command that was cut short, if the operator refuses a repeat."""
    cut = effect.runtime.session.cut_short.get(effect.key)
    if cut is None or cut.data["request"] != effect.request or on_resume == "rerun":
        return None
    changed = tuple(cut.data["edits"])
    if (on_resume == "ask_if_changed" and not changed) or effect.key in effect.runtime.session.leased:
        return None
    cause = f"`{effect.summary.removeprefix('$ ')}` was cut short"
    cause += f" after changing {some(changed)}." if changed else "."
    question = (
        f"{cause} Approve to run it again, on the files as they are now; reject to go on without running it."
    )
    if consent(effect.runtime, [effect.key, cut.seq], question) is None:
        return None
    effect.summary += " (not repeated)"
    output = f"{cause} Its outcome is unknown, and the operator chose not to run it again."
    return CommandResult(exit_code=None, output=output, changed=changed, cut_short=True)
