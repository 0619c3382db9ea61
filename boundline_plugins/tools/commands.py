"""Running commands. A model may run the configured checks, and nothing else."""

from collections.abc import Mapping
from typing import Any

from boundline_core.api import Checks, EffectError, Services
from boundline_plugins._shared.results import counts
from boundline_plugins._shared.wording import tail


def run_command(arguments: Mapping[str, Any], services: Services) -> str:
    checks = {check.command.strip(): check for check in services.settings.checks}
    command = arguments["command"].strip()

    def run(services: Services) -> str:
        if command not in checks:
            allowed = " or ".join(f"`{each}`" for each in checks) or "none"
            raise EffectError(f"Only the configured checks may be run, exactly as they are: {allowed}.")
        result = services.get(Checks).run(checks[command])
        return f"Result: {counts(result)}\n{tail(result.output, 80)}"

    return services.remember(f"run_command {command}", str, run)
