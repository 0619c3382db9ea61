"""`evidence verify` and `evidence export`."""

import os
import shlex
import sys
import textwrap
from pathlib import Path
from typing import Any

import click

from boundline_core.api import (
    BoundlineError,
    Exit,
    Line,
    Output,
    Workspace,
    command,
    echo,
    next_line,
    open_workspace,
)
from boundline_plugins._shared.runners.environment import require_inside
from boundline_plugins._shared.runners.results import counts
from boundline_plugins._shared.text.wording import count, some, tail
from boundline_plugins.services.evidence import traces, trees
from boundline_plugins.services.evidence.export import archive
from boundline_plugins.services.evidence.lookup import find_bundle, root_of
from boundline_plugins.services.evidence.receipt import Altered, Receipt, read_receipt
from boundline_plugins.services.evidence.rerun import mismatches, runnable

_path_argument = click.argument("path", type=click.Path(path_type=Path), required=False)


class _Report:
    """What was compared, row by row, and what did not hold."""

    def __init__(self, bundle: Path) -> None:
        self.name = os.path.relpath(bundle)
        self.data: dict[str, Any] = {
            "bundle": self.name,
            "intact": False,
            "tree_matches": None,
            "changed": [],
            "journal": None,
            "rerun": None,
        }
        self._lines: list[str | Line] = [f"Bundle   {self.name}"]
        self._problems: list[str] = []

    def row(self, label: str, text: str, *, problem: str | None = None) -> None:
        self._lines.append(Line(f"{label:<8} {text}", "red" if problem else None))
        if problem:
            self._problems.append(problem)

    def output(self, conclusion: str, if_good: str | None, if_bad: str) -> Output:
        good = not self._problems
        summary = conclusion if good else f"Not verified. {' '.join(self._problems)}"
        advice = if_good if good else if_bad
        data = {"verified": good, "summary": summary, **self.data, "next_command": advice}
        lines = [*self._lines, "", Line(summary, "green" if good else "red", bold=True)]
        return Output(
            data, [*lines, next_line(advice)] if advice else lines, Exit.DONE if good else Exit.REJECTED
        )


@command("verify")
@_path_argument
@click.option("--rerun", is_flag=True, help="Also run the receipt's checks. On a terminal, it asks first.")
def verify(path: Path | None, rerun: bool) -> Output:
    """Say whether a bundle is intact and the files still match it. Exit 0 means both.

    PATH is a bundle's folder; by default, the latest. It needs no `init` and no traces.
    """
    workspace = open_workspace()
    bundle = find_bundle(workspace, path)
    report = _Report(bundle)
    name = shlex.quote(report.name)
    try:
        receipt = read_receipt(bundle)
    except Altered as how:
        report.row("Receipt", f"altered: {how}", problem="The bundle is not as it was written.")
        return report.output("", None, f"git log -p -- {name}")
    root = root_of(workspace, bundle, receipt)
    report.data |= {"intact": True, "goal": receipt.goal, "proof": receipt.proof, "tree": receipt.tree.hash}
    report.row("Goal", receipt.goal.partition("\n")[0])
    report.row(
        "Proof", "; ".join([receipt.proof, *filter(None, (each.summary for each in receipt.measurements))])
    )
    report.row("Receipt", "intact")
    _compare_tree(report, root, receipt)
    _compare_journal(report, root, receipt, bundle)
    conclusion = "Verified: the files are those that were judged"
    if not rerun:
        again = f"boundline evidence verify {name} --rerun" if receipt.checks else None
        return report.output(f"{conclusion}.", again, "git status")
    _repeat(report, root, receipt)
    advice = f"boundline evidence verify {name} --rerun" if report.data["tree_matches"] else "git status"
    return report.output(f"{conclusion}, and the checks bear the receipt out.", None, advice)


def _compare_tree(report: _Report, root: Path, receipt: Receipt) -> None:
    tree = receipt.tree
    changed = trees.differences(root, tree)
    report.data |= {"tree_matches": changed is None, "changed": changed or [], "ignored": tree.ignored}
    if changed is None:
        report.row("Tree", f"matches ({count(tree.files, 'file')})")
    else:
        where = f" in {some(changed, 10)}" if changed else ", in files that cannot be named from here"
        report.row("Tree", f"differs{where}", problem="The files have changed since they were judged.")
    if tree.ignored:
        report.row("Ignored", f"{some(tree.ignored)} (edited by the session, and not compared)")


