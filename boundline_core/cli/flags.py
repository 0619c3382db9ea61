"""The flags that set a session's settings."""

import functools
import itertools
from typing import Any, get_args

import click
from click.shell_completion import CompletionItem

from boundline_core.cli.extensions import plugin_flags
from boundline_core.cli.output import WithExamples, workspace_folder
from boundline_core.cli.prompt import can_prompt, prompt
from boundline_core.configuration.layers import merge, nest
from boundline_core.plugins import discovery
from boundline_core.records.settings import Requirement, Shadow
from boundline_core.workspace import Workspace

_WIDTH = 26  # of the flags' column in the help
_COUNT, _AMOUNT = click.IntRange(min=1), click.FloatRange(0, min_open=True)


def _collect(key: str, context: click.Context, _: click.Parameter, value: Any) -> None:
    flags = context.params.setdefault("flags", {})
    if value not in (None, ()):
        context.params["flags"] = merge(flags, nest(key, list(value) if type(value) is tuple else value))


class _Flag(click.Option):
    """It sets the setting `key`. With `names`, the shell completes the plugins of that kind."""

    def __init__(
        self, flag: str, key: str, metavar: str | None, help: str, names: str = "", **more: Any
    ) -> None:
        more = {"default": None, **more}
        collect = functools.partial(_collect, key)
        super().__init__([flag], metavar=metavar, help=help, expose_value=False, callback=collect, **more)
        self._names = names

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        plugins = [
            CompletionItem(name) for name in discovery.names(self._names) if name.startswith(incomplete)
        ]
        return plugins or super().shell_complete(ctx, incomplete)

    def get_help_extra(self, ctx: click.Context) -> click.types.OptionHelpExtra:
        return {}  # a range such as `x>=1` tells nobody anything


class _TableFlag(_Flag):
    """It is repeatable, and takes `KEY=VALUE`. The value of `KEY=` is None."""

    def type_cast_value(self, ctx: click.Context, value: Any) -> Any:
        table = {}
        for word in super().type_cast_value(ctx, value) or ():
            key, equals, text = word.partition("=")
            if not (key and equals):
                raise click.BadParameter("It takes KEY=VALUE.", ctx, self)
            table[key] = text or None
        return table or ()


