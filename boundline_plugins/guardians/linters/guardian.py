"""Holding a change to its linters: to their settings as they are, and as they were."""

import posixpath
import re
import textwrap
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import attrs

from boundline_core.api import BoundlineError, Change, Exit, FileChange, Finding, Issue, Services, new_issues
from boundline_plugins._shared.guardians.issues import MOST_NAMED, findings_of
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.source.hunks import hunks, most_telling, words
from boundline_plugins._shared.source.pairs import without
from boundline_plugins._shared.text.wording import some, tail
from boundline_plugins.guardians.linters.formats import section
from boundline_plugins.guardians.linters.runs import command_for, lint
from boundline_plugins.guardians.linters.tools import Crashed, Tool, Unusable
from boundline_plugins.guardians.linters.versions import Version

NEIGHBOURS = 5


def judge(guardian: str, tools: Sequence[Tool], change: Change, services: Services) -> Iterator[Finding]:
    checks = [LinterCheck(guardian, tool, change, services) for tool in tools]
    applicable = [check for check in checks if check.applies()]
    for check in applicable:
        yield from check.findings()
    if not applicable and guardian in services.settings.guardians and any(check.paths for check in checks):
        names = " or ".join(tool.name for tool in tools)
        yield Finding(
            severity="observation",
            rule="not-run",
            message=f"No {names} settings cover the changed files, so nothing ran.",
            fix=f"Configure {names} in the project.",
        )


def applies(guardian: str, tools: Sequence[Tool], change: Change, services: Services) -> bool:
    return any(LinterCheck(guardian, tool, change, services).applies() for tool in tools)


