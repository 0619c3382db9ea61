"""A run is stopped at one of its writes, and must resume to the same files and verdict."""

import functools
import itertools
import json
import re
import shutil
import signal

import faults
import pytest
from adapters import DOCUMENTS, POINTER, SPEC_KIT
from environments import new_project
from panel import APPROVE, BLOCK
from support import CALC, EDIT, FINISH, FIXED, TESTS, UNITTEST, call, configure, events, snapshot, writes

from boundline_core.api import read_events

EXITS = {faults.kill: -signal.SIGKILL, faults.fill_disk: 4, faults.interrupt: 130, faults.delete_checkout: 4}
SHARDS = 2
#: The events that end the making of a checkout, a merge, and the writes to the user's folder and repository.
CRITICAL = ("checkout.", "landing.", "branch.", "change.committed", "restore.")
MINE = "# mine\n"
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
    if services.settings.profile:  # its tries ask side by side, and each has a journal of its own
        said = " ".join(message.content for message in request.messages)
        own = 3 * ("was not accepted" in said) + ("Independent try 2" in said)
        position = 2 + 3 * position if request.model == "reviewer" else own
    with (pathlib.Path.home() / "asked").open("a") as log:
        print(position, file=log)
    calls = tuple(ToolCall(id=str(n), **call) for n, call in enumerate(SCRIPT[position]))
    return Reply(samples=(Message(role="assistant", tool_calls=calls),))

@hookimpl
def boundline_providers():
    return [Provider(name="scripted", ask=ask, caveat="scripted")]
"""
#: It edits `calc.py` and does not replace it, as a checkout that is made again holds what the user saved.
WORKER = """
open("log.txt", "a").write("line\\n")
source = open("calc.py").read()
open("calc.py", "w").write(source.replace("n + 2", "n * 2"))
""" + writes({"old": None, "notes/new": "new"})


def scripted(project, script):
    project.install("acme", f"SCRIPT = {script!r}{PROVIDER}", "providers.scripted")
    return "run", "Fix", "--model=scripted:model", "--shadow=off", f"--check={UNITTEST}"


def model_run(project):
    """From `init` on: a plan, edits to several files at once, a rejection, a trial and the landing."""
    return scripted(project, SCRIPT)


def in_place_run(project):
    """The same, in the user's folder."""
    return *scripted(project, SCRIPT), "--in-place"


def opinions_run(project):
    """Two tries at each attempt, and a council that sends the first choice back."""
    configure(project, "reasoning.candidates = 2")
    flags = "--planner=direct", "--profile=bounded_self_consistency", "--reviewer=scripted:reviewer"
    return *scripted(project, TRIES), *flags


def merge_run(project):
    """A program whose edits must not come twice, a merge with what the user saves meanwhile, and a commit."""
    identify(project)
    users = str(project.root / "calc.py")
    saving = f"open({users!r}, 'w').write({MINE + CALC['calc.py']!r})\n"
    return "run", "Fix", project.worker(saving + WORKER), "--commit"


def branch_run(project):
    """The result goes to a new branch."""
    identify(project)
    return "run", "Fix", project.worker(WORKER), "--branch=fix"


def identify(project):
    project.git("config", "user.name", "Test")
    project.git("config", "user.email", "test@example.org")
    project.boundline("init", f"--check={UNITTEST}")


def speckit_run(project):
    """An adapter that borrows the model for two tasks, and ticks each."""
    project.write(SPEC_KIT | DOCUMENTS | POINTER)
    project.commit()
    project.boundline("init", f"--check={UNITTEST}", "--adapter=speckit")
    return scripted(project, [[APPEND, FINISH], [FINISH], [EDIT, APPEND, FINISH]])


def undo(project):
    project.boundline("run", "Fix", project.worker(WORKER), f"--check={UNITTEST}")
    project.write({"calc.py": MINE + FIXED})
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
    assert verified == (status["state"] == "completed" and not status["branch"])
    files = snapshot(project.root)  # a bundle holds the time, so only its form can be the same
    return (
        {path: file for path, file in files.items() if not path.startswith("proofs/")},
        sum(path.startswith("proofs/") for path in files),
        verdict,
        project.git("log", "--all", "--patch", "--format=%s", "--", ":!proofs"),
        len(project.git("ls-files", "proofs").split()),
        project.git("diff", "--cached"),
    )


def traces(project):
    return {file: file.read_bytes() for file in project.root.glob(".boundline/traces/*/**/[!.]*.json")}


def work_in(files):
    """Return a folder's files without the evidence or its drafts, and without the user's own edit."""
    return {
        path: content and content.removeprefix(MINE.encode())
        for path, (_, content) in files.items()
        if not path.startswith(("proofs", ".boundline-"))
    }


def is_landing(project):
    has_session = any(project.root.glob(".boundline/traces/[0-9]*"))
    kinds = [event["kind"] for event in events(project)] if has_session else []
    return [kind for kind in kinds if kind.startswith(("landing.", "restore."))][-1:] in (
        ["landing.started"],
        ["restore.started"],
    )