_SECTIONS: dict[str, list[click.Parameter]] = {
    "Who works": [
        _Flag(
            "--worker",
            "worker",
            "NAME[:ARGUMENT]",
            "model (the default), claude, codex, gemini, opencode, acp:CMD, command:CMD, host or rewrite.",
            names="workers",
        ),
        _Flag(
            "--race",
            "race",
            "WORKER",
            "A worker or model that competes with --worker. The best proof wins. Repeatable.",
            names="workers",
            multiple=True,
        ),
        _Flag(
            "--examiner",
            "examiner",
            "WORKER",
            "A worker or model that writes tests from the goal, and never sees the patch.",
            names="workers",
        ),
        _Flag("--model", "model", "PROVIDER:NAME", "The model, such as openai:NAME."),
        _Flag("--planner", "planner", "NAME", "Who plans: model, or direct for one step.", names="planners"),
        _Flag("--planning-model", "routes.planning", "PROVIDER:NAME", "Another model, to plan."),
        _Flag(
            "--workflow", "workflow", "NAME", "change (the default), bug-fix, examined, delivery or governed."
        ),
        _TableFlag(
            "--adapter-value",
            "adapter.values",
            "KEY=VALUE",
            "A field of the adapter, for this session alone, such as feature=002. Repeatable.",
            multiple=True,
        ),
    ],
    "What counts as done": [
        _Flag(
            "--policy",
            "extends",
            "NAME",
            "Applies an installed policy. Repeatable.",
            "policies",
            multiple=True,
        ),
        _Flag("--check", "checks", "CMD", "Replaces the configured checks. Repeatable.", multiple=True),
        _Flag(
            "--guardian",
            "guardians",
            "NAME",
            "Turns on another guardian.",
            "guardians",
            multiple=True,
        ),
        _Flag(
            "--require",
            "require",
            None,
            "The least proof to accept.",
            type=click.Choice(get_args(Requirement)),
        ),
        _Flag(
            "--allow-old-failures",
            "allow_old_failures",
            None,
            "Tolerate tests that failed before the work began.",
            is_flag=True,
        ),
    ],
    "Where the work goes": [
        _Flag(
            "--in-place/--no-in-place",
            "in_place",
            None,
            "Work in your own folder, and not in a private checkout.",
        ),
        _Flag(
            "--commit/--no-commit",
            "commit",
            None,
            "Commit the completed change, and none of your other work.",
        ),
        _Flag("--branch", "branch", "NAME", "Start from HEAD, and commit the result on this new branch."),
        _Flag("--message", "message", "TEXT", "The commit's message."),
    ],
    "Second opinions": [
        _Flag(
            "--council", "review.council", "NAME", "Who reviews the work, such as yellow_pair.", "councils"
        ),
        _Flag("--reviewer", "review.reviewers", "MODEL", "Seats a reviewer. Repeatable.", multiple=True),
        _Flag("--adjudicator", "routes.adjudication", "MODEL", "Settles a split review."),
        _Flag(
            "--profile",
            "profile",
            "NAME",
            "A reasoning profile, such as bounded_reflexion.",
            names="reasoning_profiles",
        ),
    ],
    "Bounds": [
        _Flag(
            "--shadow",
            "shadow",
            None,
            "What a worker must ask for first.",
            type=click.Choice(get_args(Shadow)),
        ),
        _Flag("--sandbox/--no-sandbox", "sandbox", None, "Run commands inside bubblewrap."),
        _Flag("--attempts", "attempts", "N", "Attempts at each step.", type=_COUNT),
        _Flag(
            "--max-attempts",
            "max_attempts",
            "N",
            "The session's budget of attempts, over all steps.",
            type=_COUNT,
        ),
        _Flag("--max-steps", "max_steps", "N", "Its budget of steps.", type=_COUNT),
        _Flag("--max-tokens", "max_tokens", "N", "Its budget of tokens.", type=_COUNT),
        _Flag("--max-calls", "max_calls", "N", "Its budget of calls to models.", type=_COUNT),
        _Flag("--max-cost", "max_cost", "DOLLARS", "Its budget of money.", type=_AMOUNT),
        _Flag("--max-minutes", "max_minutes", "N", "Its budget of running time.", type=_AMOUNT),
        _Flag(
            "--max-wait",
            "max_wait",
            "SECONDS",
            "How long to wait for a provider's rate limit or quota.",
            type=click.FloatRange(0),
        ),
        _Flag(
            "--request-timeout",
            "request_timeout",
            "SECONDS",
            "How long a whole reply may take.",
            type=_AMOUNT,
        ),
        click.Option(
            ["--trust"],
            is_flag=True,
            expose_value=False,
            callback=lambda context, _, value: context.meta.update({"boundline.trust": value}),
            help="Run the commands that the configuration names, without asking first.",
        ),
    ],
}


class SessionCommand(WithExamples):
    """A command with the flags of `run`, plugins' included. Its function gets them as `flags`."""

    _sections: dict[str, list[click.Parameter]] | None = None

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*itertools.chain(*self._flags(ctx).values()), *super().get_params(ctx)]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, options in {"Options": super().get_params(ctx), **self._flags(ctx)}.items():
            shown = (each.get_help_record(ctx) for each in options if isinstance(each, click.Option))
            if rows := list(filter(None, shown)):
                with formatter.section(title):
                    formatter.write_dl([(flag.ljust(_WIDTH), text) for flag, text in rows], col_max=_WIDTH)

    def _flags(self, ctx: click.Context) -> dict[str, list[click.Parameter]]:
        if self._sections is None:
            taken = {name for flag in itertools.chain(*_SECTIONS.values()) for name in flag.opts}
            added: list[click.Parameter] = [
                _Flag(name, flag.setting, None, flag.help, type=flag.type)
                for flag in plugin_flags(ctx)
                if (name := f"--{flag.name.removeprefix('run.')}") not in taken
            ]
            self._sections = {**_SECTIONS, "From plugins": added}
        return self._sections


def open_workspace(*, trust: bool = False) -> Workspace:
    """The workspace that the current command names, with progress on stderr and questions on a terminal."""
    trust = trust or click.get_current_context().meta.get("boundline.trust", False)
    return Workspace(
        workspace_folder(), observers=["progress"], prompt=prompt if can_prompt() else None, trust=trust
    )
