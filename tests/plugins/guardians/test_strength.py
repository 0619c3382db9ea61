"""What `check` says of the tests of a change in Python, with real runs of them."""

from textwrap import dedent

import pytest
from support import PYTEST, UNITTEST

OLD = "def price(grams):\n    return grams * 2\n\n\ndef label(name):\n    return name.strip()\n"
OLD_TESTS = "import post\n\n\ndef test_old():\n    assert (post.price(1), post.label('a')) == (2, 'a')\n"
INSURE = "def insure(value):\n    if value < 100:\n        return 5\n    return value // 10\n"
LINTERS = 'disable = ["guardians.bandit", "guardians.ruff", "guardians.types"]\n'


@pytest.fixture
def post(project):
    project.write({"post.py": OLD, "test_post.py": OLD_TESTS, ".boundline/config.toml": LINTERS})
    project.commit()
    return project


def check(project, added, test, *flags, old=OLD, command=PYTEST):
    project.write({"post.py": f"{old}\n\n{dedent(added)}", "test_new.py": f"import post\n{dedent(test)}"})
    return project.boundline("check", f"--check={command}", "--json", *flags)


def asserting(*conditions):
    return "def test_new():\n" + "".join(f"    assert {condition}\n" for condition in conditions)


def places(result):
    return [
        (each["rule"], each["line"]) for each in result.json["findings"] if each["guardian"] == "strength"
    ]


def test_exact_tests_of_each_branch_pin_every_statement(post):
    result = check(post, INSURE, asserting("post.insure(50) == 5", "post.insure(200) == 20"))

    assert result.json["test_strength"] == {"changed": 3, "executed": 3, "pinned": 3}
    assert places(result) == []


def test_a_branch_that_no_test_takes_is_pointed_at_and_named_in_the_extent(post):
    result = check(post, INSURE, asserting("post.insure(200) == 20"))

    assert places(result) == [("not-executed", 11)]
    assert (
        result.json["measurements"][0]["summary"] == "the tests pin 2 of 3 changed statements; not post.py:11"
    )
    assert result.exit_code == 0


def test_require_pinned_makes_that_a_gate(post):
    result = check(post, INSURE, asserting("post.insure(200) == 20"), "--require=pinned")

    assert result.exit_code == 1


@pytest.mark.parametrize(
    ("added", "condition", "expected"),
    [
        ("def f(n):\n    return n if n else 7\n", "post.f(1) == 1", [("not-executed", 10)]),
        ("def f(n):\n    return lambda: n\n", "callable(post.f(1))", [("not-executed", 10)]),
        ("def f(n):\n    return n + 1\n", "post.f(1) > 0", [("not-pinned", 10)]),
        ("def f(n):\n    return {'a': n,\n        'b': n}\n", "post.f(1)['a'] == 1", [("not-pinned", 10)]),
        ("def f(n):\n    n.sort()\n    return len(n)\n", "post.f([2, 1]) == 2", [("not-pinned", 10)]),
        ("LIMIT = 9\ndef f(n):\n    return n < LIMIT\n", "post.f(1) is True", [("not-pinned", 9)]),
        ("LIMIT = 9\ndef f(n):\n    return n < LIMIT\n", "(post.f(8), post.f(9)) == (True, False)", []),
    ],
    ids=["arm", "lambda", "bound", "field", "call", "constant", "pinned-constant"],
)
def test_what_a_test_leaves_open(post, added, condition, expected):
    assert places(check(post, added, asserting(condition))) == expected


def test_each_statement_meets_its_own_test_among_many(post):
    added = "".join(f"def f{n}():\n    return {n}\n" for n in range(14))
    for n in range(13):
        post.write({f"test_a{n}.py": f"import post\ndef test_it():\n    assert post.f{n}() == {n}\n"})

    assert places(check(post, added, asserting("isinstance(post.f13(), int)"))) == [("not-pinned", 36)]


def test_a_stray_edit_beside_the_change_is_unneeded(post):
    test = asserting("post.insure(50) == 5", "post.insure(200) == 20")

    result = check(post, INSURE, test, old=OLD.replace("strip", "lstrip"))

    assert places(result) == [("unneeded", 6)]


