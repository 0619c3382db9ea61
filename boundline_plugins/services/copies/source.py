"""What there is to copy: the user's repository, its ignored files and its environments."""

import os
import posixpath
import time
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import attrs

from boundline_core.api import (
    FOLDER,
    RUNTIME_FILES,
    BoundlineError,
    Environment,
    EnvironmentFolder,
    Runner,
    Services,
    is_folder,
    list_ignored,
    outside,
    parents,
    prefix_of,
    worktrees_inside,
)


@attrs.frozen(kw_only=True)
class Source:
    """The paths here are relative to `top`, and a folder's ends in a slash."""

    top: Path  # of the repository; or the workspace, if it is in none
    prefix: str  # the workspace
    read_ns: int  # when this was found out
    ignored: frozenset[str]
    skipped: frozenset[str]  # never copied
    caches: frozenset[str]  # those of the skipped that a runner makes again
    cache_names: tuple[str, ...]  # how their paths end
    shared: frozenset[str]  # linked, on the operator's word
    environments: tuple[EnvironmentFolder, ...]

    def relative(self, folder: EnvironmentFolder) -> str | None:
        """Return the path of an environment, or None if it lies outside."""
        return prefix_of(folder.path, self.top) if folder.path.is_relative_to(self.top) else None

    def is_cache_of_the_tree(self, path: str) -> bool:
        """Return whether this is compiled from the workspace's source, which a check looks over itself."""
        is_cache = f"/{path}".endswith(self.cache_names) and path.startswith(self.prefix)
        return is_cache and self.ignored.isdisjoint(set(parents(path)) - {path})

    def ignored_in_workspace(self) -> set[str]:
        """Return the workspace's paths that git ignores, but for the runners' caches."""
        paths = {path.removeprefix(self.prefix) for path in self.ignored if path.startswith(self.prefix)}
        return {
            path for path in paths if not (path.startswith(f"{FOLDER}/") or self.prefix + path in self.caches)
        }


def read_source(top: Path, services: Services) -> Source:
    workspace, limits, runners = services.workspace, services.settings.checkouts, services.available(Runner)
    prefix = prefix_of(workspace, top)
    ignored = list_ignored(top, [pattern for runner in runners for pattern in runner.litter])

    cache_names = tuple(f"/{name}/" for runner in runners for name in runner.caches)
    caches = {path for path in ignored if f"/{path}".endswith(cache_names)}
    skipped = {*caches, *worktrees_inside(top), *_runtime_files(prefix, ignored)}
    skipped.update(_named(limits.leave_out, "leave_out", prefix, top, ignored))
    shared = _named(limits.share, "share", prefix, top, ignored)

    copied = [top / path for path in outside(sorted(ignored), skipped | shared)]
    left_alone = [top / path for path in (skipped | shared) - caches]
    environments = {}
    for folder in _environments(services, copied):
        if not (folder.path in top.parents or any(map(folder.path.is_relative_to, left_alone))):
            environments[folder.path] = folder
    return Source(
        top=top,
        prefix=prefix,
        read_ns=time.time_ns(),
        ignored=frozenset(ignored),
        skipped=frozenset(skipped),
        caches=frozenset(caches),
        cache_names=cache_names,
        shared=frozenset(shared),
        environments=tuple(environments.values()),
    )


def _environments(services: Services, ignored: Sequence[Path]) -> list[EnvironmentFolder]:
    found: list[EnvironmentFolder] = []
    for environment in services.available(Environment):
        with services.calling(environment, optional=True):
            found += environment.find(services.workspace, ignored)
    return found


def _runtime_files(prefix: str, ignored: Iterable[str]) -> set[str]:
    """Return where journals and checkpoints lie: this workspace's, and those of others in the repository."""
    workspaces = {"", prefix}
    for path in ignored:
        if f"/{FOLDER}/" in path:
            workspaces.add(path.partition(f"/{FOLDER}/")[0] + "/")
    return {f"{workspace}{FOLDER}/{name}" for workspace in workspaces for name in RUNTIME_FILES}


def _named(names: Iterable[str], setting: str, prefix: str, top: Path, ignored: Collection[str]) -> set[str]:
    """Return what is ignored at the operator's paths. What git sees is part of the work, and is copied."""
    paths = set()
    for name in names:
        path = posixpath.normpath(prefix + name)
        if not os.path.lexists(top / path):
            continue
        if (top / path).is_dir() and not (top / path).is_symlink():
            path += "/"
        if not outside([path], ignored):
            paths.add(path)
        elif is_folder(path) and (inside := [each for each in ignored if each.startswith(path)]):
            paths.update(inside)
        else:
            raise BoundlineError(
                f"`checkouts.{setting}` names {name}, which git does not ignore. Have git ignore it, "
                "or take it out of the setting.",
                code="input_invalid",
                next_command="boundline config show",
            )
    return paths
