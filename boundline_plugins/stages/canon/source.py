"""The `canon` context source: the reusable packets that were made for this goal."""

from collections.abc import Iterator

from boundline_core.api import ContextItem, ContextSource, Services, Task, hookimpl
from boundline_plugins.stages.canon import records


def gather(task: Task, services: Services) -> Iterator[ContextItem]:
    """Yield the documents of each mode's latest run, so none that a newer brief has outdated."""
    latest: dict[str | None, records.Record] = {}
    for record in records.latest_first(services.workspace):
        if record.request.get("goal") == services.goal:
            latest.setdefault(record.request.get("mode"), record)
    for record in latest.values():
        why = f"Canon's run {record.run_ref} governs this goal"
        yield from (ContextItem(origin=path, text=text, why=why) for path, text in record.documents.items())
        if not record.documents:
            yield ContextItem(
                origin=f"Canon's run {record.run_ref}", left_out=f"it has no usable packet ({record.status})"
            )


@hookimpl
def boundline_context_sources() -> list[ContextSource]:
    return [ContextSource(name="canon", gather=gather, weight=2)]
