"""What the checks' reports say of the changed statements, put together."""

import re
from collections.abc import Iterable

from boundline_core.api import Change, Check, CheckResult, Checks, Services, Statement
from boundline_plugins._shared.runners.queries import test_paths

#: Where two checks differ, the later of these stands.
_STATES = ("not-executed", "unmeasured", "not-pinned", "unneeded", "executed", "pinned")
_TOOLING = re.compile(
    r"(^|/)(docs?|examples?|samples?|demos?|scripts?|bench(es|marks?)?|tools|ci|migrations|\.\w+)/"
    r"|(^|/)(setup|noxfile|toxfile|tasks|fabfile|manage|hatch_build)\.py$"
    r"|(^|/)(build\.rs|[^/]+\.config\.[cm]?[jt]s|\.\w+rc\.[cm]?js)$"
)

Place = tuple[str, int, int]


def place_of(statement: Statement) -> Place:
    return statement.path, statement.line, statement.column


def passing_results(change: Change, services: Services) -> dict[Check, CheckResult]:
    """Return the results on which the `checks` guardian has accepted this tree."""
    runner = services.get(Checks)
    return {
        check: result for check in services.settings.checks if (result := runner.recorded(check, change.tree))
    }


def reported(result: CheckResult) -> tuple[Statement, ...]:
    return result.report.statements if result.report else ()


def combined(statements: Iterable[Statement], change: Change, services: Services) -> list[Statement]:
    """Return each statement once, in the order of the source.

    What serves the tests is left out, and so is a project's tooling unless they run it.
    """
    best: dict[Place, Statement] = {}
    for statement in sorted(statements, key=lambda each: _STATES.index(each.state)):
        best[place_of(statement)] = statement
    paths = {file.path for file in change.files}
    run = {each.path for each in best.values() if each.state not in ("not-executed", "unmeasured")}
    paths -= test_paths(services, paths) | {path for path in paths - run if _TOOLING.search(path)}
    return [best[place] for place in sorted(best) if place[0] in paths]
