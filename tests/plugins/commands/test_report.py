"""`boundline report`: what the page says. test_report_browser.py has how it looks and behaves."""

import re

from adapters import Scripted
from panel import seated
from reports import MARKUP, TOKEN, report
from schemas import validate_events
from support import (
    BROKEN,
    EDIT,
    FAILING,
    FINISH,
    FIX,
    FIXED,
    GREP,
    KEY,
    call,
    configure,
    error,
    events,
    run,
    run_model,
    snapshot,
    wait_for,
    writes,
)

SECTIONS = ["verdict", "plan", "timeline", "diff", "tests", "findings", "votes", "approvals", "cost"]
WRONG = writes({"calc.py": "def double(n):\n    return n + 3\n"})


def test_a_proven_session_is_told_in_order_and_an_undo_withdraws_the_proof(calc, model):
    configure(calc, 'prices = [{ model = "openai:*", input = 10, output = 10 }]')
    model.replies = [FINISH, EDIT, FINISH]
    assert run_model(calc, *seated(model, *"AAC"), attempts=2).exit_code == 0
    page = report(calc)
    assert [attributes["id"] for tag, attributes in page.tags if tag == "section"] == SECTIONS
    assert page["verdict"].startswith(f"Proven Every check passes, and {FAILING} fails without the change")
    assert "Make double() right 2 attempts passed" in page["plan"]
    assert re.search("attempt 1 rejected.*attempt 2 passed.*edit calc.py", page["timeline"])
    assert "2- return n + 2 2+ return n * 2" in page["diff"]
    assert re.search("Before 1 passed, 1 failed.*After 2 passed", page["tests"])
    assert f"{FAILING} proves the change failed → passed" in page["tests"]
    assert re.search(f"earlier finding.*blocker checks.*{FAILING}", page["findings"])
    assert re.search("accepted.*approve openai:r1.*approve openai:r2.*concern openai:r3", page["votes"])
    assert "openai:scripted work 3 3,000 $0.03" in page["cost"]
    assert "In all 6 6,000 $0.06" in page["cost"]

    calc.boundline("undo", "--yes")
    page = report(calc)
    assert page["verdict"].startswith("Undone") and "proves the change" not in page["tests"]


def test_it_writes_one_file_that_git_does_not_see_and_changes_nothing_else(calc):
    run(calc, FIX, check=GREP)
    before = snapshot(calc.root), events(calc), calc.git("status", "--porcelain", "-uall")
    answer = calc.boundline("report", "--json").json
    path = calc.root / ".boundline/reports/0001-make-double-right.html"
    assert answer == {
        "path": str(path),
        "session": path.stem,
        "outcome": "checked",
        "bytes": path.stat().st_size,
    }
    assert path.as_uri() in calc.boundline("report").stdout
    assert (snapshot(calc.root), events(calc), calc.git("status", "--porcelain", "-uall")) == before


def test_the_page_needs_nothing_and_allows_nothing(calc):
    run(calc, FIX, check=GREP)
    page = report(calc)
    (policy,) = [attributes["content"] for _, attributes in page.tags if "http-equiv" in attributes]
    assert policy.startswith("default-src 'none'; style-src 'sha256-") and "unsafe" not in policy
    links = {value for _, each in page.tags for name, value in each.items() if name in ("href", "src")}
    assert links == {f"#{section}" for section in SECTIONS}
    assert not re.search(r"<script|url\(|@import", page.source)


def test_before_any_work(calc):
    assert error(calc.boundline("report", "--json")) == (2, "workspace_missing")
    calc.boundline("init", f"--check={GREP}")
    assert error(calc.boundline("report", "--json")) == (2, "goal_missing")
    calc.boundline("goal", "Fix it")
    page = report(calc)
    assert re.match("No plan yet.*Next boundline plan", page["verdict"]) and "no plan" in page["plan"]
    calc.boundline("plan", "--planner=direct")
    page = report(calc)
    assert re.match("Planned.*no verdict yet", page["verdict"]) and "Fix it pending" in page["plan"]


def test_a_failure_says_why_and_an_undo_keeps_what_was_taken_back(calc):
    run(calc, WRONG)
    page = report(calc)
    assert re.match(f"Failed.*checks: .*{FAILING}", page["verdict"])
    assert re.search(r"test_two.*4 != 5|test_two.*5 != 4", page["tests"])
    assert "passed → failed" in page["tests"]
    calc.boundline("undo", "--yes")
    page = report(calc)
    assert re.match("Undone.*Before that: Not done", page["verdict"])
    assert re.search(r"no longer on disk.*\+ return n \+ 3", page["diff"])


