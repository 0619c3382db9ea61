"""What there is to copy: the user's repository, its ignored files and its environments."""

import os
import posixpath
from collections.abc import Collection, Iterable
from pathlib import Path

import attrs

from boundline_core.checkout.listing import listing_of
from boundline_core.checkout.repository import worktrees_inside
from boundline_core.errors import BoundlineError
from boundline_core.plugins.optional import OptionalPlugins
from boundline_core.records.capabilities import Environment, Runner
from boundline_core.records.environments import EnvironmentFolder
from boundline_core.records.settings import Checkouts
from boundline_core.records.tree import outside, parents


@attrs.frozen(kw_only=True)
class Source:
    """The paths here are relative to `top`, and a folder's ends in a slash."""

    top: Path  # of the repository; or the workspace, if it is in none
    prefix: str  # the workspace
    ignored: frozenset[str]
    skipped: frozenset[str]  # never copied
    shared: frozenset[str]  # linked, on the operator's word
    environments: tuple[EnvironmentFolder, ...]

    def relative(self, folder: EnvironmentFolder) -> str | None:
        """Return the path of an environment, or None if it lies outside."""
        if not folder.path.is_relative_to(self.top):
            return None
        return "".join(f"{name}/" for name in folder.path.relative_to(self.top).parts)

    def is_ignored(self, path: str) -> bool:
        return path in self.ignored or not self.ignored.isdisjoint(parents(path))


def read_source(workspace: Path, top: Path, limits: Checkouts, plugins: OptionalPlugins) -> Source:
    runners = plugins.available(Runner)
    prefix = "" if top == workspace else f"{workspace.relative_to(top)}/"
    listing = listing_of(top, [pattern for runner in runners for pattern in runner.litter])
    listing.files()  # so that it knows the nested repositories
    ignored = set(listing.ignored())

    caches = tuple(f"/{name}/" for runner in runners for name in runner.caches)
    skipped = {path for path in ignored if f"/{path}".endswith(caches)}
    skipped.update(worktrees_inside(top))
    skipped.update(_named(limits.leave_out, "leave_out", prefix, top, ignored))
    shared = _named(limits.share, "share", prefix, top, ignored)

    copied = [top / path for path in outside(sorted(ignored), skipped | shared)]
    left_alone = [top / path for path in skipped | shared]
    environments = {}
    for folder in plugins.gather(Environment, lambda each: each.find(workspace, copied)):
        if not (folder.path in top.parents or any(map(folder.path.is_relative_to, left_alone))):
            environments[folder.path] = folder
    return Source(
        top=top,
        prefix=prefix,
        ignored=frozenset(ignored),
        skipped=frozenset(skipped),
        shared=frozenset(shared),
        environments=tuple(environments.values()),
    )


def _named(names: Iterable[str], setting: str, prefix: str, top: Path, ignored: Collection[str]) -> set[str]:
    """Return those of the operator's paths that exist. What git sees is part of the work, and is copied."""
    paths = set()
    for name in names:
        path = posixpath.normpath(prefix + name)
        if not os.path.lexists(top / path):
            continue
        if (top / path).is_dir() and not (top / path).is_symlink():
            path += "/"
        if outside([path], ignored):
            raise BoundlineError(
                f"`checkouts.{setting}` names {name}, which git does not ignore. Have git ignore it, "
                "or take it out of the setting.",
                code="input_invalid",
                next_command="boundline config show",
            )
        paths.add(path)
    return paths
