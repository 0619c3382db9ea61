"""The checks of projects in languages other than Python.

They are only detected here. One that no other runner reports on is judged by its exit status.
"""

import re
from pathlib import Path

from boundline_core.api import Check, Detection, Runner, hookimpl
from boundline_plugins._shared.runners.declared.scripts import is_no_check, recipe
from boundline_plugins.runners.scripts import cmake, toolchains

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
    from boundline_plugins.runners.scripts import jvm, node

    finders = (
        *(toolchains.go, toolchains.cargo, node.find, cmake.find, jvm.find),
        *(toolchains.rspec, toolchains.phpunit, toolchains.dotnet),
    )
    found = [detection for find in finders if (detection := find(root))]
    if not found:
        return None if _is_python(root) else _test_recipe(root)
    checks = tuple(check for detection in found for check in detection.checks)
    return Detection(summary="; ".join(detection.summary for detection in found), checks=checks)


def _test_recipe(root: Path) -> Detection | None:
    for tool in ("make", "just"):
        lines = recipe(root, tool, "test")
        if lines is not None and not any(is_no_check(line.text) for line in lines):
            summary = f"A {'Makefile' if tool == 'make' else 'justfile'} with a test target"
            return Detection(summary=summary, checks=(Check(command=f"{tool} test"),))
    return None


def _is_python(root: Path) -> bool:
    return any(root.glob("*.py")) or any(root.glob("test*/test*.py")) or (root / "pyproject.toml").exists()


@hookimpl
def boundline_runners() -> list[Runner]:
    litter = ("node_modules/", f"{cmake.OWN_BUILD}/", f"{toolchains.PHPUNIT_CACHE}/", ".phpunit.result.cache")
    return [Runner(name="scripts", detect=detect, is_test=is_test, litter=litter)]