def test_findings_that_are_alike_are_each_told_once(calc):
    run(calc, writes({"calc.py": "a = 1  # noqa\nb = 2  # noqa\n"}), check=GREP, attempts=2)
    assert report(calc)["findings"].count("silences a check") == 2
    calc.boundline("undo", "--yes")
    assert report(calc)["findings"].count("silences a check") == 2


def test_a_paused_run_and_its_resumption_count_each_call_once(calc, model):
    model.replies = [EDIT, FINISH]
    run_model(calc, "--max-calls=1", check=GREP)
    page = report(calc)
    assert re.match("Paused.*1 of 1 calls.*Next boundline run --max-calls", page["verdict"])
    assert "+ return n * 2" in page["diff"] and "not run on the latest files" in page["tests"]
    calc.boundline("run", "--max-calls=5")
    page = report(calc)
    assert "Tokens 2,000 Cost unknown" in page["verdict"]
    assert "The price of openai:scripted is not known" in page["cost"] and "$0" not in page["cost"]


def test_a_question_and_its_answer(calc, model):
    model.replies = [call("delete_file", path="test_calc.py"), EDIT, FINISH]
    run_model(calc, check=GREP)
    page = report(calc)
    assert re.match("Waiting for you.*Next boundline approve", page["verdict"])
    assert re.search("waiting.*test_calc.py", page["approvals"])
    calc.boundline("reject", "--reason=It is needed.")
    assert report(calc)["verdict"].startswith("Paused")
    calc.boundline("run")
    assert re.fullmatch("Approvals rejected .* Reason: It is needed.", report(calc)["approvals"])


def test_a_live_run_is_shown_as_far_as_it_has_come(calc):
    worker = calc.worker(
        "import os, time\nopen(os.environ['HOME'] + '/began', 'w')\n"
        f"while not os.path.exists(os.environ['HOME'] + '/go'): time.sleep(0.02)\n{FIX}"
    )
    with calc.start("run", "Fix it", worker, f"--check={GREP}") as process:
        try:
            wait_for((calc.home / "began").exists)
            page = report(calc)
        finally:
            (calc.home / "go").touch()
        process.communicate()
    assert page["verdict"].startswith("Running") and "(no result yet)" in page["timeline"]
    assert process.returncode == 0


def test_earlier_sessions_also_when_abandoned_or_pruned(calc):
    run(calc, WRONG, check=GREP)
    calc.boundline("session", "abandon")
    run(calc, FIX, check=GREP)
    calc.boundline("goal", "Something else")
    first = report(calc, "--session=1")
    assert re.match("Abandoned.*Next boundline session resume 1", first["verdict"])
    assert "+ return n + 3" in first["diff"]
    assert "Tokens unknown Cost unknown" in first["verdict"] and "did not report" in first["cost"]
    assert "+ return n * 2" in report(calc, "--session=0002-make-double-right")["diff"]
    assert error(calc.boundline("report", "--session=9", "--json")) == (2, "session_unknown")
    assert calc.boundline("checkpoint", "prune", "--keep=1", "--yes").exit_code == 0
    pruned = report(calc, "--session=2")
    assert "pruned" in pruned["diff"] and "Files changed 1" in pruned["verdict"]
    validate_events(calc.root)


def test_an_adapter_that_did_the_work_is_named(calc):
    Scripted(calc).does(run=FIX).select(check=GREP)
    assert calc.boundline("run", "Fix it").exit_code == 0
    page = report(calc)
    assert "Cost unknown" in page["verdict"] and "Adapter for run acme" in page["verdict"]
    assert "+ return n * 2" in page["diff"]


def test_a_profiles_opinion_stands_with_the_votes(calc):
    assert run(calc, FIX, "--profile=bounded_self_consistency", check=GREP).exit_code == 0
    assert re.search("bounded_self_consistency on step 1.*Independence", report(calc)["votes"])


def test_work_that_waits_to_land_and_then_becomes_a_branch(calc):
    calc.git("config", "user.name", "Test")
    calc.git("config", "user.email", "test@example.org")
    run(calc, FIX + writes({str(calc.root / "calc.py"): "mine\n"}), check=GREP)
    assert re.match("Waiting to land.*Not in your folder 1 file", report(calc)["verdict"])
    assert calc.boundline("stats", "--json").json["workers"][0]["outcomes"] == {"waiting": 1}
    calc.boundline("land", "--branch=fix")
    assert re.match("Checked.*Branch fix", report(calc)["verdict"])


def test_work_that_is_handed_to_the_host_waits(calc):
    calc.boundline("run", "Fix it", "--worker=host", f"--check={GREP}")
    assert re.match("With the host Step 1 is yours.*Worker host", report(calc)["verdict"])


def test_a_damaged_session_is_named(calc):
    run(calc, FIX, check=GREP)
    calc.write({".boundline/traces/0001-make-double-right/000003.json": "{"})
    for flags in ([], ["--session=1"]):
        result = calc.boundline("report", *flags, "--json")
        assert result.json["error"]["code"] == "journal_damaged"
        assert "0001-make-double-right/000003.json" in result.json["error"]["message"]


