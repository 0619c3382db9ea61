"""The `guidance` context source: `AGENTS.md`, `.boundline/guidance/` and installed packs."""

import functools
from collections.abc import Iterator

from boundline_core.api import ContextItem, ContextSource, Services, Task, hookimpl
from boundline_plugins._shared.prompts.focus import relevant_files
from boundline_plugins._shared.sessions.initial_files import InitialFiles
from boundline_plugins.context.guidance import agents, folders


def gather(task: Task, services: Services) -> Iterator[ContextItem]:
    """Yield the guidance. The project's own comes before a pack's, so that it is the last to be cut."""
    initial = InitialFiles(services)
    focus = functools.cache(lambda: relevant_files(task, services))
    yield from agents.gather(initial, focus, services)
    yield from folders.gather(initial, focus, "run" if task.step else "plan", services)


@hookimpl
def boundline_context_sources() -> list[ContextSource]:
    return [ContextSource(name="guidance", gather=gather, weight=3, vital=True)]
