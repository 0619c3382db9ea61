"""The project with some of the change undone. The user's own files are never swapped."""

import posixpath
from collections.abc import Collection, Iterable
from pathlib import Path

from boundline_core.api import Change, Services
from boundline_plugins._shared.runners.fingerprint import content_id
from boundline_plugins._shared.source.kinds import is_code, is_document
from boundline_plugins.guardians.linters.formats import section
from boundline_plugins.guardians.linters.tools import Settings, Tool
from boundline_plugins.guardians.linters.tree_copy import TreeCopy, mirror


class Version:
    """The files on disk, but those that are `undone` as they were before the change."""

    def __init__(self, change: Change, services: Services, undone: Collection[str] = ()) -> None:
        self.undone = {file.path: file for file in change.files if file.path in undone}
        self._services = services
        self._entries = {
            file.path: file.before if file.path in undone else file.after for file in change.files
        }
        self._settings: dict[tuple[str, str], Settings] = {}

    def identity(self) -> str:
        """What tells it from any other version, documents apart."""
        return content_id(self._services, self.undone.values(), lambda path: not is_document(path))

    def digest(self, path: str) -> str | None:
        """Of a changed file's content."""
        entry = self._entries.get(path)
        return entry.digest if entry else None

    def has(self, path: str) -> bool:
        return self._entries.get(path, True) is not None

    def read(self, path: str) -> bytes | None:
        if path in self.undone:
            return self.undone[path].old
        file = self._services.root / path
        return file.read_bytes() if file.is_file() else None

    def settings(self, tool: Tool, folder: str) -> Settings:
        if (tool.name, folder) not in self._settings:
            self._settings[tool.name, folder] = {
                name: found
                for name, key in tool.settings.items()
                if (found := section(name, self.read(posixpath.join(folder, name)), key)) is not None
            }
        return self._settings[tool.name, folder]

    def home(self, tool: Tool, path: str) -> str | None:
        """The nearest folder above `path` that configures the tool. The root is the empty string."""
        while path:
            path = posixpath.dirname(path)
            if self.settings(tool, path):
                return path
        return "" if tool.bundled else None

    def write(self, target: Path, paths: Iterable[str]) -> None:
        """Lay out these files alone. One that does not exist is made empty."""
        for path in paths:
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            (target / path).write_bytes(self.read(path) or b"")

    def mirror(self, target: Path) -> None:
        """Lay out the whole project, for a tool that follows no import. Only code is really copied."""
        services, copy = self._services, TreeCopy(target)
        for path, content in self.old_contents().items():
            copy.write(path, content)
        mirror(
            services.root, copy, [*services.files(), *services.ignored()], link=lambda path: not is_code(path)
        )

    def old_contents(self) -> dict[str, bytes | None]:
        contents = {}
        for path, file in self.undone.items():
            contents[path] = None if file.before and file.before.is_link else file.old
        return contents
