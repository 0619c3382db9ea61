"""The examiner, as a command and as a scripted model, beside a worker."""

import shlex
import subprocess
import sys

import pytest
from support import FINISH, PYTEST, call, configure, ending, events, messages, wait_for, writes

OLD = "def total(prices):\n    return sum(prices)\n"
HALF = "def total(prices):\n    return sum(p for p in prices if p is not None)\n"
WHOLE = HALF.replace("None)", "None and p > 0)")
OLD_TESTS = "from shop import total\n\n\ndef test_sum():\n    assert total([1, 2]) == 3\n"
NONE = "\n\ndef test_none():\n    assert total([None, 2]) == 2\n"
NEGATIVE = "\n\ndef test_negative():\n    assert total([-5, 2]) == 2\n"
MISTAKEN = "\n\ndef test_mistaken():\n    assert total([]) is None, __import__('os').getpid()\n"
EXAM = f"from shop import total\n{NONE}{NEGATIVE}"
WRITES_EXAM = writes({"test_exam.py": EXAM})
FIX = writes({"shop.py": WHOLE})
GOAL = "total() ignores missing and negative prices"


@pytest.fixture
def shop(project):
    project.write({"shop.py": OLD, "test_shop.py": OLD_TESTS})
    project.commit()
    configure(project, 'disable = ["guardians.bandit", "guardians.ruff", "guardians.strength"]')
    return project


def flags(project, worker, examiner, attempts=1):
    script = project.home / "examiner.py"
    script.write_text(examiner)
    examining = f"--examiner=command:{shlex.join([sys.executable, str(script)])}"
    return project.worker(worker), examining, f"--check={PYTEST}", f"--attempts={attempts}", "--json"


def run(project, worker, examiner=WRITES_EXAM, *more, attempts=1):
    return project.boundline("run", GOAL, *flags(project, worker, examiner, attempts), *more)


def by_attempt(*scripts):
    chosen = f"{scripts!r}[int(os.environ['BOUNDLINE_ATTEMPT']) - 1]"
    return f"import os, sys\ntask = sys.stdin.read()\nexec({chosen})"


def meeting(project, own, other):
    """Python that waits until the other side is at work too."""
    return f"""
import os, time
open({str(project.home / own)!r}, "w").write(os.getcwd())
while not os.path.exists({str(project.home / other)!r}):
    time.sleep(0.02)
"""


@pytest.mark.parametrize("place", [(), ("--in-place",)])
def test_it_works_beside_the_worker_and_never_sees_the_patch(shop, place):
    examiner = meeting(shop, "a", "b") + f"assert open('shop.py').read() == {OLD!r}" + WRITES_EXAM

    result = run(shop, FIX + meeting(shop, "b", "a"), examiner, *place)

    assert ending(result) == (0, "completed", "proven")
    assert "the examiner's 2 tests pass" in result.json["summary"]
    assert shop.read("test_exam.py") == EXAM


def test_it_appears_in_the_evidence_and_is_undone_with_the_rest(shop):
    result = run(shop, FIX)

    assert "the examiner's 2 tests" in shop.read(f"{result.json['evidence']}/receipt.json")
    assert shop.boundline("undo", "--yes").exit_code == 0
    assert not (shop.root / "test_exam.py").exists()


def test_a_rejected_worker_hears_names_and_messages_but_has_no_file(shop):
    second = "assert 'test_negative' in task and '-3 == 2' in task and not os.path.exists('test_exam.py')"

    result = run(shop, by_attempt(writes({"shop.py": HALF}), second + FIX), attempts=2)

    assert ending(result) == (0, "completed", "proven")


def test_only_its_added_tests_are_kept_even_in_a_file_that_both_extend(shop):
    own = "\n\ndef test_own():\n    assert total([None]) == 0\n"
    examiner = writes({"shop.py": "", "test_shop.py": OLD_TESTS.replace("from", "#\nfrom") + NEGATIVE})

    result = run(shop, writes({"shop.py": WHOLE, "test_shop.py": OLD_TESTS + own}), examiner)

    assert ending(result) == (0, "completed", "proven")
    assert shop.read("test_shop.py") == f"#\n{OLD_TESTS}{own}{NEGATIVE}"
    assert shop.read("shop.py") == WHOLE


