"""When a remembered baseline is no longer good enough, and a real one is taken after all."""

from boundline_core.api import Change, Checks, EffectError, Services
from boundline_plugins._shared.runners.results import ids
from boundline_plugins.guardians.checks.affected import affected_tests
from boundline_plugins.guardians.checks.comparison import Comparison, failing_tests
from boundline_plugins.guardians.checks.expected_tests import expected_tests, not_run
from boundline_plugins.guardians.checks.no_copy import cause_of_no_copy
from boundline_plugins.guardians.checks.runs import rerun
from boundline_plugins.guardians.checks.sides import Sides


def is_in_doubt(compared: Comparison, change: Change, sides: Sides, services: Services) -> bool:
    """Return whether something that no fingerprint shows, such as a service, may have changed since.

    Nothing is held against the work on the word of an earlier command: what does not pass now must still
    end on the original files as it did then.
    """
    before, now = compared.before, compared.now
    if not compared.baseline.is_remembered:
        return False
    if sides.old_tests and not sides.old_source and affected_tests(compared, sides, (), services) != []:
        return True  # the baseline is then the only run of the old tests
    if services.settings.needs_proof and not sides.old_tests:
        return True  # only a test that fails there can give the proof
    if not now.report or now.report.fault:
        return not now.passed or bool(before.report)
    suspects = not_run(expected_tests(before), [test for test in now.tests if not test.failing], before)
    if not (suspects or now.passed or failing_tests(now)):
        return True
    skipped = [test for test in before.tests if test.outcome == "skipped" and sides.old_source]
    still_skipped = set(ids(now, "skipped"))
    suspects += [test for test in skipped if test.id in still_skipped]
    if not suspects:
        return False
    original = {file.path: file.old for file in change.files}
    try:
        with services.effects.trial(original, "Trying what does not pass on the original files."):
            results = rerun(compared.check, suspects, services.get(Checks))
    except EffectError as error:
        return bool(cause_of_no_copy(error))
    return any(test.id not in results or results[test.id].outcome != test.outcome for test in suspects)
