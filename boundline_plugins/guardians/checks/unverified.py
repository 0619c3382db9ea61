"""Checks that raise no objection, and still say nothing about the tree."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from boundline_core.api import CheckResult, Evidence, FileChange, Finding
from boundline_plugins._shared.runners.results import ids
from boundline_plugins._shared.text.wording import some, tail
from boundline_plugins.guardians.checks.comparison import Comparison
from boundline_plugins.guardians.checks.unreached import Unreached

_MOST_NAMED, _MOST_LISTED = 5, 200
_REBUILD = "Install the project in editable mode, or give the check a `prepare` command that builds it."


class Gap(NamedTuple):
    """Why a check did not judge the tree."""

    cause: str  # a clause of the verdict
    fix: str
    result: CheckResult


def unverified(
    files: Sequence[FileChange],
    compared: Sequence[Comparison],
    unreached: Unreached,
    root: Path,
    *,
    in_session: bool,
) -> list[Finding | Evidence]:
    """Say why the change is unverified, or return nothing if the checks judged it.

    Its risks are the same with and without a session, so that one answer can count for both.
    """
    if not (compared or unreached.lost):
        return [Evidence(proof="unverified", summary="no check is configured")]
    gap = next(_gaps(files, compared, root, in_session), None)
    return [*(_of_gap(gap, in_session) if gap else ()), *_of_unreached(unreached)]


def _of_unreached(unreached: Unreached) -> Iterator[Finding | Evidence]:
    causes = {}
    if unreached.lost:
        folders = dict.fromkeys(check.cwd for check in unreached.lost)
        fix = "If that is meant, take its check out of .boundline/config.toml, or give it the new `cwd`."
        causes[f"{some(folders)} is gone, and a check with it"] = fix, ""
    if source := unreached.source:
        listed = "\n".join(source[:_MOST_LISTED]) if source[_MOST_NAMED:] else ""
        causes[f"no check reaches {some(source, _MOST_NAMED)}"] = unreached.fix, listed
    for cause, (fix, detail) in causes.items():
        yield Evidence(proof="unverified", summary=cause)
        yield Finding(
            severity="risk",
            rule="unverified",
            message=f"The change was not tested: {cause}.",
            fix=fix,
            detail=detail,
        )


def _of_gap(gap: Gap, in_session: bool) -> list[Finding | Evidence]:
    evidence = Evidence(proof="unverified", summary=gap.cause)
    crashed = not (in_session or gap.result.passed or gap.result.tests)
    finding = Finding(
        severity="blocker" if crashed else "risk",
        rule="unverified",
        message=f"The change was not tested: {gap.cause}.",
        fix=gap.fix,
        detail=tail(gap.result.output) if crashed else "",
        command=gap.result.command,
    )
    return [evidence, finding]


def _gaps(
    files: Sequence[FileChange], compared: Sequence[Comparison], root: Path, in_session: bool
) -> Iterator[Gap]:
    for each in compared:
        before, now = each.before, each.now
        if now.report and not ids(now, "passed"):
            verb = "passed" if ids(now, "failed") else "ran"
            status = f", and exited with status {now.exit_code}" if now.exit_code else ""
            yield Gap(f"`{now.command}` {verb} no test{status}", "Make it run the project's tests.", now)
        for file in files:
            if now.report and (copy := now.report.copies.get(file.path)):
                copy = copy.removeprefix(f"{root}/")
                yield Gap(f"the tests ran {copy}, not the changed {file.path}", _REBUILD, now)
            if before.report and file.path in before.report.copies and not (in_session or now.passed):
                cause = f"the tests did not run the original {file.path} from a copy of the base"
                yield Gap(cause, _REBUILD, now)
    if compared and not any(each.now.passed or each.now.report for each in compared):
        yield Gap("no check passes", "Fix what it reports.", compared[0].now)
