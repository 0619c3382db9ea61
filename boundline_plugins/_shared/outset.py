"""Reading documents as they were when the session began, so that no worker writes its own instructions."""

import functools
import posixpath
from collections.abc import Mapping

from boundline_core.api import Checkpoints, Entry, Services
from boundline_plugins._shared.sensitive import SECRET_FILE, listed

MOST_BYTES = 200_000
MOST_LINKS = 20


class Unreadable(Exception):
    """The message is the cause, as a clause."""


def withheld(path: str, services: Services) -> str:
    """Why no model may be shown this file, if there is a reason."""
    if SECRET_FILE.search(path):
        return "it is a file for secrets"
    return "`deny_paths` covers it" if listed(services.settings.deny_paths)(path) else ""


def starting_tree(services: Services) -> str:
    return str(services.events("baseline.taken", source="core")[-1].data["tree"])


def decode(content: bytes) -> str:
    """The text of a document that a person saved, with any BOM and line endings."""
    if len(content) > MOST_BYTES:
        raise Unreadable(f"it is larger than {MOST_BYTES:,} bytes")
    try:
        if b"\0" not in content:
            return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeError:
        pass
    raise Unreadable("it is not UTF-8 text; save it as UTF-8")


class Outset:
    """The session's starting tree."""

    def __init__(self, services: Services) -> None:
        self._services, self._store = services, services.get(Checkpoints)
        self.files = _files(self._store, starting_tree(services))

    def documents(self, folder: str) -> list[str]:
        """The Markdown files at any depth in `folder`, which may be a link."""
        home = self._resolve(folder)
        inside = (path[len(home) :] for path in self.files if path.startswith(f"{home}/"))
        return sorted(folder + path for path in inside if path.lower().endswith(".md") and "/." not in path)

    def read(self, path: str) -> str:
        target = self._resolve(path)
        for name in (path, target):
            if reason := withheld(name, self._services):
                raise Unreadable(reason if name == path else f"it is a link to {target}, and {reason}")
        if not (entry := self.files.get(target)):
            raise Unreadable(f"it is a link to {target}, which is missing, a folder or ignored by git")
        if not entry.is_protected:
            raise Unreadable("it is larger than `max_file_mb`, or may not be read")
        return decode(self._store.get(entry.digest))

    def _resolve(self, path: str) -> str:
        """Follow links through the tree, and never through the disk."""
        for _ in range(MOST_LINKS):
            parts = path.split("/")
            heads = ("/".join(parts[: number + 1]) for number in range(len(parts)))
            link = next((head for head in heads if head in self.files and self.files[head].is_link), None)
            if link is None:
                return path
            target = self._store.get(self.files[link].digest).decode(errors="surrogateescape")
            path = posixpath.normpath(posixpath.join(posixpath.dirname(link), target) + path[len(link) :])
            path = path.removeprefix(f"{self._services.workspace}/")
            if path.split("/")[0] in ("", ".."):
                raise Unreadable("it is a link that leads out of the workspace")
        raise Unreadable("it is a link that leads in a circle")


@functools.lru_cache(1)
def _files(store: Checkpoints, tree: str) -> Mapping[str, Entry]:
    return store.load(tree).files
