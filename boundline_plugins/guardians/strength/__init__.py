"""The `strength` guardian: which changed statements the tests execute, and in which they notice a fault."""

from collections.abc import Iterator

import attrs

from boundline_core.api import Change, CheckResult, Finding, Guardian, Measurement, Services, hookimpl
from boundline_plugins.guardians.strength import findings, trials
from boundline_plugins.guardians.strength.extent import extent
from boundline_plugins.guardians.strength.statements import combined, passing_results, reported

_LEAST_SECONDS, _SHARE, _SHARE_FOR_A_RUN = 10, 0.5, 3


@attrs.frozen(kw_only=True)
class Options:
    #: For trials. By default, it follows from what the checks took.
    seconds: float | None = attrs.field(
        default=None, validator=attrs.validators.optional(attrs.validators.ge(0))
    )


def judge(change: Change, services: Services) -> Iterator[Finding | Measurement]:
    proofs = {item.proof for item in change.evidence}
    if not change.final or not proofs or "unverified" in proofs:
        return
    results = passing_results(change, services)
    is_gate = services.settings.require == "pinned"
    seconds = services.options.seconds
    if seconds is None and is_gate:
        seconds = sum(check.timeout for check in results)
    elif seconds is None:
        seconds = max(_LEAST_SECONDS, sum(map(_share_of, results.values())))

    statements = combined(trials.settled(change, results, seconds, services), change, services)
    if not statements:
        return
    yield from findings.weaknesses(statements, change)
    yield from findings.skipped(statements, is_gate=is_gate)
    yield extent(statements)


def _share_of(result: CheckResult) -> float:
    """Return the time that a check earns. One that could not be watched has to be built and run again."""
    needs_run = any(each.pending and each.state == "unmeasured" for each in reported(result))
    return result.seconds * (_SHARE_FOR_A_RUN if needs_run else _SHARE)


def applies(change: Change, services: Services) -> bool:
    """It has measured a proven change even if that has no statement, which `--require pinned` relies on."""
    return change.final and any(item.proof == "proven" for item in change.evidence)


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [
        Guardian(name="strength", check=judge, after=("checks",), slow=True, options=Options, applies=applies)
    ]
