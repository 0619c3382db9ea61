"""Tests that cannot fail, unless the code that they call raises an error."""

from collections.abc import Iterator

from boundline_plugins._shared.source.files import Source
from boundline_plugins.guardians.shortcuts import hollow_python, hollow_syntax
from boundline_plugins.guardians.shortcuts.records import Shortcut


def find(source: Source, is_test: bool) -> Iterator[Shortcut]:
    if not (is_test or source.language == "rust"):  # whose tests may lie in any file
        return
    is_python = source.language == "python"
    tests = hollow_python.tests(source.tree) if is_python else hollow_syntax.tests(source.syntax)
    for name, line, flaws in tests:
        if all(flaws):
            reason = flaws[0] if flaws else "asserts nothing"
            yield Shortcut(line, f"The test {name[:100]} {reason}.", "Assert what the code should give.")
