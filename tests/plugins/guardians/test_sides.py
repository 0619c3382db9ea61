"""Which files, and which parts of them, are on the test side."""

import pytest
from judged import Surroundings, file_change
from recorded import result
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


def sides_of(root, path, old, new, others=None, results=()):
    for name, text in {path: new, **(others or {})}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    sides = divide([file_change(path, old, new)], results, Surroundings(root))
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


VALUE = "def total(prices):\n    return sum(prices)\n"
REAL_TEST = "def test_total():\n    assert total([1]) == 1\n"
STATISTIC = "def test_significance(a, b):\n    return a - b\n"
USES = "from store.{} import total\n".format


@pytest.mark.parametrize(
    ("path", "old", "others", "collected", "side"),
    [
        ("store/price_spec.py", VALUE, {}, "tests/test_shop.py", "source"),
        ("store/ab_test.py", VALUE, {"shop.py": USES("ab_test")}, "shop_test.py", "source"),
        ("store/ab_test.py", VALUE, {}, "tests/test_ab_test.py", "source"),
        ("store/ab_test.py", STATISTIC, {"shop.py": USES("ab_test")}, "tests/test_shop.py", "source"),
        ("store/test_mode.py", VALUE, {"shop.py": USES("test_mode")}, None, "source"),
        ("spec/schema.py", VALUE, {"shop.py": "from spec import schema"}, "tests/test_shop.py", "source"),
        ("src/api.spec.ts", "export {}", {"src/app.ts": "import './api.spec'"}, "a.spec.ts", "source"),
        ("store/price_spec.go", "package store", {}, "store/price_test.go", "source"),
        ("src/ab_test.rs", "fn split() {}", {"src/lib.rs": "pub mod ab_test;"}, None, "source"),
        ("store/price_spec.py", VALUE, {}, None, "tests"),
        ("store/price_spec.py", REAL_TEST, {"shop.py": USES("price_spec")}, "store/price_spec.py", "tests"),
        ("store/slow_test.py", REAL_TEST, {}, "tests/test_shop.py", "tests"),
        ("store/base_test.py", VALUE, {}, "store/shop_test.py", "tests"),
        ("store/base_test.py", "import pytest", {"shop.py": USES("base_test")}, "test_shop.py", "tests"),
        ("store/test_data.py", VALUE, {"docs/conf.py": USES("test_data")}, "test_shop.py", "tests"),
        ("tests/price_spec.py", VALUE, {}, "tests/test_shop.py", "tests"),
        ("store/conftest.py", VALUE, {"shop.py": USES("conftest")}, "test_shop.py", "tests"),
        ("store/data_test.go", "package store", {}, "test_shop.go", "tests"),
        ("src/ab_test.rs", "fn same() {}", {"src/lib.rs": "#[cfg(test)]\nmod ab_test;"}, None, "tests"),
    ],
)
def test_a_name_yields_to_what_the_runner_collected(tmp_path, path, old, others, collected, side):
    """The change empties the file, so only the baseline can tell."""
    results = [result("+a", path=collected)] if collected else []
    assert sides_of(tmp_path, path, old, "", others, results) == [side]


def test_an_import_that_the_change_adds_takes_no_helper_to_the_source(tmp_path):
    edits = [file_change("store/test_data.py", VALUE, ""), file_change("shop.py", "", USES("test_data"))]
    assert list(divide(edits, [result("+a")], Surroundings(tmp_path)).old_tests) == ["store/test_data.py"]


@pytest.mark.parametrize(
    ("path", "old", "is_setting"),
    [
        ("tests/data/items.csv", None, False),
        ("tests/cases.json", "[]", False),
        ("items.csv", None, False),
        ("tests/fixtures/project/pyproject.toml", None, False),
        (".coveragerc", None, True),
        ("tests/pytest.ini", None, True),
        ("tests/data/limits.txt", None, True),
        ("limits.json", "{}", True),
    ],
)
def test_the_data_of_tests_sets_no_target_unless_the_settings_name_it(tmp_path, path, old, is_setting):
    (tmp_path / "setup.cfg").write_text("addopts = --cov-config=tests/data/limits.txt")
    sides = divide([file_change(path, old, "1")], [], Surroundings(tmp_path))
    assert sides.settings == ({path} if is_setting else set())


def test_a_manifest_in_toml_1_1_is_split_between_the_sides(tmp_path):
    manifest = '[project]\nurls = {{\n  home = "{0}",\n}}\n[tool.pytest]\naddopts = ["{0}"]\n'.format
    assert sides_of(tmp_path, "pyproject.toml", manifest("-q"), manifest("-x")) == ["tests", "source"]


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
    assert "Only edits on the test side fix test_calc.T.test_five." in messages(result)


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
