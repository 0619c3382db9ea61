"""The hooks. Their docstrings are the plugin manual.

A plugin is a module that implements some of them with `@hookimpl`. It declares
one entry point for each record, in the group `boundline.<kind>` and under the
record's name, and is imported only when one of those names is needed.

Hooks describe capabilities and do no I/O; each is called once. What a record's
functions do, they do through `services.effects`, which makes it traced,
bounded, undoable and resumable. To refuse, they raise `BoundlineError`. Any
other exception is a fault of the plugin, which is named: the run pauses if it
needs the plugin, and otherwise goes on without it.
"""

from __future__ import annotations  # every plugin imports this module, and few need all the records

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from boundline_core.journal.events.base import Event
    from boundline_core.records import capabilities as records
    from boundline_core.records import commands, policies

hookspec = pluggy.HookspecMarker("boundline")
#: The decorator for a plugin's `boundline_*` functions.
hookimpl = pluggy.HookimplMarker("boundline")


@hookspec
def boundline_planners() -> Iterable[records.Planner]:
    """Describe ways to turn a goal into steps. `--planner NAME` selects one.

    `plan(task, services)` is called after the baseline, with the goal and a
    context pack. It returns a `Plan` of at most `settings.max_steps` steps,
    which the plan guardians then judge. A step's `check` will be run as it
    stands, so never let a model choose it freely.
    """
    return ()


@hookspec
def boundline_stages() -> Iterable[records.Stage]:
    """Describe stages, which a workflow lists in order.

    `run(flow, services)` is called once the stage's preflights have passed,
    and the stage is finished when it returns. After a pause it is called again
    from its start, and its effects return their recorded results. It may call
    `flow.send_back(findings)`; it then runs again after the worker. No stage
    can complete a session: the core's gate follows the last one.

    `ready(services)` runs before a run and for `probe`, with no session. It
    performs no effect, and raises `BoundlineError` to say what is missing. An
    error with the exit code of a pause is told only by `probe`.

    A stage that `recurs` is called again by each later `run`, in its place.
    Where an adapter is selected and claims `plan` or `run`, that stage is not called.
    """
    return ()


@hookspec
def boundline_workers() -> Iterable[records.Worker]:
    """Describe who can do a step. `--worker NAME[:ARGUMENT]` selects one.

    `work(task, services)` makes one attempt and returns an `Outcome`. If it is
    `finished` the guardians judge the tree, `failed` uses up the attempt, and
    `gave_up` ends the run. An open attempt is resumed by calling `work` again,
    so it must ask for the same effects in the same order; wrap anything else
    that varies in `services.remember`.

    `ready(argument, root, options)` runs before a run and for `probe`. It changes
    nothing, and raises `BoundlineError` to say what is missing.

    A coding agent also has `ask`, as a provider does. It can then be named as a
    reviewer, and whoever has no model is told of it, if it is ready.
    """
    return ()


@hookspec
def boundline_guardians() -> Iterable[records.Guardian]:
    """Describe whatever can say no. `--guardian NAME` or the settings turn one on.

    `check(subject, services)` yields findings about a `Plan`, an `Action` or a
    `Change`, as `on` says; it may name several. Guardians run in parallel threads, each behind those
    in its `after`. The `slow` ones come last, and only if no other has blocked.
    Findings are reported in name order, and the worst wins. A guardian that is
    on is required unless it is listed as `advisory`: if it raises, or spends
    over `guardian_timeout` outside its effects, the run pauses and nothing passes.

    Action guardians run in turn and perform no effects, and other guardians' effects
    skip them. They also hear of each attempt before it begins. Their warnings reach
    a model with its next request, and any worker with its next task.
    A change guardian that runs checks also yields `Evidence`, from which the
    core takes the proof. Its `baseline(change, services)` is called whenever
    `plan` or `run` starts, before any model is asked. Its `confirm(change, services)` is
    called once a private checkout's change has been written in the user's folder, where
    `effects.in_workspace` runs commands. A blocker takes the landing back.
    """
    return ()


