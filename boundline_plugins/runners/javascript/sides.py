"""Telling tests and the runners' settings from source."""

import json
import posixpath
import re
from typing import Any

_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_ALWAYS = re.compile(r"(^|/)__(tests|mocks|snapshots|fixtures)__/|\.snap(shot)?$")
_IF_A_SCRIPT = re.compile(
    r"(^|/)(tests?/|test[.-]|(vitest|jest)[.-]([\w-]+\.)*(config|setup|workspace|projects)\."
    r"|(vite|babel)\.config\.|\.(babel|mocha)rc\.|setup[._-]?([Tt]ests?|[Jj]est|[Vv]itest)\.|testSetup\.)"
    r"|[._-](test|spec)(-d)?\.\w+$"
)
_SECTIONS = ("scripts", "config", "jest", "vitest", "mocha", "ava", "tap", "c8", "nyc", "babel")


def is_test(path: str) -> bool:
    return bool(_ALWAYS.search(path) or (_SCRIPT.search(path) and _IF_A_SCRIPT.search(path)))


def graft(path: str, source: bytes, tests: bytes) -> bytes | None:
    """One `package.json` with the scripts and runner settings of another."""
    if posixpath.basename(path) != "package.json":
        return None
    package, donor = _parsed(source), _parsed(tests)
    if package is None or donor is None:
        return None
    if all(package.get(name) == donor.get(name) for name in _SECTIONS):
        return source
    kept = {name: value for name, value in package.items() if name not in _SECTIONS}
    grafted = kept | {name: donor[name] for name in _SECTIONS if name in donor}
    return tests if grafted == donor else f"{json.dumps(grafted, indent=2)}\n".encode()


def _parsed(manifest: bytes) -> dict[str, Any] | None:
    try:
        package = json.loads(manifest or b"{}")
    except (ValueError, RecursionError):
        return None
    return package if isinstance(package, dict) else None
