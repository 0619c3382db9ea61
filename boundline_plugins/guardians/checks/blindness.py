"""Controls for a pass in a copy. A check that is blind to the copy tests the user's unchanged folder."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from boundline_core.api import Change, Check, CheckRan, CheckResult, Checks, Finding, Services
from boundline_plugins._shared.source.kinds import is_code
from boundline_plugins.guardians.checks.comparison import Comparison
from boundline_plugins.guardians.checks.runs import in_session
from boundline_plugins.guardians.checks.service import identity
from boundline_plugins.guardians.checks.sides import Sides, called_scripts

SEE_THE_COPY = "Have the check test the folder that it is started in."
_BROKEN = b"}{ )( Boundline broke this file in a copy, to see whether the check notices.\n"
_NOTICE = "Breaking the code, to see if the check notices."
_ENTERS_A_CONTAINER = re.compile(r"\b(docker|podman|kubectl|nerdctl)\b[^;&|]*\sexec\s")


def has_seen_copy(compared: Comparison, services: Services) -> bool:
    """Return whether a runner saw the copy's source load, or the outcome there differed between two trees."""
    now, wanted = compared.now, identity(compared.check)
    results = [compared.before] if compared.baseline.in_copy else []
    if any(map(_ran_source, [*results, now] if services.in_copy else results)):
        return True

    outcomes = _outcomes(now)
    flaky = dict.fromkeys(compared.baseline.flaky, "passed")
    latest = {result.tree: _outcomes(result) | flaky for result in results}
    for ran in CheckRan.among(services.events_after(compared.baseline.comparable_after)):
        if ran.check != wanted or not ran.in_copy:
            continue
        if _ran_source(ran.result):
            return True
        if ran.partial:  # a failure that did not repeat is no difference
            repeated = {test.id: test.outcome for test in ran.result.tests}
            latest[ran.tree] = latest.get(ran.tree, outcomes) | repeated
        else:
            latest[ran.tree] = _outcomes(ran.result)
    return any(_differ(other, outcomes) for tree, other in latest.items() if tree != now.tree)


def blind_checks(compared: Sequence[Comparison], change: Change, services: Services) -> list[Comparison]:
    """Return the checks that notice no broken code in the copy. Only those that are in doubt are run."""
    doubtful = [each for each in compared if not has_seen_copy(each, services)]
    if not doubtful:
        return []
    code = _code(services)
    changed = code.intersection(file.path for file in change.files)
    doubtful = _not_noticing(doubtful, changed, services)
    return doubtful if changed == code else _not_noticing(doubtful, code, services)


def blind_to_a_branch(
    compared: Sequence[Comparison], change: Change, sides: Sides, services: Services
) -> list[Comparison]:
    """Return the checks that do not judge a branch. If one sees its source, others may have their own."""
    source = [path for path in sides.old_source if not sides.files[path].is_deleted]
    if source and not any(has_seen_copy(each, services) for each in compared):
        unnoticed = _not_noticing(compared, source, services)
        if len(unnoticed) == len(compared):
            return unnoticed
    return blind_checks(compared, change, services)


def tests_the_workspace(check: Check, result: CheckResult, services: Services) -> bool:
    """Return whether a check leads to the user's folder, and ends the same with the copy's code broken."""
    if not (_leads_to_workspace(result, services) and (result.tests or result.output.strip())):
        return False
    if not (code := _code(services)):
        return False
    with services.effects.trial(dict.fromkeys(code, _BROKEN), _NOTICE):
        broken = services.get(Checks).run(check)
    return _said(broken) == _said(result)


def unexplained_failure(compared: Comparison, change: Change, services: Services) -> Iterator[Finding]:
    """Warn that a check which fails just as before may never have seen the work."""
    now = compared.now
    if not (services.in_copy and change.files) or now.passed or _said(now) != _said(compared.before):
        return
    if (now.tests or _leads_to_workspace(now, services)) and not has_seen_copy(compared, services):
        fix = "If it tests the project's own folder, by its path, a container or a running server, "
        if in_session(services):
            fix += "no edit here can pass. That takes `land --unverified` and `run --in-place`."
        else:
            fix += "make it test the folder that it is started in."
        yield Finding(
            severity="warning",
            message=f"`{now.command}` fails just as before, and nothing shows that it saw the checkout.",
            fix=fix,
            command=now.command,
            rule="blind-check",
        )


def _not_noticing(
    compared: Sequence[Comparison], paths: Collection[str], services: Services
) -> list[Comparison]:
    """Break these files in the copy, and return the checks that end as they did."""
    if not (compared and paths):
        return list(compared)
    unnoticed = []
    with services.effects.trial(dict.fromkeys(paths, _BROKEN), _NOTICE):
        for each in compared:
            broken = services.get(Checks).run(each.check)
            if not _differ(_outcomes(broken), _outcomes(each.now)):
                unnoticed.append(each)
    return unnoticed


def _code(services: Services) -> set[str]:
    """Return the tree's code, less the scripts that start a check, which any check would miss."""
    return set(filter(is_code, services.files())) - called_scripts({}, services)


def _leads_to_workspace(result: CheckResult, services: Services) -> bool:
    if _ran_source(result):
        return False
    workspace = re.compile(rf"(?<![\w.-]){re.escape(str(services.workspace))}(?![\w.-])")
    return bool(_ENTERS_A_CONTAINER.search(result.command) or workspace.search(result.command))


def _ran_source(result: CheckResult) -> bool:
    return bool(result.report and result.report.ran_source)


def _outcomes(result: CheckResult) -> dict[str, str]:
    """Return each test's outcome. A check that names none is one test."""
    outcomes: dict[str, str] = {test.id: test.outcome for test in result.tests}
    return outcomes or {"": f"exit {result.exit_code}"}


def _differ(one: dict[str, str], other: dict[str, str]) -> bool:
    return _without_parameters(one.items()) != _without_parameters(other.items())


def _without_parameters(outcomes: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
    return {(id.partition("[")[0], outcome) for id, outcome in outcomes}


def _said(result: CheckResult) -> object:
    """Return all that a result tells, apart from numbers such as times."""
    return _outcomes(result), "" if result.tests else re.sub(r"[\d.]+", "", result.output)
