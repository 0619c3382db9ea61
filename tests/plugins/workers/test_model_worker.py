from types import SimpleNamespace

from support import BROKEN, EDIT, FINISH, FIXED, GREP, UNITTEST, answers, call, ending, messages, run_model

from boundline_core.api import Redactor, Settings
from boundline_plugins.tools.standard.reads import search


def test_the_tools_do_their_work(calc, model):
    calc.write({"old.txt": "old", "long.txt": "".join(f"line {n:05}\n" for n in range(1, 5001))})
    read, found, first_page, last_page, one_line, _, _, _, checked = answers(
        calc,
        model,
        call("read_file", path="calc.py"),
        call("search", query="DEF DOUBLE("),
        call("read_file", path="long.txt"),
        call("read_file", path="long.txt", line=5000),
        call("read_file", path="test_calc.py", line=3, count=1),
        call("create_file", path="docs\\new.md", content="new"),
        call("delete_file", path="old.txt"),
        EDIT,
        call("run_command", command=UNITTEST),
        check=UNITTEST,
    )
    assert (read, found, last_page) == (BROKEN, "calc.py:1: def double(n):", "line 05000\n")
    assert first_page.endswith("line 03636\n[Lines 1 to 3636 of 5000. Read on with line=3637.]")
    assert one_line == "from calc import double\n[Lines 3 to 3 of 11. Read on with line=4.]"
    assert checked.startswith("Result: 2 passed")
    calc.boundline("land", "--unverified")
    assert (calc.read("calc.py"), calc.read("docs/new.md")) == (FIXED, "new")
    assert not (calc.root / "old.txt").exists()


def test_mistakes_are_explained_and_change_nothing(calc, model):
    (calc.home / "outside").write_text("private")
    (calc.root / "link").symlink_to(calc.home / "outside")
    calc.commit()
    mistakes = [
        (call("create_file", path="calc.py", content=""), "exists"),
        (call("create_file", path="calc.py/inner", content=""), "Error"),
        (call("create_file", path="x" * 300, content=""), "too long"),
        (call("edit_file", path="calc.py", old="  return n + 3", new=""), "at line 2:\n    return n + 2"),
        (call("edit_file", path="test_calc.py", old="assertEqual", new=""), "lines 8 and 11"),
        (call("edit_file", path="calc.py", old="n + 2"), "'new' is a required property"),
        (call("delete_file", path="nothing"), "does not exist"),
        (call("read_file", path="."), "not a file"),
        (call("read_file", path="link"), "outside the workspace"),
        (call("create_file", path="../outside", content=""), "outside the workspace"),
        (call("create_file", path=".git/hooks/pre-commit", content=""), "not for a worker"),
        (call("edit_file", path=".boundline/config.toml", old="version", new=""), "not for a worker"),
        (call("run_command", command=" "), "A command is text"),
        (call("run_command", command="ls \0"), "A command is text"),
        (call("teleport"), "no such tool"),
        ({"name": "create_file", "arguments": '{"path": "made", "content": "cut o'}, "not valid JSON"),
    ]
    told = answers(calc, model, *(mistake for mistake, _ in mistakes))
    for answer, (_, cause) in zip(told, mistakes, strict=True):
        assert cause in answer
    assert calc.git("status", "--porcelain", "--", ":!*.pyc", ":!.boundline") == ""


def test_a_reply_with_a_failed_call_cannot_finish_and_one_with_a_malformed_call_does_nothing(calc, model):
    failing = [call("read_file", path="nothing"), FINISH]
    malformed = [EDIT, call("run_command", command="touch made"), {"name": "create_file", "arguments": "{"}]
    _, finished, *told = answers(calc, model, failing, malformed)
    assert "an earlier call in this reply failed" in finished
    assert ["not valid JSON" in each for each in told] == [False, False, True]
    assert calc.read("calc.py") == BROKEN and not (calc.root / "made").exists()


def test_a_search_goes_on_past_a_file_that_cannot_be_read(tmp_path):
    (tmp_path / "calc.py").write_text(BROKEN)
    services = SimpleNamespace(
        root=tmp_path,
        workspace=tmp_path,
        settings=Settings(),
        redactor=Redactor(),
        files=lambda: ["gone.py", "calc.py"],
        remember=lambda name, kind, find: find(services),
        record=lambda kind, summary: None,
    )
    assert search({"query": "double"}, services) == "calc.py:1: def double(n):"


def test_the_models_word_decides_nothing_and_findings_feed_the_next_attempt(calc, model):
    model.replies = [call("finish", summary="All tests pass!"), EDIT, FINISH]
    result = run_model(calc, attempts=2)
    assert (result.exit_code, result.json["steps"][0]["attempts"]) == (0, 2)
    assert "Why attempt 1 was not accepted" in model.said(1)
    assert "7 != 10" in model.said(1)


def test_a_model_that_ends_in_words_is_still_verified(calc, model):
    model.replies = [EDIT, "That should do it.", "Yes, done."]
    assert ending(run_model(calc, check=GREP)) == (0, "completed", "checked")


def test_a_model_that_calls_no_tool_is_pointed_to_rewrite(calc, model):
    model.replies = ["Hello.", "Hello again."]
    assert "--worker rewrite" in messages(run_model(calc, check=GREP))


def test_nothing_in_a_cut_off_reply_is_done_and_errors_are_bounded(calc, model):
    model.replies = [lambda handler: handler.answer(EDIT, "length")] * 20
    assert ending(run_model(calc, check=GREP)) == (4, "blocked", "breaker_open")
    assert (calc.read("calc.py"), len(model.requests)) == (BROKEN, 6)
