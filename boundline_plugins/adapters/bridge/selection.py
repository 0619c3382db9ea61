"""`adapter add`, `set` and `remove`. Nothing is saved unless the adapter accepts it."""

import contextlib
import shlex
import sys
from collections.abc import Iterator, Sequence

import attrs
import click

from boundline_core.api import (
    Adapter,
    BoundlineError,
    Line,
    Output,
    Workspace,
    can_prompt,
    command,
    echo,
    next_line,
    open_workspace,
    printable,
    require_operator,
)
from boundline_plugins._shared.secrets import keys
from boundline_plugins._shared.text.wording import gist, some
from boundline_plugins.adapters.bridge.connection import CUSTOM, Connection, command_line, connected
from boundline_plugins.adapters.bridge.ownership import (
    REMOVE,
    SHOW,
    STAGES,
    TEST,
    TRUST,
    abridged,
    refusal_in,
)
from boundline_plugins.adapters.bridge.values import BadValue, Fields, Values, store_suffix, value_of
from boundline_plugins.adapters.bridge.wire import Failure, Message

_non_interactive = click.option("--non-interactive", is_flag=True, help="Ask for no value that is missing.")


@command("add")
@click.argument("name")
@click.option("--command", "program", metavar="CMD", help="The program and its arguments, for `custom`.")
@click.option("--arg", "arguments", metavar="WORD", multiple=True, help="One more argument for it.")
@click.option("--id", "expected", metavar="ID", help="Refuse it unless this is its adapter_id.")
@click.option("--set", "given", metavar="KEY=VALUE", multiple=True, help="A value for one of its fields.")
@click.option("--required", is_flag=True, help="Stop a run if it cannot be used, and never fall back.")
@_non_interactive
def add(
    name: str,
    program: str | None,
    arguments: tuple[str, ...],
    expected: str | None,
    given: tuple[str, ...],
    required: bool,
    non_interactive: bool,
) -> Output:
    """Select an installed adapter by its NAME, or any program with `custom --command CMD`."""
    workspace = _for_the_operator()
    now = _saved_adapter(workspace)
    if now.name:
        raise BoundlineError(
            f"The adapter {now.name} is selected already, and a workspace has one or none.",
            code="adapter_already_selected",
            next_command=REMOVE,
        )
    if not name.strip() or (program is None and (name == CUSTOM or arguments)):
        raise click.UsageError("Give a NAME, or `custom` and its --command.", click.get_current_context())
    workspace.require_trust("adapter", REMOVE)  # for what the table holds already
    line = None if program is None else command_line(program, arguments)
    chosen = attrs.evolve(now, name=name, command=line, required=required or now.required)
    again = ["add", name, "--command", line] if line else ["add", name]
    with _refusing(chosen), connected(workspace, chosen) as connection:
        manifest = connection.describe()
        found = gist(manifest["adapter_id"], 100)
        if program and name != CUSTOM:
            expected = expected or name
        if expected not in (None, found):
            message = f"That program is the adapter {found}, and not {expected}."
            raise BoundlineError(
                message, code="unexpected_adapter_id", next_command="boundline adapter add --help"
            )
        if program:
            name = found
        connection.adapter = attrs.evolve(chosen, name=name)
        warnings = _configure(workspace, connection, manifest, given, again, interactive=not non_interactive)
    stages = [stage for stage in STAGES if stage in manifest["declared_stage_overrides"]]
    declared = " and ".join(stages) or "neither plan nor run, so it is never used"
    next_command = workspace.status().next_command
    return Output(
        {"adapter": name, "stages": stages, "warnings": warnings, "next_command": next_command},
        [
            f"Adapter    {name} {gist(manifest['adapter_version'], 40)} is selected. It declares {declared}.",
            *(Line(f"Warning    {each}", "yellow") for each in warnings),
            next_line(next_command),
        ],
    )


