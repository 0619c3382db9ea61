"""A result in Markdown, for whoever reviews the change."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from boundline_core.api import TEST_STRENGTH, Exit, Finding, printable
from boundline_plugins._shared.prompts.tasks import fenced
from boundline_plugins._shared.secrets.patterns import masked
from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.text.markdown import code, item, plain
from boundline_plugins._shared.text.wording import gist
from boundline_plugins.commands.check.result import Result, rule_of

_MOST_ITEMS = 20
_MOST_DETAILS = 50  # with more, a forge would cut the page short
_DETAIL_LINES = 40
_OPEN_LINES = {"not executed": "no test runs it", "executed": "it runs, and no test is known to pin it"}


def page(result: Result) -> str:
    blocks = [f"## Boundline: {result.headline.lower()}", _lead(result)]
    blocks += _section("Blockers", _in_full(result, result.of_kind("blocker")))
    blocks += _section("Questions for a reviewer", _in_full(result, result.of_kind("risk")))
    blocks += _section("Accepted", _in_full(result, result.of_kind("accepted risk")))
    blocks += _section(
        "Tests that fail without the change and pass with it", _list(map(code, result.proving_tests))
    )
    open_lines = list(_open_lines(result))
    blocks += _section("Changed lines that no test pins", _list(open_lines))
    warnings = result.of_kind("warning")
    if open_lines:  # they say the same
        warnings = [each for each in warnings if each.rule not in ("not-executed", "not-pinned")]
    for title, findings in (
        ("Warnings", warnings),
        ("Waived", result.of_kind("waived finding")),
        ("Notes", result.of_kind("observation")),
    ):
        blocks += _section(title, _list(_in_short(result, finding) for finding in findings))
    blocks.append(_footer(result))
    return "\n\n".join(blocks)


def _lead(result: Result) -> str:
    verdict = result.verdict
    sentences = [f"{result.tally[0].upper()}{result.tally[1:]}.", plain(result.emptiness)]
    if result.exit_code is Exit.WAITING:
        clauses = [*(each.summary for each in verdict.evidence), verdict.extent]
        if known := "; ".join(filter(None, clauses)):
            sentences.append(f"Apart from that, {plain(masked(known))}.")
    elif verdict.proof != "unverified" or result.exit_code is Exit.DONE:
        sentences.append(f"**{verdict.proof.title()}:** {plain(masked(verdict.grounds)) or 'no check ran'}.")
    return " ".join(filter(None, sentences))


def _section(title: str, blocks: Iterable[str]) -> list[str]:
    body = list(blocks)
    return [f"### {title}", *body] if body else []


def _list(items: Iterable[str]) -> Iterator[str]:
    lines = [f"- {each}" for each in items]
    if (more := len(lines) - _MOST_ITEMS) > 0:
        lines[_MOST_ITEMS:] = [f"- and {more:,} more"]
    if lines:
        yield "\n".join(lines)


def _in_full(result: Result, findings: Sequence[Finding]) -> Iterator[str]:
    advice = {""}  # that has been given
    for number, finding in enumerate(findings):
        yield f"**{' at '.join(map(code, filter(None, [rule_of(finding), _place(result, finding)])))}**"
        yield item(finding.message)
        if finding.detail.strip() and number < _MOST_DETAILS:
            yield _detail(finding.detail)
        if finding.accepted_by:
            yield f"Accepted by {plain(finding.accepted_by)}."
            continue
        sentences = [f"If this is intended, accept {code(finding.id)}."] if finding.severity == "risk" else []
        if finding.fix not in advice:
            advice.add(finding.fix)
            sentences.append(item(finding.fix))
        if finding.command:
            sentences.append(f"To see it again: {code(finding.command)}")
        if sentences:
            yield " ".join(sentences)


def _detail(detail: str) -> str:
    lines = [line[:300] for line in printable(detail).strip("\n").splitlines()]
    if (more := len(lines) - _DETAIL_LINES) > 0:
        lines[_DETAIL_LINES:] = [f"({more:,} more lines)"]
    is_diff = any(re.match(r"@@ |[-+](?![-+])", line) for line in lines)
    return fenced("\n".join(lines), "diff" if is_diff else "text")


def _in_short(result: Result, finding: Finding) -> str:
    place = _place(result, finding)
    text = f"{code(place)}: {plain(finding.message)}" if place else item(finding.message)
    if waiver := finding.waiver:
        return f"{text} By {plain(waiver.by)} until {waiver.expires}: {plain(waiver.reason)}"
    return f"{text} {plain(finding.fix)}".rstrip()


def _open_lines(result: Result) -> Iterator[str]:
    """Yield each changed statement that the tests leave open, with its code."""
    sources = {file.path: file for file in result.change.files}
    weak = {(each.path, each.line): each for each in result.findings if each.rule == "not-pinned"}
    marks = [
        mark for each in result.verdict.measurements if each.name == TEST_STRENGTH for mark in each.marks
    ]
    labels = {(mark.path, mark.line): mark.label for mark in marks}
    open_places = sorted(place for place, label in labels.items() if label in _OPEN_LINES)
    for path, places in itertools.groupby(open_places, key=lambda place: place[0]):
        source = Source(path, sources[path].new if path in sources else None)
        for place in places:
            why = "the tests pass when it is wrong" if place in weak else _OPEN_LINES[labels[place]]
            text = gist(masked(source.line(place[1])), 100)
            yield f"{code(f'{result.comparison.prefix}{path}:{place[1]}')} {code(text)}: {why}"


def _place(result: Result, finding: Finding) -> str:
    if not finding.path:
        return ""
    return result.comparison.prefix + finding.path + (f":{finding.line}" if finding.line else "")


def _footer(result: Result) -> str:
    sentences = [f"Compared with {plain(result.comparison.title)}."]
    if result.policies:
        sentences.append(f"Policy: {plain(', '.join(map(str, result.policies)))}.")
    if guardians := result.verdict.guardians:
        sentences.append(f"Guardians: {plain(', '.join(guardians))}.")
    if result.of_kind("risk"):
        sentences.append("An acceptance holds for exactly this change: any further edit needs a new one.")
    return " ".join(sentences)
