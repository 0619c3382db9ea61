"""What a rule's `sarif` command says of one version of the project, from the cache or from the tool."""

import contextlib
import datetime
import functools
import hashlib
import os
import re
import shlex
import sysconfig
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from boundline_core.api import EffectError, FileChange, Issue, Services, read_sarif, status_of
from boundline_plugins._shared.guardians import cache
from boundline_plugins._shared.runners.environment import CANNOT_START, project_variables
from boundline_plugins._shared.runners.fingerprint import fingerprint
from boundline_plugins._shared.runners.packages.paths import working_folder
from boundline_plugins._shared.runners.reports import MOST_REPORT_BYTES
from boundline_plugins._shared.text.wording import gist
from boundline_plugins.guardians.rules.cases import Case
from boundline_plugins.guardians.rules.commands import COMMAND_SECONDS, command_lines, words_of

_KILLED = 128  # the shell's exit statuses from here on stand for signals
_OUTSIDE = re.compile(r"\.\./|/(?!dev/|proc/|tmp/?$).")  # a path that a command may read its rules from


class Failed(Exception):
    """A run that tells nothing. The message is a clause, such as "could not start"."""

    def __init__(self, clause: str, output: str = "") -> None:
        super().__init__(clause)
        self.output = output


class Scanner:
    """One rule's tool, and one change."""

    def __init__(self, case: Case) -> None:
        assert case.rule.sarif
        self.command = case.rule.sarif
        self._case, self._services = case, case.services

    def scan(self, undone: Collection[FileChange] = ()) -> list[Issue]:
        """Return the issues in the tree, with the `undone` files as they were before the change."""
        lines = self.lines(undone)
        if not lines:
            return []
        key = self._key(lines, undone)
        if (issues := cache.load([key]).get(key)) is None:
            with self._without(undone):
                issues = [issue for line in lines for issue in self._run(line)]
            cache.store({key: issues})
        return issues

    def lines(self, undone: Collection[FileChange] = ()) -> list[str]:
        """Return the command lines for a version. A deleted file is among the old, as it may have moved."""
        case, old, paths = self._case, {file.path for file in undone}, []
        selected = {file.path for file in case.files}
        for file in case.change.files:
            exists = file.before if file.path in old else file.after
            if exists and (file.path in selected or (file.is_deleted and case.rule.covers(file.path))):
                paths.append(file.path)
        return list(command_lines(case, self.command, paths))

    def line_for(self, path: str) -> str:
        """Return the command line that shows the issues of one file."""
        return next(command_lines(self._case, self.command, [path])) if path else self.lines()[0]

    @contextlib.contextmanager
    def _without(self, undone: Collection[FileChange]) -> Iterator[None]:
        notice = f"Trying the rule {self._case.rule.name} on the files before the change."
        with contextlib.ExitStack() as stack:
            try:
                if contents := {file.path: file.old for file in undone}:
                    stack.enter_context(self._services.effects.trial(contents, notice))
            except EffectError as error:
                raise Failed("could not be given the old files", str(error)) from error
            yield

    def _run(self, line: str) -> list[Issue]:
        """The report goes to a file and not into the journal, as it may be huge, and quotes the code."""
        services, rule = self._services, self._case.rule
        seconds = rule.timeout or COMMAND_SECONDS
        with tempfile.TemporaryDirectory(prefix="boundline-") as scratch:
            report = Path(scratch, "report")
            report.touch()
            done = services.effects.run(
                f"{{ {line}\n}} | head -c {MOST_REPORT_BYTES + 1} > {shlex.quote(str(report))}",
                env={**project_variables(services.root, self.command), "PYTHONDONTWRITEBYTECODE": "1"},
                timeout=seconds,
                on_resume="rerun",
                title=f"the rule {rule.name}: {self.command}",
                scratch=Path(scratch),
            )
            if report.stat().st_size > MOST_REPORT_BYTES:
                raise Failed(f"printed over {MOST_REPORT_BYTES // 1_000_000} MB")
            text = report.read_text("utf-8", "replace")
        if done.exit_code is None:
            raise Failed(f"timed out after {seconds:g} s", done.output)
        if done.exit_code in CANNOT_START:
            raise Failed("could not start", done.output)
        mask = services.redactor.mask
        try:
            issues = read_sarif(text, services.root, working_folder(self.command))
        except ValueError as error:
            clause = (
                f"exited with {done.exit_code} and no usable SARIF report ({gist(mask(str(error)), 200)})"
            )
            raise Failed(clause, f"{gist(mask(text[:20_000]), 100)}\n{done.output}") from None
        if done.exit_code >= _KILLED or (done.exit_code and not issues):
            raise Failed(f"exited with {done.exit_code}, which its report does not explain", done.output)
        return [issue._replace(message=mask(issue.message), hint=mask(issue.hint)) for issue in issues]

    def _key(self, lines: list[str], undone: Collection[FileChange]) -> str:
        entries = {**self._services.entries(), **{file.path: file.before for file in undone}}
        files = sorted((path, entry.digest, entry.mode) for path, entry in entries.items() if entry)
        named = sorted(os.path.expanduser(word) for word in words_of(self.command))  # noqa: PTH111
        policies = (str(policy.folder) for policy in self._services.policies)
        surroundings = _surroundings(self._services, (*filter(_OUTSIDE.match, named), *policies))
        return hashlib.sha256(ascii((lines, files, surroundings)).encode()).hexdigest()


@functools.lru_cache(maxsize=1)  # the scans of one judgement share it
def _surroundings(services: Services, outside: tuple[str, ...]) -> object:
    """Return what else a report may depend on. A tool may fetch its rules, so that includes the day."""
    environment = fingerprint(services, [str(services.workspace / path) for path in outside])
    own_packages = status_of(Path(sysconfig.get_path("purelib")).stat())
    return environment.digest, own_packages, datetime.date.today()
