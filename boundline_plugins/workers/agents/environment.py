"""The variables that an agent is started with."""

import threading
from collections.abc import Iterable

from boundline_core.api import PluginEvent, Services
from boundline_plugins._shared.runners.environment import project_variables
from boundline_plugins.workers.agents import logins

#: The tag of a command has another name each time. This one a host can be told to hand to its servers.
_INSIDE_A_RUN = {"BOUNDLINE_TAG_AGENT": "1"}
_warning_lock = threading.Lock()  # the seats of a council start side by side


class BillingWarned(PluginEvent, kind="agent.billing"):
    """The operator has been warned that the agent bills an API key."""


def variables(services: Services, agent: str, model: str, pass_env: Iterable[str]) -> dict[str, str | None]:
    """Return the changes that give the agent its login and the project's own environment.

    A key from `models auth` is not among them, as it would take the place of the agent's login.
    """
    login = logins.exported([*pass_env, *logins.needed(agent, model, services.root)])
    if "AWS_SECRET_ACCESS_KEY" in login:
        login |= logins.exported(["AWS_ACCESS_KEY_ID"])
    services.redactor.conceal(logins.exported(logins.secret_variables()))
    if key := logins.billed_key(agent, login, services.root):
        _warn_of_billing(services, agent, key)
    checks = "\n".join(check.command for check in services.settings.checks)
    return {**login, **project_variables(services.root, checks), **_INSIDE_A_RUN}


def _warn_of_billing(services: Services, agent: str, key: str) -> None:
    with _warning_lock:
        if not services.events_of(BillingWarned):
            message = f"{key} is exported, so {agent} bills that API key and not a subscription."
            services.emit(BillingWarned(summary=f"{message} To use a subscription, unset it."))
