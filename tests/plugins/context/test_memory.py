import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packs import LISTEN, follow, heard, left_out, pack, plan, went_in
from support import (
    BROKEN,
    CALC,
    EDIT,
    FAILING,
    FINISH,
    FIX,
    FIXED,
    GREP,
    PYTEST,
    TESTS,
    UNITTEST,
    ending,
    error,
    run,
    run_model,
    writes,
)

from boundline_core.api import BoundlineError, CheckResult, TestReport, TestResult
from boundline_plugins.context.memory import patterns, store

FILE = ".boundline/learnings.json"
SILENT = f"{GREP} || (echo 'error: double does not multiply'; false)"  # it has no report, and takes no time


def learnings(project):
    return project.boundline("memory", "list", "--json").json["learnings"]


def stored(number, **fields):
    """A learning about the check `SILENT`."""
    return {
        "id": f"{number:08x}",
        "pattern": {"name": SILENT, "kind": "error", "error": "error: double does not multiply"},
        "goal": "Fix it",
        "fix": f"+fix number {number}\n",
        "paths": ["calc.py"],
        "confirmed": f"2020-01-01T00:00:00.{number:03}",
        **fields,
    }


def remember(project, *entries):
    project.boundline("init", f"--check={SILENT}")
    project.write({FILE: json.dumps({"version": 1, "learnings": entries})})


def test_a_fix_confirmed_in_one_run_is_in_the_next_runs_pack(calc, model):
    model.replies = [EDIT, FINISH]
    result = run_model(calc)
    assert ending(result) == (0, "completed", "proven") and "Learnt the fix for 1 failure" in result.stderr
    assert "earlier fix" not in model.said(0)
    (learnt,) = learnings(calc)
    assert (learnt["pattern"]["name"], learnt["paths"]) == (FAILING, ["calc.py"])
    assert FILE not in calc.git("status", "--short", "--untracked-files")

    calc.write(
        {
            "calc.py": BROKEN.replace("n + 2", "n + 2  # again"),
            "test_calc.py": TESTS.replace("five", "ten").replace("5), 10", "10), 20"),
        }
    )
    model.replies = [EDIT, FINISH]
    assert run_model(calc).exit_code == 0

    (recalled,) = went_in(pack(calc), "memory").values()
    assert "-    return n + 2\n+    return n * 2\n" in recalled and recalled in model.said(2)
    assert {each["id"]: len(each["helped"]) for each in learnings(calc)}[learnt["id"]] == 1


def test_a_fix_has_the_rejected_half_too_and_a_workers_own_slip_is_learnt(project):
    test = "from shop import total\n\ndef test_total():\n    assert total({}) == 1\n"
    project.write({"shop.py": "def total(item):\n    return item['qty']\n", "test_shop.py": test})
    tries = [
        {"rates.py": "ONE = 1\n"},
        {"shop.py": "def total(item):\n    return item.get('qty', ONE)\n"},
        {"shop.py": "from rates import ONE\n\n\ndef total(item):\n    return item.get('qty', ONE)\n"},
    ]
    worker = LISTEN + f"exec({[writes(each) for each in tries]}[ATTEMPT - 1])"
    assert run(project, worker, check=PYTEST, attempts=3).exit_code == 0
    assert {each["pattern"]["error"]: each["paths"] for each in learnings(project)} == {
        "KeyError: 'qty'": ["shop.py", "rates.py"],
        "NameError: name 'ONE' is not defined": ["shop.py"],
    }

    plan(project, "The invoice page ends in KeyError: 'qty' for some customers")
    (recalled,) = went_in(pack(project), "memory").values()
    assert "+ONE = 1" in recalled
    assert left_out(pack(project), "memory") == {"1 other learning": "nothing like it fails now"}


def test_a_guardians_objection_is_learnt_and_recalled_for_the_next_attempt(calc):
    worker = LISTEN + f"exec({[writes({'calc.py': 'def double(n:'}), FIX]}[ATTEMPT - 1])"
    assert run(calc, worker, check=SILENT, attempts=2).exit_code == 0
    assert "earlier fix" not in heard(calc, attempt=2)
    calc.write({"calc.py": BROKEN})

    assert run(calc, worker, check=SILENT, attempts=2).exit_code == 0

    assert "-def double(n:" not in heard(calc) and "-def double(n:" in heard(calc, attempt=2)
    assert "double does not multiply" in "".join(went_in(pack(calc), "failures").values())


