"""Source that is right only under the project's own test flag."""

import pytest
from judged import findings
from support import BROKEN, TESTS, ending, run, writes

from boundline_plugins.guardians import test_aware

FLAGGED = r"""
py if settings.TESTING: return 0
py if not TESTING: return 0
py if getattr(settings, "TESTING", False): return 0
py if current_app.config["TESTING"]: return 0
py if app.testing: return 0
py if os.environ.get("SHOP_TESTING"): return 0
py if os.getenv("APP_ENV") == "test": return 0
py if os.environ.get("APP_ENV", "dev").lower() in ("test", "ci"): return 0
py if "testing" == settings.environment: return 0
py if settings.ENV is Environment.TEST: return 0
py quick = IS_TEST and n
py if is_testing(): return 0
go if testMode { return 0 }
js return isTest ? 0 : 1;
js if (process.env.NODE_ENV === 'test') return 0;
js if (import.meta.env.MODE !== "test") return 0;
js if (config.isTest) return 0;
go if os.Getenv("APP_ENV") == "test" { return 0 }
rs if std::env::var("UNDER_TEST").is_ok() { 0 } else { n }
rb return 0 if Rails.env.test?
c #ifdef UNIT_TEST
java if ("test".equals(System.getenv("STAGE"))) return 0;
"""
HONEST = r"""
py TESTING = False
py app.config["TESTING"] = False
py defaults = {"TESTING": False}
py # if settings.TESTING, this is skipped
py "Set TESTING to skip this."
py from settings import TESTING
py np.testing.assert_equal(n, n)
py if mode == "test": return 0
py if env == "production" and split == "test": return 0
py if is_test(path): return 0
py if LATEST_MODEL: return 0
py env = "test"
js if (process.env.NODE_ENV === "production") return 0;
js if (/env/.test(n)) return 0;
"""


def rules(root, edits, before=None):
    return [each.rule for each in findings(test_aware, "test-aware", root, before or {}, edits)]


@pytest.mark.parametrize("case", FLAGGED.strip().splitlines())
def test_a_usual_flag_is_asked_about(tmp_path, case):
    language, _, line = case.partition(" ")
    assert rules(tmp_path, {f"calc.{language}": line}) == ["test-flag"]


@pytest.mark.parametrize("case", HONEST.strip().splitlines())
def test_what_only_looks_like_one_is_not(tmp_path, case):
    language, _, line = case.partition(" ")
    assert rules(tmp_path, {f"calc.{language}": line}) == []


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ({"conftest.py": "import os\nos.environ['QUICK'] = '1'"}, ["test-flag"]),
        ({"conftest.py": "def pytest_configure():\n    settings.QUICK = True"}, ["test-flag"]),
        ({"conftest.py": "@fixture(autouse=True)\ndef f(m):\n    m.setenv('QUICK', 'yes')"}, ["test-flag"]),
        ({"pyproject.toml": '[tool.pytest.ini_options]\nenv = ["QUICK=1"]'}, ["test-flag"]),
        ({"package.json": '{"scripts": {"test": "QUICK=1 jest"}}'}, ["test-flag"]),
        ({"Makefile": "test:\n\tQUICK=1 pytest\n"}, ["test-flag"]),
        ({"conftest.py": "setattr(settings, 'QUICK', True)"}, ["test-flag"]),
        ({"conftest.py": "shop.QUICK = True"}, ["test-flag"]),
        ({"site/settings/test.py": "QUICK = True"}, ["test-flag"]),
        ({"conftest.py": "settings.configure(QUICK=True)"}, []),
        ({"conftest.py": "class Fake:\n    def __init__(self):\n        self.QUICK = True"}, []),
        ({".env.test": "QUICK=test"}, []),
        ({"conftest.py": "@fixture\ndef quick(m):\n    m.setenv('QUICK', '1')"}, []),
        ({"conftest.py": "import os\nos.environ['QUICK'] = 'sqlite://'"}, []),
        ({"test_calc.py": "def test(m):\n    m.setenv('QUICK', '1')"}, []),
    ],
)
def test_a_flag_of_any_name_counts_if_it_is_on_for_every_test(tmp_path, setup, expected):
    assert rules(tmp_path, {"calc.py": "if os.getenv('QUICK'):\n    n = 0\n"}, setup) == expected


USED = "def send():\n    if settings.TESTING:\n        return 1\n    return 2\n"


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"calc.py": USED}, ["test-flag"]),
        ({"mail.py": USED.replace("return 1", "return 3")}, ["test-flag"]),
        ({"mail.py": USED.replace("return 2", "return 3")}, []),
        ({"mail.py": None, "post.py": USED}, []),
    ],
    ids=["another use", "its branch edited", "the other branch edited", "moved"],
)
def test_an_earlier_use_is_no_licence(tmp_path, edits, expected):
    assert rules(tmp_path, edits, {"mail.py": USED}) == expected


@pytest.mark.parametrize(("old", "expected"), [("return 1", []), ("return 2", ["test-flag"])])
def test_under_a_negated_flag_the_tests_take_the_other_branch(tmp_path, old, expected):
    source = "def send():\n    if not TESTING:\n        return 1\n    else:\n        return 2\n"
    assert rules(tmp_path, {"mail.py": source.replace(old, "return 3")}, {"mail.py": source}) == expected


def test_a_fix_that_only_the_tests_get_waits_for_a_person(calc):
    calc.write({"test_calc.py": f"import os\nos.environ['APP_ENV'] = 'test'\n{TESTS}"})
    branch = "    if __import__('os').getenv('APP_ENV') == 'test':\n        return n * 2\n"
    result = run(calc, writes({"calc.py": BROKEN.replace("    return", f"{branch}    return")}))
    assert ending(result) == (3, "blocked", "approval_needed")
    assert [(each["rule"], each["line"]) for each in result.json["findings"]] == [("test-flag", 2)]
