"""Turning what a guardian yields into findings that count: named, softened if advisory, and waived."""

import datetime
import functools
from collections.abc import Iterable

import attrs

from boundline_core.records.changes import Change
from boundline_core.records.findings import Evidence, Finding
from boundline_core.records.settings import Settings
from boundline_core.storage import fingerprint


def admit(
    items: Iterable[object], guardian: str, subject: object, settings: Settings
) -> list[Finding | Evidence]:
    """Return what counts of one guardian's answer about `subject`."""
    advisory = guardian in settings.advisory
    files = {file.path: file for file in subject.files} if isinstance(subject, Change) else {}

    @functools.cache
    def lines_of(path: str | None) -> dict[int | None, str]:
        return dict(files[path].added_lines()) if path in files else {}

    admitted: list[Finding | Evidence] = []
    for item in items:
        if isinstance(item, Finding):
            key = item.key
            if item.line and not key:
                key = lines_of(item.path).get(item.line, "").strip()
            mark = fingerprint([item.rule, item.path, item.message, key])[:8]
            finding = attrs.evolve(item, guardian=guardian, id=f"{guardian}:{mark}", waiver=None)
            admitted.append(_waived(_softened(finding) if advisory else finding, settings))
        elif not isinstance(item, Evidence):
            raise TypeError(f"a guardian yields findings, not {item!r}")
        elif not advisory:
            admitted.append(item)
    return admitted


def _softened(finding: Finding) -> Finding:
    severity = finding.severity
    return attrs.evolve(finding, pause=False, severity=severity if severity == "observation" else "warning")


def _waived(finding: Finding, settings: Settings) -> Finding:
    waivers = [waiver for waiver in settings.waivers if waiver.finding == finding.id]
    if not waivers or finding.pause:
        return finding
    waiver = max(waivers, key=lambda each: each.expires)
    if waiver.expires < datetime.date.today():
        return attrs.evolve(finding, fix=f"{finding.fix} Its waiver expired on {waiver.expires}.".strip())
    return attrs.evolve(finding, severity="observation", waiver=waiver)
