import json
import os
import signal

from hypothesis import given
from hypothesis import strategies as st
from support import BROKEN, FIXED, configure, ending, events, in_checkout, run_model, wait_for

from boundline_plugins.workers.rewrite.functions import functions_in, rewrite_in

SHAPES = '''\
class Box:
    def __init__(self, side):
        self.side = side

    def volume(self):
        """The space inside."""
        return _cube(self.side)


def _cube(n):
    return n * 3


def unrelated():
    return 1
'''
SHAPE_TESTS = """\
import unittest

from shapes import Box


class BoxTest(unittest.TestCase):
    def test_volume(self):
        self.assertEqual(Box(2).volume(), 8)

    def test_side(self):
        self.assertEqual(Box(2).side, 2)
"""


def reply(body, name="double"):
    return f"Sure!\n```python\ndef {name}(n):\n    {body}\n```\nThat fixes it."


def test_a_model_has_room_to_think_before_it_rewrites(calc, model):
    model.replies = [f"<think>{'Hm. ' * 2000}</think>\n{reply('return n * 2')}"]
    assert run_model(calc, "--worker=rewrite").exit_code == 0
    assert "max_tokens" not in model.requests[0]


def test_the_checks_choose_among_rewrites(calc, model):
    wrong = [
        "No idea.",
        reply("return n + 2  # the same"),
        reply("return 10"),
        reply("return  10"),
        reply("return ("),
    ]
    model.replies = [*wrong, reply("return n * 2")]
    result = run_model(calc, "--worker=rewrite")
    assert (ending(result), calc.read("calc.py")) == ((0, "completed", "proven"), FIXED)
    assert [event["summary"] for event in events(calc, "candidate")] == [
        "Candidate 1 rejected: 1 passed, 1 failed",
        "Candidate 2 chosen: 2 passed",
    ]
    assert BROKEN in model.said(0)
    assert "7 != 10" in model.said(0)


def test_suspects_are_followed_from_the_test_into_helpers(project, model):
    project.write({"shapes.py": SHAPES, "test_shapes.py": SHAPE_TESTS})
    model.replies = [reply("return n ** 3", "_cube")] * 9
    assert run_model(project, "--worker=rewrite").exit_code == 0
    (suspects,) = events(project, "suspects")
    assert suspects["summary"].startswith("Suspects: Box.volume() in shapes.py")
    assert "unrelated" not in suspects["summary"]
    assert project.read("shapes.py") == SHAPES.replace("n * 3", "n ** 3")


def test_a_rewrite_that_never_ends_is_cut_short_and_the_file_comes_back(calc, model):
    calc.write({".boundline/config.toml": "[options.workers.rewrite]\nsamples = 1"})
    model.replies = [reply("import time; time.sleep(60)")]
    result = run_model(calc, "--worker=rewrite")
    assert (result.exit_code, calc.read("calc.py"), result.json["changed"]) == (1, BROKEN, [])
    assert "Candidate 1 rejected: timed out" in result.stderr


def test_it_gives_up_without_a_failing_test(calc, model):
    calc.write({"calc.py": FIXED})
    assert (ending(run_model(calc, "--worker=rewrite")), model.requests) == (
        (1, "failed", "worker_gave_up"),
        [],
    )


def test_a_denied_file_is_no_suspect_and_is_never_shown(calc, model):
    configure(calc, 'deny_paths = ["calc.py"]')
    result = run_model(calc, "--worker=rewrite")
    assert (ending(result), model.requests) == ((1, "failed", "worker_gave_up"), [])


def test_a_kill_amid_a_trial_leaves_the_users_files_alone(calc):
    mark = calc.home / "pid"
    hang = f"import os, time; open({str(mark)!r}, 'w').write(str(os.getpid())); time.sleep(60)"
    recording = calc.home / "recording.json"  # which spares the new process the import of an SDK
    sample = {"role": "assistant", "content": reply(hang)}
    recording.write_text(json.dumps({"version": 1, "replies": [{"samples": [sample]}]}))
    process = calc.start("run", "Fix", "--worker=rewrite", f"--model=replay:{recording}")
    wait_for(lambda: mark.exists() and mark.read_text())
    process.kill()
    os.kill(int(mark.read_text()), signal.SIGKILL)
    process.communicate()
    assert "sleep" in (in_checkout(calc) / "calc.py").read_text()
    assert calc.read("calc.py") == BROKEN

    calc.write({"calc.py": "# mine\n"})
    assert calc.boundline("goal", "Another").exit_code == 0
    assert calc.read("calc.py") == "# mine\n"


@given(
    st.sampled_from(["", "\ufeff", "# caf\udce9\x0c\n", "x = 1\n\n"]),
    st.sampled_from(["", "class A:\n"]),
    st.sampled_from(["", '    """Doc."""\n', '    """Doc.\n\n    More.\n    """\n']),
    st.sampled_from(["", "\n", "\n\ny = 2\n"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["    ", "\t", "  "]),
)
def test_a_rewrite_changes_only_the_body(before, owner, doc, after, ending, unit):
    def file(value):
        lines = f"def f(a,\n      b):\n{doc}    return {value}".split("\n")
        function = "\n".join(("    " * bool(owner) + line).rstrip() for line in lines)
        return f"{before}{owner}{function}{after}".replace("    ", unit).replace("\n", ending)

    (function,) = functions_in("a.py", file("a").replace("\udce9", "?"))
    rewrite = rewrite_in('```python\ndef f(a, b):\n    """Other."""\n    return b\n```\nprint(1)', function)
    assert function.splice(file("a"), rewrite) == file("b")
