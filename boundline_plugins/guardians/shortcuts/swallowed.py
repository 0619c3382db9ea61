"""Errors that are caught, whatever they are, and then neither raised, logged nor used."""

from collections.abc import Iterator

from boundline_plugins._shared.source.files import Source
from boundline_plugins.guardians.shortcuts import swallowed_js, swallowed_python, swallowed_results
from boundline_plugins.guardians.shortcuts.records import Shortcut


def find(source: Source, is_test: bool) -> Iterator[Shortcut]:
    if is_test or "fuzz" in source.path:  # a failure that a test hides is for other guardians
        return
    if source.language == "python":
        yield from swallowed_python.find(source.tree)
    elif source.language == "js":
        yield from swallowed_js.find(source.syntax)
    elif source.language == "go":
        yield from swallowed_results.in_go(source.syntax)
    else:
        yield from swallowed_results.in_rust(source.syntax)
