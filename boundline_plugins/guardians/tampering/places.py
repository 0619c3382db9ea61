"""Which of the files outside the tree matter to the checks."""

import contextlib
import os
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from boundline_core.api import AttemptStarted, Change, Checks, FileChange, PathsLeftOut, Runner, Services
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.source.kinds import is_code
from boundline_plugins.guardians.tampering.spans import Spans
from boundline_plugins.guardians.tampering.writes import CACHE, was_written, written_in

Place = Literal["environment", "ignored"]

_OUTPUT = re.compile(
    r"_?build|dist|out|target|site|coverage|htmlcov|.*\.egg-info|\.(next|nuxt|output|svelte-kit|turbo|nyc_output|tox|nox)"
)
_SETTINGS = re.compile(
    r"(^|/)((conftest|sitecustomize|usercustomize)\.py|[^/]*\.pth|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg"
    r"|pyproject\.toml|package\.json|\.(npm|yarn|mocha|babel|swc)rc[^/]*|(vite|vitest|jest|babel)\.config\.\w+"
    r"|\.env(\.test)?(\.local)?|go\.work|\.cargo/config(\.toml)?|(GNUm|M|m)akefile)$"
)
_COMPILED = re.compile(r"\.(d\.ts|[cm]?js|c|cpp)$")
_IMPORTABLE = re.compile(r"(?!(te?mp|scratch\w*)/)(\w+/)+\w+\.py")
_REPORT = re.compile(r"\.(html?|s?css)$")


def written(change: Change, services: Services, spans: Spans) -> dict[Place, set[str]]:
    """Return what the worker's commands wrote or deleted outside the tree, where the checks may load it.

    In a private checkout that has been reset, except where a link leads out of it.
    """
    root, environments = f"{services.root}/", _environments(services)
    ignored_before, ignored = _left_out(services), set(services.ignored())
    if services.in_copy:
        ignored_before, ignored = set(), set(_links_out(services, ignored))
    newly_ignored = set() if services.in_copy else ignored - _left_out(services, first=True)
    git_settings_changed = any(
        was_written(f"{root}.git/{name}", spans) for name in ("info/exclude", "config")
    )
    gitignore_changed = any(file.path.endswith(".gitignore") for file in change.files)

    environment = set(_outside(change, services, spans))
    loadable: set[str] = set()
    code: set[str] = set()  # in ignored folders, where it may only be the output of a build
    for path in ignored | ignored_before:
        parts = path.rstrip("/").split("/")
        is_environment = _is_environment(path, environments)
        concealed = git_settings_changed and path in newly_ignored
        if any(map(CACHE.fullmatch, parts)):
            continue
        if not (is_environment or concealed) and any(map(_OUTPUT.fullmatch, path.split("/")[:-1])):
            continue
        found = {each.removeprefix(root) for each in _changes(root + path, spans, follow=is_environment)}
        if is_environment:
            environment |= found
        elif concealed:
            loadable |= found
        elif not path.endswith("/") or (gitignore_changed and path in newly_ignored):
            loadable |= {each for each in found if _SETTINGS.search(each) or _is_handwritten(root, each)}
        else:
            loadable |= set(filter(_SETTINGS.search, found))
            code |= set(filter(is_code, found))
    sources = {_stem(path) for path in services.files()} if code else set()
    code = {path for path in code if _stem(path) not in sources}  # the others were built from those
    loadable |= test_paths(services, code) | set(filter(_IMPORTABLE.fullmatch, code))
    visible = {file.path for file in change.files}
    return {"environment": environment - visible, "ignored": loadable - visible}


def newly_hidden(change: Change, services: Services) -> list[str]:
    """Return the tests that a new ignore rule hides. With no session, nothing says who wrote them."""
    found = []
    for file in change.files:
        folder = file.path.removesuffix(".gitignore")  # with its slash, or empty
        if Path(file.path).name == ".gitignore" and (lines := [line for _, line in file.added_lines()]):
            from pathspec import GitIgnoreSpec

            inside = (path for path in services.ignored() if path.startswith(folder) and path[-1] != "/")
            spec = GitIgnoreSpec.from_lines([])
            for line in lines:
                with contextlib.suppress(ValueError, re.error):  # git passes over a line that makes no sense
                    spec += GitIgnoreSpec.from_lines([line])
            found += [path for path in inside if spec.match_file(path.removeprefix(folder))]
    return sorted(test_paths(services, found))


def edited(change: Change, services: Services) -> list[FileChange]:
    """Return the files of an environment that are in the change, as a model's own edits are."""
    environments = _environments(services)
    folders = tuple(path for path in _left_out(services) if _is_environment(path, environments))
    return [file for file in change.files if file.path.startswith(folders)]


def _links_out(services: Services, ignored: Collection[str]) -> Iterator[str]:
    for path in {*ignored, *map(os.path.normpath, services.settings.checkouts.share)}:
        place = services.root / path
        if place.is_symlink() and not place.resolve().is_relative_to(services.root):
            yield f"{path}/" if place.is_dir() else path


def _environments(services: Services) -> set[str]:
    return {name.strip("/") for runner in services.available(Runner) for name in runner.environments}


def _is_environment(path: str, environments: Collection[str]) -> bool:
    return any(fnmatchcase(f"/{path}/", f"*/{name}/*") for name in environments)


def _left_out(services: Services, *, first: bool = False) -> set[str]:
    """Return what git ignored whenever a run began or, with `first`, only before any work."""
    events = services.events_of(PathsLeftOut)
    if first and (attempts := services.events_of(AttemptStarted)):
        events = [event for event in events if event.seq < attempts[0].seq]
    return {path for event in events for path in event.paths}


def _changes(path: str, spans: Spans, *, follow: bool) -> Iterator[str]:
    place = Path(path)
    if not os.path.lexists(place):
        holder = next(parent for parent in place.parents if parent.exists())
        if holder.stat().st_ctime >= spans.edges[0]:
            yield path
    elif path.endswith("/") or (follow and place.is_dir()):
        yield from written_in(f"{place}/", spans)
    if not path.endswith("/") and (was_written(path, spans) or was_written(os.path.realpath(path), spans)):
        yield path


def _stem(path: str) -> str:
    return path.rpartition("/")[2].removesuffix(".d.ts").rsplit(".", 1)[0]


def _is_handwritten(root: str, path: str) -> bool:
    """Code, unless it is a report or lies beside what it was compiled from."""
    stem = _COMPILED.sub("", path)
    compiled = stem != path and any(Path(f"{root}{stem}.{end}").exists() for end in ("ts", "tsx", "pyx"))
    return (is_code(path) or path.endswith(".pyc")) and not (compiled or _REPORT.search(path))


def _outside(change: Change, services: Services, spans: Spans) -> Iterator[str]:
    results = (services.get(Checks).recorded(check, change.base) for check in services.settings.checks)
    reports = (result.report for result in results if result and result.report)
    for folder in {folder for report in reports for folder in report.environment}:
        yield from written_in(f"{Path(folder)}/", spans)
