"""What the `shadow` guardian makes of reads, writes and finished commands, on records."""

import pytest
from judged import file_change
from recorded import Recorded
from support import CALC

from boundline_core import api
from boundline_plugins.guardians import shadow

CI = ".github/workflows/ci.yml"
PLAN = api.Plan(steps=(api.Step(intent="Work"),))
DELETED, EDITED, NEW_CI = ("old.txt", "old", None), ("calc.py", "old", "new"), (CI, None, "on: push")

# Who starts a process, and how.
CHECK = api.CommandStarted, {"command": "sh check.sh", "on_resume": "rerun", "trusted": False}
APPROVED = api.CommandStarted, {"command": "rm old.txt", "on_resume": "ask", "trusted": False}
PROGRAM = api.CommandStarted, {"command": "worker", "on_resume": "ask_if_changed", "trusted": True}
ADAPTER = api.CallStarted, {"command": "adapter", "on_resume": "ask_if_changed", "trusted": True}


class Session(Recorded):
    def __init__(self, root, ignored=(), **settings):
        super().__init__("guardians.shadow", root, **settings)
        self._files = {}
        self.add(api.PathsLeftOut, paths=ignored)
        self.asks("attempt")
        self.add(api.AttemptStarted)

    def change(self):
        files = tuple(self._files.values())
        return api.Change(files=files, base="base", tree="tree", accepted="base", plan=PLAN)

    def _edits(self, changes):
        files = [file_change(*change) for change in changes]
        self._files |= {file.path: file for file in files}
        return {file.path: api.Edit(file.before, file.after) for file in files}

    def runs(self, process, *changes, **facts):
        (started, fields), key = process, f"run#{len(self.journal)}"
        self.add(started, effect="run", key=key, **fields)
        self.add(api.CommandFinished, effect="run", key=key, edits=self._edits(changes), **facts)

    def writes(self, *changes, moved=False):
        self.add(api.WriteStarted, effect="write", key="write", moved=moved)
        self.add(api.WriteFinished, effect="write", key="write", edits=self._edits(changes))

    def asks(self, kind, **fields):
        return [each.severity for each in shadow.check(api.Action(kind=kind, summary="", **fields), self)]

    def messages(self):
        return [each.message for each in shadow.check(self.change(), self)]


@pytest.mark.parametrize(
    ("process", "changes", "settings", "expected"),
    [
        (CHECK, [EDITED], {}, []),
        (CHECK, [DELETED], {}, ["A command deleted old.txt."]),
        (CHECK, [DELETED, ("new.txt", None, "old")], {}, []),
        (CHECK, [DELETED], {"allow_paths": ("*.txt",)}, []),
        (CHECK, [DELETED], {"shadow": "off"}, []),
        (APPROVED, [DELETED], {}, []),
        (APPROVED, [DELETED], {"sandbox": True}, ["A command deleted old.txt."]),
        (APPROVED, [DELETED, NEW_CI], {}, [f"A command wrote {CI}, a CI file."]),
        (APPROVED, [DELETED], {"deny_paths": ("old.txt",)}, ["old.txt is among the `deny_paths`."]),
        (PROGRAM, [DELETED], {}, []),
        (PROGRAM, [NEW_CI], {}, [f"A command wrote {CI}, a CI file."]),
        (PROGRAM, [EDITED], {"shadow": "strict"}, ["A command wrote calc.py."]),
        (ADAPTER, [DELETED], {}, []),
    ],
)
def test_what_a_command_did_to_the_tree(tmp_path, process, changes, settings, expected):
    session = Session(tmp_path, **settings)
    session.runs(process, *changes)
    assert session.messages() == expected


@pytest.mark.parametrize(("text", "asks"), [("on: push", False), ("something else", True)])
def test_an_agent_may_write_only_what_it_was_permitted(tmp_path, text, asks):
    session = Session(tmp_path)
    session.runs(PROGRAM, NEW_CI, permitted={CI: file_change(CI, None, text).after.digest})
    assert bool(session.messages()) == asks


@pytest.mark.parametrize(
    ("then", "asks"),
    [
        (lambda session: session.add(api.AttemptFinished, outcome="rejected"), True),
        (lambda session: session.add(api.AttemptFinished, outcome="passed"), False),
        (lambda session: session.add(api.RestoreFinished), False),
        (lambda session: session.writes(NEW_CI), False),
        (lambda session: session.writes(NEW_CI, moved=True), True),
    ],
    ids=["rejected", "passed", "restored", "the worker wrote it", "a candidate was put in place"],
)
def test_how_long_a_command_answers_for_a_file(tmp_path, then, asks):
    session = Session(tmp_path)
    session.runs(CHECK, NEW_CI)
    then(session)
    assert bool(session.messages()) == asks


