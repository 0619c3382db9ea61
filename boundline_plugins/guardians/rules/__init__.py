"""The `rules` guardian: what a team asks of a change in `.boundline/guardians/*.toml`."""

from collections.abc import Iterator

import attrs

from boundline_core.api import Change, FileChange, Finding, Guardian, Services, hookimpl
from boundline_plugins._shared.guardians.rule_files import Rule, read_rules
from boundline_plugins._shared.prompts.purpose import judging_model
from boundline_plugins.guardians.rules import commands, files, lines, plain_language, sarif
from boundline_plugins.guardians.rules.cases import Case, edit_of

_JUDGES = {
    "protect": files.protect,
    "forbid": lines.forbid,
    "require": lines.require,
    "also": files.also,
    "max_files": files.max_files,
    "max_added_lines": lines.max_added_lines,
    "max_file_bytes": files.max_file_bytes,
    "command": commands.run,
    "sarif": sarif.judge,
    "judge": plain_language.judge,
}
_FINAL = ("require", "also", "command", "sarif", "judge")  # a later step may still meet these


def refuse_malformed(change: Change, services: Services) -> None:
    if any(rule.judge for rule in read_rules(services.rule_files)):
        judging_model(services)


def check(change: Change, services: Services) -> Iterator[Finding]:
    for rule in read_rules(services.rule_files):
        selected = _selected(rule, change)
        case = Case(rule, selected, change, services)
        if rule.sarif:
            yield from sarif.edited_tool(case)
        for demand in rule.demands:
            if selected and (change.final or demand not in _FINAL):
                yield from (_with_rules_wording(rule, finding) for finding in _JUDGES[demand](case))


def applies(change: Change, services: Services) -> bool:
    return any(_selected(rule, change) for rule in read_rules(services.rule_files))


def _selected(rule: Rule, change: Change) -> list[FileChange]:
    return [file for file in change.files if edit_of(file) in rule.when and rule.covers(file.path)]


def _with_rules_wording(rule: Rule, finding: Finding) -> Finding:
    """Give a finding the rule's severity and message. What exactly was found moves to its detail."""
    if finding.rule:  # it is about the judging, and no breach
        return finding
    is_minor = finding.severity == "warning" and rule.severity != "observation"
    return attrs.evolve(
        finding,
        rule=rule.name,
        severity="warning" if is_minor else rule.severity,
        message=rule.message or finding.message,
        fix=rule.fix or finding.fix,
        detail=f"{finding.message}\n{finding.detail}".strip() if rule.message else finding.detail,
        key=f"{finding.message} {finding.key}" if rule.message else finding.key,
    )


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [Guardian("rules", check, baseline=refuse_malformed, applies=applies)]
