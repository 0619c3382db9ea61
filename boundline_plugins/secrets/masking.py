"""The `secrets` service: what the core masks, beside the environment's secrets."""

import contextlib
import functools
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from boundline_core.api import Services
from boundline_plugins._shared import keys
from boundline_plugins._shared.git import git
from boundline_plugins._shared.secrets import find_secrets, is_random
from boundline_plugins._shared.sensitive import SECRET_FILE, secret_files

MOST_BYTES = 5_000_000  # of each file, which is all that a model may read of one
_SETTING = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]{1,100}+)(?:["']?[ \t]*+[=:]|(?<=password)[ \t])[ \t]*+
    (?:"(?P<double>[^"\n]*+)"|'(?P<single>[^'\n]*+)'|(?P<bare>(?:\S|[ \t](?!\#))*+))""",
    re.VERBOSE,
)
_SECRET_NAME = re.compile(
    r"(secret|token|pass(word|wd|phrase)?|pwd|credentials?|auth|key(_base)?|salt)[_\d]*$", re.IGNORECASE
)
_PLACEHOLDER = re.compile(r"^[$<]|^your[-_ ]|change.?me|^x+$", re.IGNORECASE)
_KEY_LINE = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{40,}+=*+")


class Masking:
    def __init__(self, services: Services) -> None:
        self._root = services.workspace
        self._stored = keys.in_file()
        self._read: dict[tuple[str, int], list[tuple[str, str]]] = {}
        self._key_lines: set[str] = set()  # a search may show them without their header

    def is_for_secrets(self, path: str) -> bool:
        return bool(SECRET_FILE.search(path))

    def in_files(self, paths: Iterable[str]) -> Mapping[str, str]:
        """Those at the top always count, as a new one that git ignores is among no command's edits."""
        found, top = dict(self._stored), (file.name for file in self._root.iterdir())
        for path in secret_files(self._root, dict.fromkeys([*paths, *top])):
            with contextlib.suppress(OSError):
                if (file := self._root / path).is_file():
                    with file.open("rb") as stream:
                        self._add(found, path, stream.read(MOST_BYTES))
        return found

    def in_version(self, path: str, content: bytes) -> Mapping[str, str]:
        return self._add({}, path, content[:MOST_BYTES])

    def in_text(self, text: str) -> Iterable[tuple[int, int]]:
        """Not the merely possible ones: `token = "comma"` is code that a worker needs to see."""
        spans = [(each.start, each.end) for each in find_secrets(text) if each.certainty != "possible"]
        if not self._key_lines:
            return spans
        lines = [match.span() for match in _KEY_LINE.finditer(text) if match[0] in self._key_lines]
        return sorted(
            spans + [(a, b) for a, b in lines if not any(a < end and start < b for start, end in spans)]
        )

    def _add(self, found: dict[str, str], path: str, content: bytes) -> dict[str, str]:
        if (key := (path, hash(content))) not in self._read:
            narrow = content.replace(b"\0", b"")  # so that a file in UTF-16 gives its ASCII values too
            text = io.TextIOWrapper(io.BytesIO(narrow), "utf-8-sig", "replace").read()
            self._read[key] = list(self._values(path, text))
        for name, value in self._read[key]:
            label = re.sub(r"[^\w@./-]", "_", f"{name}@{path}")[:150]
            while found.setdefault(label, value) != value:
                label = f"{label[:150]}+{len(found)}"
        return found

    def _values(self, path: str, text: str) -> Iterator[tuple[str, str]]:
        if "PRIVATE KEY" in text:
            self._key_lines.update(_KEY_LINE.findall(text))
        if re.fullmatch(r"[\w+/-]+={0,2}", text.strip()) and path.lower().endswith(".key"):
            yield "key", text.strip()
        for match in _SETTING.finditer(text):
            name, value = match["name"], (match["double"] or match["single"] or match["bare"] or "").strip()
            secrets = [value[each.start : each.end] for each in find_secrets(value)]  # as in an address
            if not secrets and _is_secret_setting(name, value):
                secrets = [value]
            yield from ((name, each) for each in secrets if not _is_projects_word(self._root, path, each))


def _is_secret_setting(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or is_random(value, 20)) and not _PLACEHOLDER.search(value)


@functools.cache
def _is_projects_word(root: Path, path: str, value: str) -> bool:
    """A password for development is often the project's own name, which a worker has to see."""
    if not re.fullmatch(r"[a-z_-]{8,100}", value):
        return False
    if value in root.parts or any((folder / value).exists() for folder in (root, root / "src")):
        return True
    elsewhere = ".", f":(exclude,literal){path}"
    return git(root, "grep", "-qF", "-f-", "--", *elsewhere, stdin=value.encode()) is not None
