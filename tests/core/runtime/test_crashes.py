"""A run is stopped at each of its writes in turn, and must resume to the same files and verdict."""

import functools
import json
import shutil
import signal

import faults
import pytest
from adapters import DOCUMENTS, POINTER, SPEC_KIT
from environments import new_project
from panel import APPROVE, BLOCK
from support import CALC, EDIT, FINISH, FIXED, TESTS, UNITTEST, call, configure, snapshot, writes

from boundline_core.api import read_events

EXITS = {faults.kill: -signal.SIGKILL, faults.fill_disk: 4, faults.interrupt: 130}
SHARDS, STRIDE = 2, 11
NEW_TEST = f"{TESTS}\n    def test_three(self):\n        self.assertEqual(double(3), 6)\n"
APPEND = call("edit_file", path="log.txt", old="END", new="line\nEND")
PLAN = call("submit_plan", steps=[{"intent": "Take notes"}, {"intent": "Fix it"}])
SCRIPT = [
    [PLAN],
    [APPEND, call("create_file", path="notes/new", content="new"), call("delete_file", path="old"), FINISH],
    [FINISH],  # too early, so it is rejected
    [call("read_file", path="calc.py")],
    [EDIT, APPEND, call("edit_file", path="test_calc.py", old=TESTS, new=NEW_TEST), FINISH],
]
TRIES = [
    [call("create_file", path="notes/new", content="new"), call("delete_file", path="old"), APPEND, FINISH],
    [EDIT, APPEND, FINISH],
    [BLOCK],
    [APPEND, FINISH],
    [APPEND, FINISH],
    [APPROVE],
]
PROVIDER = """
import pathlib
from boundline_core.api import *

def ask(request, services):
    position = sum("model" in event.data for event in services.events("effect.finished", source="core"))
    with (pathlib.Path.home() / "asked").open("a") as log:
        print(position, file=log)
    calls = tuple(ToolCall(id=str(n), **call) for n, call in enumerate(SCRIPT[position]))
    return Reply(samples=(Message(role="assistant", tool_calls=calls),))

@hookimpl
def boundline_providers():
    return [Provider(name="scripted", ask=ask, caveat="scripted")]
"""
WORKER = "open('log.txt', 'a').write('line\\n')" + writes({"calc.py": FIXED, "old": None, "notes/new": "new"})


def scripted(project, script):
    project.install("acme", f"SCRIPT = {script!r}{PROVIDER}", "providers.scripted")
    return "run", "Fix", "--model=scripted:model", "--shadow=off", f"--check={UNITTEST}"


def model_run(project):
    """From `init` on: a plan, edits to several files at once, a rejection, and a trial on the old source."""
    return scripted(project, SCRIPT)


def opinions_run(project):
    """Two tries at each attempt, and a council that sends the first choice back."""
    configure(project, "reasoning.candidates = 2")
    flags = "--planner=direct", "--profile=bounded_self_consistency", "--reviewer=scripted:reviewer"
    return *scripted(project, TRIES), *flags


def command_run(project):
    """A program that must not run twice, and a commit."""
    project.git("config", "user.name", "Test")
    project.git("config", "user.email", "test@example.org")
    project.boundline("init", f"--check={UNITTEST}")
    return "run", "Fix", project.worker(WORKER), "--commit"


def speckit_run(project):
    """An adapter that borrows the model for two tasks, and ticks each."""
    project.write(SPEC_KIT | DOCUMENTS | POINTER)
    project.commit()
    project.boundline("init", f"--check={UNITTEST}", "--adapter=speckit")
    return scripted(project, [[APPEND, FINISH], [FINISH], [EDIT, APPEND, FINISH]])


def undo(project):
    project.boundline("run", "Fix", project.worker(WORKER), f"--check={UNITTEST}")
    project.write({"calc.py": f"# mine\n{FIXED}"})
    return "undo", "--yes"


def prepared(folder, programs, scenario):
    project = new_project(folder, programs)
    configure(project, 'evidence = "proofs"')
    project.write({**CALC, "log.txt": "END\n", "old": "old"})
    project.commit()
    return project, (*scenario(project), "--json")


