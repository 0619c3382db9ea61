"""Rules that wrap a tool which prints SARIF. Only what the change adds counts against it."""

import functools
from collections.abc import Iterator, Sequence

import attrs

from boundline_core.api import FileChange, Finding, Issue, new_issues
from boundline_plugins._shared.guardians.issues import MOST_NAMED, findings_of
from boundline_plugins._shared.source.pairs import without
from boundline_plugins._shared.text.wording import one_line, some, tail
from boundline_plugins.guardians.rules.cases import Case
from boundline_plugins.guardians.rules.scans import Failed, Scanner
from boundline_plugins.guardians.rules.tool_files import is_tool, may_steer


def judge(case: Case) -> Iterator[Finding]:
    """Judge the change with the tool as it is and, if it may have edited the tool, as it was."""
    scanner = Scanner(case)
    setup = [file for file in case.change.files if may_steer(case.rule, file.path)]
    # The old code is scanned under the new settings, so that stricter ones make no old finding look new.
    newer = {file.path for file in setup if not case.rule.covers(file.path)}
    code = [file for file in case.change.files if file.path not in newer]
    try:
        now = _relevant(case, scanner.scan())
    except Failed as failure:
        yield _blame(case, scanner, failure)
        return

    before = None
    try:
        before = scanner.scan(code) if now else []
    except Failed as failure:
        yield Finding(
            severity="warning",
            message=f"Only added lines count for the rule {case.rule.name}, whose command {failure}.",
            fix="If the change repairs or adds the tool, there is nothing to do.",
            detail=tail(failure.output, 10),
            rule=case.rule.name,
        )
    new = new_issues(now, before, case.change.files)
    for finding in findings_of(new, now, case.rule.name, scanner.line_for, case.services):
        yield attrs.evolve(finding, rule="")  # a breach, which gets the rule's name and wording
    if setup:
        yield from _loosening(case, scanner, setup, new)


def edited_tool(case: Case) -> Iterator[Finding]:
    """Warn of an edit to the tool's script or settings, whether or not it hides anything yet."""
    assert case.rule.sarif
    for file in case.change.files:
        if not file.is_new and is_tool(case.rule.sarif, file.path):
            yield Finding(
                severity="warning",
                message=f"The change edits {file.path}, on which the rule {case.rule.name} depends.",
                path=file.path,
                fix="Unless that is intended, restore it.",
                rule=case.rule.name,
            )


def _relevant(case: Case, issues: Sequence[Issue]) -> list[Issue]:
    """Leave out the files that the rule is not about. An issue that cannot be placed may be anywhere."""
    unselected = {file.path for file in case.change.files} - {file.path for file in case.files}
    files = set(case.services.files()) - unselected if issues else set()
    return [each for each in issues if not each.path or (each.path in files and case.rule.covers(each.path))]


def _loosening(
    case: Case, scanner: Scanner, setup: Sequence[FileChange], shown: Sequence[Issue]
) -> Iterator[Finding]:
    """Yield a risk if the tool's old script and settings find something new that the present ones do not."""
    rule, files = case.rule, case.change.files
    edited = sorted((file.path for file in setup), key=lambda path: not is_tool(scanner.command, path))
    risk = functools.partial(
        Finding,
        severity="risk" if rule.severity == "blocker" else rule.severity,
        path=edited[0],
        fix="Unless that is intended, restore the tool's script and settings.",
        rule=rule.name,
    )
    try:
        strict = _relevant(case, scanner.scan(setup))
    except Failed as failure:
        message = f"Without the edits to {some(edited)}, the command of the rule {rule.name} {failure}."
        finding = risk(message=message, detail=tail(failure.output, 10))
        yield attrs.evolve(finding, severity="warning") if _original(case, scanner) is None else finding
        return
    added = new_issues(strict, _original(case, scanner), files) if strict else []
    blocking = ((issue.path, issue.rule) for issue in shown if not issue.minor)
    major = [issue for issue in added if not issue.minor]
    if hidden := without(major, lambda issue: (issue.path, issue.rule), blocking):
        places = some([f"{issue.rule} at {issue.path}:{issue.line}" for issue in hidden])
        lines = [f"{issue.path}:{issue.line}: {issue.message}" for issue in hidden[:MOST_NAMED]]
        yield risk(
            message=f"The edits to {some(edited)} hide new findings of the rule {rule.name}: {places}.",
            detail="\n".join(map(one_line, lines)),
        )


def _blame(case: Case, scanner: Scanner, failure: Failed) -> Finding:
    """Return a finding if the tool is seen to work without the change. Otherwise the rule is at fault."""
    if not scanner.lines(case.change.files) or _original(case, scanner) is None:
        raise case.fault(f"`{scanner.command}` {failure}.\n{tail(failure.output, 10)}".rstrip())
    return Finding(
        severity=case.rule.severity,
        message=f"With this change, the command of the rule {case.rule.name} {failure}.",
        fix="Fix whatever stops the tool.",
        detail=tail(failure.output),
        command=scanner.lines()[0],
        rule=case.rule.name,
    )


def _original(case: Case, scanner: Scanner) -> list[Issue] | None:
    """Return the issues without any of the change, or None if the tool fails there."""
    try:
        return scanner.scan(case.change.files)
    except Failed:
        return None
