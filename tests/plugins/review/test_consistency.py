"""Which of several tries `bounded_self_consistency` keeps. test_profiles.py has it in whole runs."""

import pytest
from judged import Surroundings, file_change
from support import BROKEN, FIXED

from boundline_core.api import Finding, Outcome, Patch, Settings
from boundline_plugins.review.consistency import choose_patch

WRONG = "def double(n):\n    return n * 3\n"
SUM = "def double(n):\n    return n + n\n"
LONG = "def double(n):\n    twice = n * 2\n    return twice\n"
LONG_TOO = "def double(n):\n    twice = n*2  # the same, with a comment\n    return twice\n"


def choose(root, path, versions):
    """The checks reject WRONG, and prove all else."""
    patches = (
        Patch(
            number=number,
            outcome=Outcome(),
            files=(file_change(path, BROKEN, text),),
            findings=(Finding(message="It fails."),) if text == WRONG else (),
            proof="proven",
        )
        for number, text in enumerate(versions, 1)
    )
    services = Surroundings(root)
    services.settings = Settings()
    return choose_patch(patches, services)


@pytest.mark.parametrize(
    ("versions", "kept", "expected", "tries"),
    [
        ([WRONG, LONG, WRONG], 2, ("selected", "medium", "none"), 3),
        ([FIXED, LONG, LONG_TOO], 2, ("converged", "high", "none"), 3),
        ([LONG, SUM, FIXED], 2, ("disagreed", "low", "warn"), 3),
        ([FIXED, FIXED, SUM], 1, ("converged", "high", "none"), 3),
        ([WRONG, WRONG, WRONG], 1, ("rejected", "low", "return"), 3),
    ],
    ids=[
        "the checks choose",
        "then agreement",
        "then the smallest",
        "a majority agrees",
        "none passes",
    ],
)
def test_the_choice_among_patches(tmp_path, versions, kept, expected, tries):
    patch, opinion = choose(tmp_path, "calc.py", versions)
    assert (patch.number, len(opinion.basis)) == (kept, tries)
    assert (opinion.outcome, opinion.confidence, opinion.admission) == expected


def test_indentation_counts_against_agreement_outside_python(tmp_path):
    _, opinion = choose(tmp_path, "ci.yml", ["a:\n  b: 1\n  c: 2\n", "a:\n  b: 1\nc: 2\n"])
    assert opinion.outcome == "disagreed"