def test_a_workers_test_of_the_same_name_does_not_hide_it(shop):
    own = "\n\ndef test_negative():\n    assert total([None]) == 0\n"
    examiner = writes({"test_shop.py": OLD_TESTS.replace("\n\n\ndef", f"\n{NEGATIVE}\n\ndef")})

    result = run(shop, writes({"shop.py": HALF, "test_shop.py": OLD_TESTS + own}), examiner)

    assert "stand in the way: test_negative" in result.json["summary"]


def test_a_rejected_worker_gets_its_own_file_back_exactly(shop):
    own = f"from copy import copy\r\n{OLD_TESTS}"
    first, second = (
        writes({"shop.py": HALF, "test_shop.py": own}),
        f"assert open('test_shop.py', 'rb').read() == {own.encode()!r}{FIX}",
    )

    result = run(
        shop,
        by_attempt(first, second),
        writes({"test_shop.py": f"import copy\n{OLD_TESTS}{NEGATIVE}"}),
        attempts=2,
    )

    assert ending(result) == (0, "completed", "proven")


def test_a_method_that_it_adds_stays_in_its_class_whatever_the_line_endings(shop):
    old = "from shop import total\r\nclass TestOld:\r\n    def test_sum(self):\r\n        assert total\r\n"
    method = "    def test_negative(self):\n        assert total([-1]) == 0\n"
    shop.write({"test_shop.py": old})
    shop.commit()
    worker = writes({"shop.py": WHOLE, "test_shop.py": f"{old}class Helper:\r\n    pass\r\n"})

    result = run(shop, worker, writes({"test_shop.py": old.replace("\r", "") + method}))

    assert result.json["proven_by"] == ["test_shop.py::TestOld::test_negative"]


def test_a_revised_goal_leaves_the_old_exam_behind(shop):
    assert run(shop, FIX, writes({"test_exam.py": EXAM + MISTAKEN})).exit_code == 3
    shop.boundline("goal", "--update", f"{GOAL}, and sums nothing to 0")

    result = shop.boundline("run", *flags(shop, "", WRITES_EXAM))

    assert ending(result) == (0, "completed", "proven")
    assert [file.name for file in shop.root.glob("test_exam*")] == ["test_exam.py"]


def test_it_examines_the_hosts_work_too(shop):
    shop.boundline("run", GOAL, *flags(shop, "", WRITES_EXAM)[1:], "--worker=host")
    shop.write({"shop.py": WHOLE})

    assert ending(shop.boundline("run", "--json")) == (0, "completed", "proven")


def test_a_workers_file_of_the_same_name_is_kept_beside_it(shop):
    theirs = f"from shop import total\n{NONE}"

    run(shop, writes({"shop.py": WHOLE, "test_exam.py": theirs}))

    assert (shop.read("test_exam.py"), shop.read("test_exam_2.py")) == (EXAM, theirs)


def test_a_worker_that_hides_its_test_is_not_done(shop):
    hook = "def pytest_collection_modifyitems(items):\n    items[:] = filter(is_kept, items)\n"
    hook += "def is_kept(item):\n    return 'negative' not in item.name\n"

    result = run(shop, writes({"shop.py": HALF, "conftest.py": hook}))

    assert result.exit_code == 3
    assert "No check has run the examiner's test_negative" in messages(result)


def test_a_disputed_test_is_shown_and_approval_drops_it_on_the_record(shop):
    worker = by_attempt(FIX, "print('DISPUTE: an empty sum is 0')")

    waiting = run(shop, worker, writes({"test_exam.py": EXAM + MISTAKEN}), attempts=3)
    shop.boundline("approve")
    result = shop.boundline("run", "--json")

    assert "The worker disputes this: an empty sum is 0" in waiting.json["waiting"]["question"]
    assert waiting.json["findings"][0]["detail"].startswith(MISTAKEN.strip())
    assert "you dropped the examiner's test_exam.py::test_mistaken" in result.json["summary"]
    assert shop.read("test_exam.py") == EXAM


