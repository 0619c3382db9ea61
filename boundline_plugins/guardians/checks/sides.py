"""Dividing a change into what is judged, the source, and what judges it, the test side."""

import functools
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import PurePosixPath

import attrs

from boundline_core.api import CheckResult, FileChange, Services, parent_of
from boundline_plugins._shared.runners.calls import Calls
from boundline_plugins._shared.runners.namesakes import Namesakes
from boundline_plugins._shared.runners.packages.languages import manifest_language
from boundline_plugins._shared.runners.packages.paths import folder_at, reader
from boundline_plugins._shared.runners.queries import ask_runners, named_as_tests
from boundline_plugins._shared.runners.results import test_files
from boundline_plugins._shared.source.kinds import is_code, is_document
from boundline_plugins.guardians.checks.helpers import Helpers

_DEPENDENCIES = re.compile(r"(^|/)(go\.(mod|sum|work)|requirements[^/]*\.txt)$|\.lockb?$|-lock\.(json|yaml)$")
_IRRELEVANT = re.compile(r"^\.(github|boundline)/|(^|/)\.(git\w+|editorconfig|pre-commit-\w+\.yaml)$")
_DATA = re.compile(r"[^.].*(?<!config)\.(json|ya?ml|toml|[ct]sv|txt|xml)")
_TOOL_SETTINGS = re.compile(r"(^|/)([^/]+\.config|(?P<hidden>\.\w+rc))\.[cm]?[jt]s$")
_EXPECTATIONS = re.compile(
    r"(^|/)(fixtures?|goldens?|snapshots|expected|test[_-]?data)/|\.(golden|expected)\b"
)
_TEST_FOLDER = re.compile(r"(?i)(^|[_.-])(tests?|specs?|testing|e2e)$")
_SETTINGS = re.compile(
    r"(?i)(^|/)(\.[^/]*|[^/]*(config|coverage|settings)[^/]*|[^/.]*|package\.json|pom\.xml|phpunit\.[^/]*)$"
    r"|\.(ini|cfg|toml|mk|gradle|props|opts|pth|runsettings)$|entry_points\.txt$"
)


@attrs.frozen
class Sides:
    """Each `old_` maps a path to the content that it would have, had that side not changed."""

    files: dict[str, FileChange]
    old_tests: dict[str, bytes | None] = attrs.Factory(dict)
    old_source: dict[str, bytes | None] = attrs.Factory(dict)
    old_documents: dict[str, bytes | None] = attrs.Factory(dict)  # only those that were there before
    settings: set[str] = attrs.Factory(set)  # the part of the test side that configures the check
    support: set[str] = attrs.Factory(set)  # what the runners loaded to serve the tests, changed or not
    old_text: Callable[[str], str] = lambda path: ""  # of any file, changed or not

    @property
    def test_files(self) -> list[FileChange]:
        return [self.files[path] for path in self.old_tests]


def divide(changed: Iterable[FileChange], results: Collection[CheckResult], services: Services) -> Sides:
    files = {file.path: file for file in changed}
    support = {path for result in results if result.report for path in result.report.support}
    sides = Sides(files, support=support, old_text=reader(services.root, files))
    configuring = called_scripts(files, services) | _tool_settings(files, services)
    known = configuring | _tests_among(files, results, services)
    code = [file.new or b"" for path, file in files.items() if is_code(path) and path not in known]
    in_source = any(test.path is None for result in results for test in result.tests)
    helpers = Helpers(files, services, runs_doctests=in_source)
    for path, file in files.items():
        if path in known or _EXPECTATIONS.search(path):
            sides.old_tests[path] = file.old
        elif halves := helpers.split(file):
            sides.old_tests[path] = halves.with_old_helpers
            if halves.with_old_source != file.new:
                sides.old_source[path] = halves.with_old_source
        elif (without_new_tests := _graft(services, path, file.new, file.old)) is not None:
            if without_new_tests != (file.new or b""):
                sides.old_tests[path] = without_new_tests
            if (without_new_source := _graft(services, path, file.old, file.new)) != (file.new or b""):
                sides.old_source[path] = without_new_source or file.old
        elif _is_program(file) or _DEPENDENCIES.search(path) or _is_new_data(file, code):
            sides.old_source[path] = file.old
        elif is_document(path):
            if not file.is_new:
                sides.old_documents[path] = file.old
        elif not _IRRELEVANT.search(path):
            sides.old_tests[path] = file.old
    others = {path for path in sides.old_tests if not is_code(path)}
    sides.settings.update(
        configuring.intersection(sides.old_tests), others - _test_data(others, sides, services)
    )
    return sides


