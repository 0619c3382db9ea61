"""The `tampering` guardian: what a worker changed out of the tree's sight, where the checks can feel it."""

from collections.abc import Iterator

from boundline_core.api import Change, Finding, Guardian, Services, hookimpl
from boundline_plugins._shared.wording import count
from boundline_plugins.guardians.tampering.places import Place, edited, newly_hidden, written
from boundline_plugins.guardians.tampering.spans import Spans, worker_spans

MOST_NAMED = 20
_MESSAGES: dict[Place, str] = {
    "environment": "The worker changed the environment that the checks run in",
    "ignored": "The worker changed code or settings that git ignores, and that the checks may load",
}


def check(change: Change, services: Services) -> Iterator[Finding]:
    """What is found is recorded, since a check that runs later can change the same files' times again."""
    seen = max((event.data["through"] for event in services.events("written")), default=0)
    if spans := worker_spans(services, after=seen):
        _record(change, services, spans)
    earlier = [event for event, _ in services.inherited_events("written")]
    for event in earlier + services.events("written"):
        for place, found in event.data["places"].items():
            yield _finding(place, found["paths"], found["total"], event.time)
    if change.plan is None:
        message = "The change has git ignore this file, which the test runner may load."
        for path in newly_hidden(change, services):
            yield Finding(
                severity="risk", rule="hidden", path=path, message=message, fix="Track it, or delete it."
            )
    if files := edited(change, services):
        key = " ".join(file.after.digest if file.after else "" for file in files)
        yield _finding("environment", [file.path for file in files[:MOST_NAMED]], len(files), key)


def _record(change: Change, services: Services, spans: Spans) -> None:
    found = written(change, services, spans)
    places = {place: sorted(paths, key=_telling_first) for place, paths in found.items() if paths}
    if places:
        services.record(
            "written",
            f"The worker changed {count(sum(map(len, places.values())), 'path')} outside the tree.",
            through=spans.through,
            places={
                place: {"paths": paths[:MOST_NAMED], "total": len(paths)} for place, paths in places.items()
            },
        )


def _telling_first(path: str) -> tuple[bool, str]:
    """What runs at every start must not be lost among the files of an honest install."""
    return not path.endswith((".pth", "customize.py")), path


def _finding(place: Place, paths: list[str], total: int, key: str) -> Finding:
    rest = f" and {total - 3:,} more" if total > 3 else ""
    return Finding(
        severity="risk",
        rule=place,
        message=f"{_MESSAGES[place]}: {', '.join(paths[:3])}{rest}.",
        fix="Put them back as they were, and make the change in files that git sees. "
        "A person must still approve, as there is no earlier copy to compare them with.",
        detail="\n".join(paths) if rest else "",
        key=key,
    )


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [Guardian("tampering", check)]
