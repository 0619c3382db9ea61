"""What a child process is started with: its environment and its sandbox."""

from __future__ import annotations

import contextlib
import os
import sysconfig
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import attrs

from boundline_core.errors import BoundlineError
from boundline_core.journal.events.effects import OnResume
from boundline_core.records.capabilities import Worker
from boundline_core.records.protocols import Sandbox
from boundline_core.system import processes

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime


@attrs.frozen(kw_only=True)
class Job:
    """A program to run. `Effects.run` explains the fields."""

    command: str
    titled: bool
    stdin: str
    timeout: float
    env: Mapping[str, str | None] = attrs.Factory(dict)
    on_resume: OnResume = "ask_if_changed"
    pass_env: Collection[str] = ()
    trusted: bool = True
    scratch: Path | None = None
    confined: bool = True
    in_workspace: bool = False
    whole: bool = False
    own_tools: bool = False  # it may call the programs that are installed beside Boundline


class Launch(NamedTuple):
    folder: Path
    env: Mapping[str, str]
    wrapper: Sequence[str]  # the words that put it in the sandbox
    withheld: tuple[str, ...]  # the secret variables that it does not get


def prepare_launch(runtime: Runtime, job: Job) -> Launch:
    runtime.budget.require_time()
    allowed = {*runtime.settings.pass_env, *job.pass_env}
    inherited = runtime.secrets.redactor.child_environment(allowed)
    for name in _login_variables(runtime) - allowed:
        inherited.pop(name, None)
    variables = {**inherited, **processes.UNATTENDED, **job.env}
    env = {name: value for name, value in variables.items() if value is not None}
    if job.own_tools:
        env["PATH"] = _with_own_tools(env.get("PATH", os.defpath))

    folder = runtime.layout.home if job.in_workspace else runtime.checkout.root
    if runtime.checkout.in_copy and not job.in_workspace:
        # A variable of the job's own making is as the job wants it.
        own = {name: value for name, value in env.items() if name in job.env and name not in os.environ}
        env = runtime.checkout.copy.variables(env) | own
    wrapper: Sequence[str] = ()
    if job.confined and runtime.settings.sandbox:
        wrapper = runtime.services.get(Sandbox).wrapper(folder, job.scratch, env)
    return Launch(folder, env, wrapper, withheld=tuple(sorted(os.environ.keys() - variables.keys())))


def _with_own_tools(path: str) -> str:
    """Add the scripts of Boundline's environment, which pipx and `uv tool` keep off the user's PATH.

    They come last, so that they take the place of no program of the project's or the user's.
    """
    folders, own = path.split(os.pathsep), sysconfig.get_path("scripts")
    return path if own in folders else os.pathsep.join([*folders, own])


def _login_variables(runtime: Runtime) -> set[str]:
    """Return the variables that the worker and the reviewing agents log in with, whatever they are named."""
    settings, review = runtime.settings, runtime.settings.review
    chosen = [settings.worker, settings.examiner, settings.routes.review, settings.routes.adjudication]
    chosen += [seat.model for seat in (*review.reviewers, *review.reserves)]
    variables: set[str] = set()
    for name in {each.partition(":")[0] for each in chosen if each}:
        with contextlib.suppress(BoundlineError):  # it is a provider, or whoever needs it will hear of it
            worker = runtime.plugins.get(Worker, name)
            with runtime.plugins.blame(worker):
                variables.update(worker.secret_variables())
    return variables
