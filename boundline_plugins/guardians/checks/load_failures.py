"""A check that fails before its first test, over the project's own code.

That is work to be done, as when `conftest.py` imports a broken module, and the check is not to blame.
"""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

import click

from boundline_core.api import Check, CheckResult, CommandResult, Place, Services, TestReport, TestResult
from boundline_plugins._shared.runners.environment import CANNOT_START
from boundline_plugins._shared.runners.junit import PLACE
from boundline_plugins._shared.runners.queries import ask_runners
from boundline_plugins._shared.runners.results import WHOLE_SUITE
from boundline_plugins._shared.source.kinds import is_code
from boundline_plugins._shared.text.wording import tail

PREPARE_FAILED = "Its prepare command failed"
STOPPED_EARLY = "an error in the code stopped it before any test"
#: What a compiler or a linter says of a line. A frame of a failing test's stack does not begin like this.
_DIAGNOSTIC = re.compile(
    r"^(?:\[ERROR\] |e: |vet: | *--> )?\S{1,500}\.\w+(?::\d+:\d+|\(\d+,\d+\)|:\[\d+,\d+\]|:\d+: error)",
    re.MULTILINE,
)
_NOISE = re.compile(r"(?m)^.*(\b((site|dist)-packages|node_modules)/|\bnode:internal/|<frozen ).*\n?")


def with_load_failure(
    check: Check, done: CommandResult, report: TestReport | None, services: Services
) -> TestReport | None:
    """Return the report, or one that tells how the project's code kept every test from running.

    If the runner could not load that code, all the tests are one failure, and its fix can be proven.
    What stops an earlier part of the command, such as a linter, says nothing of the tests.
    """
    if done.exit_code in (0, None, *CANNOT_START) or (report and report.tests):
        return report
    output = re.sub(r"file://(\S+)", lambda url: unquote(url[1]), click.unstyle(done.output))
    output = output.replace(f"{services.root}/", "./")
    if any(ask_runners(services, lambda runner: runner.load_failed(check, output))):
        if not (places := list(dict.fromkeys(_places(output, check, services)))):
            return report
        frames = [place for place in places if place.line]
        if re.search(r"^\s+(at|\u276f) ", output, re.MULTILINE):  # such a stack has its innermost frame first
            frames.reverse()
        message = tail(_NOISE.sub("", output), 20)
        suite = TestResult(id=WHOLE_SUITE, outcome="unloadable", message=message, frames=tuple(frames))
        return TestReport(tests=(suite,))

    expects_report = report or any(ask_runners(services, lambda runner: runner.recognises(check.command)))
    if expects_report and any(_places("\n".join(_DIAGNOSTIC.findall(output)), check, services)):
        return TestReport(tests=(), fault=STOPPED_EARLY)
    return report


def failed_to_prepare(result: CheckResult) -> bool:
    return f"\n{PREPARE_FAILED}: " in result.output


def does_not_build(check: Check, result: CheckResult, services: Services) -> bool:
    """Return whether the check's `prepare` command failed over a line of the project's code."""
    diagnostics = "\n".join(_DIAGNOSTIC.findall(click.unstyle(result.output)))
    return failed_to_prepare(result) and any(_places(diagnostics, check, services))


def _places(output: str, check: Check, services: Services) -> Iterator[Place]:
    """Yield the project's code that the output names. The line is 0 where it gives none."""
    found = PLACE.findall(output)
    code = set(filter(is_code, services.files())) if found else set()
    for name, line in dict.fromkeys(found):
        tail_of_path = re.sub(r"^(\.\.?/)+", "", name)  # the command may have changed its folder
        paths = [posixpath.normpath(posixpath.join(folder, name)) for folder in (check.cwd, "")]
        if line and code.isdisjoint(paths) and not name.startswith("/"):
            paths = sorted(path for path in code if f"/{path}".endswith(f"/{tail_of_path}"))
        if path := next((path for path in paths if path in code), None):
            yield Place(path=path, line=int(line or 0))
