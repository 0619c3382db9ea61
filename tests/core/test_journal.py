import json
import os
import signal
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    EDIT,
    FINISH,
    KEY,
    MEND,
    MENDED,
    UNITTEST,
    call,
    ending,
    events,
    run,
    run_model,
    wait_for,
    writes,
)

from boundline_core.api import BoundlineError, read_events
from boundline_core.journal import Journal

TEXT = st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from("\udc80\udcff"), max_size=12)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT | TEXT.map(lambda text: text * 400),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)
HANG = """
import os, pathlib, time
mark = pathlib.Path.home() / "working"
if not mark.exists():
    mark.write_text(str(os.getpid()))
    time.sleep(60)
"""


def hanging_run(project, python=""):
    """Start a run, and return it and its worker's process id once that worker hangs."""
    process = project.start("run", "Fix", project.worker(python + HANG + MEND), "--attempts=1", "--json")
    mark = project.home / "working"
    wait_for(lambda: mark.exists() and mark.read_text())
    return process, int(mark.read_text())


@given(st.lists(st.dictionaries(TEXT, JSON, max_size=3), min_size=1, max_size=3), st.data())
def test_events_come_back_whole_and_any_lost_tail_is_noticed(tmp_path_factory, payloads, data):
    folder = tmp_path_factory.mktemp("journal")
    journal = Journal(folder)
    written = [journal.append("core", "test", "summary", payload) for payload in payloads]
    assert read_events(folder) == written

    file = data.draw(st.sampled_from(sorted(folder.rglob("*.json"))))
    file.write_bytes(file.read_bytes()[: -data.draw(st.integers(2, 50))])
    with pytest.raises(BoundlineError, match="damaged"):
        read_events(folder)


def test_an_altered_trace_is_named_and_a_new_goal_goes_on(calc):
    run(calc, "pass")
    trace = next(calc.root.glob(".boundline/traces/*/000003.json"))
    trace.write_text(trace.read_text().replace('summary": "', 'summary": "Forged'))
    error = calc.boundline("run", "--json").json["error"]
    assert (error["code"], "000003.json" in error["message"]) == ("trace_damaged", True)
    assert run(calc, MEND).exit_code == 0
    assert "Forged" in trace.read_text()


def test_projections_that_are_forged_stale_or_gone_are_not_believed(calc):
    calc.boundline("init")
    calc.boundline("goal", "Fix")
    stale = calc.read(".boundline/session.json")
    calc.boundline("run", calc.worker("pass"), "--attempts=1")
    truth = calc.boundline("status", "--json").json
    forged = calc.read(".boundline/session.json").replace('"failed"', '"completed"')
    for content in (stale, forged, "", "[]"):
        calc.write({".boundline/session.json": content})
        assert calc.boundline("status", "--json").json == truth


def test_the_journal_grows_linearly(calc, model):
    model.replies = [call("create_file", path=f"notes/{n}", content="note " * 200) for n in range(40)]
    model.replies += [EDIT, FINISH]
    run_model(calc)
    asks = [event for event in events(calc, "effect.started") if event["data"]["effect"] == "ask"]
    assert len(json.dumps(asks[39])) < 1.1 * len(json.dumps(asks[2]))
    assert len(list(calc.root.glob(".boundline/traces/*/content/*"))) < 10


def test_there_is_one_writer_and_readers_never_wait(calc):
    first, worker = hanging_run(calc)
    with first:
        second = calc.boundline("run", "--json")
        status = calc.boundline("status", "--json").json
        os.kill(worker, signal.SIGKILL)
        first.communicate()
    assert (second.exit_code, second.json["error"]["code"]) == (4, "workspace_locked")
    assert (status["state"], status["why"]) == ("running", "A run is in progress.")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_ends_the_worker_and_costs_no_attempt(calc, number):
    process, worker = hanging_run(calc, writes({"notes": "half"}))
    process.send_signal(number)
    status = json.loads(process.communicate()[0])
    assert (process.returncode, status["reason"], status["changed"]) == (130, "interrupted", ["notes"])
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
    assert ending(calc.boundline("run", "--json")) == (0, "completed", "proven")