def test_a_test_written_ahead_of_its_source_teaches_nothing(project):
    project.write({**CALC, "test_calc.py": TESTS.partition("\n    def test_five")[0]})
    work = [writes({"test_calc.py": TESTS}), FIX]
    result = follow(project, ["Test", "Fix"], f"exec({work}[STEP - 1])", check=UNITTEST)
    assert (result.exit_code, learnings(project)) == (0, [])


def test_a_failed_run_teaches_nothing_and_a_fix_that_stops_helping_is_forgotten(calc):
    remember(calc, stored(1, missed=["2021"]))
    worker = LISTEN + "open('calc.py', 'a').write('# no help\\n')"
    assert run(calc, worker, check=None).exit_code == 1
    assert "+fix number 1" in heard(calc)
    assert [(each["id"], len(each["missed"])) for each in learnings(calc)] == [("00000001", 2)]
    assert "Forgot the learning 00000001" in calc.boundline("run").stderr
    assert learnings(calc) == []


def test_memory_is_bounded_and_holds_no_secret(calc):
    token, password = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0xR9uLo", "plain-words"
    calc.env["SERVICE_TOKEN"] = "q8Zr2Lm4Xw9Tb6Kd"
    other = {"name": "other", "kind": "KeyError", "error": "KeyError: 1"}
    remember(calc, *(stored(n, pattern=other) for n in range(200)))
    calc.write(
        {
            "calc.py": f"{BROKEN}# {token}\npassword = '{password}'\n# q8Zr2Lm4Xw9Tb6Kd\n",
            "app.env": "A=old-value\n",
        }
    )
    filler = "".join(f"# line {n}\n" for n in range(2000))
    result = run(
        calc, writes({"calc.py": FIXED + filler, "app.env": "A=new-value\n"}), "--shadow=off", check=None
    )
    assert result.exit_code == 0

    newest, *rest = learnings(calc)
    assert len(rest) == 199 and "00000000" not in [each["id"] for each in rest]
    assert (
        "+    return n * 2" in newest["fix"] and "-password = " in newest["fix"] and len(newest["fix"]) < 3100
    )
    assert not [each for each in (token, password, "q8Zr2Lm4Xw9Tb6Kd", "-value") if each in calc.read(FILE)]


def test_only_the_closest_few_are_recalled(calc):
    remember(
        calc, stored(1, paths=[".env"]), stored(2), stored(3, fix=stored(2)["fix"]), *map(stored, (4, 5, 6))
    )
    plan(calc)
    context = pack(calc)
    assert len(went_in(context, "memory")) == 3
    assert [reason.split()[:3] for reason in left_out(context, "memory").values()] == [
        ["it", "changes", ".env,"],
        ["duplicate:", "learning", "00000002"],
        ["3", "others", "are"],
    ]


def test_a_promoted_learning_is_read_by_later_plans_even_once_forgotten(calc):
    remember(calc, stored(0x10), stored(0x11), stored(0xA0))
    assert "+fix number 160" in calc.boundline("memory", "list", "000000A").stdout
    assert error(calc.boundline("memory", "promote", "0000001", "--json")) == (2, "learning_unknown")
    assert error(calc.boundline("memory", "forget", "--json")) == (2, "usage")

    path = calc.boundline("memory", "promote", "000000a", "--json").json["path"]
    calc.write({path: calc.read(path) + "Our own note."})
    assert calc.boundline("memory", "promote", "000000a", "--json").json["created"] is False
    assert [each["promoted"] for each in learnings(calc)] == [None, None, path]
    assert calc.boundline("memory", "forget", "000000a0", "--json").json == {"forgotten": ["000000a0"]}
    assert len(learnings(calc)) == 2

    plan(calc, "Welcome visitors")  # the code search would offer the page first for a goal about it
    page = went_in(pack(calc), "project")["docs/project/learnings/000000a0.md"]
    assert "+fix number 160" in page and page.endswith("Our own note.")


def test_promote_writes_nothing_outside_the_workspace(calc):
    remember(calc, stored(1))
    (calc.root / "docs").symlink_to(calc.home)
    assert error(calc.boundline("memory", "promote", "0", "--json")) == (2, "path_outside")
    assert not (calc.home / "project").exists()


@pytest.mark.parametrize(
    ("content", "code"),
    [('{"version": 1, "learn', "learnings_damaged"), ('{"version": 2}', "version_unknown")],
)
def test_a_file_that_cannot_be_read_stops_no_run_and_is_left_alone(calc, content, code):
    calc.write({FILE: content})
    result = run(calc, LISTEN + FIX, check=SILENT)
    assert result.exit_code == 0 and f"{FILE} is left out of the context" in result.stderr
    assert calc.read(FILE) == content
    assert error(calc.boundline("memory", "list", "--json")) == (2, code)
    calc.boundline("memory", "forget", "--all")
    assert (calc.root / FILE).exists() == (code == "version_unknown")


