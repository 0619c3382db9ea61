"""Python's environments: those of venv, uv, Poetry and conda, in the project or outside it."""

from boundline_core.api import Environment, hookimpl
from boundline_plugins.environments.python import discovery, fresh, installers, manifests


@hookimpl
def boundline_environments() -> list[Environment]:
    return [
        Environment(
            name="python",
            find=discovery.find,
            manifests=manifests.PATTERNS,
            declared=manifests.declared,
            installs=installers.installs,
            fresh_installs=fresh.installs,
        )
    ]
