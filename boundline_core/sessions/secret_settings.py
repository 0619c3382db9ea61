"""Refusing a flag or a setting that holds a secret, since the journal and the evidence keep those."""

import contextlib
import re
import tomllib
from pathlib import Path

from boundline_core.configuration import config
from boundline_core.configuration.layers import Table
from boundline_core.errors import BoundlineError
from boundline_core.layout import Layout, edit_command, personal_config
from boundline_core.records.convert import dump
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions.open import memory_runtime
from boundline_core.system.secrets.command_lines import command_lines, secret_in
from boundline_core.system.secrets.redactor import Redactor


def refuse_secret_flags(redactor: Redactor, flags: Table) -> None:
    """Raise if a flag holds a secret. The journal keeps flags for a resumed run, so it cannot mask them."""
    _refuse_secret_commands(redactor, dump(flags), code="secret_in_flag")
    if redactor.mask(dump(flags)) != dump(flags):
        raise BoundlineError(
            "A flag holds a secret, which the journal must not keep. Put it in a variable, and let "
            "commands see that instead.",
            code="secret_in_flag",
            next_command="boundline config set pass_env NAME",
        )


def refuse_secret_settings(layout: Layout, table: Table) -> None:
    """Raise if these settings, which are about to be saved, have a secret in a command line."""
    if any(command_lines(table)):
        no_files: dict[str, Table] = {"config": {}, "workflows": {}, "guardians": {}}  # they may be faulty
        rules = config.resolve(layout, no_files, {"workflow": "change"})
        _refuse_secret_commands(memory_runtime(layout, rules).secrets.redactor, table)


def refuse_secret_rules(runtime: Runtime) -> None:
    """Raise if a file of rules has a secret in a command line, which would go into the evidence."""
    layout, rules = runtime.layout, runtime.rules
    tables = {
        layout.config: rules.files["config"],
        layout.workflows: rules.files["workflows"],
        personal_config(): rules.layers[str(personal_config())],
    }
    for path, text in rules.files["guardians"].items():
        with contextlib.suppress(tomllib.TOMLDecodeError):  # its guardian refuses it
            tables[layout.home / path] = tomllib.loads(text)
    for file, table in tables.items():
        _refuse_secret_commands(runtime.secrets.redactor, table, file=file)


def _refuse_secret_commands(
    redactor: Redactor, table: Table, *, file: Path | None = None, code: str = "secret_in_setting"
) -> None:
    """Raise for the first command line with a secret. The message never repeats the secret."""
    for key, command in command_lines(table):
        name = secret_in(command)
        if name or redactor.mask(command) != command:
            variable = name if name and re.fullmatch(r"[A-Z][A-Z\d_]*", name) else "NAME"
            allow = f"boundline config set pass_env {variable}"
            place = f"`{key}` in {file}" if file else f"`{key}`"
            raise BoundlineError(
                f"The command line of {place} holds a secret{f' ({name})' if name else ''}, which the "
                "settings, the journal and the evidence must not keep. Export it as a variable, write "
                f"${variable} in its place, and let commands see it with `{allow}`. "
                "A made-up value passes if it says so, as `test` or `dummy-key` do.",
                code=code,
                next_command=edit_command(file) if file else allow,
            )
