"""The context pack: what a planner or a worker is shown, bounded and recorded."""

import functools
import itertools
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs

from boundline_core.journal.events.work import ContextPacked
from boundline_core.records.capabilities import ContextSource
from boundline_core.records.models import Message, tokens_in
from boundline_core.records.tasks import ContextItem, Task
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import Services
from boundline_core.storage import digest
from boundline_core.system.heap import release_free_memory
from boundline_core.workflow.context_pack import Slot, pack

MOST_ITEMS = 200  # from one source, since each has a heading and a line in the journal


class _LazyPack(Sequence[ContextItem]):
    """A pack that is gathered when it is first read."""

    def __init__(self, gather: Callable[[], tuple[ContextItem, ...]]) -> None:
        self._gather, self._lock = functools.cache(gather), threading.Lock()

    def __getitem__(self, index: Any) -> Any:
        with self._lock:
            return self._gather()[index]

    def __len__(self) -> int:
        return len(self[:])

    def __add__(self, more: Iterable[ContextItem]) -> tuple[ContextItem, ...]:
        return (*self, *more)


def with_context(runtime: Runtime, services: Services, task: Task, *, at_once: bool = False) -> Task:
    """Give the task its pack, which a direct plan or a `git apply` never reads, and so never pays for.

    It may then be gathered while a command runs. That will not do for a source that writes, as another
    package's may, nor for a command in the sandbox, which could swap the files that are being read.
    """
    task = attrs.evolve(task, changed=tuple(sorted(runtime.session.changed)))
    if runtime.checkout.in_copy:  # no worker is to be sent to the user's folder
        relative = runtime.relative_plan if task.number else runtime.paths.relative
        task = attrs.evolve(runtime.paths.relative(attrs.evolve(task, plan=None)), plan=relative(task.plan))
    gather = services._remembering("context", tuple[ContextItem, ...], lambda own: _pack(runtime, own, task))
    at_once = at_once or runtime.settings.sandbox or bool(runtime.settings.context_sources)
    return attrs.evolve(task, context=gather() if at_once else _LazyPack(gather))


def learn(runtime: Runtime) -> None:
    """Let the sources look back on a run that has completed or failed."""
    if runtime.session.state not in ("completed", "failed"):
        return
    for source in runtime.optional.available(ContextSource):
        if source.learn:
            scope = f"{source.label}@{runtime.session.seq}"
            with (
                runtime.optional.tolerating(source.label),
                runtime.services.for_plugin(source, scope) as services,
            ):
                source.learn(services)


def _pack(runtime: Runtime, services: Services, task: Task) -> tuple[ContextItem, ...]:
    with runtime.checkout.sharing(runtime.checkout.snapshot()):
        slots = _gather(runtime, services, task)
    release_free_memory()
    pack(slots, runtime.settings.max_context)
    kept = tuple(attrs.evolve(slot.item, text=slot.kept) for slot in slots if slot.kept)
    runtime.record(
        ContextPacked(
            summary=f"Context: {len(kept)} items, {sum(len(item.text) for item in kept):,} characters.",
            step=task.number or None,
            attempt=task.attempt if task.step else None,
            limit=runtime.settings.max_context,
            items=tuple(map(_row, slots)),
            warnings=tuple(filter(None, map(_warning, slots))),
        ),
    )
    return kept


def _gather(runtime: Runtime, services: Services, task: Task) -> list[Slot]:
    slots: list[Slot] = []
    for source in runtime.optional.available(ContextSource):
        offered = tuple(slot.item for slot in slots if not slot.item.left_out)
        with services.calling(source, optional=True) as theirs:
            items = _bounded(source, source.gather(attrs.evolve(task, context=offered), theirs))
            slots += [Slot(source, _admitted(runtime, source, item)) for item in items]
    for label, cause in runtime.optional.skipped.items():
        kind, _, name = label.partition(".")
        if kind in ("context_sources", "guidance"):
            source = ContextSource(name=kind if kind == "guidance" else name, gather=lambda *_: ())
            item = ContextItem(origin=label, left_out=f"source failed: {cause}", source=source.name)
            slots.append(Slot(source, item))
    return slots


def _bounded(source: ContextSource, offered: Iterable[ContextItem]) -> list[ContextItem]:
    items = list(itertools.islice(offered, MOST_ITEMS + 1))
    if len(items) > MOST_ITEMS:
        reason = f"a source may offer {MOST_ITEMS} items"
        items[-1] = ContextItem(origin=f"The rest of {source.name}", left_out=reason, faulty=source.vital)
    return items


def _admitted(runtime: Runtime, source: ContextSource, item: ContextItem) -> ContextItem:
    """Masked while it is whole, since half a secret is no longer recognised."""
    left_out = item.left_out or ("" if item.text.strip() else "empty")
    if runtime.checkout.in_copy and (source.vital or not item.path):  # an excerpt must match its file
        item = runtime.paths.relative(item)
    return attrs.evolve(
        item, source=source.name, text=runtime.secrets.redactor.mask(item.text), left_out=left_out
    )


def _row(slot: Slot) -> dict[str, Any]:
    item = slot.item
    return {
        **{key: getattr(item, key) for key in ("source", "origin", "path", "why", "faulty")},
        "sha256": digest(item.text.encode(errors="replace")) if item.text else None,
        "characters": len(slot.kept),
        "tokens": tokens_in([Message(role="user", content=slot.kept)]) if slot.kept else 0,
        "characters_cut": len(item.text) - len(slot.kept),
        "why_cut": slot.reason,
    }


def _warning(slot: Slot) -> str:
    if slot.item.faulty:
        return f"{slot.item.origin} is left out of the context: {slot.reason.rstrip('.')}."
    if slot.source.vital and slot.wanted:
        return f"{slot.item.origin} is {'cut' if slot.kept else 'left out'} to fit `max_context`."
    return ""
