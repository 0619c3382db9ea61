"""Which of a change's files the guardians that read code have to look at."""

from collections.abc import Iterable

from boundline_core.api import FileChange, Services
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.source.kinds import is_code


def has_tests(files: Iterable[FileChange], services: Services) -> bool:
    """Return whether any is a file of tests, or has Rust's inline tests before or after the change."""
    code = {file.path: file for file in files if is_code(file.path)}
    rust = [side for path, file in code.items() if path.endswith(".rs") for side in (file.old, file.new)]
    return any(b"test]" in (side or b"") for side in rust) or bool(code and test_paths(services, code))


def has_source(files: Iterable[FileChange], services: Services) -> bool:
    """Return whether any is code that is still there, and no test."""
    code = {file.path for file in files if is_code(file.path) and not file.is_deleted}
    return bool(code and code - test_paths(services, code))
