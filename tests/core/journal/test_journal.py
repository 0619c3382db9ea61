import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    BROKEN,
    EDIT,
    FINISH,
    FIX,
    KEY,
    UNITTEST,
    call,
    ending,
    error,
    events,
    run,
    run_model,
    snapshot,
)

from boundline_core.api import BoundlineError, Event, read_events
from boundline_core.journal.store import FileJournal
from boundline_core.storage import fingerprint

TEXT = st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from("\udc80\udcff"), max_size=12)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT | TEXT.map(lambda text: text * 400),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


@given(st.lists(st.dictionaries(TEXT, JSON, max_size=3), min_size=1, max_size=3), st.data())
def test_events_come_back_whole_and_any_lost_tail_is_noticed(tmp_path_factory, payloads, data):
    folder = tmp_path_factory.mktemp("journal")
    journal = FileJournal(folder)
    blank = {"seq": 0, "time": "", "source": "guardians.test", "kind": "test", "summary": "summary"}
    written = [journal.append(Event(**blank, data=payload)) for payload in payloads]
    assert read_events(folder) == written

    file = data.draw(st.sampled_from(sorted(folder.rglob("*.json"))))
    file.write_bytes(file.read_bytes()[: -data.draw(st.integers(2, 50))])
    with pytest.raises(BoundlineError, match="damaged"):
        read_events(folder)


def trace(project, seq):
    return max(project.root.glob(f".boundline/traces/*/{seq:06}.json"))


def forge(file):
    file.write_text(file.read_text().replace('summary": "', 'summary": "Forged'))


def forge_with_its_hash(file):
    record = json.loads(file.read_text()) | {"summary": "Forged"}
    del record["hash"]
    file.write_text(json.dumps({**record, "hash": fingerprint(record)}))


@pytest.mark.parametrize(
    ("damage", "first", "cause"),
    [
        (forge, 3, "it was altered"),
        (forge_with_its_hash, 4, "does not follow from the event before it"),
        (Path.unlink, 3, "000003.json is missing"),
        (lambda file: file.write_bytes(file.read_bytes()[:80]), 3, "cut short"),
        (lambda file: file.write_text("[]"), 3, "not an event"),
    ],
)
def test_verify_names_the_first_damaged_event(calc, damage, first, cause):
    run(calc, "pass")
    assert calc.boundline("inspect", "--verify", "--json").json["verified"] is True
    damage(trace(calc, 3))
    forge(trace(calc, 7))
    before = snapshot(calc.root / ".boundline/traces")

    result = calc.boundline("inspect", "--verify", "--json")
    assert (result.exit_code, result.json["verified"], result.json["damaged_event"]) == (1, False, first)
    assert cause in result.json["error"]["message"]
    assert len(calc.boundline("inspect", "--json").json["events"]) == first - 1
    assert error(calc.boundline("run", "--json")) == (2, "journal_damaged")
    assert run(calc, FIX).exit_code == 0
    assert snapshot(calc.root / ".boundline/traces").items() >= before.items()


def test_a_journal_that_lost_its_end_is_noticed(calc):
    run(calc, FIX)
    last = len(events(calc))
    trace(calc, last).unlink()
    assert calc.boundline("inspect", "--verify", "--json").json["damaged_event"] == last
    assert error(calc.boundline("status", "--json")) == (2, "journal_damaged")


def test_a_damaged_session_goes_on_from_its_last_good_event(calc, model):
    model.replies = [call("create_file", path="notes", content="once"), EDIT, FINISH]
    run_model(calc, "--in-place")
    lost = [event for event in events(calc, "effect.started") if event["data"]["effect"] == "write"][1]
    trace(calc, lost["seq"]).write_text("{")
    refusal = calc.boundline("undo", "--yes", "--json").json["error"]

    resumed = calc.boundline(*refusal["next_command"].split()[1:])
    assert "by the session or by you: calc.py" in resumed.stderr
    model.replies = [FINISH]
    assert ending(calc.boundline("run", "--json")) == (0, "completed", "proven")
    assert list(calc.boundline("undo", "--conflicts=overwrite", "--yes", "--json").json["conflicts"]) == [
        "calc.py"
    ]
    assert (calc.read("calc.py"), (calc.root / "notes").exists()) == (BROKEN, False)
    assert [
        bool(each["problem"]) for each in calc.boundline("session", "list", "--json").json["sessions"]
    ] == [True, False]


def test_damaged_projections_are_kept_and_rebuilt(calc):
    run(calc, FIX)
    calc.write({".boundline/session.json": "", ".boundline/execution.json": '{"version": 1, "st'})
    result = calc.boundline("run")
    assert (result.exit_code, result.stderr.count("was damaged")) == (0, 2)
    assert json.loads(calc.read(".boundline/session.json"))["state"] == "completed"
    assert json.loads(calc.read(".boundline/execution.json"))["steps"][0]["outcome"] == "passed"
    assert {file.read_text() for file in calc.root.glob(".boundline/damaged/*")} == {"", '{"version": 1, "st'}
    assert "damaged" not in calc.git("status", "--porcelain", "--untracked-files=all")


@pytest.mark.parametrize("pattern", ["session.json", "execution.json", "config.toml", "traces/*/0*.json"])
def test_the_state_of_a_newer_boundline_is_refused_untouched(calc, pattern):
    run(calc, "pass")
    for file in calc.root.glob(f".boundline/{pattern}"):
        file.write_text(re.sub(r'version("?:| =) 1', r"version\1 99", file.read_text(), count=1))
    before = snapshot(calc.root / ".boundline")
    for command in (
        "init",
        "goal Again",
        "run",
        "undo --yes",
        "session prune --yes",
        "config set attempts 2",
    ):
        assert error(calc.boundline(*command.split(), "--json")) == (2, "version_unknown"), command
    assert snapshot(calc.root / ".boundline") == before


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


def test_the_token_budget_pauses_and_outlives_the_run(calc, model):
    model.replies = [call("read_file", path="calc.py"), EDIT, FINISH]
    result = run_model(calc, "--max-tokens=3500")
    assert (*ending(result), result.json["tokens"]) == (4, "blocked", "token_budget", 2000)
    assert calc.boundline("run").exit_code == 4
    assert calc.boundline(*result.json["next_command"].split()[1:]).exit_code == 0
    assert len(model.requests) == 3


def test_another_model_starts_an_uncounted_attempt(calc, model):
    model.replies = [EDIT, FINISH]
    assert run_model(calc, "--max-calls=1").exit_code == 4
    result = calc.boundline("run", "--model=openai:scripted-too", "--max-calls=9", "--json")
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
