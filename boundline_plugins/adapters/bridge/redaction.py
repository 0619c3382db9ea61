"""Keeping an adapter's secret values out of what is recorded of it, however short they are."""

import json
from collections.abc import Collection
from typing import Any

import attrs

from boundline_core.api import CallResult, Services
from boundline_plugins.adapters.bridge.wire import Message

MASK = "[secret]"
HIDDEN = {"string_value": MASK, "path_value": None, "bool_value": None, "int_value": None}
_SHORTEST = 4  # within a longer text
_NO_PROSE = (
    "status",
    "failure_class",
    "severity",
    "skip_reason",
    "field_key",
    "value_kind",
    "produced_artifacts",
)


class Masker:
    def __init__(self, services: Services) -> None:
        self._services, self._values = services, set[str]()
        self.secret_keys: Collection[str] = ()
        self.unmasked: Any = None  # the latest stdout, if it was JSON

    def learn(self, value: Message) -> bool:
        """Mask this configuration value from now on, if it is a secret one. Return whether it is."""
        key = value.get("field_key")
        if not (isinstance(key, str) and key in self.secret_keys):
            return False
        for slot in ("string_value", "path_value", "int_value"):
            if (given := value.get(slot)) and given != MASK:
                self._values.add(str(given))
                self._services.redactor.conceal({key: str(given)})
        return True

    def __call__(self, result: CallResult) -> CallResult:
        try:
            self.unmasked = json.loads(result.stdout.removeprefix("\ufeff"))
            # Twice, so that a value that is echoed late masks an early text too.
            masked = self._data(self._data(self.unmasked))
            stdout = result.stdout if masked == self.unmasked else json.dumps(masked, ensure_ascii=False)
        except (ValueError, RecursionError):
            self.unmasked, stdout = None, self._text(result.stdout)
        return attrs.evolve(result, stdout=stdout, stderr=self._text(result.stderr))

    def _data(self, data: Any) -> Any:
        if isinstance(data, list):
            return list(map(self._data, data))
        if not isinstance(data, dict):
            return self._text(data) if isinstance(data, str) else data
        if self.learn(data):
            return data | HIDDEN
        return {key: item if key.endswith(_NO_PROSE) else self._data(item) for key, item in data.items()}

    def _text(self, text: str) -> str:
        for value in sorted(self._values, key=len, reverse=True):
            if len(value) >= _SHORTEST or value == text:
                text = text.replace(value, MASK).replace(json.dumps(value)[1:-1], MASK)
        return text
