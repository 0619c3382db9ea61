import json

from support import (
    EDIT,
    FINISH,
    FIXED,
    GREP,
    PYTEST,
    TESTS,
    UNITTEST,
    call,
    ending,
    events,
    messages,
    writes,
)

NEW_TESTS = f"""{TESTS.replace("import double", "import double, halve")}
    def test_halve(self):
        self.assertEqual(halve(10), 5)
"""
HALVE = "test_calc.DoubleTest.test_halve"


def plan(*steps):
    return call("submit_plan", steps=list(steps))


def test_a_model_written_tests_first_plan_is_proven_retrying_only_the_second_step(project, model):
    project.write({"calc.py": FIXED, "test_calc.py": TESTS})
    model.replies = [
        plan(
            {"intent": "Write a test for halve()", "files": ["test_calc.py"], "check": None},
            {"intent": "Write halve()", "files": ["calc.py"], "tests": [HALVE]},
            {"intent": "Document it", "files": ["README.md"], "check": UNITTEST},
        ),
        [call("edit_file", path="test_calc.py", old=TESTS, new=NEW_TESTS), FINISH],
        [
            call(
                "edit_file",
                path="calc.py",
                old="def double",
                new="def halve(n):\n    return n - 2\n\n\ndef double",
            ),
            FINISH,
        ],
        [call("edit_file", path="calc.py", old="n - 2", new="n / 2"), FINISH],
        [call("create_file", path="README.md", content="halve() halves.\n"), FINISH],
    ]
    result = project.boundline("run", "Add halve()", "--model=openai:scripted", "--require=proven", "--json")

    assert ending(result) == (0, "completed", "proven")
    assert result.json["proven_by"] == [HALVE]
    assert [step["attempts"] for step in result.json["steps"]] == [1, 2, 1]
    assert "8 != 5" in model.said(3)
    assert "Do step 2 now" in model.said(3)
    assert "not accepted" not in model.said(4)


def test_a_step_may_not_break_what_passed_before_it(calc):
    calc.write({"plan.toml": 'steps = ["Refactor", "Fix"]'})
    calc.boundline("init")
    calc.boundline("goal", "Fix")
    calc.boundline(
        "plan", "--from=plan.toml", calc.worker(writes({"calc.py": "def double(n):\n    return 0\n"}))
    )
    result = calc.boundline("run", "--attempts=1", "--json")
    assert [step["outcome"] for step in result.json["steps"]] == ["rejected", "pending"]
    assert messages(result) == "test_calc.DoubleTest.test_two fails."


def test_a_bad_plan_is_repaired_and_a_model_cannot_invent_a_check(calc, model):
    model.replies = [
        plan({"intent": "Fix", "check": "touch invented"}),
        plan({"intent": "Fix", "files": ["../elsewhere"]}),
        f"Here it is:\n```json\n{json.dumps({'steps': [{'intent': 'Fix', 'check': GREP}]})}\n```",
        [EDIT, FINISH],
    ]
    assert calc.boundline("run", "Fix", "--model=openai:scripted", f"--check={GREP}").exit_code == 0
    assert "$.steps[0].check" in model.last_said(1)
    assert "$.steps[0].files[0]: '../elsewhere' is not allowed. It must be a path inside" in model.last_said(
        2
    )
    assert not (calc.root / "invented").exists()


def test_the_repair_is_bounded_and_the_next_plan_asks_afresh(calc, model):
    model.replies = [
        "I would rather not.",
        plan(),
        plan(*[{"intent": "Fix"}] * 9),
        plan({"intent": "At last"}),
    ]
    calc.boundline("init", f"--check={GREP}")
    calc.boundline("goal", "Fix")
    result = calc.boundline("plan", "--model=openai:scripted", "--json")
    assert (*ending(result), len(model.requests)) == (1, "failed", "plan_invalid", 3)
    assert result.json["next_command"] == "boundline plan --planner direct"
    assert "1. At last" in calc.boundline("plan").stdout
    assert len(events(calc, "baseline")) == 1


def test_a_plan_may_name_a_test_loosely(calc, model):
    model.replies = [plan({"intent": "Fix", "tests": ["test_calc.py::test_five"]}), [EDIT, FINISH]]
    assert calc.boundline("run", "Fix", "--model=openai:scripted", "--attempts=1").exit_code == 0


def test_a_tests_first_step_is_allowed_under_a_check_that_names_no_tests(project):
    project.write({"plan.toml": 'steps = ["Refactor", "Add a test", "Implement"]', "tests/run.sh": "true"})
    steps = [writes({"app": "old"}), writes({"tests/run.sh": "grep new app"}), writes({"app": "new"})]
    worker = project.worker(f"import os\nexec({steps!r}[int(os.environ['BOUNDLINE_STEP']) - 1])")
    project.boundline("init", "--check=sh tests/run.sh")
    project.boundline("goal", "Renew")
    project.boundline("plan", "--from=plan.toml")
    assert ending(project.boundline("run", worker, "--attempts=1", "--json")) == (0, "completed", "checked")


def test_a_steps_own_check_must_run_a_test(calc):
    calc.write({"plan.toml": f'steps = [{{intent = "Fix", check = "{PYTEST} -k nothing"}}]'})
    calc.boundline("init")
    calc.boundline("goal", "Fix")
    calc.boundline("plan", "--from=plan.toml", calc.worker(writes({"calc.py": FIXED})))
    assert "no test ran" in messages(calc.boundline("run", "--attempts=1", "--json"))
