"""Changing a setting, after refusing what no run could use."""

from pathlib import Path
from typing import Any

from boundline_core.configuration import config, trust
from boundline_core.configuration.edit import EMPTY_FILE, write_value
from boundline_core.configuration.grants import Grants, require_operator
from boundline_core.configuration.layers import Table, nest
from boundline_core.errors import BoundlineError
from boundline_core.journal.saved_status import saved_status
from boundline_core.journal.session import Session
from boundline_core.layout import Layout, personal_config
from boundline_core.plugins.validation import validate_setting
from boundline_core.sessions.open import refuse_unknown_formats
from boundline_core.sessions.rules import resolve, rules_for
from boundline_core.sessions.secret_settings import refuse_secret_settings
from boundline_core.system.lock import turn


def configure(layout: Layout, key: str, value: Any, *, personal: bool) -> Path:
    """Change a setting of the workspace or of the user. None removes it. Return the file."""
    require_operator("change a setting")
    if not personal:
        _require_writable_settings(layout)
    elif value is not None and key.partition(".")[0] == "adapter":
        raise config.not_personal("boundline adapter add NAME")
    if key == "workflow" and value is not None:  # an unknown one would stop every command
        rules_for(layout, Session(), {key: value})

    path = personal_config() if personal else layout.config
    refuse_secret_settings(layout, nest(key, value))
    if personal:
        set_value(path, key, value)
        return path
    with turn(layout):
        if value is not None:
            validate_setting(key, value, current := config.settings_up_to(path))
            _refuse_locked(layout, {"extends": list(current.extends)} | nest(key, value))
        write_value(path, key, value)
        if value is not None:
            trust.accept(Grants(layout), nest(key, value))
    return path


def set_value(path: Path, key: str, value: Any, *, template: str = EMPTY_FILE) -> None:
    """As `write_value`, but a bad value changes nothing."""
    if value is not None:
        validate_setting(key, value, config.settings_up_to(path))
    write_value(path, key, value, template=template)


def _refuse_locked(layout: Layout, table: Table) -> None:
    """The file's other settings are left out, so that its faults can be fixed one at a time."""
    try:
        resolve(layout, {"config": table, "workflows": {}, "guardians": {}}, {})
    except BoundlineError as error:
        if error.code == "setting_locked":
            message = f"Nothing was set: it {str(error).removeprefix(f'{layout.config} ')}"
            raise BoundlineError(message, code=error.code, next_command="boundline config show") from None


def _require_writable_settings(layout: Layout) -> None:
    layout.require()
    refuse_unknown_formats(layout)
    if (status := saved_status(layout)) and status.task:
        message = (
            "It is the host's turn, so this would count as the worker's edit of the rules. Give it "
            "as a flag to `run`, or set it with --scope global, or wait until the work is verified."
        )
        raise BoundlineError(message, code="work_handed_over", next_command="boundline status")
