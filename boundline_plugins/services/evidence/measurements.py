"""A verdict's measurements, cut to the size of a receipt."""

from collections.abc import Callable

import attrs

from boundline_core.api import Mark, Measurement
from boundline_plugins.services.evidence.receipt import MeasurementRecord

MOST_MARKS = 500


def record_of(measurement: Measurement, cut: Callable[[str], str]) -> MeasurementRecord:
    """Of too many marks, the last are kept, as those are the ones that stand."""
    marks = _joined(measurement.marks)
    return MeasurementRecord(
        name=cut(measurement.name),
        summary=cut(measurement.summary),
        counts=measurement.counts,
        marks=tuple(attrs.evolve(mark, label=cut(mark.label)) for mark in marks[-MOST_MARKS:]),
        marks_count=len(marks),
    )


def _joined(marks: tuple[Mark, ...]) -> list[Mark]:
    """Make one of each run of marks that say the same of adjacent lines."""
    joined: list[Mark] = []
    for mark in marks:
        last = joined[-1] if joined else None
        if last and (last.path, last.label, last.end_line + 1) == (mark.path, mark.label, mark.line):
            joined[-1] = attrs.evolve(last, end_line=mark.end_line)
        else:
            joined.append(mark)
    return joined
