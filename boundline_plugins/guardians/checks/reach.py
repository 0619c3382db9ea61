"""Which files the checks reach: by package, folder, `paths` and language, and not by the lines that ran."""

import functools
import posixpath
import re
from collections.abc import Iterable, Sequence

from boundline_core.api import Check, CheckResult, parent_of
from boundline_plugins._shared.runners.packages.languages import GO, RUST, language_of
from boundline_plugins._shared.runners.packages.model import Package, Packages
from boundline_plugins._shared.runners.packages.tools import Tool, follow, go_patterns, targets, tools_of
from boundline_plugins.guardians.checks.selection import folder_of, named_folder, paths_of

#: A check that starts in such a folder is about the one around it.
_WORKING_FOLDER = re.compile(r"(?i)(^|(?<=/))(tests?|spec|e2e|scripts?|ci|_?build[^/]*|out)/.*")


class Reach:
    """What one check reaches, going by its results and by the commands that it starts."""

    def __init__(
        self, check: Check, results: Iterable[CheckResult], packages: Packages, *, beside_tests: bool = False
    ) -> None:
        """`beside_tests` says that another check reports tests."""
        self._check, self._packages, self._is_beside_tests = check, packages, beside_tests
        self._start = folder_of(check)
        self._folder = self._start if packages.at(self._start) else _WORKING_FOLDER.sub("", self._start)
        self._tools = tools_of(check, packages)
        self.test_files = set[str]()
        self._loaded = set[str]()  # folders
        self._reported = set[Package]()
        for result in results:
            self._read(result)
        self.languages = {package.language for package in self._reported}
        self.languages.update(tool.language for tool in self._tools if tool.language)

    def includes(self, path: str) -> bool:
        """Return whether the check reaches a file of source."""
        owners = owners_of(path, self._packages)
        if self.may_test(path):
            has_tests = any(map(self._packages.has_tests, owners))
            if not (has_tests and self._is_auxiliary) or self._names_folder_of(path):
                return True
        if not owners:
            return self._is_in_scope(path) or self._is_claimed(path, None)
        return any(self._includes(path, package) or self._is_claimed(path, package) for package in owners)

    def may_test(self, path: str) -> bool:
        """Return whether nothing is known of what the check tests, and the file is within its scope."""
        return self._is_opaque and self._is_in_scope(path)

    def _names_folder_of(self, path: str) -> bool:
        folders = (named_folder(pattern) for pattern in self._check.paths if not pattern.startswith("!"))
        return any(folder and path.startswith(folder) for folder in folders)

    @functools.cached_property
    def _is_auxiliary(self) -> bool:
        """Whether an unknown program in it is taken for the like of a spell checker, which runs no tests."""
        if self._folder or not self._is_beside_tests:
            return False
        return not any(script in self._packages for script in follow(self._check, self._packages).scripts)

    def _includes(self, path: str, package: Package) -> bool:
        is_loaded = parent_of(path) in self._loaded
        if package in self._worked_on:
            if self._skips_go_package(path):
                return False
            is_wider = len(package.folder) < len(self._folder) and self._folder.startswith(package.folder)
            return is_loaded or (self._is_in_scope(path) if is_wider else self._is_in_paths(path))
        if package.is_declared and self._packages.has_tests(package):
            return False
        return is_loaded or package in self._used or (package.is_declared and self._has_loaded(package))

    def _has_loaded(self, package: Package) -> bool:
        if all(each.language is not package.language for each in self._reported):
            return False
        return any(self._packages.owner(folder, package.language) == package for folder in self._loaded)

    def _read(self, result: CheckResult) -> None:
        packages = self._packages
        self._loaded.update(result.report.loaded if result.report else ())
        files = {test.path for test in result.tests if test.path}
        self.test_files |= files
        for path in files:
            if language := language_of(path):
                self._reported.add(packages.owner(path, language))
        for name in {
            test.id.partition("::")[0] for test in result.tests if not test.path and "::" in test.id
        }:
            if language := language_of(name):  # a doctest
                self._reported.add(packages.owner(self._start + name, language))
            self._reported.update(packages.named(RUST, name))

    @functools.cached_property
    def _is_opaque(self) -> bool:
        """Whether nothing is known of what it tests, as of a program that cannot be followed, or of grep."""
        testing = [tool for tool in self._tools if tool.runs_tests]
        if self._reported or any(tool.language or not self._is_at_home(tool) for tool in testing):
            return False
        return bool(testing) or not self._tools

    @functools.cached_property
    def _worked_on(self) -> set[Package]:
        """The packages whose tests it runs, and those without any that it builds or lints."""
        found = set(self._reported)
        for tool in self._tools:
            for package in self._packages_of(tool):
                is_own = self._is_at_home(tool) and tool.folder.startswith(package.folder)
                is_own = is_own and bool(tool.language or not self._is_auxiliary)
                if tool.runs_tests or is_own or not self._packages.has_tests(package):
                    found.add(package)
        return found

    @functools.cached_property
    def _used(self) -> set[Package]:
        return self._packages.used_by(self._worked_on)

    def _packages_of(self, tool: Tool) -> Iterable[Package]:
        packages, language = self._packages, tool.language
        if (named := targets(tool, packages)) is not None:
            return named
        if language is None:
            return () if tool.runs_tests and self._is_at_home(tool) else packages.at(tool.folder)
        folder = tool.folder if tool.is_placed else self._folder
        own = packages.owner(folder, language)
        reported = (each for each in self._reported if each.language is language)
        if tool.runs_tests and any(each.folder.startswith(folder) for each in reported):
            # Its report says which tests it ran.
            return () if own in self._reported or packages.has_tests(own) else [own]
        if own.is_declared and tool.is_placed:
            return [own, *packages.members(own)]
        return [
            own,
            *(each for each in packages.all if each.language is language and each.folder.startswith(folder)),
        ]

    def _is_at_home(self, tool: Tool) -> bool:
        return tool.folder in (self._start, self._folder) or not tool.is_placed

    def _skips_go_package(self, path: str) -> bool:
        """Return whether a file's folder has Go tests, while the check ran only those of other folders."""
        folder = parent_of(path)
        if language_of(path) is not GO or not self._go_folders or folder in self._go_folders:
            return False
        for tool in self._tools:
            for pattern in go_patterns(tool) if tool.language is GO and tool.runs_tests else ():
                if pattern.endswith("...") and folder.startswith(pattern.removesuffix("...")):
                    return False
        return any(parent_of(test) == folder for test in self._packages.tests(self._packages.owner(path, GO)))

    @functools.cached_property
    def _go_folders(self) -> set[str]:
        return {parent_of(path) for path in self.test_files if language_of(path) is GO}

    def _is_in_scope(self, path: str) -> bool:
        return path.startswith(self._folder) and self._is_in_paths(path)

    def _is_in_paths(self, path: str) -> bool:
        return not self._check.paths or path in paths_of(self._check)

    def _is_claimed(self, path: str, package: Package | None) -> bool:
        """Return whether the operator says, by a pattern in `paths`, that the check reaches this file.

        A pattern claims nothing if it only says when to run the check: one for the check's own folder or
        language, or for a package that it depends on.
        """
        if not (self._check.paths and self._is_in_paths(path)):
            return False
        is_nested = package and len(package.folder) > len(self._folder)
        for pattern in self._check.paths:
            if pattern.startswith("!") or path not in paths_of(
                Check(command=self._check.command, paths=(pattern,))
            ):
                continue
            folder, has_suffix = named_folder(pattern), "." in posixpath.basename(pattern)
            if has_suffix and language_of(path) not in self.languages:
                return True
            is_elsewhere = not (folder.startswith(self._folder) or self._folder.startswith(folder))
            names_package = bool(package and is_nested and folder.startswith(package.folder))
            if (names_package or is_elsewhere) and (has_suffix or package not in self._used):
                return True
        return False


def owners_of(path: str, packages: Packages) -> Sequence[Package]:
    """Return the packages that a file belongs to. It is reached if any of them is.

    A template, a style sheet or C beside another language goes with the package around it.
    """
    language = language_of(path)
    nearest = packages.nearest(path)
    folder = nearest[0].folder if nearest else ""
    if language and not language.is_embedded:
        is_hosted = any(folder + name in packages for name in language.hosts.split())
        return [packages.owner(path, language), *(nearest if is_hosted else ())]
    if folder and all(each.language.is_embedded and not packages.has_tests(each) for each in nearest):
        return [*nearest, *packages.nearest(parent_of(folder))]  # it is a part of the package around it
    return nearest
