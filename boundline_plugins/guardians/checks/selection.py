"""Which checks a change calls for."""

import functools
import posixpath
import re

from boundline_core.api import Change, Check, Services
from boundline_plugins._shared.rule_files import Paths


def called_for(change: Change, services: Services) -> list[Check]:
    """Return the checks that judge this change.

    One with `paths` is left out if the change touches none of them. A file that no check's `paths`
    match, such as a shared lock file, may matter to any.
    """
    checks = list(services.settings.checks)
    changed = {file.path for file in change.files}.difference(change.paperwork)
    touched = {check: set(filter(paths_of(check).__contains__, changed)) for check in checks if check.paths}
    if not changed or changed.difference(*touched.values()):
        return checks
    named = change.step and change.step.check
    return [check for check in checks if not check.paths or touched[check] or check.line == named]


def expected_to_be_called(services: Services) -> list[Check]:
    """Return the checks that are worth a baseline before any work. The others get theirs if it is needed.

    Those are the ones without `paths`, and those whose folder the goal names.
    """
    checks = services.settings.checks
    words = set(re.findall(r"[\w-]+", (services.goal or "").lower()))
    if len(checks) == 1:
        return list(checks)
    return [check for check in checks if not check.paths or posixpath.basename(check.cwd).lower() in words]


@functools.cache
def paths_of(check: Check) -> Paths:
    return Paths.of(pattern.replace("\\", "/") for pattern in check.paths)
