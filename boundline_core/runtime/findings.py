"""Turning what a guardian yields into findings that count: named, softened if advisory, and waived."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import attrs

from boundline_core.records.changes import Change, FileChange
from boundline_core.records.findings import STRENGTH_RULES, Evidence, Finding, Measurement, lasting_id
from boundline_core.records.settings import Settings
from boundline_core.runtime.known_secrets import KnownSecrets
from boundline_core.storage import fingerprint

_DIFF_LINES = 20

Said = Finding | Evidence | Measurement


def admit(items: Iterable[object], guardian: str, subject: object, settings: Settings) -> list[Said]:
    """Return what counts of one guardian's answer about `subject`."""
    advisory = guardian in settings.advisory
    files = {file.path: file for file in subject.files} if isinstance(subject, Change) else {}
    is_final = isinstance(subject, Change) and subject.final

    @functools.cache
    def lines_of(path: str | None) -> dict[int | None, str]:
        return dict(files[path].added_lines()) if path in files else {}

    admitted: list[Said] = []
    alike = Counter[tuple[str, str]]()
    for item in items:
        if isinstance(item, Finding):
            key = item.key
            if item.line and not key:
                key = lines_of(item.path).get(item.line, "").strip()
            if item.severity == "risk":  # each is answered alone, so two that read the same need two ids
                alike[item.mark, key] += 1
                key += f" #{rank}" if (rank := alike[item.mark, key]) > 1 else ""
            finding = identified(attrs.evolve(item, guardian=guardian, waiver=None, accepted_by=""), key)
            if settings.require == "pinned" and item.rule in STRENGTH_RULES and item.severity == "warning":
                finding = attrs.evolve(finding, severity="blocker" if is_final else "warning")
            admitted.append(_waived(_softened(finding) if advisory else finding, settings))
        elif isinstance(item, Measurement):
            admitted.append(item)
        elif not isinstance(item, Evidence):
            raise TypeError(f"a guardian yields findings, not {item!r}")
        elif not advisory:
            admitted.append(item)
    return admitted


def identified(finding: Finding, key: str = "") -> Finding:
    """Return the finding with its id. `key` stands in for its own."""
    mark = fingerprint([finding.rule, finding.path, finding.message, key or finding.key])[:8]
    return attrs.evolve(finding, id=f"{finding.guardian}:{mark}")


def with_diffs(findings: Iterable[Finding], change: Change, secrets: KnownSecrets) -> Iterator[Finding]:
    """Begin the detail of each risk about a changed file with that part of the diff, unless it has one."""
    files = {file.path: file for file in change.files}
    for finding in findings:
        file = files.get(finding.path or "") if finding.severity == "risk" else None
        if not file or re.search(r"(?m)^[-+]", finding.detail) or secrets.is_for_secrets(file.path):
            yield finding
            continue
        head, *body = re.split(r"\n(?=@@ )", secrets.redactor.mask(file.diff()).rstrip("\n"))
        lines = _around(finding.line or 0, body)
        if (more := len(lines) - _DIFF_LINES) > 0:
            lines[_DIFF_LINES:] = [f"({more:,} more lines)"]
        detail = "\n".join([head, *(line[:300] for line in lines), finding.detail])
        yield attrs.evolve(finding, detail=detail.rstrip("\n"))


def with_lines(findings: Iterable[Finding], change: Change) -> Iterator[Finding]:
    """Put each finding about a changed file as a whole at the first line that differs."""
    files = {file.path: file for file in change.files}
    for finding in findings:
        file = None if finding.line else files.get(finding.path or "")
        yield attrs.evolve(finding, line=_first_difference(file)) if file else finding


def _first_difference(file: FileChange) -> int:
    old, new = ((side or b"").splitlines() for side in (file.old, file.new))
    pairs = enumerate(zip(old, new, strict=False))
    unchanged = next((number for number, (before, after) in pairs if before != after), len(old))
    return max(1, min(unchanged + 1, len(new)))


def _around(wanted: int, hunks: Sequence[str]) -> list[str]:
    """Return the lines of the hunk that has this line of the new file, from just above it; or else all."""
    for hunk in hunks:
        header, *lines = hunk.split("\n")
        start = int(re.findall(r"\+(\d+)", header)[0])
        kept = [index for index, line in enumerate(lines) if line[:1] in "+ "]
        if 0 <= wanted - start < len(kept):
            return [f"@@ line {wanted} @@", *lines[max(0, kept[wanted - start] - 5) :]]
    return "\n".join(hunks).splitlines()


def _softened(finding: Finding) -> Finding:
    severity = finding.severity
    return attrs.evolve(finding, pause=False, severity=severity if severity == "observation" else "warning")


def _waived(finding: Finding, settings: Settings) -> Finding:
    waivers = [waiver for waiver in settings.waivers if lasting_id(waiver.finding) == finding.id]
    if not waivers or finding.pause:
        return finding
    waivers.sort(key=lambda each: each.expires, reverse=True)
    for waiver in waivers:
        if not settings.fault_of(waiver):
            return attrs.evolve(finding, severity="observation", waiver=waiver)
    return attrs.evolve(finding, fix=f"{finding.fix} Its waiver {settings.fault_of(waivers[0])}.".strip())
