"""Judging a command line by the ignored files that it would show."""

import fnmatch
import os
import posixpath
import re
import subprocess
from collections.abc import Sequence
from itertools import islice

from boundline_core.api import Finding, Services
from boundline_plugins._shared.secrets.sensitive import PrivateFiles
from boundline_plugins._shared.source.shell import parse
from boundline_plugins._shared.text.wording import some
from boundline_plugins.guardians.shadow import readers
from boundline_plugins.guardians.shadow.files import private_among
from boundline_plugins.guardians.shadow.places import Places

MOST_IN_A_FOLDER = 1000
SEARCH_SECONDS = 10
_GREPS = ("grep", "egrep", "fgrep")
_ONLY_NAMES = re.compile(r"-[rRinEFwsIH]*[lLcq][a-zA-Z]*|--(files(-with.*)?|count|quiet|brief)")
#: With these, a program that heeds `.gitignore` no longer does.
_SEES_IGNORED = re.compile(r"--(no-ignore.*|unrestricted|no-index|no-exclude-standard)")
_RIPGREP_SEES_IGNORED = re.compile(r"-[a-zA-Z]*u[a-zA-Z]*")


def judge(command: str, services: Services) -> list[Finding]:
    """Ask before a reader shows an ignored file that it names, and refuse a search that would meet one."""
    if services.settings.shadow == "off" or not (private := PrivateFiles(services)).places:
        return []
    line, places = parse(command), Places(services.root, [services.root])
    named: list[str] = []  # the files that it would show, and names
    searched: list[str] = []  # those that it would come across in folders
    before: list[str] = []  # the words of the part before
    checks = {part.text for check in services.settings.checks for part in parse(check.line).parts}
    for part in line.parts:
        expanded = (name for word in part.words for name in places.expand(word) or ())
        words = readers.plain(list(expanded) or [""])
        inner = readers.delegated(words, before if part.follows_pipe else ())
        if part.text in checks:
            pass
        elif inner and readers.shows_content(inner):
            finder = readers.finder(words, before)
            files = _found_by(finder, _private_under(finder[1:], places, private, services))
            searched += _matching(inner, files, services)
        elif readers.only_reads(words) and readers.shows_content(words):
            operands = readers.operands(words)
            paths = [path for operand in operands for path in places.paths(operand)]
            files = [path for path in private_among(paths, services) if (services.root / path).is_file()]
            named += _matching(words, files, services)
            if _reads_ignored_folders(words):
                searched += _matching(words, _private_under(operands, places, private, services), services)
        if words[0] == "cd" and words[1:]:
            places.enter(words[-1], surely=line.is_linear and part is line.parts[0])
        before = words
    for word in line.reads:
        named += [path for name in places.expand(word) or () for path in places.paths(name)]

    if unnamed := [path for path in dict.fromkeys(searched) if path not in named]:
        message = f"This command may show {some(unnamed)}, which git ignores and which may hold secrets."
        return [
            Finding(
                rule="private-file",
                message=message,
                fix="Use the search tool or `git grep`, or name where to look.",
            )
        ]
    return [
        Finding(
            severity="risk",
            rule="private-file",
            message=f"It would read {path}, which git ignores and which may hold secrets.",
            detail=f"$ {command}",
            always=f"read {path}",
        )
        for path in private_among(dict.fromkeys(named), services)
    ]


def _reads_ignored_folders(words: Sequence[str]) -> bool:
    if not readers.reads_folders(words):
        return False
    if words[0] == "rg" and any(map(_RIPGREP_SEES_IGNORED.fullmatch, words)):
        return True
    return words[0] not in ("git", "rg") or any(map(_SEES_IGNORED.fullmatch, words))


def _private_under(
    operands: Sequence[str], places: Places, private: PrivateFiles, services: Services
) -> list[str]:
    """Return the private files in the folders that these words name, or else in the current folder."""
    paths = (path for word in operands if not word.startswith("-") for path in places.paths(word))
    roots = [path for path in paths if os.path.lexists(places.root / path)] or list(places.paths("."))
    found: list[str] = []
    for root in roots:
        if posixpath.isabs(root):
            continue
        if f"{root}/" in private:
            found += islice(places.within(root), MOST_IN_A_FOLDER)
            continue
        for place in sorted(private.places):
            if root == "." or place.startswith(f"{root}/"):
                found += islice(places.within(place), MOST_IN_A_FOLDER) if place.endswith("/") else [place]
    return private_among(found, services)


def _found_by(finder: Sequence[str], files: list[str]) -> list[str]:
    """Return those that this `find` may list. Only a plain `-name` is known to narrow them."""
    if (
        finder.count("-name") != 1
        or {"-o", "-or", "-not", "!", ","}.intersection(finder)
        or finder[-1] == "-name"
    ):
        return files
    pattern = finder[finder.index("-name") + 1]
    return [path for path in files if fnmatch.fnmatchcase(posixpath.basename(path), pattern)]


def _matching(words: Sequence[str], files: list[str], services: Services) -> list[str]:
    """Return the files of which this reader may show something. A `grep` is asked which."""
    if not files or (words[0] in (*_GREPS, "rg") and any(map(_ONLY_NAMES.fullmatch, words))):
        return []
    search = readers.grep_options(words[1:]) if words[0] in _GREPS else None
    if search is None:
        return files
    for option in search:
        if option.startswith("--exclude-dir="):  # grep applies it only to the folders that it enters
            pattern = option.partition("=")[2].rstrip("/")
            files = [path for path in files if not fnmatch.filter(path.split("/")[:-1], pattern)]
    command = [words[0], "-lIs", "--null", *search, "--", *files, os.devnull]
    env = {name: os.environ[name] for name in ("PATH", "LANG", "LC_ALL") if name in os.environ}
    try:
        done = subprocess.run(
            command, cwd=services.root, env=env, capture_output=True, timeout=SEARCH_SECONDS
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return files
    return os.fsdecode(done.stdout).split("\0")[:-1]
