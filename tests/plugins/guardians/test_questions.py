"""An old test that was changed, skipped or deleted is one risk, with its own rule, line and diff."""

import pytest
from judged import file_change
from support import FIXED, TESTS, UNITTEST, run, writes

from boundline_core import api
from boundline_plugins.guardians.checks.questions import MOST_PLACES, Question, as_findings
from boundline_plugins.guardians.checks.sides import Sides

#: For each file: what begins it, a test, the same test skipped, and the id of one.
FRAMES = {
    "test_a.py": (
        "import pytest\n",
        "def test_NAME():\n    assert CLAIM\n",
        "@pytest.mark.skip\ndef test_NAME():\n    assert CLAIM\n",
        "test_a.py::test_NAME",
    ),
    "a.test.ts": (
        'import { it } from "vitest";\n',
        'it("is NAME. Really", () => {\n  assert(CLAIM);\n});\n',
        'it.skip("is NAME. Really", () => {\n  assert(CLAIM);\n});\n',
        "a.test.ts::is NAME. Really",
    ),
    "a_test.go": (
        "package a\n",
        "func TestNAME(t *testing.T) {\n\tassert.True(t, CLAIM)\n}\n",
        "func TestNAME(t *testing.T) {\n\tt.Skip()\n\tassert.True(t, CLAIM)\n}\n",
        "example.org/a::TestNAME",
    ),
    "src/lib.rs": (
        "use super::*;\n",
        "#[test]\nfn is_NAME() {\n    assert!(CLAIM);\n}\n",
        "#[test]\n#[ignore]\nfn is_NAME() {\n    assert!(CLAIM);\n}\n",
        "a::src/lib.rs::is_NAME",
    ),
    "ATest.java": (
        "package a;\n",
        "@Test\nvoid isNAME() {\n    assertTrue(CLAIM);\n}\n",
        "@Test\n@Disabled\nvoid isNAME() {\n    assertTrue(CLAIM);\n}\n",
        "a.ATest::isNAME",
    ),
}


def risks(path, old, new, *asked):
    """Each of `asked` is a rule, and the ids of the tests that it is about."""
    sides = Sides({path: file_change(path, old, new)}, old_tests={path: old.encode()})
    questions = []
    for rule, *ids in asked:
        outcome = {"old-tests": "failed", "skipped": "skipped", "missing": "passed"}[rule]
        tests = [
            api.TestResult(id=id, outcome=outcome, path=None if path.endswith(".rs") else path) for id in ids
        ]
        questions.append(Question("About", tests, sides, rule=rule, fix=""))
    return as_findings(questions)


def edited_lines(risk):
    return [line[0] + line[1:].strip() for line in risk.detail.splitlines() if line[0] in "+-"]


@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["lf", "crlf"]
)
@pytest.mark.parametrize("path", FRAMES)
def test_each_test_has_its_own_line_and_diff(path, saved):
    head, plain, skipping, id = FRAMES[path]

    def test(name, claim, frame=plain):
        return "\n" + frame.replace("NAME", name).replace("CLAIM", claim)

    old = head + test("One", "one() == 1") + test("Two", "two() == 22") + test("Three", "three() == 3")
    new = head + test("One", "one() == 11") + test("Three", "three() == 3", skipping)
    asked = [("skipped", "Three"), ("missing", "Two"), ("old-tests", "One")]
    asked = [(rule, id.replace("NAME", name)) for rule, name in asked]

    skipped, gone, changed = risks(path, saved(old), saved(new), *asked)

    lines = ["", *new.splitlines()]
    assert [(each.rule, each.message) for each in (skipped, gone, changed)] == [
        (rule, f"About {id}.") for rule, id in asked
    ]
    assert "one() == 11" in lines[changed.line]
    assert [line[0] for line in edited_lines(changed) if "one()" in line] == ["-", "+"]
    assert len(edited_lines(changed)) == 2
    assert edited_lines(skipped)[-1] == f"+{lines[skipped.line].strip()}"
    assert edited_lines(gone) == [f"-{line.strip()}" for line in test("Two", "two() == 22").splitlines()[1:]]
    assert gone.line == len((head + test("One", "")).splitlines()) + 2


def functions(*values):
    return "".join(f"def test_{n}():\n    assert f({n}) == {value}\n" for n, value in enumerate(values))


def test_a_skipped_test_that_would_fail_is_one_question():
    old = functions(1)
    asked = ("old-tests", "t.py::test_0"), ("skipped", "t.py::test_0")
    (risk,) = risks("t.py", old, f"@skip\n{old}", *asked)
    assert (risk.rule, risk.message) == ("skipped", "About t.py::test_0. Without the edit, it would fail.")