def test_so_is_one_whose_old_form_needs_a_name_that_is_gone(post):
    post.write({"post.py": "BLANK = ' '\n" + OLD.replace("strip()", "strip(BLANK)")})
    post.commit()

    result = check(post, INSURE, asserting("post.insure(50) == 5", "post.insure(200) == 20"))

    assert places(result) == [("unneeded", 6)]


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        ("def f(n):\n    try:\n        return n\n    except OSError:\n        pass\n", ("not-executed", 12)),
        (
            "from contextlib import *\ndef f(n):\n    with suppress(OSError):\n        return n\n",
            ("not-pinned", 11),
        ),
    ],
    ids=["except", "suppress"],
)
def test_a_narrow_handler_that_no_test_needs_is_pointed_at(post, added, expected):
    assert places(check(post, added, asserting("post.f(1) == 1"))) == [expected]


def test_a_fault_that_makes_a_loop_endless_counts_as_noticed(post):
    added = "def f(n):\n    while n != 0:\n        n -= 2\n    return 'end'\n"

    result = check(post, added, asserting("post.f(4) == 'end'"))

    assert {"path": "post.py", "line": 11, "end_line": 11, "label": "pinned"} in result.json["measurements"][
        0
    ]["marks"]


def test_code_that_only_a_child_process_runs_is_pinned(post):
    test = """
        import subprocess, sys
        def test_new():
            code = "import post; print(post.insure(50), post.insure(200))"
            assert subprocess.check_output([sys.executable, "-c", code], env={}) == b"5 20\\n"
        """

    assert check(post, INSURE, test).json["test_strength"] == {"changed": 3, "executed": 3, "pinned": 3}


def test_a_file_that_runs_as_a_script_is_not_measured_and_not_blamed(post):
    test = """
        import subprocess, sys
        def test_new():
            assert subprocess.check_output([sys.executable, "post.py"]) == b"5\\n"
        """

    result = check(post, f"{INSURE}if __name__ == '__main__':\n    print(insure(1))\n", test)

    assert places(result) == [("not-measured", 10)]


def test_a_test_that_fails_only_for_being_watched_is_neither_failed_nor_flaky(post):
    test = asserting("post.insure(50) == 5", "post.insure.__code__.co_names == ()")

    result = check(post, INSURE, test)

    assert result.json["proof"] == "proven"
    assert {finding["rule"] for finding in result.json["findings"]} == {"not-measured"}


def test_unittest_is_measured_too(project):
    case = "import post, unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        {}\n"
    project.write({"post.py": OLD, "test_post.py": case.format("self.assertEqual(post.price(1), 2)")})
    project.commit()

    result = check(project, INSURE, case.format("self.assertEqual(post.insure(200), 20)"), command=UNITTEST)

    assert result.json["test_strength"] == {"changed": 3, "executed": 2, "pinned": 2}


def test_with_no_time_for_trials_it_says_what_it_skipped(post):
    post.write({".boundline/config.toml": f"{LINTERS}options.guardians.strength.seconds = 0\n"})
    post.commit()

    result = check(post, INSURE, asserting("post.insure(50) == 5", "post.insure(200) == 20"))

    assert result.json["test_strength"] == {"changed": 3, "executed": 3, "pinned": None}
    assert "the time for trials ran out: 3 statements" in result.json["findings"][0]["message"]


def test_a_reversed_guard_cannot_delete_a_file_outside_the_checkout(post, tmp_path):
    precious, post.env["TMPDIR"] = post.home / "precious", str(tmp_path / "tmp")
    (tmp_path / "tmp").mkdir()
    precious.write_text("mine")
    added = """
        import os
        def discard(path):
            if not path.endswith(".tmp"):
                return "refused"
            os.remove(path)
        """

    result = check(post, added, asserting(f"post.discard({str(precious)!r}) == 'refused'"))

    assert result.json["test_strength"]["executed"] == 2
    assert precious.read_text() == "mine"
