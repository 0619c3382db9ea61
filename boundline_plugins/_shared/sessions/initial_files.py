"""Reading documents as the operator left them, so that no worker writes its own instructions."""

import contextlib
import posixpath

from boundline_core.api import BoundlineError, Checkpoints, ContextItem, Services
from boundline_plugins._shared.secrets.sensitive import SECRET_FILE, listed

PROJECT_DOCS = "docs/project"
MOST_BYTES = 200_000
MOST_LINKS = 20
MOST_EXTRA_FILES = 20
NOT_IN_SNAPSHOT = "git ignores it, a worker wrote it, or it is newer than this run"


class Unreadable(Exception):
    """The message is the cause, as a clause."""


def withheld(path: str, services: Services) -> str:
    """Return why no model may be shown this file, or "" if one may."""
    if SECRET_FILE.search(path):
        return "it is a file for secrets"
    return "`deny_paths` covers it" if listed(services.settings.deny_paths)(path) else ""


def is_markdown(path: str) -> bool:
    return path.lower().endswith(".md") and not is_hidden(path)


def is_hidden(path: str) -> bool:
    """Return whether it is a file such as `.gitkeep`, or an editor's lock or backup."""
    return "/." in f"/{path}" or path.endswith(("~", "#"))


def decode(content: bytes) -> str:
    """Return the text of a document that a person saved, with any BOM and line endings."""
    if len(content) > MOST_BYTES:
        raise Unreadable(f"it is larger than {MOST_BYTES:,} bytes")
    if b"\0" not in content:
        with contextlib.suppress(UnicodeError):
            return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    raise Unreadable("it is not UTF-8 text; save it as UTF-8")


class InitialFiles:
    """The files as the run found them, less any worker's edits that were not accepted."""

    def __init__(self, services: Services) -> None:
        self._services, self._store = services, services.get(Checkpoints)
        self.files = services.outset

    def folder(self, folder: str) -> tuple[list[str], list[ContextItem]]:
        """Return the Markdown files at any depth in `folder`, which may be a link, and what is left out."""
        try:
            target = self._resolve(folder)
        except Unreadable as cause:
            return [], [ContextItem(origin=folder, left_out=str(cause), faulty=True)]
        inside = [path.removeprefix(f"{target}/") for path in self.files if path.startswith(f"{target}/")]
        names = set(filter(is_markdown, inside))
        place = self._services.root / target
        on_disk = [file.relative_to(place).as_posix() for file in place.rglob("*")]
        extra = sorted(set(filter(is_markdown, on_disk)) - names)[:MOST_EXTRA_FILES]
        left_out = [ContextItem(origin=f"{folder}/{name}", left_out=NOT_IN_SNAPSHOT) for name in extra]
        return [f"{folder}/{name}" for name in sorted(names)], left_out

    def read(self, path: str) -> str:
        target = self._resolve(path)
        for name in (path, target):
            if reason := withheld(name, self._services):
                raise Unreadable(reason if name == path else f"it is a link to {target}, and {reason}")
        if not (entry := self.files.get(target)):
            raise Unreadable(f"it is a link to {target}, which is missing, a folder or ignored by git")
        if not entry.is_protected:
            raise Unreadable("it is larger than `max_file_mb`, or may not be read")
        return decode(self._content(entry.digest))

    def _content(self, digest: str) -> bytes:
        try:
            return self._store.get(digest)
        except BoundlineError:
            raise Unreadable("a worker changed it, and the checkpoints have lost your version") from None

    def _resolve(self, path: str) -> str:
        """Follow links through the tree, and never through the disk."""
        for _ in range(MOST_LINKS):
            link = self._first_link(path)
            if link is None:
                return path
            target = self._content(self.files[link].digest).decode(errors="surrogateescape")
            path = posixpath.normpath(posixpath.join(posixpath.dirname(link), target) + path[len(link) :])
            path = path.removeprefix(f"{self._services.workspace}/")
            if path.split("/")[0] in ("", ".."):
                raise Unreadable("it is a link that leads out of the workspace")
        raise Unreadable("it is a link that leads in a circle")

    def _first_link(self, path: str) -> str | None:
        """Return the shortest beginning of `path` that is a link."""
        parts = path.split("/")
        for length in range(1, len(parts) + 1):
            head = "/".join(parts[:length])
            if head in self.files and self.files[head].is_link:
                return head
        return None
