"""The store of file bytes behind every checkpoint."""

from boundline_core.api import Service, hookimpl
from boundline_plugins.services.checkpoints.store import Store


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="checkpoints", build=lambda services: Store(services.root, services.ignored_among))]
