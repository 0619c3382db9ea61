"""What the guardians measured of the change: a sentence for the verdict, and marks for the diff's margin."""

import bisect
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from boundline_core.api import AttemptStarted, Mark, Measurement, RestoreStarted, VerdictReached
from boundline_plugins.commands.report.inputs import SessionData


class Sign(NamedTuple):
    """How a label is shown. The symbols differ, so nothing rests on colour."""

    label: str
    symbol: str
    tone: str
    meaning: str = ""


_SIGNS = (
    Sign("pinned", "●", "good", "a test notices a fault here"),
    Sign("executed", "○", "warn", "a test runs it, and none was seen to notice a fault"),
    Sign("not executed", "✕", "bad", "no test runs it"),
    Sign("not measured", "?", "plain"),
)


def standing(session: SessionData) -> Sequence[Measurement]:
    """Return the measurements of the last verdict, unless the files may have changed since."""
    verdicts = VerdictReached.among(session.events)
    if not verdicts or session.outcome == "undone":
        return ()
    later = session.events[verdicts[-1].seq :]
    is_stale = session.status.state != "completed" and (
        AttemptStarted.among(later) or RestoreStarted.among(later)
    )
    return () if is_stale else verdicts[-1].verdict.measurements


class Margin:
    """Hands out the signs of lines, and remembers those that the legend must explain."""

    def __init__(self, measurements: Sequence[Measurement]) -> None:
        self._signs = {sign.label: sign for sign in _SIGNS}
        self._used = set[str]()
        self._marks = defaultdict[str, list[tuple[int, Mark]]](list)
        for number, measurement in enumerate(measurements):
            for mark in measurement.marks:
                self._marks[mark.path].append((number, mark))

    @property
    def legend(self) -> list[Sign]:
        return [sign for label, sign in self._signs.items() if label in self._used]

    def signs(self, path: str, lines: Collection[int]) -> dict[int, list[Sign]]:
        """Return, for those of these lines that are marked, one sign from each measurement."""
        shown = sorted(lines)
        labels = defaultdict[int, dict[int, str]](dict)
        for number, mark in self._marks[path]:
            for line in shown[
                bisect.bisect_left(shown, mark.line) : bisect.bisect_right(shown, mark.end_line)
            ]:
                labels[line][number] = mark.label
        return {line: list(map(self._sign, labels[line].values())) for line in sorted(labels)}

    def _sign(self, label: str) -> Sign:
        self._used.add(label)
        return self._signs.setdefault(label, Sign(label, str(len(self._signs) - len(_SIGNS) + 1), "info"))
