"""Parts of a status, as lines for a person."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from boundline_core.cli.output import Line
from boundline_core.records.status import Status, usage_text

_COLORS = {"completed": "green", "failed": "red", "blocked": "yellow"}
_DIFF = {"+": "green", "-": "red"}
_MOST_FINDINGS = 10
_MOST_DETAILS, _DETAIL_LINES = 3, 8  # of blockers, whose details are meant for the worker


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


def budget_lines(status: Status, *names: str) -> Iterator[str]:
    """What the models have cost, and then these other budgets."""
    if not status.budget:
        return
    texts = {name: usage_text(name, row["spent"] or 0, row["limit"]) for name, row in status.budget.items()}
    cost, cached = status.budget["cost"], status.budget["tokens"]["cached"]
    if cost["spent"] is None:
        texts["cost"] = "cost unknown"
    elif cost["unpriced_tokens"]:
        texts["cost"] += f", and {cost['unpriced_tokens']:,} tokens at an unknown price"
    if cached:
        texts["tokens"] += f" ({cached:,} cached)"
    if status.model or status.tokens:
        yield f"Spent    {texts['tokens']}; {texts['cost']}; {texts['calls']}"
    texts["attempts"] += " in all"
    if names:
        yield f"Used     {'; '.join(texts[name] for name in names)}"


def owner_lines(status: Status, *, briefly: bool = False) -> Iterator[str | Line]:
    """Who does each stage, where an adapter is selected. `briefly`, only what may be a surprise."""
    owners = [owner for owner in status.owners if owner["adapter"]]
    for owner in owners:
        if not briefly or (owner["source"] == "built_in" and owner["next_command"]):
            yield f"Owner    {owner['headline']}"
            if owner["next_command"]:
                yield f"         To mend it: {owner['next_command']}"
    warnings = (f"Warning  {owner['adapter']}: {line}" for owner in owners for line in owner["warnings"])
    yield from (Line(line, "yellow") for line in dict.fromkeys(warnings))


def opinion_lines(status: Status) -> Iterator[str]:
    """What the councils and profiles said, with their grounds where the work stands now."""
    for opinion in status.opinions:
        yield f"Opinion  {opinion['headline']}"
        if opinion is status.opinions[-1] or opinion["on"] == "the change":
            lines = (opinion["summary"], *opinion["basis"])
            yield from (f"         {' '.join(line.split())}" for line in lines)


def detail_lines(detail: str) -> Iterator[Line]:
    for line in detail.removesuffix("\n").split("\n") if detail else ():
        yield Line(f"    {line}", _DIFF.get(line[:1]))


def finding_lines(status: Status) -> Iterator[str | Line]:
    """What the summary does not tell. Whoever has to decide sees all that the guardian has to show."""
    findings = [each for each in status.findings if each["severity"] != "observation" or each["waiver"]]
    findings.sort(key=lambda each: each["severity"] not in ("blocker", "risk"))
    shown = {""}
    for number, finding in enumerate(findings[:_MOST_FINDINGS]):
        kind, is_told = _kind(finding, status), finding["message"] in status.summary
        if not (is_told and (kind == "risk" or finding["guardian"] == "gate")):
            yield _headline(finding, kind)
        if kind == "risk" and finding["detail"] not in shown:
            yield from detail_lines(finding["detail"])
        elif kind == "blocker" and finding["detail"] not in shown and number < _MOST_DETAILS:
            yield from (f"    | {line}" for line in finding["detail"].splitlines()[-_DETAIL_LINES:])
        if kind in ("blocker", "warning") and finding["fix"] not in shown:
            yield f"    Fix: {finding['fix']}"
        if kind == "blocker" and finding["command"]:
            yield f"    Run: {finding['command']}"
        shown |= {finding["detail"], finding["fix"]}
    if len(findings) > _MOST_FINDINGS:
        yield f"  and {len(findings) - _MOST_FINDINGS} more, which `boundline status --json` lists"


def _kind(finding: Mapping[str, Any], status: Status) -> str:
    if finding["waiver"]:
        return "waived"
    is_approved = finding["severity"] == "risk" and status.state == "completed"
    return "approved risk" if is_approved else str(finding["severity"])


def _headline(finding: Mapping[str, Any], kind: str) -> str:
    text = f"  {kind} from {finding['guardian']}: {finding['message']}"
    if (place := ":".join(str(finding[key]) for key in ("path", "line") if finding[key])) not in text:
        text += f" ({place})"
    return f"{text} [{finding['id']}]" if kind == "blocker" and finding["id"] else text
