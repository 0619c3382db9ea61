"""Findings for a code-scanning service, and for GitHub Actions."""

import importlib.metadata
import os
import re
import urllib.parse
from collections.abc import Iterator, Sequence
from typing import Any

from boundline_core.api import Finding, Verdict, dump, finding_body

_SARIF_LEVELS = {"blocker": "error", "risk": "error", "warning": "warning", "observation": "note"}
_GITHUB_LEVELS = {"blocker": "error", "risk": "error", "warning": "warning", "observation": "notice"}


def annotations(findings: Sequence[Finding], prefix: str) -> Iterator[str]:
    """GitHub's workflow commands. `prefix` leads from the top of the repository to the workspace."""
    for finding in findings:
        place = {"file": prefix + finding.path, "line": _line(finding)} if finding.path else {}
        properties = {**place, "title": f"{finding.severity} from {_rule(finding)}"}
        head = ",".join(
            f"{name}={_escaped(str(value), '%:,')}" for name, value in properties.items() if value is not None
        )
        yield f"::{_GITHUB_LEVELS[finding.severity]} {head}::{_escaped(finding_body(finding), '%')}"


def remark(message: str) -> str:
    return f"::notice title=Boundline::{_escaped(message, '%')}"


def sarif(findings: Sequence[Finding], prefix: str, verdict: Verdict) -> dict[str, Any]:
    rules = [{"id": rule, "shortDescription": {"text": rule}} for rule in sorted(set(map(_rule, findings)))]
    driver = {"name": "Boundline", "version": importlib.metadata.version("boundline"), "rules": rules}
    results = [_result(finding, prefix) for finding in findings]
    properties: dict[str, Any] = {"proof": verdict.proof}
    if verdict.measurements:
        properties |= {"test_strength": verdict.test_strength, "measurements": dump(verdict.measurements)}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results, "properties": properties}],
    }


def _result(finding: Finding, prefix: str) -> dict[str, Any]:
    # Code scanning refuses a result that has no place, so one about the whole change gets the workspace.
    uri = urllib.parse.quote(os.fsencode(prefix + (finding.path or ""))) or "."
    location: dict[str, Any] = {"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}}
    if finding.path and (line := _line(finding)):
        location["region"] = {"startLine": line}
    text = re.sub(r"[][\\]", r"\\\g<0>", finding_body(finding))  # brackets would make links
    result = {
        "ruleId": _rule(finding),
        "level": _SARIF_LEVELS[finding.severity],
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
        "properties": {"severity": finding.severity},
    }
    if finding.id:
        result["partialFingerprints"] = {"boundline/v1": finding.id}
    if finding.waiver:
        result["suppressions"] = [{"kind": "external", "justification": finding.waiver.reason}]
    return result


def _rule(finding: Finding) -> str:
    return f"{finding.guardian}/{finding.rule}" if finding.rule else finding.guardian


def _line(finding: Finding) -> int | None:
    return finding.line if finding.line and finding.line > 0 else None


def _escaped(value: str, special: str) -> str:
    return re.sub(f"[{special}\r\n]", lambda match: f"%{ord(match[0]):02X}", value)
