"""Services for a command, a program or a plugin where there is no session."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, cast

from boundline_core.configuration import trust
from boundline_core.configuration.config import Rules
from boundline_core.errors import BoundlineError, Exit
from boundline_core.journal.events.base import CORE
from boundline_core.journal.session import Session
from boundline_core.journal.store import MemoryJournal
from boundline_core.layout import Layout
from boundline_core.records.capabilities import Service, Stage
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import services_for

T = TypeVar("T")


@contextlib.contextmanager
def lend(layout: Layout, rules: Rules, protocol: Callable[..., T], observers: Sequence[str]) -> Iterator[T]:
    runtime = _runtime(layout, rules)
    runtime.attach(observers)
    record = runtime.plugins.get(Service, protocol.__name__.lower())

    class Loan:
        """A crash in a method is laid at the door of the service's package, and not the caller's."""

        def __getattr__(self, name: str) -> Any:
            value = getattr(service, name)
            return runtime.plugins.blame(record)(value) if callable(value) else value

    try:
        service = runtime.service(protocol)
        yield cast(T, Loan())
    finally:
        runtime.progress(CORE, "")  # nothing is under way any more
        runtime.close()


def unready_stages(layout: Layout, rules: Rules, *, starting: bool = True) -> Iterator[BoundlineError]:
    """What the workflow's stages lack. Call this only if nothing is misnamed.

    A run that is `starting` is not refused for what would only pause it, once it reaches that stage.
    """
    with contextlib.closing(_runtime(layout, rules)) as runtime:
        for stage in (runtime.plugins.get(Stage, name) for name in rules.workflow.stages):
            try:
                if stage.ready and not trust.untrusted_options(runtime.grants, rules, {}, f"{stage.label}."):
                    with services_for(runtime, "ready", stage) as services:
                        stage.ready(services)
            except BoundlineError as error:
                if not (starting and error.exit_code is Exit.PAUSED):
                    yield error


def _runtime(layout: Layout, rules: Rules) -> Runtime:
    runtime = Runtime(layout, MemoryJournal(layout.traces), Session("0-service"), rules)
    runtime.is_current = False
    return runtime