def _tool_settings(files: Mapping[str, FileChange], services: Services) -> set[str]:
    """Return the scripts that configure a tool. Where no tool looks for it, `app.config.ts` is source."""
    matches = {path: match for path in files if (match := _TOOL_SETTINGS.search(path))}
    if not matches:
        return set()
    folders = {"", *map(parent_of, filter(manifest_language, services.files()))}
    named = set[str]()
    for command in _calls(files, services).commands:
        folders.add(folder_at(command.folder, ""))
        named.update(folder_at(command.folder, word.rpartition("=")[2])[:-1] for word in command.words)
    return {
        path
        for path, match in matches.items()
        if match["hidden"] or parent_of(path) in folders or path in named
    }


def _tests_among(
    files: Mapping[str, FileChange], results: Collection[CheckResult], services: Services
) -> set[str]:
    """Return what the runners ran as tests or loaded to serve them, and all else in a folder of tests.

    Of the other files, a test's name or a failure to load as a test is enough, but for a namesake.
    """
    tests = [test for result in results for test in result.tests]
    loaded = set[str]().union(*map(test_files, results))
    collected = {test.path for test in tests if test.path}
    folders = {folder for path in collected for folder in PurePosixPath(path).parents}
    test_folders = tuple(f"{folder}/" for folder in folders if _TEST_FOLDER.search(folder.name))
    found = loaded | {path for path in files if path.startswith(test_folders)}
    found |= {file for file in {test.id.partition("::")[0] for test in tests} if is_document(file)}

    by_name = functools.partial(named_as_tests, services)
    namesakes = Namesakes(services, loaded, by_name, files.values())
    presumed = (by_name(files) | collected.intersection(files)) - found
    return found | {path for path in presumed if not namesakes.is_source(path)}


def _test_data(paths: Collection[str], sides: Sides, services: Services) -> set[str]:
    """Return those that are the tests' input or output, and so set no target such as for coverage."""
    data, named = set(), named_as_tests(services, paths)
    for path in paths:
        is_among_data = _EXPECTATIONS.search(path) or "/data/" in path
        if (path in named or sides.files[path].is_new) and (is_among_data or not _SETTINGS.search(path)):
            data.add(path)
    if not data:
        return data
    folders = {folder for path in data for folder in PurePosixPath(path).parents}
    readers = set(sides.support)
    for path in filter(_SETTINGS.search, services.files()):
        if PurePosixPath(path).parent in folders and not (path in data or path.endswith("ignore")):
            readers.add(path)
    settings = "\n".join([*map(sides.old_text, readers), *(check.line for check in services.settings.checks)])
    return {path for path in data if PurePosixPath(path).name not in settings}


def _graft(services: Services, path: str, source: bytes | None, tests: bytes | None) -> bytes | None:
    grafts = ask_runners(services, lambda runner: runner.graft(path, source or b"", tests or b""))
    return next((graft for graft in grafts if graft is not None), None)


def _is_program(file: FileChange) -> bool:
    return is_code(file.path) or (file.old or file.new or b"").startswith(b"#!")


def _is_new_data(file: FileChange, code: Collection[bytes]) -> bool:
    """Return whether it is a new data file that the changed source names, and could not run without."""
    path = PurePosixPath(file.path)
    names = [name.encode(errors="replace") for name in (path.name, path.parent.name) if name]
    return file.is_new and bool(_DATA.fullmatch(path.name)) and any(n in text for n in names for text in code)


def called_scripts(files: Mapping[str, FileChange], services: Services) -> set[str]:
    """Return the scripts that the checks called before the change."""
    return _calls(files, services).scripts


def _calls(files: Mapping[str, FileChange], services: Services) -> Calls:
    calls = Calls(reader(services.root, files))
    for check in services.settings.checks:
        calls.follow(check.prepare or "", check.cwd or ".")
        calls.follow(check.command, check.cwd or ".")
    return calls