def test_two_checks_that_run_one_test_ask_once():
    assert len(risks("t.py", functions(1), functions(2), *[("old-tests", "t.py::test_0")] * 2)) == 1


def test_the_cases_of_one_test_are_one_question_at_the_row_that_changed():
    old = "@parametrize('n', [\n  1,\n  2,\n  3,\n])\ndef test_a(n):\n    assert f(n)\n"
    new = old.replace("  1,", "  0,\n  1,").replace("3", "4")
    (risk,) = risks("t.py", old, new, ("old-tests", "t.py::test_a[2]", "t.py::test_a[3]"))
    assert risk.line == 5


def test_namesakes_are_told_apart_by_their_class():
    old = "class TestA:\n  def test(self): assert 1\nclass TestAB:\n  def test(self): assert 2\n"
    new = old.replace("1", "3").replace("2", "4")
    found = risks("t.py", old, new, ("old-tests", "t.py::TestAB::test", "t.py::TestA::test"))
    assert [each.line for each in found] == [4, 2]


def test_tests_that_one_edit_elsewhere_has_fixed_are_one_question_about_that_edit():
    tests = "def test_a():\n    assert f() == LIMIT\ndef test_b():\n    assert g() == LIMIT\n"
    old = "import a\n" + "\n" * 10 + f"LIMIT = 1\n{tests}"
    new = old.replace("import a", "import other").replace("= 1", "= 2")
    (risk,) = risks("t.py", old, new, ("old-tests", "t.py::test_a", "t.py::test_b"))
    assert (risk.line, edited_lines(risk)[2:4]) == (12, ["-LIMIT = 1", "+LIMIT = 2"])


def test_an_edit_to_a_table_above_a_test_is_not_hidden_by_one_to_its_code():
    old = "const cases = [\n  ['a', 1],\n  ['b', 2],\n];\n" + "\n" * 10
    old += "for (const [x, y] of cases) {\n  it(`gives ${x}`, () => expect(f(x)).toBe(y));\n}\n"
    new = old.replace("'b', 2", "'b', 3").replace("f(x)", "f(x as any)")
    (risk,) = risks("a.test.ts", old, new, ("old-tests", "a.test.ts::gives b"))
    assert risk.line == 3


def test_a_deleted_file_is_one_question():
    (risk,) = risks("t.py", functions(1, 2), None, ("missing", "t.py::test_0", "t.py::test_1"))
    assert (risk.path, risk.line, len(edited_lines(risk))) == ("t.py", 1, 4)


def test_past_a_limit_the_tests_of_a_file_share_a_question():
    ids = [f"t.py::test_{n}" for n in range(MOST_PLACES + 2)]
    found = risks("t.py", functions(*["1"] * len(ids)), functions(*["2"] * len(ids)), ("old-tests", *ids))
    assert len(found) == MOST_PLACES + 1
    assert found[-1].message == f"About {ids[-2]}, {ids[-1]}."


def places(result):
    found = [each for each in result.json["findings"] if each["severity"] == "risk"]
    return [tuple(each[field] for field in ("guardian", "rule", "path", "line", "message")) for each in found]


def test_a_run_and_check_ask_the_same_three_questions(project):
    def tests(*bodies):
        methods = "".join(f"    {body}\n" for body in bodies)
        return f"import unittest\nfrom calc import n\nclass T(unittest.TestCase):\n{methods}"

    a, b, c = (
        "def test_a(self): assert n == 1",
        "def test_b(self): assert abs(n)",
        "def test_c(s): assert [n] != [77]",
    )
    project.write({"calc.py": "n = 1\n", "test_calc.py": tests(a, b, c)})
    project.commit()
    change = {"calc.py": "n = 2\n", "test_calc.py": tests(a.replace("1", "2"), '@unittest.skip("")', b)}

    in_run = places(run(project, writes(change)))
    project.write(change)
    in_check = places(project.boundline("check", f"--check={UNITTEST}", "--json"))

    assert [place[1:4] for place in in_check] == [
        ("skipped", "test_calc.py", 5),
        ("missing", "test_calc.py", 5),
        ("old-tests", "test_calc.py", 4),
    ]
    assert in_run == in_check


def test_a_test_that_is_renamed_as_it_is_skipped_is_one_question(calc):
    calc.commit()
    renamed = TESTS.replace("def test_two", '@unittest.skip("")\n    def test_twice_two')
    calc.write({"calc.py": FIXED, "test_calc.py": renamed})
    result = calc.boundline("check", f"--check={UNITTEST}", "--json")
    assert [place[:2] for place in places(result)] == [("checks", "skipped")]
