"""The `secrets` service: what the core masks, beside the environment's secrets."""

import contextlib
import functools
import io
import re
from collections.abc import Iterable, Iterator, Mapping

from boundline_core.api import Git, Services
from boundline_plugins._shared.secrets import keys
from boundline_plugins._shared.secrets.patterns import find_secrets, is_random, shortened_tokens
from boundline_plugins._shared.secrets.sensitive import SECRET_FILE, PrivateFiles, near_the_top
from boundline_plugins.guardians.secrets.values import secrets_in

MOST_BYTES = 5_000_000  # of each file, which is all that a model may read of one
MOST_PRIVATE_BYTES = 1_000_000  # of the other ignored files together, the smallest first
_LONGEST_PHRASE = 1000
_KEY_LINE = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{40,}+=*+")


class Masking:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._stored = keys.in_file()
        self._read: dict[tuple[str, int], list[tuple[str, str]]] = {}
        self._key_lines: set[str] = set()  # a search may show them without their header

    def is_for_secrets(self, path: str) -> bool:
        return bool(SECRET_FILE.search(path))

    def in_files(self, paths: Iterable[str]) -> Mapping[str, str]:
        """Return the secrets in these files, and in those at the top.

        Those always count, as a new one that git ignores is among no command's edits.
        """
        found, named = dict(self._stored), list(near_the_top(self._services.root, paths))
        top = [file.name for file in self._services.root.iterdir()]
        for_secrets = filter(SECRET_FILE.search, dict.fromkeys([*named, *top]))
        for path in [*for_secrets, *self._private(named)]:
            with contextlib.suppress(OSError):
                if (file := self._services.root / path).is_file():
                    with file.open("rb") as stream:
                        self._add(found, path, stream.read(MOST_BYTES))
        return found

    def in_version(self, path: str, content: bytes) -> Mapping[str, str]:
        return self._add({}, path, content[:MOST_BYTES])

    def in_text(self, text: str) -> Iterable[tuple[int, int]]:
        """Return the spans to mask. A merely possible secret, as in `token = "comma"`, is code to be seen."""
        spans = list(_shapes_in_phrase(text) if len(text) <= _LONGEST_PHRASE else _shapes_in(text))
        if self._key_lines:
            spans += [match.span() for match in _KEY_LINE.finditer(text) if match[0] in self._key_lines]
        merged: list[tuple[int, int]] = []
        for start, end in sorted(spans):
            if merged and start < merged[-1][1]:
                merged[-1] = merged[-1][0], max(merged[-1][1], end)
            else:
                merged.append((start, end))
        return merged

    def _private(self, paths: list[str]) -> Iterator[str]:
        """Yield the smallest of the ignored files among `paths` that are not named as files for secrets."""
        if not paths:
            return
        private, sizes = PrivateFiles(self._services), {}
        for path in paths if private.places else ():
            if path in private and not SECRET_FILE.search(path):
                with contextlib.suppress(OSError):
                    sizes[path] = (self._services.root / path).stat().st_size
        room = MOST_PRIVATE_BYTES
        for path in sorted(sizes, key=lambda path: (sizes[path], path)):
            room -= sizes[path]
            if room >= 0:
                yield path

    def _add(self, found: dict[str, str], path: str, content: bytes) -> dict[str, str]:
        if (key := (path, hash(content))) not in self._read:
            narrow = content.replace(b"\0", b"")  # so that a file in UTF-16 gives its ASCII values too
            text = io.TextIOWrapper(io.BytesIO(narrow), "utf-8-sig", "replace").read()
            self._read[key] = self._values(path, text)
        for name, value in self._read[key]:
            label = re.sub(r"[^\w@./-]", "_", f"{name}@{path}")[:150]
            while found.setdefault(label, value) != value:
                label = f"{label[:150]}+{len(found)}"
        return found

    def _values(self, path: str, text: str) -> list[tuple[str, str]]:
        """Return the names and values of a file's secrets, less the words that the project itself uses.

        A password for development is often the project's own name, which a worker has to see.
        """
        if "PRIVATE KEY" in text:
            self._key_lines.update(_KEY_LINE.findall(text))
        is_for_secrets = self.is_for_secrets(path)
        found = list(secrets_in(text, among_secrets=is_for_secrets))
        # Another ignored file may be built from the source, and then repeats its constants.
        ambiguous = {value for _, value in found if not (is_for_secrets and is_random(value, 12))}
        public = self._used_by_project(path, ambiguous) if ambiguous else set()
        return [(name, value) for name, value in found if value not in public]

    def _used_by_project(self, path: str, values: set[str]) -> set[str]:
        """Return those that name a folder of the project, or stand in a tracked file other than `path`."""
        folders = set(self._services.workspace.parts)
        for folder in (self._services.root, self._services.root / "src"):
            folders.update(entry.name for entry in folder.glob("*"))
        patterns = "\n".join(values).encode(errors="replace")
        elsewhere = ".", f":(exclude,literal){path}"
        found = (
            Git(self._services.root).output("grep", "-IohwF", "-f-", "--", *elsewhere, stdin=patterns) or b""
        )
        return values & (folders | set(found.decode(errors="replace").splitlines()))


def _shapes_in(text: str) -> tuple[tuple[int, int], ...]:
    spans = [(each.start, each.end) for each in find_secrets(text) if each.certainty != "possible"]
    return (*spans, *shortened_tokens(text))


#: Every request repeats the same short texts, such as those that describe its tools.
_shapes_in_phrase = functools.lru_cache(maxsize=512)(_shapes_in)
