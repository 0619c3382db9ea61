"""What is kept, listed or shown, just past the cap on it. test_limits.py has the limits on input."""

import json
import os
import time

import pytest
from adapters import Scripted
from shop import index
from support import FIX, FIXED, GREP, answers, call, run, writes

from boundline_core.api import Retriever, Workspace
from boundline_core.runtime.reply_cache import ReplyCache
from boundline_plugins._shared.guardians import cache
from boundline_plugins._shared.secrets.sensitive import secret_files
from boundline_plugins.adapters.bridge.wire import notes_in
from boundline_plugins.commands.integrate import snapshots
from boundline_plugins.commands.mcp import views
from boundline_plugins.services.index import backend

DAY = 24 * 3600
WRITE_FIXED = f"write('calc.py', {FIXED!r})\n"


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def hook(project, event, conversation="one"):
    sent = {"session_id": conversation, "cwd": str(project.root), "hook_event_name": event}
    result = project.boundline("integrate", "claude", "--hook", stdin=json.dumps(sent))
    return json.loads(result.stdout or "{}")


def linted(project, findings):
    """With a stand-in for ruff, which has this many findings once there is a `bad.py`."""
    found = [
        {"filename": "bad.py", "location": {"row": n + 1}, "fix": None, "code": "X1", "message": "Bad " * 50}
        for n in range(findings)
    ]
    ruff = "#!/bin/sh\ntest -e bad.py && cat ~/found && exit 1\necho []\n"
    project.write({".gitignore": ".venv/\n", "ruff.toml": "", ".venv/bin/python": "", ".venv/bin/ruff": ruff})
    project.write({".boundline/config.toml": 'checks = ["true"]\n'})
    (project.root / ".venv/bin/ruff").chmod(0o755)
    (project.home / "found").write_text(json.dumps(found))
    project.commit()
    project.write({"bad.py": "".join(f"bad = {n}\n" for n in range(findings))})


def test_related_gives_fifty_definitions_and_reads_three_hundred_files_of_each_kind(shop):
    shop.write({"z.py": "".join(f"class C{n}:\n    def ring(self): pass\n" for n in range(51))})
    for folder in ("app", "tests"):
        shop.write({f"{folder}/m{n}.py": "def use():\n    ring()\n" for n in range(301)})

    found = index(shop, "related", "ring")

    assert [len(found[kind]) for kind in ("definitions", "callers", "tests")] == [50, 299, 300]  # and z.py


def test_a_linter_lists_fifty_findings_and_counts_the_rest(project):
    linted(project, 51)
    *listed, rest = sorted(
        project.boundline("check", "--only", "--guardian=ruff", "--json").json["findings"],
        key=lambda each: each["rule"],
    )
    assert {each["line"] for each in listed} == set(range(1, 51))
    assert (rest["severity"], rest["message"]) == ("blocker", "ruff has 1 more new finding.")