def survives(project, command, fault, point, expected):
    before = snapshot(project.root)
    stopped = project.boundline(*command, prepare=functools.partial(fault, point))
    assert stopped.exit_code == EXITS[fault] or outcome(project) == expected, stopped
    if is_landing(project) and point % 2:  # at the other points, the command itself has to recover
        project.boundline("undo")  # with no `--yes`, it only recovers
        assert not is_landing(project)
    if not (is_landing(project) or "--in-place" in command):
        assert work_in(snapshot(project.root)) in (work_in(before), work_in(expected[0]))

    sealed = traces(project)
    if stopped.exit_code == 4 and fault is faults.fill_disk:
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
    assert all(read_events(folder) for folder in project.root.glob(".boundline/traces/[0-9]*"))


def critical_points(project, paths):
    """Return the points of the writes that lead up to a critical event."""
    kinds = {event["seq"]: event["kind"] for event in events(project)}
    found, since_last_event = [], []
    for point, path in enumerate(paths, 1):
        since_last_event.append(point)
        if match := re.search(r"/traces/[^/]+/(\d+)\.json$", path):
            if kinds[int(match[1])].startswith(CRITICAL):
                found += since_last_event
            since_last_event = []
    return found


def sweep(tmp_path, programs, scenario, fault, choose):
    """Stop the scenario at the points that `choose` takes from all of them, and from the critical ones."""
    project, command = prepared(tmp_path / "whole", programs, scenario)
    tally = project.home / "tally"
    assert project.boundline(*command, prepare=functools.partial(faults.count, tally)).exit_code == 0
    paths = tally.read_text().splitlines()
    expected, chosen = outcome(project), choose(range(1, len(paths) + 1), critical_points(project, paths))
    assert chosen
    for point in chosen:
        print(f"point {point} of {len(paths)}: {paths[point - 1]}")
        survives(*prepared(tmp_path / "stopped", programs, scenario), fault, point, expected)
        shutil.rmtree(tmp_path / "stopped")
    return len(chosen)


@pytest.mark.parametrize(
    ("scenario", "fault"),
    [(merge_run, faults.kill), (branch_run, faults.delete_checkout), (undo, faults.fill_disk)],
)
def test_two_of_the_writes(tmp_path, programs, scenario, fault):
    sweep(tmp_path, programs, scenario, fault, lambda every, critical: [every[len(every) // 2], critical[-3]])


#: For each fault, at every how-manieth write a scenario is stopped. A kill leaves no time to tidy up.
STRIDES = {
    model_run: {faults.kill: 5, faults.fill_disk: 23, faults.interrupt: 29, faults.delete_checkout: 17},
    in_place_run: {faults.kill: 5, faults.fill_disk: 23, faults.interrupt: 29},
    opinions_run: {faults.kill: 13, faults.delete_checkout: 47},
    speckit_run: {faults.kill: 13, faults.delete_checkout: 47},
    merge_run: {faults.kill: 7, faults.delete_checkout: 11},
}
SPREAD = [(scenario, fault) for scenario, strides in STRIDES.items() for fault in strides]
#: The same, for the critical writes.
CRITICAL_STRIDES = {faults.kill: 1, faults.fill_disk: 2, faults.interrupt: 5, faults.delete_checkout: 3}
LANDINGS = list(itertools.product([merge_run, branch_run, undo], CRITICAL_STRIDES))
LANDINGS.remove((undo, faults.delete_checkout))  # its work has landed


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("scenario", "fault"), sorted({*SPREAD, *LANDINGS}, key=lambda pair: [each.__name__ for each in pair])
)
def test_a_sample_of_the_writes(tmp_path, programs, scenario, fault):
    offset = 1 + list(EXITS).index(fault)
    sweep(tmp_path, programs, scenario, fault, lambda every, _: every[-offset * 4 :: -len(every) // 3])


@pytest.mark.exhaustive
@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize(("scenario", "fault"), SPREAD)
def test_writes_all_through_a_run(tmp_path, programs, scenario, fault, shard, record_property):
    stride = STRIDES[scenario][fault]
    stopped = sweep(tmp_path, programs, scenario, fault, lambda every, _: every[::stride][shard::SHARDS])
    record_property("points", (f"{scenario.__name__}, {fault.__name__}", stopped))


@pytest.mark.exhaustive
@pytest.mark.parametrize(("scenario", "fault"), LANDINGS)
def test_the_critical_writes(tmp_path, programs, scenario, fault, record_property):
    """Those that make a checkout, merge, land, commit, make a branch or undo."""
    stride = CRITICAL_STRIDES[fault]
    stopped = sweep(tmp_path, programs, scenario, fault, lambda _, critical: critical[::stride])
    record_property("points", (f"{scenario.__name__}, {fault.__name__}", stopped))


def test_a_goal_that_found_no_room_is_not_mistaken_for_the_earlier_one(calc):
    calc.boundline("init")
    calc.boundline("goal", "The earlier goal")
    full = functools.partial(faults.fill_disk, 1)
    new = calc.boundline("run", "A new goal", calc.worker(WORKER), "--json", prepare=full)
    assert (new.exit_code, new.json["error"]["next_command"]) == (4, "boundline checkpoint prune")
    old = calc.boundline("run", calc.worker(WORKER), "--json", prepare=full)
    assert (old.exit_code, old.json["error"]["next_command"]) == (4, "boundline run")
