"""An adapter's configuration: typed as its fields say, with the secret values in the credential store."""

import contextlib
import hashlib
import os
import re
from collections.abc import Mapping
from typing import Any

import click

from boundline_core.api import Credentials, Services
from boundline_plugins._shared.text.wording import some
from boundline_plugins.adapters.bridge.redaction import HIDDEN
from boundline_plugins.adapters.bridge.wire import Message

_SLOTS = {
    "string": "string_value",
    "enum": "string_value",
    "path": "path_value",
    "boolean": "bool_value",
    "integer": "int_value",
}
_TYPES: dict[str, Any] = {"boolean": click.BOOL, "integer": click.IntRange(-(2**63), 2**63 - 1)}

Values = dict[str, Any]


class BadValue(ValueError):
    """The message is a clause about the adapter."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(cause)
        self.key = key


class Fields:
    """The fields of one adapter, in one workspace."""

    def __init__(self, name: str, manifest: Message, services: Services) -> None:
        self._name, self._services = name, services
        self.all: dict[str, Message] = {
            each["field_key"]: each for each in manifest["required_config_fields"]
        }
        self.secret = [key for key, field in self.all.items() if field["secret"]]

    def typed(self, key: str, value: object) -> Any:
        if key not in self.all:
            known = f", only {some(self.all, 20)}" if self.all else ""
            raise BadValue(key, f"it has no field {key!r}{known}")
        kind = self.all[key]["value_kind"]
        if isinstance(value, str | int | float):
            with contextlib.suppress(click.BadParameter):
                return _TYPES.get(kind, click.STRING).convert(str(value), None, None)
        wanted = {"boolean": "true or false", "integer": "a whole number"}.get(kind, "text")
        raise BadValue(key, f"its field {key} takes {wanted}")

    def variable(self, key: str) -> str:
        """Return the variable in which the environment may give a secret value, as in CI."""
        return re.sub(r"[^A-Z0-9]+", "_", f"BOUNDLINE_{self._name}_{key}_SECRET".upper())

    def entry(self, key: str) -> str:
        """Return its name in the credential store, which is this workspace's alone."""
        return f"{self.variable(key)}{store_suffix(self._services.workspace)}"

    def held(self, saved: Mapping[str, Any]) -> Values:
        """Return what the configuration and the store have for these fields."""
        found = {key: saved[key] for key in self.all if saved.get(key) is not None}
        for key in self.secret:
            credentials = self._services.get(Credentials)
            if value := credentials.get(self.variable(key)) or credentials.get(self.entry(key)):
                found[key] = value
        return {key: self.typed(key, value) for key, value in found.items()}

    def defaults(self) -> Values:
        """Return the defaults that may be used without asking."""
        return {
            key: self.typed(key, field["default_value_text"])
            for key, field in self.all.items()
            if field.get("default_value_text") is not None
            and (field["non_interactive_policy"] != "fail" or not field["required"])
        }

    def missing(self, values: Values) -> list[str]:
        """Return the required fields with no value. Of one that may be skipped, the preflight decides."""
        return [
            key
            for key, field in self.all.items()
            if field["required"]
            and key not in values
            and field["non_interactive_policy"] != "skip_if_unowned"
        ]

    def on_the_wire(self, values: Values) -> list[Message]:
        blank, sent = dict.fromkeys(_SLOTS.values()), []
        for key, value in values.items():
            kind = self.all[key]["value_kind"]
            sent.append({"field_key": key, "value_kind": kind, **blank, _SLOTS[kind]: value})
        return sent

    def for_the_trace(self, values: list[Message]) -> list[Message]:
        return [each | HIDDEN if each["field_key"] in self.secret else each for each in values]


def value_of(sent: Message) -> Any:
    return sent.get(_SLOTS[sent["value_kind"]])


def store_suffix(workspace: os.PathLike[str]) -> str:
    return f"@{hashlib.sha256(os.fsencode(workspace)).hexdigest()[:12]}"