def outcome(project):
    status = project.boundline("status", "--json").json
    keys = "state", "summary", "proof", "proven_by", "steps", "changed", "opinions"
    verdict = {key: status[key] for key in keys}
    if status["state"] != "completed":
        del verdict["summary"]
    verified = project.boundline("evidence", "verify").exit_code == 0
    assert verified == (status["state"] == "completed")
    files = snapshot(project.root)  # a bundle holds the time, so only its form can be the same
    return (
        {path: file for path, file in files.items() if not path.startswith("proofs/")},
        sum(path.startswith("proofs/") for path in files),
        verdict,
        project.git("log", "--patch", "--format=%s", "--", ":!proofs"),
        len(project.git("ls-files", "proofs").split()),
        project.git("diff", "--cached"),
    )


def traces(project):
    return {file: file.read_bytes() for file in project.root.glob(".boundline/traces/*/**/[!.]*.json")}


def survives(project, command, fault, point, expected):
    stopped = project.boundline(*command, prepare=functools.partial(fault, point))
    assert stopped.exit_code == EXITS[fault] or outcome(project) == expected, stopped
    sealed = traces(project)
    if stopped.exit_code == 4:
        assert "No space left" in stopped.json["error"]["message"]
        if not sealed or command[0] != "run":
            assert "repeat it" in stopped.json["error"]["message"]
    replies = sum(
        "model" in json.loads(content).get("data", ()) and b'"effect.finished"' in content
        for file, content in sealed.items()
        if file.parent.name != "content"
    )
    (project.home / "asked").write_text("")

    resumed = project.boundline(*(("run", "--json") if sealed and command[0] == "run" else command))
    assert resumed.exit_code == 0, resumed
    assert outcome(project) == expected
    assert all(int(position) >= replies for position in (project.home / "asked").read_text().split())
    assert traces(project).items() >= sealed.items()
    assert all(read_events(folder) for folder in project.root.glob(".boundline/traces/*"))


def sweep(tmp_path, programs, scenario, fault, choose):
    project, command = prepared(tmp_path / "whole", programs, scenario)
    tally = project.home / "tally"
    assert project.boundline(*command, prepare=functools.partial(faults.count, tally)).exit_code == 0
    expected, points = outcome(project), range(1, len(tally.read_text()) + 1)
    assert choose(points)
    for point in choose(points):
        print(f"point {point} of {len(points)}")
        survives(*prepared(tmp_path / "stopped", programs, scenario), fault, point, expected)
        shutil.rmtree(tmp_path / "stopped")
    return len(choose(points))


@pytest.mark.parametrize(("scenario", "fault"), list(zip([model_run, command_run, undo], EXITS, strict=True)))
def test_two_of_the_writes(tmp_path, programs, scenario, fault):
    sweep(tmp_path, programs, scenario, fault, lambda points: [points[len(points) // 2], points[-9]])


@pytest.mark.exhaustive
@pytest.mark.parametrize("fault", EXITS)
@pytest.mark.parametrize("scenario", [model_run, opinions_run, command_run, speckit_run, undo])
def test_a_sample_of_the_writes(tmp_path, programs, scenario, fault):
    offset = 1 + 4 * list(EXITS).index(fault)
    sweep(tmp_path, programs, scenario, fault, lambda points: points[-offset :: -len(points) // 7])


@pytest.mark.exhaustive
@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("fault", EXITS)
@pytest.mark.parametrize("scenario", [model_run, opinions_run, command_run, speckit_run, undo])
def test_every_write(tmp_path, programs, scenario, fault, shard, record_property):
    """A kill comes at every one. A full disk and Ctrl+C, which leave Boundline time to tidy up, at fewer."""
    stride = 1 if fault is faults.kill else STRIDE
    stopped = sweep(tmp_path, programs, scenario, fault, lambda points: points[::stride][shard::SHARDS])
    record_property("points", (f"{scenario.__name__}, {fault.__name__}", stopped))


def test_a_goal_that_found_no_room_is_not_mistaken_for_the_earlier_one(calc):
    calc.boundline("init")
    calc.boundline("goal", "The earlier goal")
    full = functools.partial(faults.fill_disk, 1)
    new = calc.boundline("run", "A new goal", calc.worker(WORKER), "--json", prepare=full)
    assert (new.exit_code, new.json["error"]["next_command"]) == (4, "boundline checkpoint prune")
    old = calc.boundline("run", calc.worker(WORKER), "--json", prepare=full)
    assert (old.exit_code, old.json["error"]["next_command"]) == (4, "boundline run")
