"""A person's yes to a risk in a change that no session made: by flag, by `approve`, or in an earlier run."""

from __future__ import annotations

import contextlib
import hashlib
import stat
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import attrs

from boundline_core.checkout.checkout import Checkout
from boundline_core.configuration import answers
from boundline_core.configuration.answers import SavedAnswer
from boundline_core.configuration.grants import require_operator
from boundline_core.configuration.worktrees import same_project
from boundline_core.errors import BoundlineError
from boundline_core.layout import FOLDER, Layout, is_rule_file
from boundline_core.records.changes import Change, FileChange
from boundline_core.records.findings import RISK_ID, Finding, Verdict
from boundline_core.runtime.findings import identified
from boundline_core.storage import fingerprint

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime


def answer_risks(ids: Sequence[str], *, approved: bool) -> None:
    """Approve these risks for the next `check`, or refuse them, which also overrules a run."""
    require_operator("answer")
    for id in ids:
        if not RISK_ID.fullmatch(id):
            raise BoundlineError(
                f"{id!r} is not the whole id of a risk. Only a risk can be approved, and never a blocker.",
                code="finding_unknown",
                next_command="boundline check",
            )
    for id in ids:
        answers.save(id, SavedAnswer(by="the operator" if approved else ""))


def remember_approval(runtime: Runtime, verdict: Verdict) -> None:
    """Keep the operator's yes to a run's risks, so that the commit hook does not ask again."""
    session = runtime.session
    files = {path: entry.digest for path, entry in runtime.checkout.tree(verdict.tree).files.items()}
    by = f"the operator, in session {session.number}"
    answer = SavedAnswer(by=by, files=files, changed=tuple(session.changed))
    for finding in verdict.findings:
        if finding.severity == "risk":
            with contextlib.suppress(OSError):  # the run does not depend on it
                answers.save(_name_across_runs(finding, runtime.layout), answer)


def with_answers(
    findings: Sequence[Finding],
    change: Change,
    checkout: Checkout,
    accepted: Mapping[str, str],
    *,
    began: float,
) -> list[Finding]:
    """Bind each risk's id to the change, and make an observation of one that somebody has accepted."""
    if not any(map(_is_question, findings)):
        return list(findings)
    seal = fingerprint([_exactly(file, checkout) for file in change.files])[:32]
    answered = []
    for finding in findings:
        if _is_question(finding):
            finding = attrs.evolve(finding, id=f"{finding.id or identified(finding).id}-{seal}")
            if by := accepted.get(finding.id) or _approver(finding, change, checkout, began):
                finding = attrs.evolve(finding, severity="observation", accepted_by=by)
        answered.append(finding)
    return answered


def _name_across_runs(risk: Finding, layout: Layout) -> str:
    """Return the name that a run and `check` share for a risk, in any working tree of the project.

    A run asks about any edit of the rules, which answers `check`'s questions on how that weakens them.
    """
    project = same_project(layout.original() or layout.home)[0]
    is_about_rules = risk.guardian == "gate" and is_rule_file(risk.path or "")
    return f"{project} {risk.path if is_about_rules else risk.mark}"


def _is_question(finding: Finding) -> bool:
    return finding.severity == "risk" and not finding.pause


def _exactly(file: FileChange, checkout: Checkout) -> list[object]:
    """Return what an edit is, in terms that are the same in every clone."""
    before, after = file.before and file.before.digest, file.after
    if not after:
        return [file.path, before]
    digest = after.digest
    if not after.is_protected:  # its stand-in has a time in it
        with contextlib.suppress(OSError), (checkout.root / file.path).open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
    return [file.path, before, digest, after.is_link, bool(after.mode & stat.S_IXUSR)]


def _approver(risk: Finding, change: Change, checkout: Checkout, began: float) -> str | None:
    if answer := answers.find(risk.id, before=began):
        return answer.by
    answer = answers.find(_name_across_runs(risk, checkout.layout), before=began)
    if not answer:
        return None
    for path in (*answer.changed, *(file.path for file in change.files)):
        # A run takes the settings from the user's folder, and an edit of them has a risk of its own.
        if path.startswith(f"{FOLDER}/") and path != risk.path:
            continue
        entry = checkout.disk.entry(path)
        if answer.files.get(path) != (entry and entry.digest):
            return None
    return answer.by