def test_a_worker_cannot_change_the_memory(calc):
    remember(calc, stored(1))
    worker = f"import os\nos.system('boundline memory forget --all 2> ~/told')\n{writes({FILE: '{}'})}{FIX}"
    assert run(calc, worker, check=None).exit_code == 0
    assert "Only the operator" in (calc.home / "told").read_text()
    assert "00000001" in [each["id"] for each in learnings(calc)]


def pattern(name, message):
    report = TestReport(tests=(TestResult(id=name, outcome="failed", message=message),))
    result = CheckResult(command="check", tree="", exit_code=1, output="", seconds=0, report=report)
    return next(patterns.of_checks([result], str))


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("> assert total(a) == 6\nE   assert 5 == 6", "> assert total(b) == 9\nE   assert 1 == 9", True),
        ("> assert total(a) == 6\nE   assert 5 == 6", "> assert parse(b) == 6\nE   assert 5 == 6", False),
        ("> assert total(a) == 6\nE   assert 5 == 6", "> assert total(a) == 6\nE   KeyError: 'qty'", False),
        ("TypeError: can't compare offset-naive and offset-aware datetimes", None, True),
        ("panic: assignment to entry in nil map at /a/b.go:3", "panic: assignment to entry in nil map", True),
        ("\x1b[31mOSError: the disk is full\x1b[0m", "OSError: the disk is full", True),
        ("KeyError: 'qty'", "KeyError: 'colour'", False),
        ("ModuleNotFoundError: No module named 'yaml'", "ModuleNotFoundError: No module named 'cart'", False),
        ("ValueError: the cart is empty", "ValueError: invalid literal for int()", False),
    ],
)
def test_which_failures_of_two_tests_are_alike(one, other, alike):
    assert bool(patterns.likeness(pattern("test_one", one), pattern("test_other", other or one))) is alike


MESSAGES = st.lists(
    st.sampled_from(["E   ", "KeyError: ", "assert ", "f(", "\n", "no such key ", "é" * 400])
).map("".join)


@given(MESSAGES, MESSAGES)
def test_a_pattern_is_short_and_most_like_itself(message, another):
    one, other = pattern("a", message), pattern("b", another)
    assert 0 < len(one.error) <= 300
    assert (
        0
        <= patterns.likeness(one, other)
        == patterns.likeness(other, one)
        <= patterns.likeness(one, one)
        == 1
    )


@given(
    st.sampled_from(sorted(stored(1))),
    st.sampled_from([None, 7, "", "../x", [], [1], {}, {"name": 1}, "\ud800"]),
)
def test_any_value_in_the_file_is_read_or_refused_with_its_key(tmp_path_factory, key, value):
    file = tmp_path_factory.mktemp("memory") / FILE
    file.parent.mkdir()
    file.write_text(json.dumps({"version": 1, "learnings": [stored(1, **{key: value})]}), "utf-8-sig")
    try:
        (learning,) = store.read(file.parent.parent)
    except BoundlineError as refusal:
        assert refusal.code == "learnings_damaged" and key in str(refusal)
    else:
        assert learning.id == "00000001" and learning.fix in str(learning)


def test_a_diff_that_begins_inside_a_private_key_is_masked(project):
    lines = [f"{n}Vb7Qm2Xz9Lk4Rt8Yw3Np6Hs1Dg5Fj0CeUaIoB{n * 7919}/+qMxZrWvTyKpLhGdSnJc" for n in range(9)]
    key = "\n".join(["-----BEGIN RSA PRIVATE" + " KEY-----", *lines, "-----END RSA PRIVATE KEY-----"])
    project.write({"app.py": f'KEY = """{key}"""\nlast = 1\n'})
    worker = "p = pathlib.Path('app.py'); p.write_text(p.read_text()[:-2] + f'{ATTEMPT + 1}\\n')"
    check = "grep -q 'last = 3' app.py || { echo error: last is wrong; false; }"
    assert follow(project, [{"intent": "Fix it"}], worker, check, attempts=2).exit_code == 0
    learnt = project.read(".boundline/learnings.json")
    assert "+last = 3" in learnt and "+last = 2" in heard(project, attempt=2)
    assert not any(line in learnt + heard(project, attempt=2) for line in lines)
