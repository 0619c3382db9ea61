"""How often a run examines every file, which on a large tree is most of its cost."""

import functools

from faults import count_scans
from support import FIX, GREP, ending

WRITING_GUARDIAN = """
from boundline_core.api import Finding, Guardian, hookimpl

def check(change, services):
    (services.root / "note.txt").write_text("")
    is_seen = "note.txt" in services.files()
    (services.root / "note.txt").unlink()
    if not is_seen:
        yield Finding(message="The listing is stale.")

@hookimpl
def boundline_guardians():
    return [Guardian(name="writing", check=check, after=("checks",), slow=True)]
"""


def test_the_guardians_and_the_checks_share_their_scans(calc):
    tally, flags = calc.home / "tally", [calc.worker(FIX), f"--check={GREP}"]

    result = calc.boundline("run", "Fix it", *flags, "--json", prepare=functools.partial(count_scans, tally))

    assert ending(result) == (0, "completed", "checked")
    assert len(tally.read_text()) <= 20


def test_a_guardian_from_another_package_sees_what_it_has_written_without_an_effect(calc):
    calc.install("writing", WRITING_GUARDIAN, "guardians.writing")
    calc.write({".boundline/config.toml": 'guardians = ["writing"]'})

    result = calc.boundline("run", "Fix it", calc.worker(FIX), f"--check={GREP}", "--json")

    assert ending(result) == (0, "completed", "checked")
