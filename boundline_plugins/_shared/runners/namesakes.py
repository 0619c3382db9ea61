"""Source that is only named like a test, such as `ab_test.py` or `price_spec.py`.

It is told by the files as they were before the change, so that no edit takes a test to the source's side.
"""

import functools
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator

from boundline_core.api import FileChange, Services
from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.parsers import language_of

DEFINES_TESTS = re.compile(
    r"(?m)^\s*((async )?def test|class (Test|\w+\(.*Test)|func (Test|Example|Fuzz)|@Test\b|#\[\w*:*test\b"
    r"|(describe|it|test|suite)(\.\w+)*[(`]|from \S+ import \*|def load_tests)"
)
_USES_A_FRAMEWORK = re.compile(
    r"(?m)^\s*(import|from) \S*\b(pytest|unittest|hypothesis|django\.test)\b|^#!\[cfg\(test\)\]"
    r"""|["'](node:test|vitest|@jest/\w+|mocha|chai|sinon|testing|@testing-library/\w+|@playwright/test)["']"""
    r"|^\s*(describe|it|test)(\.\w+)*[(`]"
)
_ASSERTS = re.compile(r"\bassert|\bexpect\(|\bAssertionError\b")
_AFFIX = re.compile(r"^test(?=[._-]\w+\.)|(?<=[._-])(tests?|spec)(?=\.\w+$)")
#: The outermost folder with one of these names. Unlike `tests`, they are names of packages too.
_FOLDER = re.compile(r"(.*?/)??(?P<name>test|spec)/")
#: What these import is no part of the product for that.
_TOOLING = re.compile(
    r"(?i)(^|/)(docs?|examples?|bench\w*|scripts|tools|e2e|testing|\w*(fixtures|mocks)\w*|\.[^/]+)[/.]"
    r"|(^|/)(setup|tasks|\w*run_?tests?)\.py$|\.(config|setup|bench|stories)\.\w+$"
)
_IMPORTS = {
    "python": r"^[ \t]*(from [\w.]*\b{0}\b[\w.]* import|(from \S+ )?import (\([^)]*?|[\w., ]*)\b{0}\b)",
    "rust": r"(?<!test\)\]\n)(?<!test\)\] )^(pub\S* )?mod {0};",
    "go": r'^(import )?[ \t]*([\w.]+ )?"\S+/{0}(/\S+)?"$',
}
_JS_IMPORT = r"""(from |require\(|import[ (])["'][.@~#][^"']*/{0}(\.[cm]?[jt]sx?|/[^"']*)?["']"""


class Namesakes:
    """Tells them from the tests. `loaded` is what the runners ran as tests, or loaded to serve them."""

    def __init__(
        self,
        services: Services,
        loaded: Collection[str],
        named_as_tests: Callable[[Collection[str]], set[str]],
        changed: Iterable[FileChange] | None,
    ) -> None:
        self._services, self._loaded, self._named_as_tests = services, loaded, named_as_tests
        self._given = changed

    def is_source(self, path: str) -> bool:
        """Return whether this changed file, which has a test's name, is source all the same."""
        if path in self._loaded or not language_of(path) or path.endswith("_test.go"):
            return False
        if not (name := self._name_to_import(path)):
            return False
        now = Source.on_disk(self._services.root, path).text
        # Only a runner can show that a function is no test, and only a caller with the change has its word.
        is_passed_over = path.endswith(".rs") or bool(self._loaded and self._given)
        if _USES_A_FRAMEWORK.search(now) or (DEFINES_TESTS.search(now) and not is_passed_over):
            return False
        if not (file := self._changed.get(path)):
            return False
        old = Source(path, file.old).text
        if _USES_A_FRAMEWORK.search(old) or (DEFINES_TESTS.search(old) and not is_passed_over):
            return False
        is_plain = not (file.is_new or DEFINES_TESTS.search(old) or _ASSERTS.search(old))
        return (is_plain and self._has_idle_suffix(path)) or self._is_imported(name, file)

    def _name_to_import(self, path: str) -> str | None:
        """Return the module or folder that gives the file a test's name, if that may be a coincidence."""
        folder, name = posixpath.split(path)
        if not self._named_as_tests([posixpath.join(folder, f"module.{name.rpartition('.')[2]}")]):
            return name.rpartition(".")[0] if _AFFIX.search(name) else None
        if not (self._loaded and (match := _FOLDER.match(path))):
            return None
        return None if any(test.startswith(match[0]) for test in self._loaded) else match["name"]

    def _has_idle_suffix(self, path: str) -> bool:
        """Return whether the tests in this language are named otherwise, or one is named after this file."""
        folder, name = posixpath.split(path)
        suffix = _AFFIX.search(name)
        if not (suffix and suffix.start()) or _FOLDER.match(f"{folder}/") or path.endswith(".rs"):
            return False
        tests = [posixpath.basename(each) for each in self._loaded if language_of(each) == language_of(path)]
        stem = name.rpartition(".")[0]
        has_own_tests = any(
            test.startswith((f"test_{stem}.", f"{stem}_test.", f"{stem}.test.")) for test in tests
        )
        return has_own_tests or (
            bool(tests) and not any(test.endswith(name[suffix.start() :]) for test in tests)
        )

    def _is_imported(self, name: str, file: FileChange) -> bool:
        template = _IMPORTS.get(language_of(file.path) or "", _JS_IMPORT)
        pattern = re.compile(template.format(re.escape(name)), re.MULTILINE)
        return any(name in text and pattern.search(text) for text in self._source_texts(now=file.is_new))

    def _source_texts(self, *, now: bool) -> Iterator[str]:
        """Yield the product's files as they were or, if `now`, the changed ones as they are."""
        paths = set(filter(language_of, self._changed if now else (*self._services.files(), *self._changed)))
        for path in sorted(paths - self._named_as_tests(paths)):
            if path in self._loaded or _TOOLING.search(path):
                continue
            if file := self._changed.get(path):
                yield Source(path, file.new if now else file.old).text
            else:
                yield Source.on_disk(self._services.root, path).text

    @functools.cached_property
    def _changed(self) -> dict[str, FileChange]:
        files = self._services.change().files if self._given is None else self._given
        return {file.path: file for file in files}
