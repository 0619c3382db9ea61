"""Choosing what the working tree is compared with, and whose rules judge it."""

import os
import shlex
import stat
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path

import attrs

from boundline_core.api import BoundlineError, Finding, Original, parents
from boundline_plugins._shared.git.repository import RULE_FILE, Repository


@attrs.frozen(kw_only=True)
class Comparison:
    repository: Callable[[], str]  # gives its name, which few formats show
    base: str | None  # as it was typed
    commit: str | None  # None before the first one
    title: str
    prefix: str  # from the top of the repository to the workspace
    originals: Mapping[str, Original | None]
    rules: Mapping[str, bytes | None]  # in place of those on disk
    rules_to_review: Sequence[str]  # the edited rule files that a commit would carry
    displaced: Mapping[str, str]  # the paths whose change puts other rules in force, and how
    left_out: Sequence[str]
    notices: Sequence[Finding]


def compare(
    git: Repository, base: str | None, *, tracked: bool, new_rules: bool, outputs: Sequence[Path]
) -> Comparison:
    """Compare the working tree, less the `outputs` of this very command, with `base` or with HEAD."""
    head = git.commit("HEAD")
    tip, commit = (head, head) if base is None else _tip_and_fork(git, base, head)
    untracked = git.untracked()
    left_out = untracked if tracked else _own_output(git.root, untracked, outputs)
    originals = git.originals(commit)
    if not tracked:
        originals = dict.fromkeys(path for path in untracked if path not in left_out) | originals
    edited = sorted(filter(RULE_FILE.fullmatch, originals))

    rules: dict[str, bytes | None] = {}
    if tip and not new_rules and base is not None:
        rules = dict.fromkeys(edited) | git.rules(tip)
    elif tip and not new_rules and edited:  # what was never committed, as after `init`, is in force
        rules = dict(git.rules(tip))

    carried = originals.keys() - (untracked if base is None else ())  # what a commit would carry
    name = "HEAD" if base is None else base
    title = f"{name} ({commit[:7]})" if commit else "no commit"
    if commit and commit.startswith(name):
        name = title = commit[:7]
    if commit != tip:
        title = f"the merge base with {title}"
    if git.prefix:
        title += f", in {git.prefix} only"
    return Comparison(
        repository=git.name,
        base=base,
        commit=commit,
        title=title,
        prefix=git.prefix,
        originals=originals,
        rules=rules,
        rules_to_review=[path for path in edited if path in carried],
        displaced=_displaced_rules(git, commit, carried),
        left_out=left_out,
        notices=[_notice(path, name, in_force=path not in rules) for path in edited],
    )


def _displaced_rules(git: Repository, commit: str | None, changed: Collection[str]) -> dict[str, str]:
    """Find the changes that swap the rules without editing a rule file: through a link, or a workspace."""
    found = {}
    folder = git.root / ".boundline"
    for file in (folder / "config.toml", folder / "workflows.toml", *folder.glob("guardians/*")):
        for path in _links_and_target(file, git.root):
            if path in changed and not (RULE_FILE.fullmatch(path) and (git.root / path).is_file()):
                found[path] = "edits them through a link"
    for path in changed:
        if path.endswith("/.boundline/config.toml") and not (git.root / path).exists():
            found[path] = "deletes those of a workspace within this one"

    if not (commit and git.prefix) or git.has_workspace(commit, git.prefix):
        return found
    own = [path for path in changed if path.partition("/")[0] == ".boundline"]
    for above in ("", *parents(git.prefix)):
        if not git.has_workspace(commit, above):
            continue
        if own:
            found[min(own)] = f"adds a workspace, to which {above}.boundline/ no longer applies"
        elif not (git.top / above / ".boundline").is_dir():
            found[""] = f"deletes {above}.boundline/, which applied here"
    return found


def _links_and_target(file: Path, root: Path) -> Iterator[str]:
    """Yield each link on the way to a file, and the file at its end, if there is any link."""
    if (target := Path(os.path.realpath(file))) == file:
        return
    for place in (file, file.parent, file.parent.parent, target):
        if place.is_relative_to(root) and (place == target or place.is_symlink()):
            yield place.relative_to(root).as_posix()


def _own_output(root: Path, paths: Sequence[str], named: Sequence[Path]) -> list[str]:
    """Return the files that this command writes: those `named`, and as in `check --json > report.json`."""
    streams = [status for status in map(os.fstat, (1, 2)) if stat.S_ISREG(status.st_mode)]
    streams += [file.stat() for file in named if file.is_file()]
    outputs = []
    for path in paths:
        if any(os.path.samestat((root / path).lstat(), stream) for stream in streams):
            outputs.append(path)
    return outputs


def _tip_and_fork(git: Repository, base: str, head: str | None) -> tuple[str, str]:
    """Return the base's commit and the merge base. What the base gained since is no part of the change."""
    if not (tip := git.commit(base)):
        raise BoundlineError(
            f"Git knows no commit named {base!r}. In a shallow clone, fetch it first.",
            code="base_unknown",
            next_command="git branch --all",
        )
    if not (fork := git.merge_base(tip, head) if head else tip):
        raise BoundlineError(
            f"HEAD and {shlex.quote(base)} have no commit in common. A shallow clone lacks the history.",
            code="base_unrelated",
            next_command="git fetch --unshallow",
        )
    return tip, fork


def _notice(path: str, base: str, *, in_force: bool) -> Finding:
    notice = Finding(guardian="gate", rule="rules-edited", path=path, message="", severity="observation")
    if in_force:
        return attrs.evolve(notice, message="These rules are part of the change, and are in force already.")
    return attrs.evolve(
        notice,
        severity="warning",
        message=f"The change edits Boundline's own rules. It was judged by those of {base}.",
        fix="Have the edit reviewed and committed. To try it first, add --new-rules.",
    )