def test_replies_that_no_live_model_gave_are_labelled(calc, model):
    model.replies = [EDIT, FINISH]
    run_model(calc, check=GREP)
    calc.boundline("undo", "--yes")
    run_model(calc, "--model=replay:0001-make-double-right", check=GREP)
    page, label = report(calc), "replay:0001-make-double-right (recorded, not a live model)"
    assert f"Replies came from {label}" in page["verdict"] and f"{label} work 2 2,000 $0.00" in page["cost"]


def test_markup_is_text_wherever_it_comes_from(calc):
    worker = calc.worker(writes({f"{MARKUP}.txt": f"</span>{MARKUP}"}) + f"print({MARKUP!r})")
    calc.boundline("run", f"</title>{MARKUP} {{{{ 6 * 7 }}}}", worker, f"--check=echo '{MARKUP}'; false")
    page = report(calc)
    assert "img" not in dict(page.tags) and "{{ 6 * 7 }}" in page["header"]
    shown = {name for name in ("header", *SECTIONS) if MARKUP in page[name]}
    assert shown == {"header", "verdict", "plan", "timeline", "diff", "tests", "findings"}


def test_characters_that_hide_or_reorder_text_are_spelt_out(calc):
    content = "a\u202eb\u200bc\u200d\x1b[31m".encode() + b"\xff\n"
    run(calc, f"open(b'odd-\\xff.txt', 'wb').write({content!r})", check=GREP)
    page = report(calc)
    assert r"a\u202eb\u200bc\u200d" in page["diff"] and "odd-" in page["diff"]
    assert not set("\u202e\u200b\x1b") & set(page.source)


def test_secrets_and_this_machines_paths_stay_out(calc, model):
    password = "plain words that only the file gives away"
    calc.write({".env": f'DB_PASSWORD="{password}"\n', ".gitignore": ".env\n"})
    leak = f"token = '{TOKEN}'\nkey = '{KEY}'\nphrase = '{password}'\n"
    files = {"leak.py": leak, ".env.local": "PIN=90417\n"}
    run(calc, writes(files) + f"import os; print(os.getcwd(), {leak!r})", check=GREP)
    page = report(calc)
    text = " ".join(page[name] for name in SECTIONS) + page.source
    assert [each for each in (TOKEN, KEY, password, "PIN=", str(calc.root.parent)) if each in text] == []
    assert "token = '[secret" in page["diff"] and "is for secrets" in page["diff"]


def test_what_is_too_large_or_binary_is_named_and_cut(calc):
    long = "".join(f"line {n}\n" for n in range(1200))
    files = {"calc.py": FIXED, "long.txt": long, "wide.txt": "x" * 900, "data.bin": "\0\1", "empty": ""}
    run(calc, writes(files), check=GREP)
    diff = report(calc)["diff"]
    assert "line 999" in diff and "line 1000" not in diff and "Cut: 200 more lines" in diff
    assert all(each in diff for each in ("400 characters cut", "A binary file", "An empty file"))


def test_it_replaces_a_report_and_no_other_file(calc):
    calc.boundline("init", f"--check={GREP}")
    calc.boundline("goal", "Make double() right")
    for target in ("page.html", "page.html", "."):
        assert calc.boundline("report", "-o", str(calc.home / target)).exit_code == 0
    assert {path.name for path in calc.home.glob("*.html")} == {"page.html", "0001-make-double-right.html"}
    calc.write({"empty.py": ""})
    (calc.root / "loop").symlink_to("loop")
    for target in ("calc.py", "empty.py", "loop", "missing/", "missing/page.html"):
        assert error(calc.boundline("report", "-o", target, "--json")) == (2, "file_unwritable")
    assert calc.read("calc.py") == BROKEN


def test_a_secret_that_the_session_removed_or_copied_from_a_subfolder_stays_out(calc):
    old, nested = "q7Zr2mVx91LkPw", "h4Tn8bWc52RjYs"
    calc.write(
        {".env": f"DB_PASSWORD={old}\n", "api/.env": f"PASSWORD={nested}\n", "notes.txt": f"use {old}\n"}
    )
    calc.commit()
    run(calc, writes({".env": "", "notes.txt": f"use {nested}\n"}), check=GREP)
    page = report(calc)
    assert "notes.txt" in page["diff"] and old not in page.source and nested not in page.source


def test_a_restore_to_the_first_checkpoint_is_an_undo(calc):
    run(calc, FIX, check=GREP)
    calc.boundline("checkpoint", "restore", "1.1", "--yes")
    page = report(calc)
    assert "Undone" in page["verdict"] and "n * 2" in page["diff"]
