"""How risky a change is, by its paths and its size, and which triggers that fires."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import attrs

from boundline_core.api import AttemptFinished, FileChange, Services
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.secrets.sensitive import listed, sensitive_kind
from boundline_plugins._shared.source.kinds import is_document
from boundline_plugins._shared.text.wording import count, one_line

ZONES = ("green", "yellow", "red", "restricted")
RED_GATE = "A change in the red zone needs a person's approval too."
MANY_FILES, MANY_LINES = 20, 800  # outside the green zone
_CRITICAL = re.compile(
    r"(?:^|[/_.-])(auth[nz]?|oauth2?|authentication|authori[sz]ation|login|passwords?|permissions?|crypto"
    r"|security|payments?|billing|migrations?|terraform|tf)(?:$|[/_.-])",
    re.IGNORECASE,
)
_INSTRUCTIONS = re.compile(
    r"(^|/)((AGENTS|CLAUDE|GEMINI|SKILL|copilot-instructions)\.md$|\.(claude|cursor)/)"
)


@attrs.frozen(kw_only=True)
class Risk:
    zone: str  # the highest that a path lies in
    reason: str  # as a clause
    is_systemic: bool = False
    is_prose: bool = False  # only documents change
    listed_zone: str = "green"  # the highest among those that the settings give

    def triggers(self, *, failed: bool) -> set[str]:
        fired = {"pr_ready"}
        if self.is_systemic or self.zone in ("red", "restricted"):
            fired.add("high_risk_change")
        if failed:
            fired.add("validation_failed")
        return fired


def of_change(files: Sequence[FileChange], services: Services) -> Risk:
    return of_paths([file.path for file in files], services, files)


def of_paths(paths: Collection[str], services: Services, files: Iterable[FileChange] = ()) -> Risk:
    tests = test_paths(services, paths)
    given = {path: zone for path in paths if (zone := _listed_zone(path, services))}
    rated = {path: _usual_zone(path, is_test=path in tests) for path in sorted(paths)}
    rated |= {path: (zone, f"is in `review.zones.{zone}`") for path, zone in given.items()}
    if not rated:
        return Risk(zone="green", reason="no file changes", is_prose=True)
    worst = max(rated, key=lambda path: ZONES.index(rated[path][0]))
    zone, predicate = rated[worst]
    reason = one_line(f"{worst} {predicate}")
    skipped = listed(services.settings.review.skip)
    counted = {path for path in rated if rated[path][0] != "green" and not skipped(path)}
    lines = sum(changed_lines(file) for file in files if file.path in counted)
    is_systemic = len(counted) > MANY_FILES or lines > MANY_LINES
    if is_systemic and zone == "yellow":
        reason = f"it changes {count(len(counted), 'file')}"
        if lines:
            reason += f" and {lines:,} lines"
    return Risk(
        zone=zone,
        reason=reason,
        is_systemic=is_systemic,
        is_prose=zone == "green" and all(map(is_document, paths)),
        listed_zone=max(given.values(), key=ZONES.index, default="green"),
    )


def has_failed(services: Services) -> bool:
    """Return whether any attempt of the session was rejected."""
    return any(attempt.outcome == "rejected" for attempt in services.events_of(AttemptFinished))


def _listed_zone(path: str, services: Services) -> str | None:
    zones = services.settings.review.zones
    return next((zone for zone in reversed(ZONES) if listed(getattr(zones, zone))(path)), None)


def _usual_zone(path: str, *, is_test: bool) -> tuple[str, str]:
    if kind := sensitive_kind(path):
        return "red", f"is {kind}"
    if _INSTRUCTIONS.search(path):
        return "yellow", "instructs agents"
    if is_test or is_document(path):
        return "green", "is a test" if is_test else "is a document"
    if word := _CRITICAL.search(path):
        return "red", f"has {word[1]!r} in its path"
    return "yellow", "is neither a test nor a document"


def changed_lines(file: FileChange) -> int:
    old, new = (
        Counter(side.splitlines() if side and b"\0" not in side else ()) for side in (file.old, file.new)
    )
    return (old - new).total() + (new - old).total()
