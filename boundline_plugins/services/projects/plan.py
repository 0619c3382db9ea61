"""Choosing checks so that the tests of each package run, and run once."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import attrs

from boundline_core.api import Check, parent_of, parents
from boundline_plugins._shared.runners.packages.languages import (
    DOCUMENTATION,
    FIXTURES,
    GO,
    JAVASCRIPT,
    PYTHON,
    SAMPLES,
    TEST_FOLDERS,
    VENDORED,
)
from boundline_plugins._shared.runners.packages.model import Package, Packages
from boundline_plugins._shared.runners.packages.paths import pattern_for
from boundline_plugins._shared.runners.packages.tools import Tool, follow, targets, tools_of
from boundline_plugins.services.projects.builds import with_siblings_built
from boundline_plugins.services.projects.collection import Collection

_NEEDS_TEST_FILES = re.compile(r"^$|\b(echo|exit|true|vitest|jest|mocha|ava|tap)\b|--test\b")
_PLAIN_PYTHON = re.compile(r"[^;&|]*\b(pytest|unittest)\b[^;&|]*")
_INCIDENTAL = (DOCUMENTATION, SAMPLES, TEST_FOLDERS)
_BUILT = re.compile(r"(^|/)(dist|build|out|target)/")


class _Choice(NamedTuple):
    check: Check
    folder: str
    tested: set[Package]


class Plan:
    """The checks so far. Those of a folder must be added before those of the folders in it."""

    def __init__(self, packages: Packages, root: Path) -> None:
        self._packages, self._root = packages, root
        self._choices: list[_Choice] = []
        self._folders = set[str]()
        self._tested_from: dict[Package, str] = {}  # the folder of the check that runs its tests
        self._inside = defaultdict[str, list[Package]](list)
        for package in packages.all:
            for folder in ("", *parents(package.folder)) if package.folder else ():
                self._inside[folder].append(package)

    def has_check(self, folder: str) -> bool:
        return folder in self._folders

    def lacks_check(self, folder: str) -> bool:
        untested = (package for package in self._packages.at(folder) if package not in self._tested_from)
        return any(map(self._deserves_check, untested))

    def is_submodule(self, folder: str) -> bool:
        return any((self._root / each / ".git").exists() for each in parents(f"{folder}."))

    def add(self, check: Check, folder: str) -> bool:
        """Take a check found in a folder, unless others run its tests. Return whether it was taken."""
        inner = list(filter(self._deserves_check, self._inside[folder]))
        tools = tools_of(check, self._packages)
        languages = {tool.language for tool in tools if tool.runs_tests and tool.folder == folder}
        own = {self._packages.owner(folder, language) for language in languages if language}
        if folder and own and not any(self._is_wanted(package, folder) for package in own):
            return False

        tested = own if languages - {None} else set(self._packages.at(folder))
        if inner:
            if self._is_better_split(check, folder, own, inner):
                return False
            check = self._without_strays(check, own, inner)
            tested = tested | set(self._also_tested(check, inner))
        self._choices.append(_Choice(check, folder, tested))
        self._folders.add(folder)
        for package in tested:
            self._tested_from.setdefault(package, folder)
        return True

    def checks(self) -> Iterator[Check]:
        """Yield the checks with what they must build first, and with `paths` if any is in a subfolder."""
        for choice in self._choices:
            check = with_siblings_built(choice.check, choice.tested, self._packages)
            yield attrs.evolve(check, paths=tuple(self._paths(choice))) if self._folders != {""} else check

    def unchecked(self) -> Iterator[Package]:
        """Yield the packages in subfolders that no check reaches, but for those that are no product."""
        packages, inner = self._packages, self._inside[""]
        used = packages.used_by(self._tested_from) if inner else set()
        for package in inner:
            if package in self._tested_from or packages.members(package) or self._is_aside(package):
                continue
            is_covered = package in used or package.language.is_embedded
            if not _is_in(package.folder, *_INCIDENTAL) and (packages.has_tests(package) or not is_covered):
                yield package

    def _is_wanted(self, package: Package, folder: str) -> bool:
        """Return whether a check in this folder has something to do for the package."""
        is_free = self._tested_from.get(package, folder) == folder
        return is_free and (package.folder != folder or self._deserves_check(package))

    def _deserves_check(self, package: Package) -> bool:
        if self._is_aside(package):
            return False
        has_other_test = not _NEEDS_TEST_FILES.search(package.manifest.scripts.get("test", ""))
        family = [package, *self._packages.members(package)]
        return has_other_test or any(map(self._packages.has_tests, family))

    def _is_aside(self, package: Package) -> bool:
        """An example counts if a workspace lists it, as only then is it installed with the rest."""
        folder, above = package.folder, parent_of(package.folder)
        if self.is_submodule(folder):
            return True
        if self._packages.workspace_of(package):
            return _is_in(above, FIXTURES, VENDORED) or "template" in above
        return _is_in(folder, DOCUMENTATION, SAMPLES, _BUILT)

    def _is_better_split(
        self, check: Check, folder: str, own: set[Package], inner: Sequence[Package]
    ) -> bool:
        """Return whether the check has no tests of its own to run, and those in it can each have a check.

        Then a change need not run them all. Nor could one Python process collect two `tests` packages.
        """
        tools = tools_of(check, self._packages)
        if own:
            is_plain = _PLAIN_PYTHON.fullmatch(check.command) or check.command.startswith("go test")
            is_shared = any(package.language is each.language for package in inner for each in own)
            has_tests = any(map(self._packages.has_tests, own))
            return bool(is_plain) and is_shared and not (has_tests or self._names_tests(check))
        scripts = follow(check, self._packages).package_scripts
        testing = {tool.folder for tool in tools if tool.runs_tests}
        is_idle = all(tool.folder != folder for tool in tools)
        return is_idle and bool(testing) and all((each, "test") in scripts for each in (folder, *testing))

    def _names_tests(self, check: Check) -> bool:
        """Return whether the arguments or settings of a Python runner say where its tests are."""
        tools = (
            tool for tool in tools_of(check, self._packages) if tool.language is PYTHON and tool.runs_tests
        )
        return any(Collection.of(tool, self._packages).included for tool in tools)

    def _without_strays(self, check: Check, own: Iterable[Package], inner: Sequence[Package]) -> Check:
        """Have pytest leave out the other projects in its folder."""
        is_pytest = _PLAIN_PYTHON.fullmatch(check.command) and "pytest" in check.command
        if not is_pytest or self._names_tests(check):
            return check
        options = [f"--ignore={folder}" for package in own for folder in self._strays(package, inner)]
        return attrs.evolve(check, command=" ".join([check.command, *map(shlex.quote, options)]))

    def _strays(self, own: Package, inner: Sequence[Package]) -> list[str]:
        """Return the fewest folders that hold the other projects which pytest would wander into."""
        needed = {folder for test in self._packages.tests(own) for folder in parents(test)}
        strays = []
        for package in inner:
            if package.language is PYTHON:
                folders = (each for each in parents(f"{package.folder}.") if each not in needed)
                strays.append(next(folders, package.folder).removeprefix(own.folder).rstrip("/"))
        return list(dict.fromkeys(strays))

    def _also_tested(self, check: Check, inner: Sequence[Package]) -> Iterator[Package]:
        for tool in tools_of(check, self._packages):
            if tool.runs_tests:
                yield from self._tested_by(tool, inner)

    def _tested_by(self, tool: Tool, inner: Sequence[Package]) -> Iterable[Package]:
        packages = self._packages
        if (named := targets(tool, packages)) is not None:
            return named
        if not tool.is_placed:
            return [package for package in inner if package.language is tool.language]
        tested = [
            package for package in packages.at(tool.folder) if tool.language in (package.language, None)
        ]
        if tool.language in (PYTHON, JAVASCRIPT):
            collection = Collection.of(tool, packages)
            for package in self._inside[tool.folder]:
                if package.language is tool.language and collection.takes(packages.tests(package)):
                    tested.append(package)
        elif tool.language not in (GO, None) and not tested:  # as with `mvn -f service`
            return [package for package in inner if package.language is tool.language]
        return tested

    def _paths(self, choice: _Choice) -> list[str]:
        """Return its folder and those of its direct dependencies. The manifests lead to the others."""
        needed = {each.folder for package in choice.tested for each in self._packages.needs(package)}
        if choice.folder:
            outer = [folder for folder in sorted(needed) if folder and not folder.startswith(choice.folder)]
            return [pattern_for(folder) for folder in (choice.folder, *outer)]
        others = [each for each in self._choices if each.folder]
        tools = tools_of(choice.check, self._packages)
        theirs = {package.language for each in others for package in each.tested}
        folders = tuple(dict.fromkeys(each.folder for each in others))
        # The root's check may use any package of a language that it runs, without saying so.
        if not tools or any(
            tool.language in (None, *theirs) or tool.folder.startswith(folders) for tool in tools
        ):
            return []
        return ["*", *(f"!{pattern_for(folder)}" for folder in folders)]


def _is_in(folder: str, *kinds: re.Pattern[str]) -> bool:
    return any(kind.search(folder) for kind in kinds)
