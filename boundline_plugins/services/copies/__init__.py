"""The `Copies` service: a pool of private copies of the user's folder, each kept like the original."""

from collections.abc import Collection

from boundline_core.api import Service, Services, hookimpl, pool_folders, top_of
from boundline_plugins.services.copies.copy import Copy
from boundline_plugins.services.copies.hidden_folders import leave_hidden_folder
from boundline_plugins.services.copies.pool import claim_slot, free_checkouts
from boundline_plugins.services.copies.slot import Slot


class Pool:
    def __init__(self, services: Services) -> None:
        self._services, self._workspace = services, services.workspace

    def claim(self, session: str | None, spared: Collection[str]) -> Copy:
        top = top_of(self._workspace)
        return Copy(claim_slot(self._workspace, top, session, spared), top, self._services)

    def move(self, failure: str) -> bool:
        return leave_hidden_folder(self._workspace, failure)

    def measure(self) -> int:
        unused = Slot(pool_folders()[0] / "unused")
        return Copy(unused, top_of(self._workspace), self._services).measure()

    def free(self, pruned: Collection[str]) -> int:
        return free_checkouts(self._workspace, pruned)


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="copies", build=Pool)]
