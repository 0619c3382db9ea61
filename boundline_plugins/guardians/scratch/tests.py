"""New tests that lie at the root of a project, where none of its checks looks."""

from collections.abc import Collection

from boundline_core.api import Change, Checks, Services
from boundline_plugins._shared.source.parsers import language_of


def stray_tests(new_tests: Collection[str], change: Change, services: Services) -> list[str]:
    """Only the reports of the checks can tell, so without those there are none."""
    at_root = [path for path in new_tests if "/" not in path and language_of(path) in ("python", "js")]
    at_root = [path for path in at_root if path.startswith("test") or ".test." in path or "_test." in path]
    if not at_root:
        return []
    results = [services.get(Checks).recorded(check, change.tree) for check in services.settings.checks]
    reports = [result.report for result in results if result and result.report]
    ran = {test.path for report in reports for test in report.tests if test.path}
    languages = set(map(language_of, ran))
    known = ran.union(*(report.support for report in reports))
    return sorted(path for path in at_root if path not in known and language_of(path) in languages)
