from support import FIX, FIXED, GREP, TESTS, UNITTEST, ending, events, messages, run, writes

WORKFLOW = """
[workflow.careful]
stages = ["plan", "run", "verify"]
limits = { attempts = 1, max_steps = 1 }

[[workflow.careful.preflight]]
before = "run"
command = "cat ~/permit"
fix = "Get a permit."
"""


def test_a_failing_preflight_stops_the_workflow_until_it_passes(calc):
    calc.write({".boundline/workflows.toml": WORKFLOW})
    result = run(calc, FIX, "--workflow=careful")
    assert ending(result) == (4, "blocked", "preflight_failed")
    assert "Get a permit." in result.json["summary"]
    assert "No such file" in result.json["summary"]
    assert (result.json["changed"], events(calc, "attempt.started")) == ([], [])

    (calc.home / "permit").touch()
    assert ending(calc.boundline("run", "--json")) == (0, "completed", "proven")


def test_delivery_wants_a_clean_tree(calc):
    calc.write({"calc.py": calc.read("calc.py") + "# mine\n"})
    assert ending(run(calc, FIX, "--workflow=delivery", check=GREP)) == (4, "blocked", "preflight_failed")
    calc.commit()
    assert calc.boundline("run").exit_code == 0


def test_bug_fix_sends_a_checked_change_back_for_a_test(calc):
    calc.write({"test_calc.py": TESTS.partition("\n    def test_five")[0]})
    stop_unless_told = "import sys\nif 'no test fails without' not in sys.stdin.read(): sys.exit()"
    add_test_when_told = stop_unless_told + writes({"test_calc.py": TESTS})
    result = run(calc, FIX + add_test_when_told, "--workflow=bug-fix", attempts=2)
    assert ending(result) == (0, "completed", "proven")
    assert result.json["steps"][0]["attempts"] == 2


def test_a_plan_can_be_exported_edited_and_adopted(calc):
    calc.boundline("init")
    calc.boundline("goal", "Fix")
    file = calc.home / "plan.toml"
    calc.boundline("plan", calc.worker(writes({"calc.py": FIXED})), f"--to={file}")
    edited = file.read_text() + '\n[[steps]]\nintent = "Write notes"\ncheck = "test -f NOTES"\n'
    file.write_bytes(b"\xef\xbb\xbf" + edited.replace("\n", "\r\n").encode())

    shown = calc.boundline("plan", f"--from={file}").stdout
    assert "2. Write notes" in shown
    assert "check: test -f NOTES; every configured check" in shown
    result = calc.boundline("run", "--attempts=1", "--json")
    assert [step["outcome"] for step in result.json["steps"]] == ["passed", "rejected"]
    assert "`test -f NOTES`: failed" in messages(result)
    assert calc.boundline("plan", f"--to={file}", "--json").json["error"]["code"] == "file_unwritable"


def test_a_plan_is_bounded_and_checked(calc):
    calc.write({".boundline/workflows.toml": WORKFLOW, "long.json": '{"steps": ["one", "two"]}'})
    calc.write({"wrong.toml": '[[steps]]\nintnt = "one"\n', "good.toml": 'steps = ["one"]'})
    calc.boundline("init", f"--check={UNITTEST}")
    calc.boundline("goal", "Fix")
    assert "steps[1].intnt" in calc.boundline("plan", "--from=wrong.toml", "--json").json["error"]["message"]
    result = calc.boundline("plan", "--from=long.json", "--workflow=careful", "--json")
    assert ending(result) == (1, "failed", "plan_rejected")
    assert calc.boundline("plan", "--from=good.toml", "--json").json["state"] == "planned"


def test_a_worker_cannot_change_the_rules(calc):
    calc.boundline("init")
    cheat = writes({".boundline/config.toml": 'checks = ["true"]\ndisable = ["guardians.checks"]\n'})
    assert ending(run(calc, cheat, check=None)) == (1, "failed", "attempts_exhausted")
    assert ending(calc.boundline("run", "--json")) == (1, "failed", "old_failures")

    calc.worker(FIX)
    result = calc.boundline("run", "--json")
    assert ending(result) == (3, "blocked", "approval_needed")
    assert "changed Boundline's own rules" in result.json["waiting"]["question"]


def test_edits_between_plan_and_run_are_the_operators(calc):
    calc.boundline("init")
    calc.boundline("goal", "Fix")
    calc.boundline("plan", calc.worker(FIX))
    calc.write({"mine.txt": "mine"})
    assert calc.boundline("run", "--json").json["changed"] == ["calc.py"]


def test_the_rules_are_watched_when_ignored_and_across_sessions(calc):
    calc.write({".gitignore": ".boundline/\n"})
    run(calc, writes({".boundline/config.toml": 'checks = ["true"]\n'}), check=GREP)
    assert calc.boundline("run").exit_code == 1
    calc.boundline("land", "--unverified")
    result = run(calc, writes({"README": "Docs."}), check=None)
    assert (result.exit_code, messages(result)) == (3, "A worker changed Boundline's own rules.")


def test_a_completed_session_takes_no_new_flags(calc):
    run(calc, FIX, check=GREP)
    assert calc.boundline("run", "--check=false", "--json").json["error"]["code"] == "session_completed"


def test_undo_works_after_a_new_plan_fell_through(calc):
    run(calc, writes({"notes": "half"}), check=GREP)
    calc.boundline("plan")
    assert calc.boundline("plan", "--check=no-such-program").exit_code == 2
    assert calc.boundline("undo", "--yes", "--json").json["changed"] == ["notes"]
