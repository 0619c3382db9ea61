"""Secrets: the guardian that keeps them out of a change, and the service that finds what to mask."""

from boundline_core.api import Guardian, Service, hookimpl
from boundline_plugins.guardians.secrets.guardian import applies, check
from boundline_plugins.guardians.secrets.service import Masking


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [Guardian(name="secrets", check=check, applies=applies)]


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="secrets", build=Masking)]
