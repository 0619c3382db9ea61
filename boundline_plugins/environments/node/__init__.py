"""The packages of npm, pnpm and Yarn."""

from boundline_core.api import Environment, hookimpl
from boundline_plugins.environments.node import discovery


@hookimpl
def boundline_environments() -> list[Environment]:
    return [Environment(name="node", find=discovery.find)]
