"""The `bridge` service: a stage is the built-in one's until the adapter claims it, and never afterwards."""

import importlib
import shlex
import threading
from collections.abc import Mapping

import attrs

from boundline_core.api import BoundlineError, Exit, Flow, Owner, Service, Services, hookimpl
from boundline_plugins._shared.text.wording import some
from boundline_plugins.adapters.bridge import finishing
from boundline_plugins.adapters.bridge.claims import Claim
from boundline_plugins.adapters.bridge.connection import Connection
from boundline_plugins.adapters.bridge.ownership import REMOVE, SHOW, STAGES, Offer, earlier_owners


class Router:
    def __init__(self, services: Services) -> None:
        self._services = services

    def owners(self) -> list[Owner]:
        return list(map(self._offer().owner, STAGES))

    def check_values(self, values: Mapping[str, object]) -> None:
        offer = self._offer()
        if isinstance(offer.manifest, dict):
            for key in values:
                _require_session_field(key, offer)
        offer.require_ready("invalid_config", Exit.BAD_INPUT)

    def route(self, stage: str, flow: Flow, services: Services) -> bool:
        offer = self._offer()
        finishing.take_back(flow, services)
        if stage == "plan" and flow.given_plan:
            flow.assign(_operator_as_planner(offer))
            return False
        owner = offer.owner(stage)
        _require_owner(owner, flow, services)
        later = [offer.owner("run", preflight=owner.reason != "undeclared_stage")] if stage == "plan" else []
        if owner.source == "built_in":
            flow.assign(owner, *later)
            return False
        owner = attrs.evolve(owner, claim="claimed", why="It has claimed the stage.")
        flow.assign(owner, *later)
        finishing.expect(offer, services)
        claim = Claim(owner, offer, flow, services)
        if stage == "plan":
            claim.plan()
        else:
            claim.run()
        return True

    def finish(self, flow: Flow, services: Services) -> bool:
        if not finishing.is_due(services):
            return False
        finishing.finish(self._offer(), flow, services)
        return True

    def _offer(self) -> Offer:
        # The validator is loaded while the adapter starts, as each takes about as long as the other.
        threading.Thread(target=importlib.import_module, args=["jsonschema"]).start()
        return Offer(Connection(self._services.settings.adapter, self._services))


def _require_session_field(key: str, offer: Offer) -> None:
    fields = offer.fields
    if key not in fields.all:
        known = f", only {some(fields.all, 20)}" if fields.all else ""
        message = f"The adapter {offer.name} has no field {key!r}{known}."
        raise BoundlineError(message, code="invalid_config", next_command=SHOW)
    if key in fields.secret:
        raise BoundlineError(
            f"The field {key} is secret, and the journal keeps a session's flags. "
            f"For one run, put its value in {fields.variable(key)}.",
            code="secret_in_flag",
            next_command=shlex.join(["boundline", "adapter", "set", key]),
        )


def _operator_as_planner(offer: Offer) -> Owner:
    if offer.connection.adapter.required and offer.owner("plan", preflight=False).source == "adapter":
        message = f"The adapter {offer.name} is required, so a plan of your own cannot stand in for its plan."
        raise BoundlineError(message, code="adapter_required", next_command="boundline plan")
    return Owner(stage="plan", reason="operator_plan", why="You gave the plan.", adapter=offer.name)


def _require_owner(owner: Owner, flow: Flow, services: Services) -> None:
    """Pause the run if the adapter cannot do a stage for which the built-in one may not stand in."""
    if owner.source == "adapter" and owner.failure_class:
        flow.assign(owner)
        message = f"{owner.why} Fix that, and run again."
    elif owner.source == "built_in" and _was_claimed(owner, services):
        why = f"{owner.why} It has claimed this stage, so the built-in one does not take over."
        flow.assign(attrs.evolve(owner, source="adapter", claim="claimed", why=why, next_command=REMOVE))
        message = f"{why} Fix that and run again, or go on without it after `{REMOVE}`."
    else:
        return
    raise BoundlineError(
        message, code="adapter_unavailable", next_command=owner.next_command or REMOVE, exit_code=Exit.PAUSED
    )


def _was_claimed(now: Owner, services: Services) -> bool:
    earlier = earlier_owners(now.stage, services)
    return any(each.claim != "not_claimed" and each.adapter == now.adapter for each in earlier)


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="bridge", build=Router)]
