"""The `secrets` service: what the core masks, beside the environment's secrets."""

import contextlib
import functools
import re
from collections.abc import Iterable, Iterator, Mapping

from boundline_core.api import Services
from boundline_plugins._shared import keys
from boundline_plugins._shared.secrets import find_secrets, is_random
from boundline_plugins._shared.sensitive import SECRET_FILE

MOST_CHARACTERS = 100_000  # of each file
_SETTING = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]{1,100}+)["']?[ \t]*+[=:][ \t]*+
    (?:"(?P<double>[^"\n]*+)"|'(?P<single>[^'\n]*+)'|(?P<bare>(?:\S|[ \t](?!\#))*+))""",
    re.VERBOSE,
)
_SECRET_NAME = re.compile(r"secret|token|pass|pwd|credential|auth(?!or)|key|salt|dsn", re.IGNORECASE)


class Masking:
    def __init__(self, services: Services) -> None:
        self._root = services.workspace

    def is_for_secrets(self, path: str) -> bool:
        return bool(SECRET_FILE.search(path))

    def in_files(self, paths: Iterable[str]) -> Mapping[str, str]:
        found = dict(self._stored)
        for path in filter(SECRET_FILE.search, paths):
            if (file := self._root / path).is_file():
                with contextlib.suppress(OSError), file.open(encoding="utf-8-sig", errors="replace") as text:
                    for name, value in _values(text.read(MOST_CHARACTERS)):
                        label = re.sub(r"[^\w@./-]", "_", f"{name}@{path}")[:150]
                        while found.setdefault(label, value) != value:
                            label = f"{label[:150]}+{len(found)}"
        return found

    def in_text(self, text: str) -> Iterable[tuple[int, int]]:
        """Not the merely possible ones: `token = "comma"` is code that a worker needs to see."""
        return [(each.start, each.end) for each in find_secrets(text) if each.certainty != "possible"]

    @functools.cached_property
    def _stored(self) -> dict[str, str]:
        return keys.in_file()


def _values(text: str) -> Iterator[tuple[str, str]]:
    for match in _SETTING.finditer(text):
        value = (match["double"] or match["single"] or match["bare"] or "").strip()
        if inner := find_secrets(value):  # such as the password in an address
            yield from ((match["name"], value[each.start : each.end]) for each in inner)
        elif not value.startswith("$") and (_SECRET_NAME.search(match["name"]) or is_random(value, 20)):
            yield match["name"], value