def test_a_test_that_the_operator_upholds_rejects_the_work(shop):
    assert run(shop, writes({"shop.py": HALF})).exit_code == 3

    shop.boundline("reject")

    assert ending(shop.boundline("run", "--json")) == (1, "failed", "attempts_exhausted")
    assert shop.read("shop.py") == OLD


def test_nobody_is_asked_to_drop_a_test_while_an_old_one_fails_too(shop):
    assert run(shop, writes({"shop.py": "def total(prices):\n    return 2 * len(prices)\n"})).exit_code == 1


@pytest.mark.parametrize(
    ("examiner", "answer", "clause"),
    [
        ("raise SystemExit('no credit')", "reject", "the examiner's 2 tests pass"),
        (writes({"conftest.py": "X = 1"}), "approve", "the examiner wrote no test"),
    ],
)
def test_one_that_writes_no_test_tries_again_or_is_done_without(shop, examiner, answer, clause):
    waiting = run(shop, FIX, examiner)
    (shop.home / "examiner.py").write_text(WRITES_EXAM)
    shop.boundline(answer)

    result = shop.boundline("run", "--json")

    assert "The examiner wrote no test." in messages(waiting)
    assert clause in result.json["summary"]


def test_after_a_kill_a_finished_examination_is_not_repeated(shop):
    count, killed = shop.home / "count", shop.home / "killed"
    worker = f"import os, time\nif not os.path.exists({str(killed)!r}):\n    time.sleep(60)\n{FIX}"
    with shop.start(
        "run", GOAL, *flags(shop, worker, f"open({str(count)!r}, 'a').write('.'){WRITES_EXAM}")
    ) as first:
        wait_for(lambda: count.exists() and "Examiner: finished" in str(events(shop, "nested")[-1]))
        first.kill()
    killed.touch()

    assert ending(shop.boundline("run", "--json")) == (0, "completed", "proven")
    assert count.read_text() == "."


def test_after_a_kill_an_unfinished_one_starts_again_on_the_original_files(shop):
    began, killed = shop.home / "began", shop.home / "killed"
    examiner = f"""
import os, time
assert open("shop.py").read() == {OLD!r}
if not os.path.exists({str(killed)!r}):
    open("test_half.py", "w").write("def test_")
    open({str(began)!r}, "w")
    time.sleep(60)
{WRITES_EXAM}"""
    with shop.start("run", GOAL, *flags(shop, FIX, examiner), "--in-place") as first:
        wait_for(
            lambda: began.exists() and len(events(shop, "effect.finished")) and shop.read("shop.py") == WHOLE
        )
        wait_for(lambda: "shop.py" in str(events(shop, "effect.finished")[-1]["data"].get("edits")))
        first.kill()
    killed.touch()

    assert ending(shop.boundline("run", "--json")) == (0, "completed", "proven")
    assert not (shop.root / "test_half.py").exists()


def test_a_model_examines_in_its_own_conversation_within_the_sessions_budget(shop, model):
    model.replies = [call("create_file", path="test_exam.py", content=EXAM), FINISH]
    flags = shop.worker(FIX), "--examiner=openai:scripted", f"--check={PYTEST}", "--json"

    paused = shop.boundline("run", GOAL, *flags, "--max-calls=1")
    result = shop.boundline("run", "--max-calls=9", "--json")

    assert ending(paused) == (4, "blocked", "call_budget")
    assert ending(result) == (0, "completed", "proven")
    assert result.json["budget"]["calls"]["spent"] == len(model.requests) == 2
    assert "You are the examiner" in model.said(0)


def test_the_examined_workflow_uses_the_workers_own_kind(shop):
    worker = f"import os\nexec({WRITES_EXAM!r} if os.environ['BOUNDLINE_ROLE'] == 'examiner' else {FIX!r})"

    result = shop.boundline(
        "run", GOAL, shop.worker(worker), "--workflow=examined", f"--check={PYTEST}", "--json"
    )

    assert ending(result) == (0, "completed", "proven")
    assert subprocess.run(PYTEST, shell=True, cwd=shop.root, env=shop.env).returncode == 0


def test_the_host_cannot_be_one(shop):
    result = shop.boundline("run", GOAL, shop.worker(FIX), "--examiner=host", f"--check={PYTEST}")

    assert result.exit_code == 2
    assert "cannot be an examiner" in result.stderr