@command("set")
@click.argument("given", metavar="KEY[=VALUE]...", nargs=-1, required=True)
@_non_interactive
def set_(given: tuple[str, ...], non_interactive: bool) -> Output:
    """Change the selected adapter's fields. A bare KEY is asked for, or read from stdin; `KEY=` unsets it."""
    workspace = _for_the_operator()
    adapter = _saved_adapter(workspace)
    if not adapter.name:
        raise BoundlineError(
            "No adapter is selected.", code="no_adapter_selected", next_command="boundline adapter list"
        )
    workspace.require_trust("adapter", TRUST)
    with _refusing(adapter), connected(workspace, adapter) as connection:
        manifest = connection.describe()
        warnings = _configure(
            workspace, connection, manifest, given, ["set"], interactive=not non_interactive
        )
    changed = [each.partition("=")[0] for each in given]
    if overridden := [key for key in changed if key in _session_values(workspace)]:
        warnings += (f"The current session keeps its own --adapter-value for {some(overridden)}.",)
    lines: list[str | Line] = [
        f"The adapter {adapter.name} accepts {some(changed)}.",
        *(Line(each, "yellow") for each in warnings),
    ]
    return Output({"adapter": adapter.name, "changed": changed, "warnings": warnings}, lines)


@command("remove")
def remove() -> Output:
    """Go back to the built-in stages, and forget the adapter's values, the secret ones too."""
    workspace = _for_the_operator()
    name = workspace.rules().settings.adapter.name
    workspace.configure("adapter", None)
    for entry in list(keys.stored()):
        if entry.endswith(store_suffix(workspace.root)):
            keys.forget(entry)
    summary = f"The adapter {name} is removed." if name else "No adapter was selected."
    return Output(
        {"adapter": name, "removed": bool(name)}, [f"{summary} Boundline plans and runs by itself."]
    )


def _for_the_operator() -> Workspace:
    require_operator("select an adapter")
    if not (workspace := open_workspace()).initialized:
        message = f"There is no Boundline workspace in {workspace.root}."
        raise BoundlineError(message, code="workspace_missing", next_command="boundline init")
    return workspace


def _session_values(workspace: Workspace) -> Values:
    return dict(workspace.rules().layers["flag"].get("adapter", {}).get("values", {}))


def _saved_adapter(workspace: Workspace) -> Adapter:
    """Return the adapter without the current session's own values, which are not to be saved."""
    rules, overridden = workspace.rules(), _session_values(workspace)
    adapter = rules.settings.adapter
    values = {key: value for key, value in adapter.values.items() if key not in overridden}
    return attrs.evolve(adapter, values=values | rules.files["config"].get("adapter", {}).get("values", {}))


@contextlib.contextmanager
def _refusing(adapter: Adapter) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        if failure.note == "unsupported_transport":
            code = failure.note
        elif failure.failure_class == "transport_failure":
            code = "unavailable_binary"
        else:
            code = "incompatible_protocol"
        subject = ["--command", adapter.command] if adapter.command else [str(adapter.name)]
        is_missing = failure.note == "unavailable_binary"
        raise BoundlineError(
            f"The adapter cannot be used ({failure.failure_class}, {failure.note}): {failure}.",
            code=code,
            next_command="boundline adapter list" if is_missing else f"{TEST} {shlex.join(subject)}",
        ) from None


