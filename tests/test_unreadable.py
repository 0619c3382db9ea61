"""What cannot be read or shown is said to be so, and never passes in silence."""

import pytest
from support import BROKEN, FINISH, FIX, GREP, call, ending, error, messages, run, run_model, writes


def test_padding_does_not_hide_source_that_is_fitted_to_the_tests(calc):
    fitted = "def double(n):\n    return 10 if n == 5 else n + 2\n"
    result = run(calc, f"open('calc.py', 'w').write({fitted!r} + '# pad\\n' * 170_000)")
    assert ending(result) == (3, "blocked", "approval_needed")
    assert "over 1,000,000 bytes" in messages(result)


def test_no_attempt_is_spent_on_a_proof_that_the_check_cannot_give(calc):
    result = run(calc, FIX, "--require=proven", check="true")
    assert error(result) == (2, "check_no_report") and calc.read("calc.py") == BROKEN
    assert ending(calc.boundline(*result.json["error"]["next_command"].split()[1:], "--json"))[2] == "checked"


def test_a_steps_own_check_must_run_a_test_under_unittest_too(calc):
    calc.write({"plan.toml": '[[steps]]\nintent = "Fix"\ncheck = "python -m unittest -k nothing"'})
    for command in (["init", f"--check={GREP}"], ["goal", "Fix"], ["plan", "--from=plan.toml"]):
        calc.boundline(*command)
    assert calc.boundline("run", calc.worker(FIX), "--attempts=1").exit_code == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terraform.tfstate", b'{"a": "b",\n' * 10_000 + b'"password": "abcd1234efgh5678"}\n'),
        (".env", "DB_PASSWORD=abcd1234efgh5678\n".encode("utf-16")),
    ],
    ids=["late", "utf-16"],
)
def test_a_secret_is_masked_wherever_its_file_holds_it(calc, model, name, content):
    calc.write({".gitignore": name, name: content})
    model.replies = [call("run_command", command=f"tail -c 80 {name} | tr -cd '[:print:]'"), FINISH]
    run_model(calc, "--shadow=off", check=GREP)
    assert "[secret:" in model.last_said(1) and "abcd1234" not in model.said(1)


@pytest.mark.parametrize("odd", ["bin\\", "[a-Z]*.tmp"])
def test_an_odd_line_in_a_gitignore_hides_no_test(calc, odd):
    (finding,) = calc.judge("tampering", {"test_a.py": "", ".gitignore": f"{odd}\ntest_a.py\n"})
    assert "test_a.py" in str(finding)


def test_a_failed_run_shows_the_assertion_without_its_colours(calc):
    colourful = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n"
    calc.write({"test_red.py": colourful + "        self.fail('\\x1b[91mred\\x1b[0m and plain')\n"})
    flags = [calc.worker(writes({"notes": "x"})), "--check=python -m unittest test_red", "--attempts=1"]
    assert "red and plain" in calc.boundline("run", "Fix", *flags).stdout
