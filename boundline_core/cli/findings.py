"""Findings as lines for a person: in short after a run, and in full for a command without a session.

`status` prints findings, so this module must not import attrs. It takes `Finding` for its type alone.
"""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from boundline_core.cli.output import Line
from boundline_core.records.status import Status

if TYPE_CHECKING:
    from boundline_core.records.findings import Finding

#: The colour of each severity, the worst first.
_COLORS = {"blocker": "red", "risk": "magenta", "warning": "yellow", "observation": None}
_DIFF_COLORS = {"+": "green", "-": "red"}
_MOST_FINDINGS = 10
_MOST_DETAILS, _DETAIL_LINES = 3, 8  # of blockers, whose details are meant for the worker


class _SavedFinding(NamedTuple):
    """A finding of a `Status`, with the attributes of a `Finding` that are printed."""

    severity: str
    guardian: str
    message: str
    path: str | None
    line: int | None
    fix: str
    detail: str
    command: str
    id: str
    waiver: Any


def worst_first(findings: Iterable["Finding"]) -> list["Finding"]:
    """Sort findings by their severity, and otherwise keep their order."""
    severities = list(_COLORS)
    return sorted(findings, key=lambda finding: severities.index(finding.severity))


def finding_lines(findings: Iterable["Finding"]) -> Iterator[str | Line]:
    """Yield each finding in full. Only headings begin at the margin, so no quoted text can pass for one."""
    for finding in findings:
        heading = _title(finding, "accepted risk" if finding.accepted_by else finding.severity)
        if finding.path:
            heading += f" at {_place(finding)}"
        yield Line(heading.replace("\n", "\\n"), _COLORS[finding.severity], bold=True)
        yield textwrap.indent(finding_body(finding), "  ")
        yield ""


def finding_body(finding: "Finding") -> str:
    """Return what stands under a finding's heading: its message and detail, and what to do about it."""
    lines = [finding.message]
    lines += [line.rstrip() for line in _quoted(finding.detail.strip("\n"))]
    lines += _advice(finding.fix, finding.command)
    if waiver := finding.waiver:
        lines.append(f"Waived: by {waiver.by} until {waiver.expires}: {waiver.reason}")
    if finding.accepted_by:
        lines.append(f"Accepted: by {finding.accepted_by}")
    if finding.id and (_is_notable(finding) or finding.accepted_by):
        lines.append(f"Id: {finding.id}")
    return "\n".join(lines)


def short_finding_lines(status: Status) -> Iterator[str | Line]:
    """Yield what the summary leaves out. Whoever has to decide sees all that the guardian has to show."""
    findings = []
    for saved in status.findings:
        finding = _SavedFinding._make(saved[name] for name in _SavedFinding._fields)
        if _is_notable(finding):
            findings.append(finding)
    findings.sort(key=lambda finding: finding.severity not in ("blocker", "risk"))

    shown = {""}  # details and fixes, so that none is repeated
    for number, finding in enumerate(findings[:_MOST_FINDINGS]):
        label = _label(finding, status)
        is_in_summary = finding.message in status.summary and (label == "risk" or finding.guardian == "gate")
        if not is_in_summary:
            yield _headline(finding, label)
        detail = "" if finding.detail in shown else finding.detail
        fix = "" if finding.fix in shown else finding.fix
        shown |= {detail, fix}
        body = []
        if label == "risk":
            yield from _diff_lines(detail)
        elif label == "warning":
            body = _advice(fix, "")
        elif label == "blocker":
            if number < _MOST_DETAILS:
                body = _quoted(detail)[-_DETAIL_LINES:]
            body += _advice(fix, finding.command)
        for line in body:
            yield f"    {line}"
    if len(findings) > _MOST_FINDINGS:
        yield f"  and {len(findings) - _MOST_FINDINGS} more, which `boundline status --json` lists"


def risk_lines(question: str, risks: Sequence["Finding"]) -> Iterator[str | Line]:
    """Yield what a question leaves out about the risks that it asks about."""
    for risk in risks:
        if risk.message not in question:
            yield f"  {risk}"
    for detail in dict.fromkeys(risk.detail for risk in risks):
        yield from _diff_lines(detail)


def _label(finding: _SavedFinding, status: Status) -> str:
    if finding.waiver:
        return "waived"
    if finding.severity == "risk" and status.state == "completed":
        return "approved risk"
    return finding.severity


def _headline(finding: _SavedFinding, label: str) -> str:
    text = f"  {_title(finding, label)}: {finding.message}"
    if (place := _place(finding)) not in text:
        text += f" ({place})"
    if label == "blocker" and finding.id:
        text += f" [{finding.id}]"
    return text


# The parts that the layouts share


def _is_notable(finding: "Finding | _SavedFinding") -> bool:
    """Whether it is more than an observation, or was until a waiver made it one."""
    return finding.severity != "observation" or bool(finding.waiver)


def _title(finding: "Finding | _SavedFinding", label: str) -> str:
    return f"{label} from {finding.guardian}"


def _place(finding: "Finding | _SavedFinding") -> str:
    return ":".join(str(part) for part in (finding.path, finding.line) if part)


def _advice(fix: str, command: str) -> list[str]:
    return [f"{label}: {text}" for label, text in (("Fix", fix), ("Run", command)) if text]


def _quoted(detail: str) -> list[str]:
    return [f"| {line}" for line in detail.splitlines()]


def _diff_lines(detail: str) -> Iterator[Line]:
    if detail:
        for line in detail.removesuffix("\n").split("\n"):
            yield Line(f"    {line}", _DIFF_COLORS.get(line[:1]))
