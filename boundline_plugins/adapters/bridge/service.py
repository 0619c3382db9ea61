"""The `bridge` service: a stage is the built-in one's until the adapter claims it, and never afterwards."""

import importlib
import threading

import attrs

from boundline_core.api import BoundlineError, Exit, Flow, Owner, Service, Services, hookimpl
from boundline_plugins.adapters.bridge.claims import Claim
from boundline_plugins.adapters.bridge.connection import Connection
from boundline_plugins.adapters.bridge.ownership import REMOVE, STAGES, Offer, earlier_owners


class Router:
    def __init__(self, services: Services) -> None:
        self._services = services

    def owners(self) -> list[Owner]:
        return list(map(self._offer().owner, STAGES))

    def route(self, stage: str, flow: Flow, services: Services) -> bool:
        offer = self._offer()
        if stage == "plan" and flow.given_plan:
            flow.assign(
                Owner(stage=stage, reason="operator_plan", why="You gave the plan.", adapter=offer.name)
            )
            return False
        owner = offer.owner(stage)
        if owner.source == "built_in" and _was_claimed(owner, services):
            why = f"{owner.why} It has claimed this stage, so the built-in one does not take over."
            flow.assign(attrs.evolve(owner, source="adapter", claim="claimed", why=why, next_command=REMOVE))
            raise BoundlineError(
                f"{why} Mend it and run again, or go on without it after `{REMOVE}`.",
                code="adapter_unavailable",
                next_command=owner.next_command or REMOVE,
                exit_code=Exit.PAUSED,
            )
        later = [offer.owner("run", preflight=owner.reason != "undeclared_stage")] if stage == "plan" else []
        if owner.source == "built_in":
            flow.assign(owner, *later)
            return False
        owner = attrs.evolve(owner, claim="claimed", why="It has claimed the stage.")
        flow.assign(owner, *later)
        claim = Claim(owner, offer, flow, services)
        if stage == "plan":
            claim.plan()
        else:
            claim.run()
        return True

    def _offer(self) -> Offer:
        # The validator is loaded while the adapter starts, as each takes about as long as the other.
        threading.Thread(target=importlib.import_module, args=["jsonschema"]).start()
        return Offer(Connection(self._services.settings.adapter, self._services))


def _was_claimed(now: Owner, services: Services) -> bool:
    earlier = earlier_owners(now.stage, services)
    return any(each.source == "adapter" and each.adapter == now.adapter for each in earlier)


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="bridge", build=Router)]
