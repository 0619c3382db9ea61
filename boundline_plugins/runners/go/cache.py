"""When Go may give a package's result from its test cache.

Go knows a result by the test's program and flags, and by the variables and the module's files that it read
once it had begun. The salt stands for what else is known to matter, and keeps out the results of `go test`
as anybody else runs it. The shim sees to packages that reach beyond their process.
"""

import contextlib
import datetime
import os
import posixpath
import re
import zlib
from collections.abc import Collection

from boundline_core.api import Invocation, status_of
from boundline_plugins._shared.runners.fingerprint import ignored_files

_GO = r"""(\w+=[^\s;&|`$()<>]*\s+)*go\s+(test|vet|build)\b[^;&|`$()<>\n]*"""
_ONLY_GO = re.compile(rf"{_GO}(&&\s*{_GO})*")  # nothing else may have made what the tests read
_NOT_COMPILED = re.compile(r"(^|/)(testdata/|[._])")
_SHELLS_OWN = ("_", "OLDPWD", "PWD", "SHLVL")


def salt(invocation: Invocation) -> int | None:
    """Return a number that changes with anything but the module's code, or None if every test must run."""
    check, root = invocation.check, invocation.root
    if invocation.only or check.prepare or not _ONLY_GO.fullmatch(check.command):
        return None
    folders = {posixpath.dirname(path) for path in invocation.files}
    modules = {folder: _module_of(folder, invocation.files) for folder in (*folders, check.cwd)}
    variables = sorted(item for item in os.environ.items() if item[0] not in _SHELLS_OWN)
    facts: list[object] = [datetime.date.today(), check, variables]
    for path in sorted(invocation.files):
        is_code = path.endswith(".go") and not _NOT_COMPILED.search(path)
        if not (is_code and modules[posixpath.dirname(path)] == modules[check.cwd]):
            with contextlib.suppress(OSError):
                facts.append((path, status_of((root / path).stat())))
    facts += sorted((path, status_of(status)) for path, status in ignored_files(root))  # as `.env`
    return zlib.crc32(ascii(facts).encode())


def _module_of(folder: str, files: Collection[str]) -> str:
    """Return the nearest folder that has a `go.mod`, or else the workspace."""
    while folder and f"{folder}/go.mod" not in files:
        folder = posixpath.dirname(folder)
    return folder
