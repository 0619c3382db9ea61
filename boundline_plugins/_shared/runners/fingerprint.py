"""Hashes of what a result depends on: the files in the tree, and the environment around them."""

import contextlib
import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from boundline_core.api import (
    CheckResult,
    Environment,
    EnvironmentFolder,
    FileChange,
    Runner,
    Services,
    list_ignored,
    status_of,
    top_of,
)
from boundline_plugins._shared.source.files import Source

#: What tells one terminal or agent from another, and means nothing to a test.
_INCIDENTAL_VARIABLE = re.compile(
    r"_|(OLD)?PWD|SHLVL|COLUMNS|LINES|PS\d|STY|WINDOWID|GPG_TTY|GIT_(AUTHOR_.*|EDITOR|INDEX_FILE|PREFIX)"
    r"|(COLOR)?TERM|TERM_(PROGRAM.*|SESSION_ID)|SSH_(CLIENT|CONNECTION|TTY)|CLAUDE(CODE|_CODE_.*|_PROJECT_DIR)"
    r"|(TMUX|XDG_SESSION|VSCODE|ITERM|KITTY|WEZTERM|STARSHIP|ATUIN|BOUNDLINE)(_.*)?"
)
#: What tests and editors write, and tests do not read.
_INCIDENTAL_FILE = re.compile(
    r"__pycache__|\.[\w.-]*cache|\.(git|boundline|idea|vscode|DS_Store|hypothesis|nyc_output|vite(-temp|st)?)"
    r"|\.coverage(\..*)?|(coverage|junit)\.xml|htmlcov|.*\.(log|swp|tsbuildinfo)"
)
_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB", "CLASSPATH")
_EDITABLE = re.compile(r".*\.(pth|egg-link)|__editable__.*\.py")
_ABSOLUTE_PATH = re.compile(r"(?m)(?:^|(?<='))/[^'\n]+")
_OUTSIDE_PATH = re.compile(r"""(?<![^\s"'=:])(?:/|\.\./|~/)[^\s"';&|:)]+""")


class Fingerprint(NamedTuple):
    digest: str
    changed_at: float  # when the latest of its files was written, in Unix time


def content_id(
    services: Services, undone: Iterable[FileChange] = (), matters: Callable[[str], bool] = bool
) -> str:
    """Hash the tree without the `undone` edits, and without Boundline's own files, such as its evidence."""
    own = (".boundline/", f"{services.settings.evidence}/")
    entries = {**services.entries(), **{file.path: file.before for file in undone}}
    whole = hashlib.sha256()
    for path, entry in sorted(entries.items()):
        if entry and not path.startswith(own) and matters(path):
            whole.update(os.fsencode(f"{path}\0{entry.mode} {entry.digest}\0"))
    return whole.hexdigest()


def folders_used(results: Iterable[CheckResult]) -> tuple[str, ...]:
    """Return the folders of packages outside the workspace that these runs loaded from."""
    reports = [result.report for result in results if result.report]
    return tuple(sorted({folder for report in reports for folder in report.environment}))


def fingerprint(services: Services, folders: Collection[str]) -> Fingerprint:
    """Hash the user's variables, programs, ignored files and installed packages, and these `folders`.

    Files count by their status, so none is read, and one that was only touched counts as changed.
    """
    settings = services.settings
    variables = sorted(item for item in os.environ.items() if not _INCIDENTAL_VARIABLE.fullmatch(item[0]))
    whole = hashlib.sha256(ascii((variables, settings.sandbox, settings.setup, settings.pass_env)).encode())
    statuses, changed_at = {}, 0.0
    for path, status in _files(services, folders):
        statuses[path] = str(status_of(status))  # a fifth of the memory
        changed_at = max(changed_at, status.st_ctime)
    for path in sorted(statuses):
        whole.update(os.fsencode(f"{path}\0{statuses[path]}\0"))
    return Fingerprint(whole.hexdigest(), changed_at)


def ignored_files(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the ignored files that a test may read, each with its status."""
    yield from _under(list(map(str, _ignored(root, ()))), set(), root)


def _ignored(root: Path, patterns: Iterable[str]) -> list[Path]:
    return [root / path for path in sorted(list_ignored(root, patterns)) if not _is_incidental(path)]


def _files(services: Services, folders: Collection[str]) -> Iterator[tuple[str, os.stat_result]]:
    workspace, top = services.workspace, top_of(services.workspace)
    patterns = [pattern for runner in services.available(Runner) for pattern in runner.litter]
    ignored = _ignored(top, patterns)
    environments = _environments(services, ignored)
    built = {str(folder.path) for folder in environments if folder.is_cache}

    places = [*map(str, ignored), *(str(folder.path) for folder in environments), *folders]
    places += [str(top)] if top != workspace else []
    leads = [str(workspace / path) for path, entry in services.entries().items() if entry.is_link]
    for variable in _SEARCH_PATHS:
        leads += (str(workspace / folder) for folder in os.environ.get(variable, "").split(os.pathsep))
    yield from _under([*places, *_outside(leads, top)], {*built, str(workspace)}, top)

    for file in _named_outside(services):
        yield from _status(str(file))
    for programs in filter(Path.is_absolute, map(Path, os.get_exec_path())):
        for file in (*programs.glob("*"), *programs.parent.glob("lib/python*/site-packages/*.dist-info")):
            if not _INCIDENTAL_FILE.fullmatch(file.name):
                yield from _status(str(file))


def _environments(services: Services, ignored: list[Path]) -> list[EnvironmentFolder]:
    found: list[EnvironmentFolder] = []
    for environment in services.available(Environment):
        with services.calling(environment, optional=True):
            found += environment.find(services.workspace, ignored)
    return found


def _named_outside(services: Services) -> Iterator[Path]:
    """Yield the files outside the workspace that the checks' commands name, such as a script."""
    for check in services.settings.checks:
        for word in _OUTSIDE_PATH.findall(f"{check.prepare or ''} {check.command}"):
            file = services.workspace / check.cwd / os.path.expanduser(word)  # noqa: PTH111 (it never raises)
            if os.path.isfile(file):  # noqa: PTH113 (nor does this)
                yield file


def _is_incidental(path: str) -> bool:
    return any(map(_INCIDENTAL_FILE.fullmatch, path.split("/")))


def _outside(leads: Iterable[str], top: Path) -> list[str]:
    """Return where these paths really lead, if that is beside the repository."""
    places = map(Path, map(os.path.realpath, leads))
    return [str(place) for place in places if not (place.is_relative_to(top) or top.is_relative_to(place))]


def _under(pending: list[str], skipped: set[str], top: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the files at or under these places, and where a link or an editable install there leads."""
    while pending:
        folder = pending.pop()
        if folder in skipped:
            continue
        skipped.add(folder)
        try:
            entries = list(os.scandir(folder))
        except OSError:
            yield from _status(folder)
            continue
        for entry in entries:
            if _INCIDENTAL_FILE.fullmatch(entry.name):
                continue
            if entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)
            elif entry.is_dir():
                pending += _outside([entry.path], top)
            else:
                if _EDITABLE.fullmatch(entry.name):
                    text = Source.on_disk(Path(folder), entry.name).text
                    pending += _outside(_ABSOLUTE_PATH.findall(text), top)
                try:
                    yield entry.path, entry.stat()
                except OSError:
                    continue


def _status(path: str) -> Iterator[tuple[str, os.stat_result]]:
    with contextlib.suppress(OSError):
        yield path, os.stat(path)  # noqa: PTH116 (pathlib would double the time)
