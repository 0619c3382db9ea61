"""Parts of a status, as lines for a person."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from boundline_core.cli.output import Line, aligned
from boundline_core.records.status import Status, usage_text

_COLORS = {"completed": "green", "failed": "red", "blocked": "yellow"}


def verdict_line(status: Status) -> Line:
    return Line(status.summary, _COLORS.get(status.state), bold=True)


def commit_line(status: Status) -> str:
    return f"Commit   {str(status.commit)[:12]}" + (
        f", on the branch {status.branch}" if status.branch else ""
    )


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
    """Yield what the models have cost, and then these other budgets."""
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
    """Yield who does each stage, where an adapter is selected. `briefly`, only what may be a surprise."""
    owners = [owner for owner in status.owners if owner["adapter"]]
    for owner in owners:
        if not briefly or (owner["source"] == "built_in" and owner["next_command"]):
            yield f"Owner    {owner['headline']}"
            if owner["next_command"]:
                yield f"         To mend it: {owner['next_command']}"
    warnings = []
    for owner in owners:
        warnings += [f"Warning  {owner['adapter']}: {line}" for line in owner["warnings"]]
    for warning in dict.fromkeys(warnings):
        yield Line(warning, "yellow")


def race_lines(status: Status) -> Iterator[str | Line]:
    """Yield the comparison of a race, the winner first."""
    if not status.race:
        return
    rows = [("", "Result", "New tests", "Findings", "Lines", "Time", "Cost", "Worker")]
    for each in status.race:
        tests = f"{each['tests_passed']} of {each['tests']}" if each["tests"] else "-"
        cost = "unknown" if each["cost"] is None else f"${each['cost']:,.2f}" if each["tokens"] else "-"
        figures = f"{each['findings']}", f"{each['lines']:,}", f"{each['seconds']:,.0f} s", cost
        rows.append((f"{each['number']}", each["rank"].replace("_", " "), tests, *figures, each["worker"]))
    header, winner, *losers = aligned(rows)
    yield f"Race     {header}"
    yield Line(f"         {winner}", bold=True)
    yield from (f"         {line}" for line in losers)
    for each in status.race[1:]:
        if each["cause"]:
            yield f"         {each['number']}: {each['cause']:.200}"
    yield f"         To read a racer's work: {status.command('boundline diff --racer N')}"


def opinion_lines(status: Status) -> Iterator[str]:
    """Yield what the councils and profiles said, with their grounds where the work stands now."""
    for opinion in status.opinions:
        yield f"Opinion  {opinion['headline']}"
        if opinion is status.opinions[-1] or opinion["on"] == "the change":
            lines = (opinion["summary"], *opinion["basis"])
            yield from (f"         {' '.join(line.split())}" for line in lines)
