"""Finding the test helpers and doctests that lie among the source, and are on the test side."""

import functools
import io
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from boundline_core.api import FileChange, Services
from boundline_plugins._shared.runners.queries import named_as_tests, test_paths
from boundline_plugins._shared.source.files import Source, versions
from boundline_plugins._shared.source.kinds import is_code
from boundline_plugins.guardians.checks import doctests
from boundline_plugins.guardians.checks.helper_functions import functions_in

#: The name of a module or folder that is usually for tests, and sometimes the product.
_FOR_TESTS = re.compile(
    r"(?i)(.*[._-])?(tests?|testing)([_-]?(utils?|helpers?|support|kit|lib|tools))?|assert(s|ions)?"
)
_ASSERTING_MACRO = re.compile(r"#\s*define\s+\w*(?i:assert|expect)")


class Halves(NamedTuple):
    """A changed file, with only a part of its edits."""

    with_old_helpers: bytes | None
    with_old_source: bytes | None


class Helpers:
    """Tells what only the tests used before the change."""

    def __init__(self, changed: Mapping[str, FileChange], services: Services, *, runs_doctests: bool) -> None:
        self._changed, self._services, self._runs_doctests = changed, services, runs_doctests

    def split(self, file: FileChange) -> Halves | None:
        """Tell the edits to a file's helpers from the rest. None if it has no such edits."""
        if file.is_new or not is_code(file.path):
            return None
        if self._is_named_for_tests(file.path) or self._only_asserts(file):
            return None if self._has_own_tests(file.path) else Halves(file.old, file.new)
        edited = list(self._edited_helpers(file))
        if self._runs_doctests:
            helpers = [range(before.start, before.stop) for before, _ in edited]
            for before, after in doctests.edited(*versions(file)):
                if not any(before.start in lines for lines in helpers):
                    edited.append((before, after))
        if not edited:
            return None
        old, new = _lines(file.old), _lines(file.new)
        return Halves(
            with_old_helpers=_replace(new, [(after, old[before]) for before, after in edited]),
            with_old_source=_replace(old, [(before, new[after]) for before, after in edited]),
        )

    def _edited_helpers(self, file: FileChange) -> Iterator[tuple[slice, slice]]:
        """The old and the new lines of each helper that changed."""
        old, new = (functions_in(source) for source in versions(file))
        old_lines, new_lines = _lines(file.old), _lines(file.new)
        for name in (name for name in old if old[name].asserts and name in new):
            before, after = old[name].lines, new[name].lines
            if old_lines[before] == new_lines[after]:
                continue
            rest = b"".join(old_lines[: before.start] + old_lines[before.stop :]).decode(errors="replace")
            if not _call_of(name).search(rest) and self._only_tests_call(name, file.path):
                yield before, after

    def _is_named_for_tests(self, path: str) -> bool:
        *folders, module = PurePosixPath(path).with_suffix("").parts
        homes = {name: "/".join([*folders[:depth], name, ""]) for depth, name in enumerate(folders)}
        if named_as_tests(self._services, [path]):  # and has been found to be source all the same
            return False
        if module not in ("test", "tests"):  # such as `rest_framework.test`, which is for its users' tests
            homes[module] = path
        for name, home in homes.items():
            if _FOR_TESTS.fullmatch(name) and not self._source_has(_import_of(name), outside=home):
                return True
        return False

    def _only_asserts(self, file: FileChange) -> bool:
        source = Source(file.path, file.old)
        if file.path.endswith((".h", ".hpp")) and _ASSERTING_MACRO.search(source.text):
            return not self._source_has(_import_of(PurePosixPath(file.path).name), outside=file.path)
        functions = functions_in(source)
        public = [name for name in functions if not name.rpartition(".")[2].startswith("_")]
        if not (public and all(functions[name].asserts for name in public)):
            return False
        return all(self._only_tests_call(name, file.path) for name in public)

    def _has_own_tests(self, path: str) -> bool:
        """A module that has a test file named after it is part of the product, as `click.testing` is."""
        module = re.escape(PurePosixPath(path).stem)
        named = re.compile(rf"(^|/)(test_{module}|{module}[._](test|spec))\.\w+$")
        files = (each for each in self._services.files() if named.search(each))
        return any(each not in self._changed or not self._changed[each].is_new for each in files)

    def _only_tests_call(self, function: str, home: str) -> bool:
        return not self._source_has(_call_of(function), outside=home)

    def _source_has(self, pattern: re.Pattern[str], *, outside: str) -> bool:
        return any(pattern.search(self._text(path)) for path in self._source if not path.startswith(outside))

    def _text(self, path: str) -> str:
        if path in self._changed:
            return Source(path, self._changed[path].old).text
        return Source.on_disk(self._services.root, path).text

    @functools.cached_property
    def _source(self) -> list[str]:
        code = set(filter(is_code, (*self._services.files(), *self._changed)))
        return sorted(code - test_paths(self._services, code))


def _import_of(module: str) -> re.Pattern[str]:
    return re.compile(rf"(?m)\b(import|from|require|include|use|using)\b.{{0,200}}\b{re.escape(module)}\b")


def _call_of(function: str) -> re.Pattern[str]:
    return re.compile(rf"\b{re.escape(function.rpartition('.')[2])}\s*\(")


def _lines(content: bytes | None) -> list[bytes]:
    return io.BytesIO(content or b"").readlines()


def _replace(lines: list[bytes], replacements: list[tuple[slice, list[bytes]]]) -> bytes:
    lines = list(lines)
    for place, new in sorted(replacements, key=lambda each: -each[0].start):
        lines[place] = [line if line.endswith(b"\n") else line + b"\n" for line in new]
    return b"".join(lines)
