"""The packages of npm, pnpm and Yarn."""

from boundline_core.api import Environment, hookimpl
from boundline_plugins.environments.node import discovery, fresh, installers, manifests


@hookimpl
def boundline_environments() -> list[Environment]:
    return [
        Environment(
            name="node",
            find=discovery.find,
            manifests=manifests.PATTERNS,
            declared=manifests.declared,
            installs=installers.installs,
            fresh_installs=fresh.installs,
        )
    ]
