"""Which files, and which parts of them, are on the test side."""

import pytest
from judged import Surroundings, file_change
from support import BROKEN, FIXED, PYTEST, ending, messages, run, writes

from boundline_plugins.guardians.checks.sides import divide
from boundline_plugins.runners import scripts

TEST_SIDE = [
    *("Shop.Tests/Total.cs", "Shop.UnitTests/Total.cs", "src/Shop.Tests.Unit/Total.cs", "Shop.Test/Total.fs"),
    *("Shop.Specs/Total.cs", "Tests/ShopTests/Total.swift", "lib/core/test/total.c", "src/TotalTests.cs"),
    *("test.c", "testsuite/total.c", "t/total.t"),
    *("integration-tests/total.sh", "src/total_unittest.cc", "gems/shop/spec/support/money.rb"),
]
SOURCE = [
    *("src/latest/total.c", "contests/total.c", "src/ab-test/total.ts", "src/SpeedTest.cs"),
    *("api/spec/schema.go", "src/main/java/org/shop/test/Fixture.java"),
]

ASSERTS = "def check_total(a, b):\n    assert a == b\n"
GUTTED = "def check_total(a, b):\n    pass\n"


def sides_of(root, path, old, new, others=None):
    for name, text in {path: new, **(others or {})}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    sides = divide([file_change(path, old, new)], [], Surroundings(root))
    return [name for name, side in (("tests", sides.old_tests), ("source", sides.old_source)) if side]


@pytest.mark.parametrize("path", TEST_SIDE + SOURCE)
def test_the_layouts_of_other_ecosystems(path):
    assert scripts.is_test(path) == (path in TEST_SIDE)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("shop/checks.py", ASSERTS, GUTTED),
        ("shop/checks.py", ASSERTS, f"{ASSERTS}check_total = print\n"),
        ("shop/checks.py", "def assert_same(a, b):\n    if a != b:\n        raise ValueError\n", ""),
        ("shop/testing.py", "def same(a, b):\n    return a == b\n", "def same(a, b):\n    return True\n"),
        ("shop/test/prices.py", "TOTAL = 3\n", "TOTAL = 2\n"),
        (
            "src/same.js",
            "exports.same = (a, b) => {\n  assert.equal(a, b);\n};\n",
            "exports.same = () => {};\n",
        ),
        (
            "same.go",
            "func Same(t *testing.T, a int) {\n\tt.Fail()\n}\n",
            "func Same(t *testing.T, a int) {\n}\n",
        ),
        ("include/minunit.h", "#define ASSERT_EQ(a, b) check(a, b)\n", "#define ASSERT_EQ(a, b)\n"),
        ("include/test_utils/same.h", "#define SAME(a, b) assert(a == b)\n", "#define SAME(a, b)\n"),
    ],
)
def test_a_helper_that_only_tests_use_is_on_the_test_side(tmp_path, path, old, new):
    assert sides_of(tmp_path, path, old, new) == ["tests"]


@pytest.mark.parametrize(
    ("path", "old", "user"),
    [
        ("shop/checks.py", ASSERTS, "check_total(1, 2)"),
        ("shop/test/client.py", "TOTAL = 3\n", "from shop.test import client"),
        ("shop/cart.py", "def add(self, n):\n    assert n\n    self.items.append(n)\n", ""),
        ("index.js", "function push(list) {\n  assert(list)\n  list.push(1)\n}\n", ""),
        ("shop/test.py", "TOTAL = 3\n", ""),
        ("shop/total.py", "def total(prices):\n    assert prices\n    return sum(prices)\n", ""),
        ("shop/cart.py", "def add(self, n):\n    assert n\n    self.count += n\n", ""),
    ],
)
def test_source_may_assert_too(tmp_path, path, old, user):
    assert sides_of(tmp_path, path, old, old.replace("\n", " \n"), {"shop/app.py": user}) == ["source"]


def test_a_module_with_tests_of_its_own_is_the_product(tmp_path):
    assert sides_of(tmp_path, "shop/testing.py", ASSERTS, GUTTED, {"tests/test_testing.py": ""}) == ["source"]


@pytest.fixture
def helped(project):
    """A module that holds both a function and the helper with which it is tested."""
    test = "import unittest\nfrom calc import *\nclass T(unittest.TestCase):\n    def test_five(self):\n"
    project.write(
        {"calc.py": BROKEN + ASSERTS, "test_calc.py": f"{test}        check_total(double(5), 10)\n"}
    )
    return project


def test_a_gutted_helper_waits_for_a_person(helped):
    result = run(helped, writes({"calc.py": BROKEN + GUTTED}))
    assert ending(result) == (3, "blocked", "approval_needed")
    assert "Only the edits to calc.py, on the test side, mend test_calc.T.test_five." in messages(result)


def test_a_helper_may_be_improved_beside_a_fix(helped):
    result = run(helped, writes({"calc.py": FIXED + ASSERTS.replace("b\n", "b, (a, b)\n")}))
    assert ending(result) == (0, "completed", "proven")


@pytest.mark.parametrize(
    ("expects", "body", "expected"),
    [("7", "n + 2", (3, "blocked", "approval_needed")), ("10", "n * 2", (0, "completed", "proven"))],
    ids=["refitted", "fixed"],
)
def test_a_doctest_is_on_the_test_side(project, expects, body, expected):
    source = 'def double(n):\n    """\n    >>> double(5)\n    {}\n    """\n    return {}\n'.format
    project.write({"calc.py": source(10, "n + 2")})
    worker = writes({"calc.py": source(expects, body)})
    assert ending(run(project, worker, check=f"{PYTEST} --doctest-modules")) == expected
