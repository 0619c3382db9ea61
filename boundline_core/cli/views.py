"""Parts of a status, as lines for a person."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from boundline_core.cli.output import Line
from boundline_core.status import Status

_COLORS = {"completed": "green", "failed": "red", "blocked": "yellow"}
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


def finding_lines(status: Status) -> Iterator[str]:
    """The findings that the summary does not already tell."""
    findings = [each for each in status.findings if each["message"] not in status.summary]
    for finding in findings[:_MOST_FINDINGS]:
        place = ":".join(str(finding[key]) for key in ("path", "line") if finding[key])
        where = f" ({place})" if place not in finding["message"] else ""
        yield f"  {finding['severity']} from {finding['guardian']}: {finding['message']}{where}"
    if len(findings) > _MOST_FINDINGS:
        yield f"  and {len(findings) - _MOST_FINDINGS} more, which `boundline status --json` lists"
