"""A model whose work is accepted without proof is sent back once."""

import pytest
from support import FINISH, PYTEST, call, configure, ending, run, writes

OLD = "def fee(n):\n    return n\n"
NEW = "def fee(n):\n    if n < 5:\n        return 5\n    return n\n"
OLD_TESTS = "from fees import fee\n\n\ndef test_large():\n    assert fee(9) == 9\n"
TEST = "from fees import fee\n\n\ndef test_small():\n    assert fee(1) == {}\n"
WORK = [call("read_file", path="fees.py"), call("edit_file", path="fees.py", old=OLD, new=NEW), FINISH]


def adding(content):
    return call("create_file", path="test_small.py", content=content)


@pytest.fixture
def fees(project):
    project.write({"fees.py": OLD, "test_fees.py": OLD_TESTS})
    project.commit()
    configure(project, 'disable = ["guardians.bandit", "guardians.ruff"]')
    return project


def run_model(project, *flags):
    flags = "--model=openai:scripted", "--planner=direct", f"--check={PYTEST}", "--json", *flags
    return project.boundline("run", "The least fee is 5", *flags)


def test_it_hears_what_is_missing_and_its_test_proves_the_work(fees, model):
    model.replies = [*WORK, adding(TEST.format(5)), FINISH]

    result = run_model(fees)

    assert "No test fails without the change" in model.said(3)
    assert "No test runs `return 5`. (fees.py:3)" in model.said(3)
    assert ending(result) == (0, "completed", "proven")


@pytest.mark.parametrize(
    "round",
    [
        [adding(TEST.format(6)), FINISH],
        [adding(OLD_TESTS), FINISH],
        [adding(TEST.format(5)), call("give_up", reason="No.")],
        [adding(TEST.format(5)), call("run_command", command="touch asked")],
        [adding(TEST.format(5)), lambda handler: handler.send_error(401)],
    ],
    ids=["fails", "no-better", "gives-up", "asks", "pauses"],
)
def test_a_round_that_brings_nothing_is_discarded_and_the_earlier_result_completes(fees, model, round):
    model.replies = [*WORK, *round]

    result = run_model(fees)

    assert ending(result) == (0, "completed", "checked")
    assert result.json["changed"] == ["fees.py"]
    assert not (fees.root / "test_small.py").exists()
    assert len(model.requests) == 5


def test_to_delete_what_no_test_runs_is_no_improvement(fees, model):
    model.replies = [
        *WORK,
        call("edit_file", path="fees.py", old=NEW, new="def fee(n):\n    return +n\n"),
        FINISH,
    ]

    run_model(fees)

    assert fees.read("fees.py") == NEW


def test_with_no_attempt_left_it_is_not_asked_and_nothing_says_that_the_work_is_done(fees, model):
    model.replies = WORK.copy()

    result = run_model(fees, "--attempts=1")

    assert len(model.requests) == 3
    assert result.json["summary"].endswith("No test shows that the goal was met.")
    assert "done" not in result.json["why"]


def test_it_is_not_asked_where_the_check_names_no_tests(fees, model):
    model.replies = WORK.copy()

    flags = "--model=openai:scripted", "--planner=direct", "--check=python -c 'import fees'", "--json"
    result = fees.boundline("run", "The least fee is 5", *flags)

    assert "names no test" in result.json["summary"]
    assert len(model.requests) == 3


def test_a_command_is_not_asked(fees):
    result = run(fees, writes({"fees.py": NEW}), check=PYTEST, attempts=3)

    assert result.json["budget"]["attempts"]["spent"] == 1