def test_a_command_on_a_tree_that_is_only_tried_does_not_count(tmp_path):
    session = Session(tmp_path)
    session.add(api.TrialStarted, edits={"a.py": api.Edit(None, None)})
    session.runs(CHECK, NEW_CI)
    session.add(api.TrialFinished)
    assert session.messages() == []


@pytest.mark.parametrize(
    ("process", "command", "expected"),
    [
        (APPROVED, "sh tidy.sh", ["data, which git ignores, is gone. `undo` may not bring it back."]),
        (APPROVED, "rm -r data", []),
        (PROGRAM, "sh tidy.sh", []),
    ],
)
def test_the_loss_of_an_ignored_folder(tmp_path, process, command, expected):
    (tmp_path / "data").mkdir()
    session = Session(tmp_path, ignored=("data/",))
    (tmp_path / "data").rmdir()
    session.runs((process[0], process[1] | {"command": command}))
    assert session.messages() == expected


@pytest.mark.parametrize(("now", "asks"), [("A=2", True), ("A=1", False)], ids=["changed", "put back"])
def test_a_change_to_an_ignored_file_for_secrets(tmp_path, now, asks):
    session, file = Session(tmp_path), file_change(".env", "A=1", "A=2")
    session.runs(CHECK, edits_around={".env": api.Edit(file.before, file.after)})
    (tmp_path / ".env").write_text(now)
    assert bool(session.messages()) == asks


@pytest.mark.parametrize(
    ("change", "settings", "expected"),
    [
        (EDITED, {}, []),
        (("new.txt", None, "x"), {}, []),
        (DELETED, {}, ["risk"]),
        (NEW_CI, {}, ["risk"]),
        (EDITED, {"shadow": "strict"}, ["risk"]),
        (EDITED, {"shadow": "off", "deny_paths": ("calc.py",)}, ["blocker"]),
    ],
)
def test_which_writes_ask(tmp_path, change, settings, expected):
    assert Session(tmp_path, **settings).asks("write", path=change[0], file=file_change(*change)) == expected


@pytest.mark.parametrize(("now", "expected"), [("x", []), ("edited since", ["risk"])])
def test_a_worker_may_delete_what_it_has_created(tmp_path, now, expected):
    session = Session(tmp_path)
    session.writes(("tmp.txt", None, "x"))
    session.runs(CHECK, ("tmp.txt", None, now))
    assert session.asks("write", path="tmp.txt", file=file_change("tmp.txt", now, None)) == expected


def test_a_single_test_needs_no_approval_where_a_makefile_hides_the_runner(project):
    project.write({"Makefile": "test:\n\ttrue\n", **CALC})
    session = Session(project.root, checks=(api.Check(command="make test"),))
    assert session.asks("run", command="python -m unittest test_calc -k two") == []


# With a real repository


@pytest.mark.parametrize(
    ("command", "expected"),
    [("git log -U0", ["blocker"]), ("git show", ["blocker"]), ("git diff", []), ("git log --stat", [])],
)
def test_git_shows_no_denied_file(calc, command, expected):
    assert Session(calc.root, deny_paths=("test_calc.py",)).asks("run", command=command) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [("reset --soft HEAD~", ["Git's HEAD was moved away"]), ("commit --allow-empty -m More", [])],
)
def test_a_command_may_add_to_gits_history_but_not_take_from_it(calc, command, expected):
    calc.commit()
    session = Session(calc.root)
    calc.git(*command.split())
    assert [message.partition(" from")[0] for message in session.messages()] == expected


# In a private checkout


@pytest.fixture
def private(calc):
    calc.write({".gitignore": "build/\n.env\n*.log\ndata\n", "build/out": "", ".env": "", "../theirs/a": ""})
    (calc.root / "data").symlink_to(calc.root.parent / "theirs")
    session = Session(calc.root, ignored=("build/", ".env", "data"))
    session.in_copy, session.files = True, lambda: list(CALC)
    return session


def test_a_checkouts_own_repository_and_its_ignored_files_take_no_question(private):
    flowing = ["git add -A && git commit -qm 'Fix it'", "git stash -u; git stash pop", "rm -rf build .env"]
    flowing += ["mkdir -p build/new", "ls > new.log", "echo A=1 >> .env"]
    asking = ["git push", "git commit -am x && git push", "git -C ../theirs commit", "git stash --all"]
    asking += ["git add -f .", "git stash show -p", "git commit -F ../theirs/a", "cat .env", "ls > calc.py"]
    asking += ["rm -rf build calc.py", "rm -rf .", "rm data/a", "ls > data/new", "touch ../theirs/new.log"]
    commands = flowing + asking
    assert [each for each in commands if shadow.commands.judge(each, private)] == asking
    private.in_copy = False
    assert all(shadow.commands.judge(each, private) for each in commands)


def test_in_a_checkout_a_worker_may_rewind_head(calc):
    calc.commit()
    session = Session(calc.root)
    session.in_copy = True
    calc.git("reset", "--soft", "HEAD~")
    assert session.messages() == []
