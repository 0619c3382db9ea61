"""Dividing a change into what is judged, the source, and what judges it, the test side."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator

import attrs

from boundline_core.api import Change, CheckResult, FileChange, Services
from boundline_plugins._shared.kinds import is_code, is_document
from boundline_plugins._shared.runners import ask_runners, test_paths

_DEPENDENCIES = re.compile(r"(^|/)(go\.(mod|sum|work)|requirements[^/]*\.txt)$|\.lockb?$|-lock\.(json|yaml)$")
_INERT = re.compile(r"^\.(github|boundline)/|(^|/)\.(git\w+|editorconfig|pre-commit-\w+\.yaml)$")
_DATA = re.compile(r"/[^./][^/]*(?<!config)\.(json|ya?ml|toml|[ct]sv|txt|xml)$")
_CALLED = re.compile(
    r"""(?:^|[;&|("]|\b(?:(?:ba|z|da)?sh|source|python[\d.]*|node|ruby|perl)\s+(?:-(?![cm])\w+\s+)*)"""
    r"[\s@]*(?:\w+=\S*\s+)*([\w./-]+)",
    re.MULTILINE,
)
_RECIPES = ("Makefile", "makefile", "GNUmakefile", "justfile", "package.json", "tox.ini")


@attrs.frozen
class Sides:
    """Each maps a path to the content that it would have, had that side not changed."""

    old_tests: dict[str, bytes | None]
    old_source: dict[str, bytes | None]
    files: dict[str, FileChange]

    @property
    def test_files(self) -> list[FileChange]:
        return [self.files[path] for path in self.old_tests]


def divide(change: Change, results: Iterable[CheckResult], services: Services) -> Sides:
    files = {file.path: file for file in change.files}
    tests = [test for result in results for test in result.tests]
    known = {test.path for test in tests} | test_paths(services, files) | set(_scripts(services))
    known |= {file for file in {test.id.partition("::")[0] for test in tests} if is_document(file)}
    sides = Sides({}, {}, files)
    code = [file.new or b"" for path, file in files.items() if is_code(path) and path not in known]
    for path, file in files.items():
        if path in known:
            sides.old_tests[path] = file.old
        elif (without_new_tests := _graft(services, path, file.new, file.old)) is not None:
            if without_new_tests != (file.new or b""):
                sides.old_tests[path] = without_new_tests
            if (without_new_source := _graft(services, path, file.old, file.new)) != (file.new or b""):
                sides.old_source[path] = without_new_source or file.old
        elif is_code(path) or _DEPENDENCIES.search(path) or _is_new_data(file, code):
            sides.old_source[path] = file.old
        elif not (is_document(path) or _INERT.search(path)):
            sides.old_tests[path] = file.old
    return sides


def _graft(services: Services, path: str, source: bytes | None, tests: bytes | None) -> bytes | None:
    grafts = ask_runners(services, lambda runner: runner.graft(path, source or b"", tests or b""))
    return next((graft for graft in grafts if graft is not None), None)


def _is_new_data(file: FileChange, code: Collection[bytes]) -> bool:
    """The changed source names it, and could not run without it."""
    name = posixpath.basename(file.path).encode(errors="replace")
    return file.is_new and bool(_DATA.search(f"/{file.path}")) and any(name in source for source in code)


def _scripts(services: Services) -> Iterator[str]:
    """What the checks call, and the shell scripts that those, or the project's recipes, call in turn."""
    lines = [line for check in services.settings.checks for line in (check.command, check.prepare or "")]
    direct = [path for line in lines for path in _called(line)]
    yield from direct
    for file in (services.root / path for path in (*direct, *_RECIPES) if not path.startswith("/")):
        if file.is_file() and file.stat().st_size < 1_000_000:
            yield from (path for path in _called(file.read_text("utf-8", "replace")) if path.endswith("sh"))


def _called(text: str) -> list[str]:
    return [posixpath.normpath(path) for path in _CALLED.findall(text)]
