"""The context pack: what a planner or a worker is shown, bounded and recorded."""

import attrs

from boundline_core.capabilities import ContextSource
from boundline_core.records import ContextItem, Task
from boundline_core.runtime import Runtime
from boundline_core.services import Services
from boundline_core.storage import digest

_CUT = "\n[The rest was cut to fit the context.]"


def with_context(runtime: Runtime, services: Services, task: Task) -> Task:
    pack = services.remember("context", tuple[ContextItem, ...], lambda inner: _pack(runtime, inner, task))
    return attrs.evolve(task, context=pack)


def _pack(runtime: Runtime, services: Services, task: Task) -> tuple[ContextItem, ...]:
    offered: list[ContextItem] = []
    for source in runtime.available(ContextSource):
        with services.calling(source, optional=True) as theirs:
            offered += [attrs.evolve(item, source=source.name) for item in source.gather(task, theirs)]

    room = runtime.settings.max_context
    pack, boundary = [], []
    for item in offered:
        kept = item.text[:room]
        room -= len(kept)
        if kept:
            pack.append(attrs.evolve(item, text=kept if kept == item.text else kept + _CUT))
        boundary.append(
            {
                "source": item.source,
                "origin": item.origin,
                "sha256": digest(item.text.encode(errors="replace")),
                "characters": len(kept),
                "left_out": len(item.text) - len(kept),
            }
        )
    used, cut = runtime.settings.max_context - room, [each["origin"] for each in boundary if each["left_out"]]
    summary = f"Context: {len(pack)} items, {used:,} characters."
    if cut:
        summary += f" Cut to fit `max_context`: {', '.join(map(str, cut))}."
    runtime.record(
        "context.packed",
        summary,
        step=task.number or None,
        limit=runtime.settings.max_context,
        items=boundary,
    )
    return tuple(pack)
