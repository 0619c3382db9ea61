"""The `guidance` context source: `AGENTS.md`, `.boundline/guidance/` and installed packs."""

import functools
from collections.abc import Iterator

from boundline_core.api import ContextItem, ContextSource, Services, Task, hookimpl
from boundline_plugins._shared.prompts.focus import files_in_hand
from boundline_plugins._shared.sessions.initial_files import Outset
from boundline_plugins.context.guidance import agents, folders


def gather(task: Task, services: Services) -> Iterator[ContextItem]:
    """The project's own comes before a pack's, so that it is the last to be cut."""
    outset, focus = Outset(services), functools.cache(lambda: files_in_hand(task, services))
    yield from agents.gather(outset, focus, services.workspace)
    yield from folders.gather(outset, focus, "run" if task.step else "plan", services)


@hookimpl
def boundline_context_sources() -> list[ContextSource]:
    return [ContextSource(name="guidance", gather=gather, weight=3, vital=True)]
