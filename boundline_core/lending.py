"""A service for a command or a program that has no session."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, cast

from boundline_core import opening
from boundline_core.capabilities import Service
from boundline_core.journal import CORE, MemoryJournal
from boundline_core.layout import Layout
from boundline_core.runtime import Runtime
from boundline_core.session import Session

T = TypeVar("T")


@contextlib.contextmanager
def lend(layout: Layout, protocol: Callable[..., T], observers: Sequence[str]) -> Iterator[T]:
    rules = opening.rules_for(layout, Session(), {})
    runtime = Runtime(layout, MemoryJournal(layout.traces), Session("0-service"), rules)
    runtime.is_current = False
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
