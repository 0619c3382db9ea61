"""Edits keep every byte that they were not asked to change, and apply whole or not at all."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support import (
    BROKEN,
    EDIT,
    FINISH,
    FIX,
    FIXED,
    GREP,
    answers,
    call,
    ending,
    in_checkout,
    run_model,
    snapshot,
    writes,
)

from boundline_core.api import EffectError
from boundline_plugins._shared.prompts.omissions import omission
from boundline_plugins.tools.standard.replacement import replace_once

LONG = "".join(f"def f{n}():\n    return {n}\n\n" for n in range(100))


def edit(path, old, new):
    return call("edit_file", path=path, old=old, new=new)


@pytest.mark.parametrize(
    ("text", "old", "new", "result"),
    [
        ("\ufeffa\r\nb\r\nend", "a\nb", "1\n2\n3", "\ufeff1\r\n2\r\n3\r\nend"),
        ("a\r\nb\nc\r\nd\n", "a\nb\nc\nd\n", "a\nb\nC\nc\nd\n", "a\r\nb\nC\nc\r\nd\n"),
        ("# caf\udce9\nx = 1\n", "# caf\ufffd\nx = 1", "# caf\ufffd\nx = 2", "# caf\udce9\nx = 2\n"),
        ("x = 'caf\udce9'\n", "x = 'caf\ufffd'", "y = 'caf\ufffd'", "y = 'caf\udce9'\n"),
        ("a\nend", "end\n", "END\n", "a\nEND"),
        ("a\x0cb\u2028c\rd\n", "b", "B", "a\x0cB\u2028c\rd\n"),
        (
            "<<<<<<< a\n=======\n```\n",
            "=======\n```",
            "\\1\n=======\n````",
            "<<<<<<< a\n\\1\n=======\n````\n",
        ),
        (
            "if a:\n\tb()  \n\tc()\n",
            "    b()\n    c()",
            "    b()\n    if d:\n        c()",
            "if a:\n\tb()  \n\tif d:\n\t\tc()\n",
        ),
        ("\t\tb()\n", "  b()", "  if a:\n    b()", "\t\tif a:\n\t\t\tb()\n"),
        ("    if a:\n        b()\n", "if a:\n\tb()", "if a:\n\tc()", "    if a:\n        c()\n"),
        (
            "if a:\n  b()\n",
            "if a:\n    b()\n",
            "if a:\n    if c:\n        b()\n",
            "if a:\n  if c:\n    b()\n",
        ),
        ("a\nb\n", "    a\n    b\n", "    c\n", "c\n"),
        ("if a:\n\tx = 1\n", "x = 1", "x = 1\n    y = 2", "if a:\n\tx = 1\n\ty = 2\n"),
        ("\ta\n  b\n", "a", "a\n    c", "\ta\n    c\n  b\n"),
        ("a\r\nb\nc\r\n", "b\nc", "B\nC", "a\r\nB\nC\r\n"),
        ("a\rb\r", "a\nb", "a\nx\nb", "a\rx\rb\r"),
    ],
)
def test_the_file_keeps_its_style(text, old, new, result):
    assert replace_once(text, old, new) == result


@pytest.mark.parametrize(
    ("text", "old", "new", "told"),
    [
        ("caf\udce9 x\n", "x", "é", "not UTF-8"),
        ("caf\udce9\n", "caf\ufffd", "\ufffd\ufffd", "not UTF-8"),
        ("caf\udce9, na\udcefve\n", "caf\ufffd, na\ufffdve", "na\ufffdve, caf\ufffd", "not UTF-8"),
        ("x\ny\nx\nx\n", "x", "z", "at lines 1, 3 and 4"),
        ("\ta\n\t\ta\n", "  a", "b", "at lines 1 and 2"),
        ("if a:\n\tb()\nc()\n", "if a:\n  b()\n  c()", "d()", "nearest text, at line 1:\nif a:\n\tb()\nc()"),
        (LONG, "def f57(x):\n    return 57\n", "", "nearest text, at line 172:\ndef f57():"),
        (BROKEN, "retrun n+2", "", "nearest text, at line 2:\n    return n + 2"),
    ],
)
def test_a_miss_says_how_to_correct_it(text, old, new, told):
    with pytest.raises(EffectError) as refusal:
        replace_once(text, old, new)
    assert told in str(refusal.value)


PIECES = st.text("ab \n\\1", max_size=8)


@given(PIECES, PIECES.filter(bool), PIECES, PIECES, st.sampled_from(["\n", "\r\n", "\r\r\n"]))
def test_replacing_is_exact_or_refused(before, old, after, new, ending):
    text = f"{before}{old}{after}"
    assume("\n" in text)
    if sum(text.startswith(old, index) for index in range(len(text))) == 1:
        expected = f"{before}{new}{after}".replace("\n", ending)
        assert replace_once(text.replace("\n", ending), old, new) == expected
    else:
        with pytest.raises(EffectError, match="more than once"):
            replace_once(text.replace("\n", ending), old, new)


BYTES = st.lists(st.binary(max_size=3) | st.sampled_from([b"\r\n", b"\n", b"\t", b"\xef\xbb\xbf"])).map(
    b"".join
)


@given(BYTES, BYTES, BYTES, BYTES, st.text("xyz \t=`", max_size=5))
def test_an_edit_changes_no_other_byte_not_even_in_the_context_it_quotes(head, left, right, tail, word):
    def text(data):
        return data.decode(errors="surrogateescape")

    def as_read(data):
        return "".join("\ufffd" if "\udc80" <= each <= "\udcff" else each for each in text(data))

    quoted = b"<" + left + b"{target}" + right + b">"
    old = as_read(quoted).replace("\r\n", "\n")
    result = replace_once(text(head + quoted + tail), old, old.replace("{target}", f"[{word}]"))
    assert (
        result.encode(errors="surrogateescape")
        == head + quoted.replace(b"{target}", f"[{word}]".encode()) + tail
    )


def test_bytes_mode_and_link_survive_on_disk(calc, model):
    calc.write({"odd.sh": b"\xef\xbb\xbf# caf\xe9\r\none\r\nend", "target": "kept", "picture": b"\0"})
    (calc.root / "odd.sh").chmod(0o750)
    (calc.root / "link").symlink_to("odd.sh")
    (calc.root / "other").symlink_to("target")
    deletions = [call("delete_file", path=path) for path in ("other", "picture")]
    read, *_ = answers(
        calc, model, call("read_file", path="link"), edit("link", "\ufffd\none", "\ufffd\n1\n2"), deletions
    )
    assert read == "# caf\ufffd\r\none\r\nend"
    now = snapshot(in_checkout(calc))
    assert now["odd.sh"] == (0o100750, b"\xef\xbb\xbf# caf\xe9\r\n1\r\n2\r\nend")
    assert (str(now["link"][1]), now["target"][1], now.keys() & {"other", "picture"}) == (
        "odd.sh",
        b"kept",
        set(),
    )


def test_if_one_of_three_edits_fails_none_is_applied(calc, model):
    thirds = {
        "at lines 8 and 11": edit("test_calc.py", "assertEqual", ""),
        "nearest text, at line 2:\n    return n * 2": edit("calc.py", "return n + 2", ""),
        "is a file, not a folder": call("create_file", path="made/new/inner", content=""),
        "smaller pieces": {"name": "create_file", "arguments": '{"path": "x", "content": "cut o'},
    }
    before, create = snapshot(calc.root), call("create_file", path="made/new", content="")
    told = answers(calc, model, *([EDIT, create, third] for third in thirds.values()))
    assert all(each.startswith("Error: ") and "so none of them" in each for each in told[::3] + told[1::3])
    for cause, answer in zip(thirds, told[2::3], strict=True):
        assert cause in answer
    assert snapshot(calc.root) == before


@pytest.mark.parametrize(
    "comment",
    [
        "# others as before",
        "# ... existing code ...",
        "// rest of the file unchanged",
        "/* remaining methods omitted for brevity */",
        "<!-- unchanged -->",
        "# (everything else stays the same)",
        "[rest of the code]",
        "# ...",
        "...",
        "# keep existing code",
        "# f3 to f99 unchanged",
        "# remaining functions",
        "# as before",
        "pass  # rest unchanged",
    ],
)
def test_a_comment_cannot_stand_in_for_lost_lines(comment):
    assert omission(LONG, f"{LONG[:100]}\n    {comment}\n") == comment
    assert omission(f"{LONG}{comment}\n", f"{LONG[:100]}\n{comment}\n") is None
    assert omission(LONG, f"{LONG}{comment}\n") is None


@pytest.mark.parametrize(
    "line", ["# Skip the rest if the cache is warm", "(...args) => f(args)", "*rest, last = x"]
)
def test_ordinary_lines_may_replace_many(line):
    assert omission(LONG, f"{line}\n") is None


@pytest.mark.parametrize(
    "line", ["...", "# the rest of the function assumes a sorted list", "# existing users"]
)
def test_a_small_edit_is_judged_leniently(line):
    assert omission("a\nb\nc\nd\n", f"{line}\nx\n") is None


def test_a_file_that_is_deleted_and_created_again_keeps_its_mode_and_style(calc, model):
    calls = {}
    for path in ("together.sh", "apart.sh"):
        calc.write({path: b"\xef\xbb\xbf# caf\xe9\r\nold\r\n"})
        (calc.root / path).chmod(0o700)
        calls[path] = [
            call("delete_file", path=path),
            call("create_file", path=path, content="# caf\ufffd\n1\n"),
        ]
    answers(calc, model, calls["together.sh"], *calls["apart.sh"])
    now = snapshot(in_checkout(calc))
    assert now["together.sh"] == now["apart.sh"] == (0o100700, b"\xef\xbb\xbf# caf\xe9\r\n1\r\n")


def test_an_omission_is_refused_however_the_file_is_replaced(calc, model):
    calc.write({"a.py": LONG})
    short = f"{LONG[:100]}\n# others as before\n"
    delete, create = call("delete_file", path="a.py"), call("create_file", path="a.py", content=short)
    edited, _, together, _, apart = answers(
        calc, model, edit("a.py", LONG, short), [delete, create], delete, create
    )
    assert all("'# others as before' seems to stand for" in told for told in (edited, together, apart))


def test_what_the_user_saves_after_a_read_is_kept_and_must_be_read_again(calc, model):
    def saved_meanwhile(reply):
        return lambda handler: (
            calc.write({"calc.py": f"{calc.read('calc.py')}# mine\n"}) or handler.answer(reply)
        )

    read, delete = call("read_file", path="calc.py"), call("delete_file", path="calc.py")
    replies = read, saved_meanwhile(EDIT), read, EDIT, saved_meanwhile(delete)
    told = answers(calc, model, *replies, flags=["--shadow=off", "--in-place"])
    assert ["changed since it was read" in each for each in told] == [False, True, False, False, True]
    assert calc.read("calc.py") == f"{FIXED}# mine\n# mine\n"


ASKS = """
from boundline_core.api import *

