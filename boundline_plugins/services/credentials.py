"""The `credentials` service: the environment's keys, and then those that the user has stored."""

import functools

from boundline_core.api import Service, Services, hookimpl
from boundline_plugins._shared.secrets import keys


class Keys:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._find = functools.cache(keys.find)

    def get(self, variable: str) -> str | None:
        if value := self._find(variable):
            self._services.redactor.conceal({variable: value})
        return value


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="credentials", build=Keys)]
