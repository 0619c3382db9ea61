"""The files that a session and its adapter exchange: used in the checkout, kept in the workspace."""

import os
import shutil
import uuid
from pathlib import Path

from boundline_core.api import Services, SessionStarted, write_atomically
from boundline_plugins.adapters.bridge.artifacts import FOLDER

LARGEST_KEPT = 10_000_000  # bytes of one file


class Handoffs:
    """One session's `folder` of them. A checkout loses it whenever it is brought up to date."""

    def __init__(self, services: Services) -> None:
        began = services.events_of(SessionStarted)[0]
        self.run_id = str(uuid.uuid5(uuid.NAMESPACE_OID, ascii([began.time, began.summary])))
        self.folder = f"{FOLDER}/{self.run_id}"
        self._services = services

    def restore(self) -> None:
        """Give the checkout what has been kept, and drop the handoffs of earlier sessions."""
        services = self._services
        for earlier in (services.workspace / FOLDER).glob("????????-????-????-????-????????????"):
            if earlier.name != self.run_id:
                shutil.rmtree(earlier, ignore_errors=True)
        if services.in_copy:
            _copy(self.folder, services.workspace, services.root)

    def keep(self) -> None:
        """Copy them from the checkout to the workspace, where they outlast it and can be read."""
        if self._services.in_copy:
            _copy(self.folder, self._services.root, self._services.workspace)


def _copy(folder: str, source: Path, target: Path) -> None:
    """Copy the plain files in a folder. No link is followed on either side."""
    for parent, _, names in os.walk(source / folder):
        for file in (Path(parent, name) for name in names):
            copy = target / file.relative_to(source)
            is_plain = file.resolve() == file and file.is_file() and file.stat().st_size <= LARGEST_KEPT
            if is_plain and copy.resolve().is_relative_to((target / folder).resolve()):
                copy.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(copy, file.read_bytes())