@hookimpl
def boundline_guardians():
    def check(action, services):
        return [Finding(severity="risk", message="It writes.")] if action.kind == "write" else []
    return [Guardian(name="asks", check=check, on="action")]
"""


def test_an_approval_does_not_cover_a_file_that_changed_after_it(calc, model):
    calc.install("acme", ASKS, "guardians.asks")
    model.replies = [EDIT, FINISH]
    first = run_model(calc, "--guardian=asks", check=GREP).json["waiting"]["id"]
    calc.boundline("approve")
    calc.write({"calc.py": f"# mine\n{BROKEN}"})
    assert calc.boundline("run", "--json").json["waiting"]["id"] != first
    calc.boundline("approve")
    assert ending(calc.boundline("run", "--json")) == (0, "completed", "checked")
    assert calc.read("calc.py") == f"# mine\n{FIXED}"


def test_paths_are_normalised_before_they_are_judged(calc, model):
    calc.write({"aux.py": "old"})
    refusals = {
        "C:\\My Work\\x.py": "outside the workspace",
        "\\\\server\\share\\x.py": "outside the workspace",
        "src\\..\\..\\x.py": "outside the workspace",
        "src\\..\\.GIT\\config": "not for a worker",
        "nul": "device",
        "src/COM1.txt": "device",
        "con/x.py": "device",
    }
    before = snapshot(calc.root)
    told = answers(
        calc,
        model,
        *(call("create_file", path=path, content="") for path in refusals),
        edit("aux.py", "old", "old"),
    )
    for answer, cause in zip(told, [*refusals.values(), "Done"], strict=True):
        assert cause in answer
    assert snapshot(calc.root) == before


@pytest.mark.cold
def test_a_narrow_console_can_show_any_name_and_text(calc):
    calc.env["PYTHONIOENCODING"] = "cp1252"
    worker = calc.worker(FIX + writes({"src/日本.txt": "→\n"}))
    result = calc.boundline("run", "Fix", worker, f"--check={GREP}")
    assert result.exit_code == 0 and "src/\\u65e5\\u672c.txt" in result.stderr
    assert "+++ b/src/\\u65e5\\u672c.txt\n@@ -0,0 +1 @@\n+\\u2192" in calc.boundline("diff").stdout
