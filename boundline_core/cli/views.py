"""Parts of a status, as lines for a person."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from boundline_core.cli.output import Line
from boundline_core.status import Status

_COLORS = {"completed": "green", "failed": "red", "blocked": "yellow"}
_DIFF = {"+": "green", "-": "red"}
_MOST_FINDINGS = 10


def verdict_line(status: Status) -> Line:
    return Line(status.summary, _COLORS.get(status.state), bold=True)


def plan_lines(steps: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for step in steps:
        must_pass = [step["check"]] if step["check"] else []
        must_pass += step["tests"]
        if step is steps[-1]:
            must_pass.append("every configured check")
        yield f"{step['number']}. {step['intent']}"
        yield f"   files: {', '.join(step['files']) or 'not known yet'}"
        yield f"   check: {'; '.join(must_pass) or 'nothing that passes may break'}"


def finding_lines(status: Status) -> Iterator[str | Line]:
    """What the summary does not tell. Whoever has to decide sees all that the guardian has to show."""
    findings = [each for each in status.findings if each["severity"] != "observation" or each["waiver"]]
    findings.sort(key=lambda each: each["severity"] not in ("blocker", "risk"))
    for finding in findings[:_MOST_FINDINGS]:
        objects = finding["severity"] in ("blocker", "risk")
        if finding["guardian"] == "gate" and finding["message"] in status.summary:
            continue
        place = ":".join(str(finding[key]) for key in ("path", "line") if finding[key])
        where = f" ({place})" if place not in finding["message"] else ""
        kind = "waived" if finding["waiver"] else finding["severity"]
        yield f"  {kind} from {finding['guardian']}: {finding['message']}{where}"
        if finding["severity"] == "risk":
            yield from (Line(f"    {line}", _DIFF.get(line[:1])) for line in finding["detail"].splitlines())
        elif objects:
            yield from (f"    {line}" for line in [finding["fix"]] if line)
            yield from (f"    To see it again: {line}" for line in [finding["command"]] if line)
    if len(findings) > _MOST_FINDINGS:
        yield f"  and {len(findings) - _MOST_FINDINGS} more, which `boundline status --json` lists"
