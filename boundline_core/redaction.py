"""Keeping the environment's secrets out of results, traces and child processes."""

import os
import re
from collections.abc import Collection
from typing import Any

_SECRET_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$", re.IGNORECASE)
_SHORTEST_SECRET = 12  # masking a shorter value, such as "postgres", would garble ordinary text


class Redactor:
    """Replaces each secret with a mask that names its variable, so masks are stable across runs."""

    def __init__(self) -> None:
        secrets = {name: value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)}
        self._names = set(secrets)
        self._masks = {
            value: f"[secret:{name}]"
            for name, value in sorted(secrets.items(), key=lambda item: (-len(item[1]), item[0]))
            if len(value) >= _SHORTEST_SECRET
        }

    def mask(self, value: Any) -> Any:
        """`value`, which is JSON data, with every secret masked."""
        if isinstance(value, str):
            for secret, mask in self._masks.items():
                value = value.replace(secret, mask)
        elif isinstance(value, dict):
            return {key: self.mask(item) for key, item in value.items()}
        elif isinstance(value, list | tuple):
            return [self.mask(item) for item in value]
        return value

    def unmask(self, text: str, original: str) -> str:
        """Put back the secrets that `original` held, and no others."""
        for secret, mask in self._masks.items():
            if secret in original:
                text = text.replace(mask, secret)
        return text

    def child_environment(self, allowed: Collection[str]) -> dict[str, str]:
        return {
            name: value for name, value in os.environ.items() if name in allowed or name not in self._names
        }
