"""Sessions side by side. This process stands for a run that does not hold the folder."""

import contextlib
import json
import os
import subprocess
import sys

import pytest
from support import FIX, GREP, ending, error, wait_for

from boundline_core.api import Workspace
from boundline_core.journal.events.sessions import SessionSetAside
from boundline_core.layout import Layout
from boundline_core.system import processes
from boundline_core.system.lock import folder_lock

LOCKED = (4, "workspace_locked")
ADD_OBJECTS = """
import pathlib, sys
from boundline_plugins._shared.object_store import ObjectStore, digest

folder = pathlib.Path(sys.argv[1])
for batch in range(40):
    contents = [b"%d %d" % (batch, number) for number in range(10)]
    store = ObjectStore(folder / "objects", drafts=folder / "drafts", sync=False)
    store.put_all((digest(content), content) for content in contents)
"""


@pytest.fixture
def workspace(calc, monkeypatch):
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(calc.home))
    workspace = Workspace(calc.root)
    workspace.init([GREP])
    workspace.goal("First")
    return workspace


@contextlib.contextmanager
def tagged_process(tag):
    tag.touch()
    env = {**os.environ, processes._variable(tag): "1"}
    with subprocess.Popen(["sleep", "60"], env=env, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_running_session_keeps_its_other_writers_and_pruning_out(calc, workspace):
    with workspace._session({}):
        commands = ("run", "undo", "approve", "checkpoint prune")
        assert [error(calc.boundline(*words.split(), "--json")) for words in commands] == [LOCKED] * 4
        assert calc.boundline("status", "--json").json["why"] == "A run is in progress."
        assert workspace.busy
        assert not workspace.folder_is_held


def test_another_goal_runs_and_is_undone_beside_a_running_session(calc, workspace):
    with workspace._session({}) as first, tagged_process(first.layout.running / "0123456789ab") as command:
        journal = sorted(first.journal.folder.iterdir())
        assert ending(calc.boundline("run", "Second", calc.worker(FIX), "--json"))[:2] == (0, "completed")
        assert calc.boundline("undo", "--yes").exit_code == 0
        assert command.poll() is None
        assert sorted(first.journal.folder.iterdir()) == journal
        assert not workspace.busy
        first.record(SessionSetAside(summary="It goes on."))
    assert json.loads(calc.read(".boundline/session.json"))["session"] == "0002-second"
    with workspace._session({}, name="1") as first:
        assert first.journal.events[-1].summary == "It goes on."


def test_goals_that_are_stated_at_once_get_a_number_each(calc, workspace):
    started = [calc.start("goal", "Same") for _ in range(3)]
    for process in started:
        process.communicate()
    assert [process.returncode for process in started] == [0] * 3
    assert [session.number for session in workspace.history.sessions()] == [1, 2, 3, 4]


def test_whoever_holds_only_the_folder_as_the_first_release_does_keeps_every_session_out(calc, workspace):
    layout = Layout(calc.root)
    with folder_lock(layout):
        with folder_lock(layout):
            assert workspace.busy
        assert error(calc.boundline("approve", "--json")) == LOCKED
        assert error(calc.boundline("goal", "Second", "--json")) == LOCKED
    assert not workspace.folder_is_held


def test_a_process_that_the_first_release_left_is_ended(calc, workspace):
    with tagged_process(calc.root / ".boundline/running/0123456789ab") as stray:
        calc.boundline("goal", "Second")
        wait_for(lambda: stray.poll() is not None, 5)
    assert not list(calc.root.glob(".boundline/running/**/0123456789ab"))


def test_several_processes_add_the_same_objects_at_once(tmp_path):
    writers = [subprocess.Popen([sys.executable, "-c", ADD_OBJECTS, tmp_path]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0] * 3
    assert len(list((tmp_path / "objects").iterdir())) == 400
