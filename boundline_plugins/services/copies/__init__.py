"""The `Copies` service: a pool of private copies of the user's folder, each kept like the original."""

from collections.abc import Collection

from boundline_core.api import Service, Services, hookimpl, pool_folders, top_of
from boundline_plugins.services.copies.copy import Copy
from boundline_plugins.services.copies.hidden_folders import Placement
from boundline_plugins.services.copies.pool import claim_slot, free_checkouts
from boundline_plugins.services.copies.slot import Slot


class Pool:
    def __init__(self, services: Services) -> None:
        self._services, self._workspace = services, services.workspace
        self._claimed: tuple[Placement, Slot] | None = None

    def claim(self, session: str | None, spared: Collection[str]) -> Copy:
        top, placement = top_of(self._workspace), Placement(self._workspace)
        slot = claim_slot(placement, top, session, spared)
        self._claimed = placement, slot
        return Copy(slot, top, self._services)

    def move(self, failure: str) -> bool:
        if not self._claimed:
            return False
        placement, slot = self._claimed
        return placement.reconsider(slot.folder, failure)

    def measure(self) -> int:
        unused = Slot(pool_folders()[0] / "unused")
        return Copy(unused, top_of(self._workspace), self._services).measure()

    def free(self, pruned: Collection[str]) -> int:
        return free_checkouts(self._workspace, pruned)


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="copies", build=Pool)]