@hookspec
def boundline_councils() -> Iterable[records.Council]:
    """Describe councils. `--council NAME` or a trigger selects one.

    It has a seat for each of its `roles`, and every one of those must give a
    review. A role is a built-in name, or words that tell a reviewer what to
    look for. `stop` says what an accepted change still needs: nothing, the
    adjudicator's approval, or a person's. With `hard_stop` no model is asked.
    """
    return ()


@hookspec
def boundline_vote_rules() -> Iterable[records.VoteRule]:
    """Describe ways to count a council's votes. The setting `review.vote` selects one.

    `decide(ballots)` gets a ballot for every seat, and returns `accepted`,
    `rejected`, or None to leave it to the adjudicator. The quorum and the veto
    come before it, and no rule can accept what no seat approves.
    """
    return ()


@hookspec
def boundline_reasoning_profiles() -> Iterable[records.ReasoningProfile]:
    """Describe ways to think twice. `--profile NAME` selects one. Each function is optional.

    - `choose_plan(plans, services)` returns one of the plans, and an `Opinion`.
    - `choose_patch(patches, services)` does the same for an attempt. Each patch
      is the worker's own try from the same tree, judged by the guardians.
    - `review(change, verdict, services)` returns an `Opinion` about a whole
      change that the guardians accept. It may `return` it to the worker.
    - `ready(services)` is as a stage's.

    Plans are made as they are taken from the iterator, and patches side by side.
    It has at least one, and ends at the profile's limits. Past `max_calls` or
    `max_tokens`, asking raises an `EffectError` with the code `limit_reached`.
    An independence that is `degraded` at least warns, and one that `failed` gates.
    After a pause each function is called again, and must ask for the same effects.
    """
    return ()


@hookspec
def boundline_environments() -> Iterable[records.Environment]:
    """Describe kinds of environment, so that a private checkout gets its own. Each installed one is used.

    Every field is optional, and no function writes anything or needs to start a program.

    - `find(workspace, ignored)` returns the `EnvironmentFolder`s. It is called whenever a checkout is
      brought up to date, with the user's folder and the ignored paths of its repository.
    - `manifests` has patterns for the ends of the paths that declare packages, with lock files last.
    - `declared(path, content)` returns each package's version or range, and raises `ValueError`
      if the file is malformed.
    - `installs(root, changes, copies)` returns an `Install` for each project in `root` that the
      `PackageChange`s concern. `copies` maps the path of each of the checkout's environments to the
      user's `EnvironmentFolder`.
    - `fresh_installs(root, files)` returns an `Install` for each project of a new clone, given the paths
      of its files. The operator is shown each `command` before it runs, so it names no absolute path.
      It writes no lock file, and no environment but its `target`.

    The fields of those three records are explained in `boundline_core/records/environments.py`.
    """
    return ()


@hookspec
def boundline_runners() -> Iterable[records.Runner]:
    """Describe test runners. Each installed one is used unless disabled. Every field is optional.

    Every command that looks at the tree loads them all, so import what is slow only where it is used.

    - `detect(root)` tells `init` what the project in a folder is and how to check it.
    - `recognises(command)`: a report is expected, and its absence stops the run.
    - `instrument(invocation)` adds what makes a complete per-test report, and
      narrows the run to `invocation.only` if it can. It is offered every check,
      as `make test` may hide the runner. If `hook_failed(output)`, the check
      runs again without it.
    - `read(invocation)` returns the report, or None if this runner did not run.
      Its `copies` name what ran in the place of one of `invocation.files`.
    - The report's `statements` measure test strength: the changed ones of `invocation.watched`, each
      `executed` or `not-executed`. That run decides the verdict, so it must only observe. Where a statement
      is `pending`, the check runs again in a private checkout, with it among `invocation.pending`. That run
      may alter the code, has `invocation.seconds`, and counts only for the statements that it reports.
    - `load_failed(check, output)`: a run that failed with no test did so while this runner loaded code.
    - `is_test(path)` tells by its name whether a file is a test, a fixture or the runner's settings.
    - `graft(path, source, tests)` is for a file that is both, such as a manifest.
      Given two versions, it returns the first with the tests or runner settings
      of the second. A missing version is empty. For other files it returns None.
    - `stub(path, old, new)` returns the old source with empty stand-ins for the
      new names, so that a new test can fail there for a better reason than an import.
    - `caches` names folders of compiled source, which are dropped before a check.
      If one is tracked, `invocation.stale_caches` asks the runner to avoid it.
    - `environments` names ignored folders of installed packages. A worker's write there is a risk,
      unless a private checkout can reset it.
    - `litter` has ignore patterns for what is never part of a change.
    """
    return ()