class LinterCheck:
    """One tool and one change."""

    def __init__(self, guardian: str, tool: Tool, change: Change, services: Services) -> None:
        self.guardian, self.tool, self.change, self.services = guardian, tool, change, services
        self.files = [file for file in change.files if file.path.endswith(tool.sources) and _is_plain(file)]
        self.paths = [file.path for file in self.files]
        self.settings = {file.path for file in change.files if _reconfigures(tool, file)}
        self.others = {file.path for file in change.files} - self.settings
        self.now = self._version(())
        self._all_issues: list[Issue] = []  # of the latest run on the new source, old issues too

    def applies(self) -> bool:
        return self._is_configured(self.now) or self._is_configured(self._version(self.settings))

    def findings(self) -> Iterator[Finding]:
        try:
            issues = self._introduced(())
        except Crashed as crash:
            yield self._failure(crash)
            return
        yield from self._reported(self._with_customs_excused(issues))
        if self.settings and self._is_configured(self._version(self.settings)):
            yield from self._loosening(issues)

    def _is_configured(self, version: Version) -> bool:
        return any(version.home(self.tool, path) is not None for path in (*self.paths, *self.settings))

    def _version(self, undone: Collection[str]) -> Version:
        return Version(self.change, self.services, undone)

    def _targets(self, version: Version) -> list[str]:
        """Return what to lint. If only the settings changed, any file shows whether the tool still runs."""
        if self.tool.reach == "project":
            return [*self.paths, *sorted(self.settings)]
        if self.paths:
            return list(filter(version.has, self.paths))
        homes = tuple(path[: path.rfind("/") + 1] for path in self.settings)
        files = self.services.files()
        return [path for path in files if path.endswith(self.tool.sources) and path.startswith(homes)][:1]

    def _introduced(self, undone: Collection[str]) -> list[Issue]:
        """Return the issues that only the new source has, with the `undone` settings put back for both."""
        tool, services = self.tool, self.services
        new, old = self._version(undone), self._version({*undone, *self.others})
        issues = self._all_issues = lint(tool, new, self._targets(new), services)
        if issues and tool.bundled:
            issues = _relaxed_in_tests(issues, services)
            if all(issue.minor for issue in issues) and not new_issues(issues, None, self.files):
                return []  # a warning about an old line is not worth a second run
        if not (issues and self.paths):
            return []
        try:
            before = lint(tool, old, self._targets(old), services)
        except Crashed:  # the change fixed whatever stopped the tool
            return new_issues(issues, None, self.files)
        return new_issues(issues, before, self.files)

    def _with_customs_excused(self, issues: Sequence[Issue]) -> list[Issue]:
        """Make minor what a new file shares with all of its neighbours, such as the lack of a header."""
        new_files = {file.path for file in self.files if file.is_new}
        customs: dict[str, set[tuple[str, str]]] = {}
        is_about_style = self.tool.reach != "project" and not self.tool.bundled  # and not types or security
        for issue in issues if is_about_style and not self.settings else ():
            if issue.path in new_files and issue.path not in customs and not issue.minor:
                customs[issue.path] = self._broken_by_all(self._neighbours(issue.path))
        return [
            issue._replace(minor=True) if issue.kind in customs.get(issue.path, ()) else issue
            for issue in issues
        ]

    def _neighbours(self, path: str) -> list[str]:
        """Return the unchanged files of the same kind that lie nearest, and are not empty."""
        changed, suffix = self.settings | self.others, posixpath.splitext(path)[1]
        alike = [each for each in self.services.files() if each.endswith(suffix) and each not in changed]
        alike.sort(key=lambda each: (-len(posixpath.commonpath([each, path])), each))
        return list(islice(filter(self.now.read, alike), NEIGHBOURS))

    def _broken_by_all(self, paths: Sequence[str]) -> set[tuple[str, str]]:
        """Return each rule and message that the tool has for every one of these files, if they are enough."""
        if len(paths) < NEIGHBOURS:
            return set()
        try:
            kinds = set(map(_kind_in_file, lint(self.tool, self.now, paths, self.services)))
        except Crashed:
            return set()
        counts = Counter(kind for _, kind in kinds)
        return {kind for kind, files in counts.items() if files == len(paths)}

    def _reported(self, issues: Sequence[Issue]) -> Iterator[Finding]:
        for finding in findings_of(issues, self._all_issues, self.tool.name, self._command, self.services):
            yield finding if self.change.final else attrs.evolve(finding, severity="warning")

    def _loosening(self, shown: Sequence[Issue]) -> Iterator[Finding]:
        name, edited = self.tool.name, sorted(self.settings)
        finding = Finding(
            severity="warning",
            message=f"The change edits {name}'s settings.",
            path=edited[0],
            rule="settings",
            fix="Unless that is intended, restore them.",
        )
        try:
            strict = self._introduced(self.settings) if self.paths else []
        except Crashed as crash:
            message = f"The change edits {name}'s settings, and under the old ones {name} {crash}."
            yield attrs.evolve(finding, message=message, detail=tail(crash.output, 10))
            return
        blocking = (_kind_in_file(issue) for issue in shown if not issue.minor)
        hidden = without(strict, _kind_in_file, blocking)
        if major := [issue for issue in hidden if not issue.minor]:
            places = [f"{issue.rule} at {issue.path}:{issue.line}" for issue in major]
            clues = words(" ".join(f"{issue.rule} {issue.path} {name}" for issue in major))
            edits = most_telling(hunks(file for file in self.change.files if file.path in edited), clues)
            issues = [f"{each.path}:{each.line}: {each.message}" for each in major[:MOST_NAMED]]
            yield attrs.evolve(
                finding,
                severity="risk" if self.change.final else "warning",
                message=f"The change loosens {name}'s settings, which hides what it adds: {some(places)}.",
                fix=f"Restore the settings in {some(edited)}, and fix the code instead.",
                detail="".join(hunk.text for hunk in edits[:2]) + "\n".join(issues),
            )
        elif own := [path for path in edited if posixpath.basename(path) in self.tool.settings]:
            yield attrs.evolve(finding, path=own[0])

    def _failure(self, crash: Crashed) -> Finding:
        """Return a blocker if the change is to blame. Otherwise raise, unless nobody asked for the tool."""
        tool, detail = self.tool, tail(crash.output, 15)
        missing = isinstance(crash, Unusable) and not crash.output
        if not missing and self._ran_before():
            return Finding(
                message=f"With this change, {tool.name} {crash}.",
                rule="crash",
                fix=f"Fix whatever stops {tool.name}.",
                detail=detail,
                command=self._command(self._targets(self.now)[0]),
            )
        remedy = f"Install it with `{tool.install}`" if missing else "Fix that"
        disable = f"boundline guardian disable {self.guardian}"
        if isinstance(crash, Unusable) and self.guardian not in self.services.settings.guardians:
            return Finding(
                severity="observation" if tool.bundled else "warning",
                message=f"The change was not checked by {tool.name}, which {crash}.",
                rule="not-run",
                fix=f"{remedy}, or do without: `{disable}`.",
                detail=detail,
            )
        if missing:
            cause, next_command = f"{tool.name} {crash}", tool.install
        else:
            cause = f"{tool.name} {crash}, and it fails without the change too"
            next_command = self._command(self._targets(self.now)[0])
        raise BoundlineError(
            f"The guardian {self.guardian} is at fault: {cause}. {remedy}, or do without: `{disable}`.\n"
            f"{textwrap.indent(detail, '  ')}".rstrip(),
            code="guardian_fault",
            next_command=next_command,
            exit_code=Exit.PAUSED,
        )

    def _ran_before(self) -> bool:
        original = self._version(self.settings | self.others)
        try:
            lint(self.tool, original, self._targets(self.now), self.services)
        except Crashed:
            return False
        return True

    def _command(self, path: str) -> str:
        return command_for(self.tool, self.now, path, self.services)


def _is_plain(file: FileChange) -> bool:
    return file.is_protected and not (file.after and file.after.is_link)


def _reconfigures(tool: Tool, file: FileChange) -> bool:
    name = posixpath.basename(file.path)
    if name not in tool.settings:
        return bool(re.search(tool.related_files, file.path))
    return bool(section(name, file.old, tool.settings[name]) != section(name, file.new, tool.settings[name]))


def _relaxed_in_tests(issues: Sequence[Issue], services: Services) -> list[Issue]:
    """Drop B101 in tests, and make the rest minor: they assert, and evaluate only what they made."""
    tests = test_paths(services, {issue.path for issue in issues})
    relaxed = []
    for issue in issues:
        if issue.path not in tests:
            relaxed.append(issue)
        elif issue.rule != "B101":
            relaxed.append(issue._replace(minor=True))
    return relaxed


def _kind_in_file(issue: Issue) -> tuple[str, tuple[str, str]]:
    return issue.path, issue.kind
