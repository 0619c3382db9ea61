"""What holds for any ballots, any findings and any diff."""

import random

import attrs
from hypothesis import given
from hypothesis import strategies as st

from boundline_core.api import Ballot, VoteRule
from boundline_plugins._shared.prompts.excerpts import Excerpt, Row
from boundline_plugins._shared.prompts.long_input import LEAST_ROOM, split
from boundline_plugins._shared.sessions.review_events import ReviewFinding
from boundline_plugins._shared.source.alignment import Aligner
from boundline_plugins.review.councils.findings import merge
from boundline_plugins.review.councils.voting import RULES, tally

WEIGHTS = st.integers(1, 5)
BALLOT = st.builds(Ballot, vote=st.sampled_from(["approve", "concern", "block", None]), weight=WEIGHTS)
BALLOTS = st.lists(BALLOT, min_size=1, max_size=7)
FIRST_SPEAKS = VoteRule(
    name="first", decide=lambda ballots: "accepted" if ballots[0].vote == "approve" else None
)
FAVOUR = ["rejected", None, "accepted"]  # an undecided vote may still pass, by the adjudicator


def favour(ballots, rule, veto):
    return FAVOUR.index(tally(ballots, rule, veto=veto).decision)


@given(BALLOTS, st.sampled_from([*RULES, FIRST_SPEAKS]), st.booleans(), st.data())
def test_the_order_of_the_ballots_never_matters(ballots, rule, veto, data):
    assert tally(data.draw(st.permutations(ballots)), rule, veto=veto) == tally(ballots, rule, veto=veto)


@given(BALLOTS, st.sampled_from(RULES), st.booleans(), WEIGHTS)
def test_a_block_never_helps_a_change_pass(ballots, rule, veto, weight):
    before = favour(ballots, rule, veto)
    assert favour([*ballots, Ballot(vote="block", weight=weight)], rule, veto) <= before
    assert favour([attrs.evolve(ballots[0], vote="block"), *ballots[1:]], rule, veto) <= before


@given(BALLOTS)
def test_no_rule_accepts_what_nobody_approves(ballots):
    decision = tally(ballots, VoteRule(name="lax", decide=lambda _: "accepted"), veto=False).decision
    assert (decision == "accepted") == any(ballot.vote == "approve" for ballot in ballots)


POINT = st.builds(
    ReviewFinding,
    severity=st.sampled_from(["blocker", "warning"]),
    message=st.lists(st.sampled_from(["floats", "lose", "precision", "empty", "input"]), min_size=1).map(
        " ".join
    ),
    path=st.sampled_from(["a.py", "b.py", None]),
    line=st.none() | st.integers(1, 12),
    reviewers=st.tuples(st.sampled_from("xyz")),
)


@given(st.lists(POINT, max_size=8), st.data())
def test_merging_loses_no_reviewer_and_no_blocker_in_any_order(points, data):
    kept = merge(points)
    assert merge(data.draw(st.permutations(points))) == kept
    for point in points:
        heirs = [each for each in kept if each.path == point.path and point.reviewers[0] in each.reviewers]
        assert any(each.severity in ("blocker", point.severity) for each in heirs)


@given(st.lists(st.lists(st.integers(0, 1000), max_size=8), max_size=6), st.integers(LEAST_ROOM, 6000))
def test_parts_fit_and_hold_every_row_once(widths, room):
    rest = whole = [
        Excerpt(f"f{number}", "new file", [Row(n, "+", "x" * width) for n, width in enumerate(rows, 1)])
        for number, rows in enumerate(widths)
    ]
    read = []
    while rest:
        part, rest = split(rest, room)
        assert 0 < sum(len(str(each)) for each in part) <= room + 10
        read += part
    assert [(e.path, row) for e in read for row in e.rows] == [(e.path, row) for e in whole for row in e.rows]
    assert {each.path for each in read} == {each.path for each in whole}


@given(st.integers(0, 2**32), st.sampled_from([3, 50, 10**9]), st.integers(0, 40))
def test_an_alignment_of_long_files_rebuilds_the_new_one(seed, kinds, edits):
    chance = random.Random(seed)
    old = [str(chance.randrange(kinds)) for _ in range(800)]
    new = list(old)
    for _ in range(edits):
        at = chance.randrange(len(new))
        new[at : at + chance.randrange(3)] = ["edited"] * chance.randrange(3)
    steps = Aligner(old, new).get_opcodes()
    assert [line for tag, a, b, c, d in steps for line in (old[a:b] if tag == "equal" else new[c:d])] == new
    if kinds > 800:
        assert sum(d - c for tag, _, _, c, d in steps if tag != "equal") <= 2 * edits