@hookspec
def boundline_providers() -> Iterable[records.Provider]:
    """Describe where models are. `--model PROVIDER:NAME` selects one.

    `ask(request, services)` is called only by `Effects.ask`, with `request.model`
    set to NAME. It returns a `Reply` within `settings.request_timeout`. A
    `BoundlineError` stops the run resumably, and nothing is recorded as a reply.
    A `ModelError` can have the core ask again, within the budget; with the code
    `context_overflow`, it has the caller shorten the request. Take a key from
    the `Credentials` service, under the provider's `key_variable`.

    `ready(name, root)` runs before a run and for `probe`. It calls no model and
    raises `BoundlineError` to say what is missing. A provider that is not a live
    model must say so in its `caveat`.
    """
    return ()


@hookspec
def boundline_tools() -> Iterable[records.Tool]:
    """Describe what a model may call. The `tools` setting turns one on.

    `call(arguments, services)` gets arguments that fit `parameters`. It returns
    text for the model, or an `Outcome` to end the attempt. The message of an
    `EffectError` goes back to the model, so that it can correct itself.
    A tool that `revises` returns a `Revision`; such calls that stand together in
    a reply are applied together, or not at all.
    """
    return ()


@hookspec
def boundline_context_sources() -> Iterable[records.ContextSource]:
    """Describe sources for the context pack. The `context_sources` setting turns one on.

    `gather(task, services)` is called before planning and before each attempt,
    and yields its best items first, each with `why` it is offered. `task.context`
    holds what the sources before it have offered. What it considered and set
    aside it yields too, with the reason in `left_out`, for `inspect --context`.

    The core takes its first 200 items, masks them, shares `settings.max_context`
    characters among the sources by `weight`, and drops what is in the pack already.
    The pack is recorded, so a resumed attempt sees the same one. The run goes on
    without a source that fails.

    `learn(services)` is called when a run has completed or failed. It may be
    called again for the same ending, as after a crash, and must then do no harm.
    """
    return ()


@hookspec
def boundline_guidance() -> Iterable[records.GuidancePack]:
    """Describe folders of guidance that a package ships. The `guidance` setting turns one on.

    Its `*.md` files are read as those in `.boundline/guidance/` are, and a file
    there overrides the pack's file of the same name. The run goes on without a broken pack.
    """
    return ()


@hookspec
def boundline_policies() -> Iterable[policies.Policy]:
    """Describe the policies that a package ships. The setting `extends`, or `--policy`, applies one.

    Its folder is read whenever the settings are. One that is missing or broken stops the command,
    as nothing may pass for want of its rules.
    """
    return ()


@hookspec
def boundline_services() -> Iterable[records.Service]:
    """Describe what `services.get(Protocol)` returns, named after the protocol in lower case.

    `build(services)` is called on first use. If the object has a `close` method,
    it is called when the command ends. A service's effects are recorded and
    budgeted, but skip action guardians and are never replayed. The sandbox's
    `ready("", root)` runs before a run that needs it, and for `probe`.
    """
    return ()


@hookspec
def boundline_commands() -> Iterable[commands.Command | commands.Flag]:
    """Describe commands outside the operator path, and flags for `plan` and `run`.

    Make the click command with `api.command`, which adds `--workspace` and
    `--json`. A `Flag` sets a setting, usually one of the plugin's options, and
    the session remembers it. One that cannot be loaded is named and skipped.
    """
    return ()


@hookspec
def boundline_event(event: Event) -> None:
    """Hear each event once it is durable. The `observers` setting turns an observer on.

    The entry point is in `boundline.observers`. Events of the kind `progress`
    are passing news, and are not in the journal. An observer that raises is
    dropped for the rest of the command, and changes nothing.
    """