def _compare_journal(report: _Report, root: Path, receipt: Receipt, bundle: Path) -> None:
    try:
        events = traces.events_of(root, receipt, bundle)
    except Altered as how:
        report.data["journal"] = "differs"
        report.row("Journal", f"differs: {how}", problem="The journal does not bear the receipt out.")
    else:
        report.data["journal"] = "matches" if events else "absent"
        report.row("Journal", f"matches ({count(len(events), 'event')})" if events else "not in this clone")


def _repeat(report: _Report, root: Path, receipt: Receipt) -> None:
    checks = runnable(root, receipt)
    if commands := [line for check in checks for line in check.lines]:
        echo("These commands come from the receipt, and run with your permissions:")
        echo(*(textwrap.indent(f"$ {line}", "  ") for line in commands))
        named = [Workspace(root).rules().settings.pass_env, *(check.pass_env for check in checks)]
        if secrets := sorted({name for names in named for name in names}):
            echo(f"They get these secret variables: {', '.join(secrets)}")
        if sys.stdin.isatty():
            click.confirm("Run them?", err=True, abort=True)
    require_inside(root, checks)
    results = Workspace(root).run_checks(checks)
    problems = list(mismatches(root, receipt, results))
    rows = [{"command": each.command, "passed": each.passed, "summary": counts(each)} for each in results]
    if written := trees.counted_among({path for result in results for path in result.changed}, receipt.tree):
        problems.append(f"The checks changed {some(written)}.")
    report.data["rerun"] = {"passed": not problems, "checks": rows, "problems": problems}
    for result in results:
        report.row("Check", f"{result.command}: {counts(result)}")
        if problems and not result.passed:
            echo(textwrap.indent(tail(result.output, 15), "  "))
    if problems:
        report.row("Rerun", "does not confirm the receipt", problem=" ".join(problems))
    elif proving := [test.id for test in receipt.proven_by]:
        report.row("Passing", some(proving, 3))


@command("export")
@_path_argument
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path, dir_okay=False),
    help="The zip file to write. By default, one in .boundline/exports/.",
)
def export(path: Path | None, output: Path | None) -> Output:
    """Pack a bundle with its redacted journal, as a zip file.

    PATH is a bundle's folder; by default, the latest.
    """
    workspace = open_workspace()
    bundle = find_bundle(workspace, path)
    again = f"boundline evidence verify {shlex.quote(os.path.relpath(bundle))}"
    try:
        receipt = read_receipt(bundle)
        root = root_of(workspace, bundle, receipt)
        events = traces.events_of(root, receipt, bundle)
    except Altered as how:
        message = f"The bundle or its journal is not as it was written: {how}."
        raise BoundlineError(
            message, code="evidence_altered", next_command=again, exit_code=Exit.REJECTED
        ) from None
    if events is None:
        message = f"The journal of {receipt.journal.session} is not here. Export it where the session ran."
        raise BoundlineError(message, code="journal_missing", next_command=again)
    events = Workspace(root).history.shareable(receipt.journal.session)[1][: len(events)]
    if output is None:
        folder = root / ".boundline/exports"
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
        output = folder / f"{bundle.name}.zip"
    elif output.exists() or not output.parent.is_dir():
        message = f"{output} exists." if output.exists() else f"There is no folder {output.parent}."
        raise BoundlineError(
            message, code="file_unwritable", next_command="boundline evidence export -o FILE"
        )
    output.write_bytes(archive(root, bundle, receipt, events))
    return Output(
        {"path": str(output.resolve()), "bundle": os.path.relpath(bundle), "events": len(events)},
        [
            f"Wrote {os.path.relpath(output)}: the bundle and {count(len(events), 'event')}.",
            "The journal holds the code that the worker read and wrote. Look before you share it.",
        ],
    )


evidence = click.Group("evidence", commands=[verify, export], help="Verify or export the evidence of a run.")
