"""How long a run of a few tests may take. On other source, a test can hang."""

import math
from collections.abc import Sequence

from boundline_core.api import CheckRan, TestResult

_PATIENCE = 3
_SPARE_SECONDS = 20
_SPARE_SECONDS_FOR_A_BUILD = 300
_MOST_NAMED = 200  # for more, a runner may run every test


def time_for(tests: Sequence[TestResult], whole_runs: Sequence[CheckRan], *, in_copy: bool) -> float:
    """Return a limit in seconds, from what these tests and the runner's start took in the whole runs."""
    wanted, usual = {test.id for test in tests}, []
    for ran in whole_runs:
        result = ran.result
        can_narrow = result.report and not result.report.fallback and len(tests) <= _MOST_NAMED
        named = sum(test.seconds for test in result.tests if test.id in wanted)
        total = sum(test.seconds for test in result.tests)
        # Where tests overlap, there is no telling how much of the run was its start or a build.
        usual.append(
            result.seconds - (total - named) if can_narrow and total <= result.seconds else result.seconds
        )
    is_built = any(ran.in_copy == in_copy and not ran.is_remembered for ran in whole_runs)
    spare = _SPARE_SECONDS if is_built else _SPARE_SECONDS_FOR_A_BUILD
    return spare + _PATIENCE * max(usual, default=math.inf)