def test_the_linters_cache_starts_afresh_past_fifty_megabytes(tmp_path, own_home, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    cache.store({"old": []})
    (file,) = tmp_path.rglob("*.sqlite")
    os.truncate(file, 50_000_000)
    assert cache.load(["old"]) == {"old": []}
    os.truncate(file, 50_000_001)
    cache.store({"new": []})
    assert cache.load(["old", "new"]) == {"new": []}


def test_the_hook_cuts_its_findings_short_of_where_claude_code_would(project):
    linted(project, 51)
    reason = hook(project, "Stop")["reason"]
    assert 8000 < len(reason) < 10_000 and "(Cut short." in reason and reason.endswith("tell them so.")


def test_the_hook_drops_a_conversation_that_was_idle_for_a_week(calc):
    for conversation in ("one", "two"):
        hook(calc, "UserPromptSubmit", conversation)
    stale, recent = (file.parent for file in calc.home.rglob("turn.json"))
    age(stale, 7 * DAY + 60)
    age(recent, 7 * DAY - 60)

    hook(calc, "UserPromptSubmit", "three")

    assert (stale.exists(), recent.exists()) == (False, True)


def test_beyond_200_megabytes_the_hook_copies_no_more_and_still_sees_a_change(calc, tmp_path):
    sizes = {**dict.fromkeys("abcd", 40_000_000), "largest": 40_000_001}
    for name, size in sizes.items():
        calc.write({name: ""})
        os.truncate(calc.root / name, size)
    start = snapshots.take(calc.root, copies := tmp_path / "copies")

    calc.write(dict.fromkeys(sizes, "new"))

    changes = snapshots.changes(calc.root, start, copies)
    assert {name: content and len(content) for name, (content, _) in changes.items()} == sizes | {
        "largest": None
    }


def test_a_reply_is_kept_for_a_day(tmp_path, own_home, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    ReplyCache(tmp_path).put("Said.", data := {"key": "review", "request": "old"})
    (file,) = tmp_path.rglob("replies/*")
    age(file, DAY - 60)
    assert ReplyCache(tmp_path).get("review", "old") == ("Said.", data)
    age(file, DAY + 60)
    assert ReplyCache(tmp_path).get("review", "old") is None

    (later := ReplyCache(tmp_path)).put("Said.", {"key": "review", "request": "new"})
    later.clear()
    assert not file.exists()


def test_an_mcp_verdict_lists_fifty_tests():
    tests = [f"test_{n}" for n in range(51)]
    view = views.verdict({"passed": True, "proof": "proven", "proven_by": tests, "findings": []})
    assert (view["proven_by"], view["more_proven_by"]) == (tests[:50], 1)


def test_an_mcp_event_is_cut_as_a_whole_however_short_its_texts_are():
    tests = [{"id": f"test_{n}", "message": "m" * 300} for n in range(400)]
    edits = {f"some/folder/{n}.py": None for n in range(5000)}

    view = views.clipped({"seq": 8, "data": {"tests": tests, "edits": edits, "output": "x" * 60_001}})

    assert view["seq"] == 8 and 55_000 < len(json.dumps(view)) < 65_000
    *kept, rest = view["data"]["tests"]
    assert (kept, rest) == (tests[: len(kept)], f"[{400 - len(kept)} more]")
    *kept, rest = view["data"]["edits"]
    assert rest == f"[{5000 - len(kept):,} more]" and view["data"]["output"].endswith("more characters]")


def test_an_mcp_timeline_keeps_its_latest_events():
    timeline = {"events": [{"seq": n, "summary": "s" * 300} for n in range(501)]}
    assert [event["seq"] for event in views.timeline(timeline, 500)["events"]] == list(range(1, 501))


def test_secret_files_are_looked_for_among_200_entries_of_an_ignored_folder(project):
    project.write({"local/deep/.env": "", **{f"local/{n}": "" for n in range(198)}})
    assert list(secret_files(project.root, ["local/"])) == ["local/deep/.env"]
    project.write({"local/one-more": ""})
    assert list(secret_files(project.root, ["local/"])) == []


def test_evidence_past_its_caps_on_the_goal_the_files_and_its_own_size(calc):
    def verify(exit_code):
        result = calc.boundline("evidence", "verify")
        assert result.exit_code == exit_code
        return result.stdout

    calc.write({f"notes/{n:03}": "" for n in range(100)})
    done = calc.boundline("run", "é" * 4000 + "Z", calc.worker(FIX), f"--check={GREP}", "--json")
    receipt = json.loads((file := calc.root / done.json["evidence"] / "receipt.json").read_bytes())
    assert receipt["goal"].count("é") == 4000 and "Z" not in receipt["goal"]
    assert (len(receipt["tree"]["uncommitted"]), receipt["tree"]["uncommitted_count"]) == (100, 101)
    verify(exit_code=0)

    calc.write({"notes/099": "edited"})
    assert "differs, in files that cannot be named" in verify(exit_code=1)
    calc.write({"notes/000": "edited"})
    assert "differs in notes/000" in verify(exit_code=1)

    file.write_bytes(file.read_bytes().ljust(10_000_001))
    assert "larger than 10,000,000 bytes" in verify(exit_code=1)


def test_a_session_teaches_ten_fixes_and_a_store_over_20_megabytes_is_left_alone(calc):
    tests = (f"    def test_{n}(self):\n        if double(1) != 2: raise E{n}Error\n" for n in range(11))
    errors = "".join(f"class E{n}Error(Exception): pass\n" for n in range(11))
    head = f"import unittest\nfrom calc import double\n{errors}class T(unittest.TestCase):\n"
    calc.write({"test_calc.py": head + "".join(tests)})
    assert "Learnt the fix for 10 failures" in run(calc, FIX).stderr

    file = calc.root / ".boundline/learnings.json"
    file.write_bytes(file.read_bytes().ljust(20_000_000))
    assert len(calc.boundline("memory", "list", "--json").json["learnings"]) == 10
    file.write_bytes(file.read_bytes() + b" ")
    result = run(calc, "import sys; sys.stdin.read()" + writes({"notes": "More."}), check=GREP)
    assert result.exit_code == 0 and "at most 20,000,000 bytes" in result.stderr
    assert file.stat().st_size == 20_000_001


def go(project):
    return project.boundline("run", "Fix it", project.worker(FIX), "--attempts=1", "--json")


@pytest.mark.parametrize(("stream", "most"), [(1, 1_000_000), (2, 100_000_000)])
@pytest.mark.parametrize(("over", "note"), [(0, None), (1, "output_limit")])
def test_an_adapter_may_fill_its_streams_and_no_more(calc, stream, most, over, note):
    answer = "json.dumps({'success': True, 'data': data}).encode()"
    streams = f"out = {{1: {answer}, 2: b''}}; out[{stream}] = out[{stream}].rjust({most + over})"
    flush = "for n in out: open(n, 'wb', closefd=False).write(out[n])"
    Scripted(calc).does(run=f"{WRITE_FIXED}{streams}\n{flush}\nsys.exit()").select()
    result = go(calc)
    assert (result.exit_code, result.json["owners"][-1]["note"]) == (over, note)


def test_an_adapters_first_hundred_notes_are_kept_whatever_lies_between_them():
    stderr = "".join(f"{{'debug': {n}}}\n{json.dumps({'code': n})}\n" for n in range(101))
    assert [note["code"] for note in notes_in(stderr)] == list(range(100))


def test_an_adapters_plan_file_may_have_a_megabyte(calc):
    pad = "plan({{'intent': 'Fix'}}); file = context()['plan_file']; write(file, open(file).read().ljust({}))"
    (adapter := Scripted(calc)).declares("plan").does(plan=pad.format(1_000_001)).select()
    result = go(calc)
    assert result.exit_code == 1 and "larger than 1,000,000 bytes" in result.json["summary"]
    adapter.does(plan=pad.format(1_000_000))
    assert go(calc).exit_code == 0


def test_without_a_plan_file_the_step_has_twenty_of_the_adapters_documents(calc):
    paths = [f"specs/{n}.md" for n in range(21)]
    produce = f"data['produced_artifacts'] = {paths}\nfor path in {paths}: write(path, 'Words.')"
    Scripted(calc).declares("plan").does(plan=produce).select()
    result = go(calc)
    assert result.exit_code == 0
    assert result.json["steps"][0]["documents"] == paths[:20]


def test_a_report_says_where_its_diff_is_cut(calc):
    files = {"a-huge": "x" * 1_000_001, **{f"b{n}": f"row of b{n}\n" * 1000 for n in range(10)}}
    files |= {"c": "one row too many\n", **{f"d/{n:03}": "" for n in range(288)}}
    assert run(calc, FIX + writes(files), "--shadow=off", check=GREP).exit_code == 0

    page = (calc.root / calc.boundline("report", "--json").json["path"]).read_text()

    assert page.count('<div class="add">') == 10_000 and "one row too many" not in page
    assert page.count('class="card file"') == 300 and "Cut: 1 more file." in page
    assert "the file is over 1,000,000 bytes" in page and "the diff is cut at 10,000 lines" in page


def test_a_search_that_finds_nothing_names_the_files_that_it_passed_over(calc, model):
    calc.write({"fits.txt": "pin\n".ljust(1_000_000), "over.txt": "pin needle\n".ljust(1_000_001)})
    pin, needle = answers(calc, model, call("search", query="pin"), call("search", query="needle"))[:2]
    assert (pin, needle) == ("fits.txt:1: pin", "Nothing matches. Too large to search: over.txt.")


def test_an_index_that_is_too_large_to_keep_open_answers_each_question(shop, own_home, monkeypatch):
    monkeypatch.setattr(backend, "MOST_KEPT_OPEN", 1)
    with Workspace(shop.root).service(Retriever) as retriever:
        best = [
            retriever.search(query, 1)[0].path for query in ("send_receipt", "count_shelves", "send_receipt")
        ]
        defined = [match.path for match in retriever.related("apply_discount").definitions]
    assert (best, defined) == (["shop/mail.py", "shop/stock.py", "shop/mail.py"], ["shop/prices.py"])