def test_what_a_killed_run_did_can_be_undone(calc):
    process, worker = hanging_run(calc, writes({"test_calc.py": None}))
    process.kill()
    os.kill(worker, signal.SIGKILL)
    process.communicate()
    assert calc.boundline("next", "--json").json["next_command"] == "boundline run"
    calc.write({"mine.py": "written after the crash"})
    assert calc.boundline("undo", "--yes", "--json").json["error"]["code"] == "undo_conflict"
    (calc.root / "mine.py").unlink()
    calc.boundline("undo", "--yes", "--conflicts=overwrite")
    assert calc.git("status", "--porcelain", "--", ":!*.pyc") == "?? .boundline/\n"


def test_a_killed_run_asks_nothing_twice_and_edits_nothing_twice(calc, model):
    killed = threading.Event()
    model.replies = [
        call("edit_file", path="calc.py", old="def", new="# once\ndef"),
        lambda _: killed.wait(),
        EDIT,
        FINISH,
    ]
    process = calc.start("run", "Fix", "--model=openai:scripted", "--planner=direct")
    wait_for(lambda: len(model.requests) == 2)
    process.kill()
    process.communicate()
    killed.set()

    assert calc.boundline("run").exit_code == 0
    assert calc.read("calc.py") == f"# once\n{MENDED}"
    assert len(model.requests) == 4
    assert model.requests[1] == model.requests[2]


def test_the_token_budget_pauses_and_outlives_the_run(calc, model):
    model.replies = [call("read_file", path="calc.py"), EDIT, FINISH]
    result = run_model(calc, "--max-tokens=2100")
    assert (*ending(result), result.json["tokens"]) == (4, "blocked", "token_budget", 2000)
    assert calc.boundline("run").exit_code == 4
    assert calc.boundline(*result.json["next_command"].split()[1:]).exit_code == 0
    assert len(model.requests) == 3


def test_another_model_starts_an_uncounted_attempt(calc, model):
    model.replies = [EDIT, FINISH]
    assert run_model(calc, "--max-tokens=1100").exit_code == 4
    result = calc.boundline("run", "--model=openai:scripted-too", "--max-tokens=9000", "--json")
    assert (result.exit_code, result.json["steps"][0]["attempts"]) == (0, 1)
    assert [event["data"]["outcome"] for event in events(calc, "attempt.finished")] == [
        "interrupted",
        "passed",
    ]
    assert "+    return n * 2" in model.said(1)


def test_secrets_reach_no_child_prompt_or_trace(calc, model):
    calc.env["DATABASE_PASSWORD"] = password = "correct-horse-battery"
    calc.write(
        {
            "local.cfg": f"key = {KEY}\nmode = old\n",
            ".boundline/config.toml": 'pass_env = ["DATABASE_PASSWORD"]',
        }
    )
    check = f"env | tee ~/seen; {UNITTEST}"
    masked = "key = [secret:OPENAI_API_KEY]\nmode = "
    model.replies = [call("run_command", command=check), call("read_file", path="local.cfg")]
    model.replies += [
        call("edit_file", path="local.cfg", old=f"{masked}old", new=f"{masked}new"),
        EDIT,
        FINISH,
    ]
    assert run_model(calc, check=check).exit_code == 0

    seen = (calc.home / "seen").read_text()
    assert (KEY in seen, password in seen) == (False, True)
    traces = "".join(file.read_text() for file in calc.root.glob(".boundline/traces/**/*.json"))
    for secret in (KEY, password):
        assert secret not in traces + json.dumps(model.requests)
    assert calc.read("local.cfg") == f"key = {KEY}\nmode = new\n"


def test_an_interrupted_baseline_simply_reruns(calc):
    check = f"echo $$ > log; test -f ~/go || sleep 60; {UNITTEST}"
    process = calc.start("run", "Fix", calc.worker(MEND), f"--check={check}")
    wait_for((calc.root / "log").exists)
    process.terminate()
    process.communicate()
    (calc.home / "go").touch()
    result = calc.boundline("run", "--json")
    assert (ending(result), result.json["changed"]) == ((0, "completed", "proven"), ["calc.py"])
