"""Bringing what the checks generate up to date, after other files were tried in place."""

import re
from collections.abc import Sequence

from boundline_core.api import Change, Check, Checks, Services, TestResult
from boundline_plugins._shared.runners.environment import project_variables
from boundline_plugins._shared.runners.queries import ask_runners
from boundline_plugins.guardians.checks.baseline import in_session
from boundline_plugins.guardians.checks.comparison import Comparison
from boundline_plugins.guardians.checks.service import drop_caches


def rebuild(change: Change, tried: Sequence[tuple[Comparison, list[TestResult]]], services: Services) -> None:
    """Repeat the builds. `tried` holds the tests that last ran on the original files."""
    if not in_session(services):  # the trials ran in a copy
        return
    drop_caches(services, services.files())
    tests = {each.check: tests for each, tests in tried}
    for check in services.settings.checks:
        if services.change().tree != change.tree:
            services.get(Checks).run(check)
        elif check in tests and _may_build(check, services):
            services.get(Checks).run(check, only=tests[check][:1])
        elif check.prepare:
            services.effects.run(
                check.prepare,
                env=project_variables(services.root, check.prepare),
                timeout=check.timeout,
                on_resume="rerun",
                pass_env=check.pass_env,
            )


def _may_build(check: Check, services: Services) -> bool:
    """Whether the command is more than a call of a test runner, as `make test` and `tsc && jest` are."""
    is_runner = any(ask_runners(services, lambda runner: runner.recognises(check.command)))
    return not is_runner or bool(re.search(r"[;&\n]", check.command))
