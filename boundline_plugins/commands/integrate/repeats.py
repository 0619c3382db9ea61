"""The verdict on a turn's change, kept so that the same files are not judged twice within the turn."""

import contextlib
from pathlib import Path

import attrs

from boundline_core.api import CheckRan, Guardian, Services, Verdict, Visitor
from boundline_plugins._shared.commands import sessionless, state
from boundline_plugins._shared.object_store import digest
from boundline_plugins._shared.runners.fingerprint import fingerprint, folders_used

FILE = "verdict.json"
_HOOK = Guardian(name="stop-hook", check=lambda change, services: ())  # in whose name it asks for services


@attrs.frozen(kw_only=True)
class Judged:
    settings: str  # a hash, as those of the user can change within a turn
    turn: float | None  # when the user's latest message came
    trees: tuple[str, str]  # before the turn, and after
    folders: tuple[str, ...]  # as `fingerprint` was given them
    environment: str
    verdict: Verdict


def verify_once(visitor: Visitor, turn: float | None, folder: Path) -> tuple[Verdict, bool]:
    """Return the verdict, and whether it is the last one again, as neither files nor environment differ."""
    with visitor.services(_HOOK) as services:
        last = state.read(folder / FILE, Judged)
        if last and turn and _still_holds(last, turn, services):
            return last.verdict, True
        verdict = visitor.verify()
        is_whole = not any(finding.pause or finding.guardian == "gate" for finding in verdict.findings)
        if is_whole and verdict.findings:
            folders = folders_used(ran.result for ran in services.events_of(CheckRan) if not ran.partial)
            judged = Judged(
                settings=_settings_id(services),
                turn=turn,
                trees=(services.change().base, verdict.tree),
                folders=folders,
                environment=fingerprint(services, folders).digest,
                verdict=attrs.evolve(
                    verdict, findings=tuple(map(sessionless.without_secrets, verdict.findings))
                ),
            )
            with contextlib.suppress(OSError):  # then it is judged again
                state.write(folder / FILE, judged)
    return verdict, False


def _still_holds(last: Judged, turn: float, services: Services) -> bool:
    change = services.change()
    is_same = (last.turn, last.trees, last.settings) == (
        turn,
        (change.base, change.tree),
        _settings_id(services),
    )
    return is_same and last.environment == fingerprint(services, last.folders).digest


def _settings_id(services: Services) -> str:
    return digest(ascii(services.settings).encode())
