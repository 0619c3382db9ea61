"""The store of file bytes behind every checkpoint."""

from boundline_core.api import Service, Services, hookimpl
from boundline_plugins.services.checkpoints.store import Store


def _build(services: Services) -> Store:
    return Store(services.workspace, lambda: services.root, services.ignored_among)


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="checkpoints", build=_build)]