def _configure(
    workspace: Workspace,
    connection: Connection,
    manifest: Message,
    given: Sequence[str],
    again: list[str],
    *,
    interactive: bool,
) -> tuple[str, ...]:
    """Collect the values, have the adapter check them, and save them. Return its warnings.

    `again` is the subcommand as it was typed, less its values.
    """
    adapter = connection.adapter
    fields = Fields(str(adapter.name), manifest, connection.services)
    interactive = interactive and can_prompt()

    def with_values(*wanted: str) -> str:
        """Return the same command with all the values that it needs, but never a secret one."""
        by_key = {each.partition("=")[0]: each for each in given}
        by_key |= {key: f"{key}=VALUE" for key in wanted}
        words = [key if key in fields.secret else word for key, word in by_key.items() if key in fields.all]
        if again[0] == "add":
            words = [part for word in words for part in ("--set", word)]
        elif not words:
            return SHOW
        return shlex.join(["boundline", "adapter", *again, *words])

    try:
        typed = dict(_typed(each, fields, interactive=interactive) for each in given)
        values = fields.held({key: value for key, value in adapter.values.items() if key not in typed})
        values = {key: value for key, value in (values | typed).items() if value is not None}
        if interactive:
            typed |= {key: _prompt_for(key, fields) for key in fields.missing(fields.defaults() | values)}
            values |= {key: value for key, value in typed.items() if value is not None}
        values = fields.defaults() | values
    except BadValue as error:
        message = f"Cannot configure the adapter {adapter.name}: {error}."
        raise BoundlineError(message, code="invalid_config", next_command=with_values(error.key)) from None
    if missing := fields.missing(values):
        helps = "".join(f"\n  {key}: {gist(fields.all[key]['help_text'], 300)}" for key in missing[:20])
        raise BoundlineError(
            f"The adapter {adapter.name} needs a value for:{helps}",
            code="missing_required_config",
            next_command=with_values(*missing),
        )
    answer = connection.preflight(fields.on_the_wire(values))
    if answer["status"] == "blocked":
        raise BoundlineError(
            f"The adapter {adapter.name} is not ready, so nothing was saved: {refusal_in(answer)}.",
            code="missing_required_config" if answer["missing_fields"] else "preflight_blocked",
            next_command=with_values(*answer["missing_fields"]),
        )
    values = {each["field_key"]: value_of(each) for each in answer["normalized_config_values"]}
    _save(workspace, adapter, fields, values, typed)
    return abridged(answer["warnings"])


def _save(workspace: Workspace, adapter: Adapter, fields: Fields, values: Values, typed: Values) -> None:
    for key in fields.secret:
        if key in typed or key in adapter.values:  # not one that the environment gave
            if values.get(key) is None:
                keys.forget(fields.entry(key))
            else:
                keys.save(fields.entry(key), str(values[key]))
    plain = {
        key: values[key] for key in fields.all if key not in fields.secret and values.get(key) is not None
    }
    saved = attrs.evolve(adapter, values=plain)
    workspace.configure(
        "adapter", attrs.asdict(saved, filter=lambda field, value: value and value != field.default)
    )


def _typed(word: str, fields: Fields, *, interactive: bool) -> tuple[str, object]:
    """Return the key and the value of `KEY=VALUE`, or of a bare `KEY`. The value of `KEY=` is None."""
    key, has_value, text = word.partition("=")
    if not has_value and key in fields.all:
        if interactive:
            return key, _prompt_for(key, fields)
        text = "" if sys.stdin.isatty() else _line_on_stdin(key)
        if not text:
            raise BadValue(key, f"no value for {key} was given on stdin")
    if key in fields.all and not text:
        return key, None
    return key, fields.typed(key, text)


def _line_on_stdin(key: str) -> str:
    try:
        return sys.stdin.readline().rstrip("\r\n")
    except UnicodeError:
        raise BadValue(key, f"the value for {key} on stdin is not UTF-8") from None


def _prompt_for(key: str, fields: Fields) -> object:
    field = fields.all[key]

    def convert(text: str) -> object:
        try:
            return fields.typed(key, text)
        except BadValue as error:
            raise click.BadParameter(str(error)) from None

    echo(Line(gist(field["display_label"] or key, 100), bold=True), gist(field["help_text"], 600))
    question = printable(gist(field["prompt_text"] or key, 200)).rstrip(":")
    default = None if field["secret"] else field.get("default_value_text")
    try:
        return click.prompt(
            question, default and printable(default), field["secret"], value_proc=convert, err=True
        )
    except click.Abort:
        message = "Cancelled, and nothing was saved."
        raise BoundlineError(
            message, code="setup_cancelled", next_command="boundline adapter --help"
        ) from None
