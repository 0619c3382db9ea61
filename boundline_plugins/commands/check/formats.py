"""A result for a terminal, a program, a code-scanning service and GitHub Actions."""

import importlib.metadata
import json
import os
import re
import urllib.parse
from collections.abc import Iterator
from typing import Any

from boundline_core.api import Exit, Finding, Line, dump, finding_body, finding_lines, lasting_id, next_line
from boundline_plugins._shared.commands.sessionless import proof_of
from boundline_plugins.commands.check.result import Result, rule_of

_COLORS = {Exit.DONE: "green", Exit.REJECTED: "red", Exit.WAITING: "magenta", Exit.PAUSED: "yellow"}
_SARIF_LEVELS = {"blocker": "error", "risk": "error", "warning": "warning", "observation": "note"}
_GITHUB_LEVELS = {"blocker": "error", "risk": "error", "warning": "warning", "observation": "notice"}


def lines(form: str, result: Result) -> list[str | Line]:
    if form == "markdown":
        from boundline_plugins.commands.check.summary import page

        return [page(result)]
    if form == "github":
        return list(_annotations(result))
    if form == "text":
        return list(_text(result))
    return [json.dumps(_sarif(result) if form == "sarif" else data(result), indent=2)]


def data(result: Result) -> dict[str, Any]:
    verdict = result.verdict
    return {
        "passed": result.exit_code is Exit.DONE,
        "summary": result.summary,
        "proof": verdict.proof,
        "repository": result.comparison.repository(),
        "base": result.comparison.commit,
        "tree": verdict.tree,
        "changed": [file.path for file in result.change.files],
        "guardians": list(verdict.guardians),
        "policies": dump(result.policies),
        "findings": dump(result.findings),
        "proven_by": result.proven_by,
        "test_strength": verdict.test_strength,
        "measurements": dump(verdict.measurements),
    }


def _text(result: Result) -> Iterator[str | Line]:
    yield from finding_lines(result.findings)
    yield result.emptiness or f"Against  {result.comparison.title}"
    if result.policies:
        yield f"Policy   {', '.join(map(str, result.policies))}"
    yield f"Asked    {', '.join(result.verdict.guardians) or 'no guardian'}"
    yield f"Proof    {proof_of(result.verdict)}"
    yield Line(result.summary, _COLORS[result.exit_code], bold=True)
    if result.exit_code is Exit.WAITING:
        yield "If the change is as intended, approve it here, or give each id to --accept in CI."
        ids = dict.fromkeys(risk.id for risk in result.of_kind("risk"))
        yield next_line(f"boundline approve {' '.join(ids)}")


def _annotations(result: Result) -> Iterator[str]:
    """Yield GitHub's workflow commands."""
    for finding in result.findings:
        file = result.comparison.prefix + (finding.path or "")
        place = {"file": file, "line": _line(finding)} if finding.path else {}
        properties = {**place, "title": f"{finding.severity} from {rule_of(finding)}"}
        head = ",".join(
            f"{name}={_escaped(str(value), '%:,')}" for name, value in properties.items() if value is not None
        )
        yield f"::{_GITHUB_LEVELS[finding.severity]} {head}::{_escaped(finding_body(finding), '%')}"
    ending = f"{result.summary} Proof: {proof_of(result.verdict)}."
    yield f"::notice title=Boundline::{_escaped(ending, '%')}"


def _sarif(result: Result) -> dict[str, Any]:
    findings, verdict = result.findings, result.verdict
    rules = [{"id": rule, "shortDescription": {"text": rule}} for rule in sorted(set(map(rule_of, findings)))]
    driver = {"name": "Boundline", "version": importlib.metadata.version("boundline"), "rules": rules}
    tool: dict[str, Any] = {"driver": driver}
    results = [_result(finding, result.comparison.prefix) for finding in findings]
    properties: dict[str, Any] = {"proof": verdict.proof}
    if policies := result.policies:
        tool["extensions"] = [{"name": policy.name, "version": policy.version} for policy in policies]
        properties["policies"] = dump(policies)
    if verdict.measurements:
        properties |= {"test_strength": verdict.test_strength, "measurements": dump(verdict.measurements)}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": tool, "results": results, "properties": properties}],
    }


def _result(finding: Finding, prefix: str) -> dict[str, Any]:
    # Code scanning refuses a result that has no place, so one about the whole change gets the workspace.
    uri = urllib.parse.quote(os.fsencode(prefix + (finding.path or ""))) or "."
    location: dict[str, Any] = {"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}}
    if finding.path and (line := _line(finding)):
        location["region"] = {"startLine": line}
    text = re.sub(r"[][\\]", r"\\\g<0>", finding_body(finding))  # brackets would make links
    result = {
        "ruleId": rule_of(finding),
        "level": _SARIF_LEVELS[finding.severity],
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
        "properties": {"severity": finding.severity},
    }
    if finding.id:
        result["partialFingerprints"] = {"boundline/v1": lasting_id(finding.id)}
    if finding.waiver:
        result["suppressions"] = [{"kind": "external", "justification": finding.waiver.reason}]
    if finding.accepted_by:
        result["suppressions"] = [{"kind": "external", "justification": f"Accepted by {finding.accepted_by}"}]
    return result


def _line(finding: Finding) -> int | None:
    return finding.line if finding.line and finding.line > 0 else None


def _escaped(value: str, special: str) -> str:
    return re.sub(f"[{special}\r\n]", lambda match: f"%{ord(match[0]):02X}", value)
