"""The risks of a change that weakens the rules by which later changes are judged."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import attrs

from boundline_core.api import BoundlineError, Change, FileChange, Finding, Rules, Workspace
from boundline_plugins._shared.commands.sessionless import WORST_FIRST
from boundline_plugins._shared.git.comparison import Comparison
from boundline_plugins._shared.guardians.rule_files import tables_in

_CONFIG, _WORKFLOWS = ".boundline/config.toml", ".boundline/workflows.toml"
_RISK = Finding(
    guardian="gate",
    rule="rules-weakened",
    severity="risk",
    message="",
    fix="Take that edit back, unless it is intended.",
)


def risks(
    workspace: Workspace, comparison: Comparison, change: Change, policies: Sequence[str]
) -> list[Finding]:
    """Return a risk for each way in which the change weakens the rules, or puts others in their place."""
    found = []
    for path, clause in comparison.displaced.items():
        message = f"The change may weaken Boundline's own rules: it {clause}."
        found.append(attrs.evolve(_RISK, path=path or None, line=1 if path else None, message=message))
    if files := {file.path: file for file in change.files if file.path in comparison.rules_to_review}:
        found += _edits(workspace, files, policies)
    return found


def _edits(workspace: Workspace, files: Mapping[str, FileChange], policies: Sequence[str]) -> list[Finding]:
    """Compare the rules with those that the change started from, as the base's may be stricter by now."""
    originals = {path: file.old for path, file in files.items()}
    rules_with = functools.partial(workspace.rules_with, extends=list(policies))
    try:
        before = rules_with(originals)
    except BoundlineError as error:
        return [_risk(files[min(files)], "", f"cannot be compared with the rules before it: {error}")]
    after = rules_with({})

    found = {}
    if settings_file := files.get(_CONFIG) or files.get(_WORKFLOWS):
        for key, clause in before.loosenings(after):
            found[clause] = _risk(settings_file, key, clause)
    for name in before.files["workflows"].get("workflow", {}) if _WORKFLOWS in files else ():
        for key, clause in _workflow_loosenings(rules_with, originals, name):
            found.setdefault(clause, _risk(files[_WORKFLOWS], key, f"{clause} in the workflow {name}"))
    return [*found.values(), *_rule_risks(files, before, after)]


def _workflow_loosenings(
    rules_with: Callable[..., Rules], originals: Mapping[str, bytes | None], name: str
) -> Iterator[tuple[str, str]]:
    """A workflow that is gone weakens nothing, as a run that names it stops."""
    try:
        before, after = (rules_with(files, workflow=name) for files in (originals, {}))
    except BoundlineError:
        return
    yield from before.loosenings(after)


def _rule_risks(files: Mapping[str, FileChange], before: Rules, after: Rules) -> Iterator[Finding]:
    """A rule that only moves to another file, or to a policy, is kept."""
    for kind in ("rules", "rubrics"):
        kept: dict[str, Any] = {}
        for path, text in after.rule_files.items():
            kept |= tables_in(path, text, kind)
        for path, file in files.items():
            try:
                tables = tables_in(path, before.rule_files.get(path, ""), kind)
            except BoundlineError:  # the change may be its repair
                continue
            for name, table in tables.items():
                what = f"the {kind.removesuffix('s')} `{name}`"
                if name not in kept:
                    yield _risk(file, name, f"removes {what}")
                elif keys := _weaker_keys(table, kept[name]):
                    yield _risk(file, name, f"changes {', '.join(f'`{key}`' for key in keys)} of {what}")


def _weaker_keys(old: Any, new: Any) -> list[str]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return []  # the guardian that reads it refuses it
    old, new = ({"severity": "blocker", **table} for table in (old, new))
    changed = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    return [key for key in changed if not _is_harmless(key, old.get(key), new.get(key))]


def _is_harmless(key: str, old: Any, new: Any) -> bool:
    """Whether a rule asks at least as much with the new value. Of two patterns, that cannot be told."""
    if key in ("message", "fix", "timeout"):
        return True
    if key in ("paths", "when"):  # to leave these out is to ask for all
        olds, news = ([value] if isinstance(value, str) else value or [] for value in (old, new))
        added = news[len(olds) :]
        return not news or bool(olds and news[: len(olds)] == olds and "!" not in str(added))
    if key == "severity":
        return old in WORST_FIRST and new in WORST_FIRST[: WORST_FIRST.index(old)]
    if key.startswith("max_") and isinstance(old, int) and isinstance(new, int):
        return new < old
    return old is None


def _risk(file: FileChange, key: str, clause: str) -> Finding:
    message = f"The change weakens Boundline's own rules: it {clause.rstrip('.')}."
    return attrs.evolve(_RISK, path=file.path, line=_line_of(key, file), message=message)


def _line_of(key: str, file: FileChange) -> int:
    """Return the line that sets `key`, if possible an added one. If it is gone, the first that differs."""
    old, new = ((side or b"").decode(errors="replace").splitlines() for side in (file.old, file.new))
    name = re.compile(rf"[^#]*(?<![\w-]){re.escape(key.rpartition('.')[2])}[\"']?\s*[=\]]")
    for number, line in (*file.added_lines(), *enumerate(new, 1)):
        if key and name.match(line):
            return number
    differing = (number for number, pair in enumerate(zip(old, new, strict=False), 1) if pair[0] != pair[1])
    return next(differing, max(1, len(new)))
