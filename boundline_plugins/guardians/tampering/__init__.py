"""The `tampering` guardian: what a worker changed out of the tree's sight, where the checks can feel it."""

from collections.abc import Iterator, Mapping, Sequence

import attrs

from boundline_core.api import Change, Finding, Guardian, PluginEvent, Services, hookimpl
from boundline_plugins._shared.text.wording import count
from boundline_plugins.guardians.tampering.places import Place, edited, newly_hidden, written
from boundline_plugins.guardians.tampering.spans import Spans, worker_spans

MOST_NAMED = 20
_MESSAGES: dict[Place, str] = {
    "environment": "The worker changed the environment that the checks run in",
    "ignored": "The worker changed code or settings that git ignores, and that the checks may load",
}


@attrs.frozen
class Paths:
    paths: tuple[str, ...]  # the first few
    total: int


class WritesFound(PluginEvent, kind="written"):
    """What the worker changed outside the tree. A check that runs later can change those files' times."""

    through: int  # the `seq` of the last command that it covers
    places: Mapping[Place, Paths]


def check(change: Change, services: Services) -> Iterator[Finding]:
    covered = max((found.through for found in services.events_of(WritesFound)), default=0)
    if spans := worker_spans(services.events_after(covered)):
        _record(change, services, spans)
    inherited = [found for found, _ in services.inherited_events_of(WritesFound)]
    for found in inherited + services.events_of(WritesFound):
        for place, paths in found.places.items():
            yield _finding(place, paths, found.time)
    if change.plan is None:
        message = "The change has git ignore this file, which the test runner may load."
        for path in newly_hidden(change, services):
            yield Finding(
                severity="risk",
                rule="hidden",
                path=path,
                line=1,
                message=message,
                fix="Track it, or delete it.",
            )
    if files := edited(change, services):
        key = " ".join(file.after.digest if file.after else "" for file in files)
        yield _finding("environment", _first_few([file.path for file in files]), key)


def _record(change: Change, services: Services, spans: Spans) -> None:
    places = {}
    for place, paths in written(change, services, spans).items():
        if paths:
            places[place] = _first_few(sorted(paths, key=_startup_files_first))
    if total := sum(paths.total for paths in places.values()):
        summary = f"The worker changed {count(total, 'path')} outside the tree."
        services.emit(WritesFound(summary=summary, through=spans.through, places=places))


def _first_few(paths: Sequence[str]) -> Paths:
    return Paths(tuple(paths[:MOST_NAMED]), len(paths))


def _startup_files_first(path: str) -> tuple[bool, str]:
    """Sort what runs at every start first, so that it is not lost among the files of an honest install."""
    return not path.endswith((".pth", "customize.py")), path


def _finding(place: Place, found: Paths, key: str) -> Finding:
    paths = found.paths
    rest = f" and {found.total - 3:,} more" if found.total > 3 else ""
    return Finding(
        severity="risk",
        rule=place,
        message=f"{_MESSAGES[place]}: {', '.join(paths[:3])}{rest}.",
        fix="Put them back as they were, and make the change in files that git sees. "
        "A person must still approve, as there is no earlier copy to compare them with.",
        detail="\n".join(paths) if rest else "",
        key=key,
    )


def applies(change: Change, services: Services) -> bool:
    """Without a session no worker is known to have run, and only an ignore rule can hide something."""
    return change.plan is not None or any(file.path.endswith(".gitignore") for file in change.files)


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [Guardian("tampering", check, applies=applies)]
