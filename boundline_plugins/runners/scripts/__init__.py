"""Checks that other kinds of project declare: package scripts, Go, cargo and make.

They are only detected here. One that no other runner reports on is judged by its exit status.
"""

import json
import re
from pathlib import Path

from boundline_core.api import BoundlineError, Check, Detection, Runner, hookimpl
from boundline_plugins._shared.environments.documents import read_json, read_toml, value_at
from boundline_plugins._shared.environments.membership import node_workspace

_MANAGERS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_TOOLCHAINS = {"go.mod": ("Go", "go test ./..."), "Cargo.toml": ("Rust", "cargo test")}
_BARE_RUNNERS = {"vitest": "npx --no vitest run", "jest": "npx --no jest", "mocha": "npx --no mocha"}
_TEST_SIDE = re.compile(r"(^|/)(tests|__tests__)/|^(test|spec)/|[._](test|spec)\.\w+$|(^|/)test_[^/]+$")
#: Other ecosystems' layouts. In Python, such a name may be a package that the project ships.
_TEST_LAYOUTS = re.compile(
    r"""
    (^|/) (
        [Tt]ests? | (?i:unit_?tests?|test_?suite)
        | [^/]+ [._-] (?i:tests)  # Shop.Tests, integration-tests
        | [^/]+ Tests  # ShopTests, Shop.UnitTests
        | [^/]+ \. (Tests?|\w+Test|Specs?) (\.[^/]+)?  # Shop.Test, Shop.Tests.Unit
    ) /
    | (^|/) spec/ .* \.rb$
    | (Tests | _tests | _unittest) \.\w+$
    | ^t/ | (^|/) tests? \.(c|cc|cpp)$
    """,
    re.VERBOSE,
)


def is_test(path: str) -> bool:
    is_shipped = path.endswith(".py") or "/src/main/" in f"/{path}"
    return bool(_TEST_SIDE.search(path) or (_TEST_LAYOUTS.search(path) and not is_shipped))


def detect(root: Path) -> Detection | None:
    checks = {
        f"{language}, with {command}": Check(command=command)
        for manifest, (language, command) in _TOOLCHAINS.items()
        if (root / manifest).exists()
    }
    if "workspace" in read_toml(root / "Cargo.toml"):
        checks["Rust, with cargo test"] = Check(command="cargo test --workspace")
    checks |= _package_script(root)
    if not checks and _has_test_target(root / "Makefile") and not _is_python(root):
        checks["A Makefile with a test target"] = Check(command="make test")
    return Detection(summary="; ".join(checks), checks=tuple(checks.values())) if checks else None


def _has_test_target(makefile: Path) -> bool:
    return makefile.is_file() and bool(re.search(rb"(?m)^test\s*:", makefile.read_bytes()))


def _is_python(root: Path) -> bool:
    return any(root.glob("*.py")) or any(root.glob("test*/test*.py")) or (root / "pyproject.toml").exists()


def _package_script(root: Path) -> dict[str, Check]:
    manifest = root / "package.json"
    if not manifest.is_file():
        return {}
    try:
        package = json.loads(manifest.read_bytes())
    except ValueError as error:
        message = f"{manifest} is not valid JSON: {error}."
        raise BoundlineError(message, code="input_invalid", next_command="boundline init") from None
    scripts = _section(package, "scripts")
    if not scripts.get("test") or "no test specified" in str(scripts["test"]):
        return {
            f"JavaScript, with {name}": Check(command=command)
            for name, command in _BARE_RUNNERS.items()
            if name in _section(package, "devDependencies")
        }
    manager = _manager(node_workspace(root) or root)
    # A library's tests may import its build output, which would otherwise be stale.
    builds = "build" in scripts and ("main" in package or "exports" in package)
    command = "bun run test" if manager == "bun" else f"{manager} test"
    check = Check(command=command, prepare=f"{manager} run build" if builds else None)
    return {f"JavaScript, with a test script for {manager}": check}


def _manager(root: Path) -> str:
    named = str(value_at(read_json(root / "package.json"), "packageManager")).partition("@")[0]
    if named in ("npm", *_MANAGERS.values()):
        return named
    return next((name for lock, name in _MANAGERS.items() if (root / lock).exists()), "npm")


def _section(package: object, name: str) -> dict[str, object]:
    section = package.get(name) if isinstance(package, dict) else None
    return section if isinstance(section, dict) else {}


@hookimpl
def boundline_runners() -> list[Runner]:
    return [Runner(name="scripts", detect=detect, is_test=is_test, litter=("node_modules/",))]
