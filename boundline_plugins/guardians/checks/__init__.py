"""The project's own checks: the service that runs them, and the guardian that judges by them."""

from boundline_core.api import Guardian, Service, hookimpl
from boundline_plugins.guardians.checks.baseline import take_baselines
from boundline_plugins.guardians.checks.confirmation import confirm
from boundline_plugins.guardians.checks.guardian import applies, judge
from boundline_plugins.guardians.checks.service import CheckRunner


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="checks", build=CheckRunner)]


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [
        Guardian(
            name="checks", check=judge, baseline=take_baselines, confirm=confirm, slow=True, applies=applies
        )
    ]
