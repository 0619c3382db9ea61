"""The content of an ignored file is stored outside the workspace, and all that needs it still works."""

import functools
import json
import os
import shutil
import signal
import tarfile
import zipfile
from pathlib import Path

import faults
import pytest
import schemas
from adapters import DOCUMENTS, POINTER, SPEC_KIT
from support import BROKEN, EDIT, FINISH, FIX, GREP, call, configure, ending, error, run, run_model, writes

HOST, PORT = "quokka-marmalade-internal", "ibex-saffron-window"
LOCAL = f"host = {HOST}\nport = 1\n" + "# padding for a large value\n" * 100
READ = call("read_file", path="local.cfg")
CHANGE = call("edit_file", path="local.cfg", old="port = 1", new=f"port = {PORT}")
SPOIL = FIX + writes({"local.cfg": "spoilt"})
RELEASED = Path(__file__).parents[2] / "released/0.1.0/ignored.tar.gz"
RELEASED_LINES = {"walrus-lantern": [".env"], HOST: ["local.cfg"], PORT: ["local.cfg"], "heron-turnip": []}


@pytest.fixture
def calc(calc):
    calc.write({".gitignore": "*.cfg\n.env\n", "local.cfg": LOCAL})
    calc.commit()
    return calc


@pytest.fixture
def edited(calc, model):
    """A completed session in which a model read, edited and repeated the ignored file."""
    model.replies = [READ, [CHANGE, EDIT], call("finish", summary=f"The host is {HOST}.")]
    assert run_model(calc, "--shadow=off", check=GREP).exit_code == 0
    return calc


@pytest.fixture
def old(project):
    """The workspace that `released/write_ignored.py` describes."""
    with tarfile.open(RELEASED) as archive:
        archive.extractall(project.root.parent, filter="tar")
    return project


def holding(folder, text):
    """The files that a plain search finds, also inside zip files."""
    found = []
    for file in filter(Path.is_file, folder.rglob("*")):
        content = file.read_bytes()
        if file.suffix == ".zip":
            with zipfile.ZipFile(file) as archive:
                content = b"".join(map(archive.read, archive.namelist()))
        if text.encode() in content:
            found.append(str(file.relative_to(folder)))
    return sorted(found)


def stores(project):
    return sorted(project.home.glob(".local/state/boundline/stores/*"))


def write_evidence(project):
    project.write({".boundline/config.toml": 'evidence = "proofs"'})


def move_home(project):
    project.env["XDG_STATE_HOME"] = str(project.home / "another")


def undo(project, *flags):
    return project.boundline("undo", "--yes", "--json", *flags).json


def inspected(project, *flags):
    """What `inspect` shows of each file that the session read."""
    events = project.boundline("inspect", "--json", *flags).json["events"]
    numbers = [each["seq"] for each in events if each["summary"].startswith("read ")]
    return "".join(project.boundline("inspect", str(number), *flags).stdout for number in numbers)


def test_a_checkpoint_of_an_ignored_file_lies_outside_and_undoes(calc):
    run(calc, SPOIL, "--in-place", check=GREP)
    assert holding(calc.root, HOST) == []
    assert stores(calc)[0].stat().st_mode & 0o077 == 0
    undo(calc)
    assert calc.read("local.cfg") == LOCAL


def test_what_a_model_reads_edits_and_repeats_is_only_in_the_file(calc, model):
    write_evidence(calc)
    said = call("finish", summary=f"The host is {HOST}.")
    model.replies = [READ, [CHANGE, said], [EDIT, said]]  # the second attempt's context holds the diff
    assert run_model(calc, "--shadow=off", check=GREP, attempts=2).exit_code == 0
    for command in ("report", "evidence export", "evidence verify", "inspect --verify"):
        assert calc.boundline(*command.split()).exit_code == 0, command
    assert holding(calc.root, HOST) == ["local.cfg"]
    assert holding(calc.root, PORT) == ["local.cfg"]
    assert schemas.validate_stored(calc.root, schemas.IN_WORKSPACE)
    assert schemas.validate_stored(calc.home, schemas.IN_HOME)


def test_inspect_and_diff_still_show_it(edited):
    assert HOST in inspected(edited)
    assert f"+port = {PORT}" in edited.boundline("diff").stdout


def test_a_question_shows_the_diff_without_storing_it(calc, model):
    calc.write({".env": f"GREETING={HOST}\n"})
    model.replies = [[call("delete_file", path=".env"), EDIT], FINISH]
    assert run_model(calc, check=GREP).exit_code == 3
    assert holding(calc.root, HOST) == [".env", "local.cfg"]
    assert HOST in calc.boundline("status", "--json").json["findings"][0]["detail"]
    calc.boundline("approve")
    assert calc.boundline("run").exit_code == 0
    assert holding(calc.root, HOST) == ["local.cfg"]


def test_an_ignored_file_that_a_model_creates(calc, model):
    model.replies = [[call("create_file", path="new.cfg", content=f"a\n\tport = {PORT}\n"), EDIT], FINISH]
    assert run_model(calc, check=GREP).exit_code == 0
    assert holding(calc.root, PORT) == ["new.cfg"]


@pytest.mark.parametrize(("flags", "holders"), [((), []), (("--in-place",), ["local.cfg"])])
def test_a_line_that_a_models_command_writes_into_an_ignored_file(calc, model, flags, holders):
    model.replies = [[call("run_command", command=f"echo port = {PORT} >> local.cfg"), EDIT], FINISH]
    assert run_model(calc, "--shadow=off", *flags, check=GREP).exit_code == 0
    assert holding(calc.root, PORT) == holders


def test_such_a_line_is_withheld_also_while_the_run_is_paused(calc, model):
    model.replies = [call("run_command", command=f"echo port = {PORT} >> local.cfg")]
    assert run_model(calc, "--shadow=off", check=GREP).exit_code == 4
    assert holding(calc.root, PORT) == []


def test_the_evidence_tells_an_approval_without_what_it_quotes(calc, model):
    write_evidence(calc)
    model.replies = [READ, [call("run_command", command=f"./notify {HOST}"), EDIT], FINISH]
    assert run_model(calc, "--shadow=strict", check=GREP).exit_code == 3
    while calc.boundline("approve").exit_code == 0:
        calc.boundline("run")
    assert holding(calc.root / "proofs", "Approved")
    assert holding(calc.root, HOST) == ["local.cfg"]


def test_an_ignored_brief(calc):
    calc.boundline("init")
    calc.boundline("goal", "Fix it", "--brief=local.cfg")
    assert holding(calc.root, HOST) == ["local.cfg"]


def test_an_adapters_handoffs(calc, model):
    calc.write(SPEC_KIT | DOCUMENTS | POINTER)
    calc.commit()
    model.replies = [[EDIT, FINISH], FINISH, FINISH]
    calc.boundline("init", "--adapter=speckit")
    run_model(calc, "--brief=local.cfg", "--in-place", check=GREP)
    assert holding(calc.root / ".boundline/handoffs", "Withheld")
    assert holding(calc.root, HOST) == ["local.cfg"]


def test_a_file_that_is_ignored_only_later(calc, model):
    calc.write({"notes": f"port = {PORT}\n"})
    model.replies = [call("read_file", path="notes"), EDIT, FINISH]
    run_model(calc, check=GREP)
    calc.write({".gitignore": "*.cfg\nnotes\n"})
    calc.boundline("goal", "Another")
    assert holding(calc.root, PORT) == ["notes"]
    assert calc.boundline("inspect", "--verify", "--session=1").exit_code == 0


def test_a_killed_run_resumes_from_what_it_had_read(calc, model):
    def kill(handler):
        os.kill(int(calc.read(".boundline/running/writer.lock")), signal.SIGKILL)

    model.replies = [READ, CHANGE, kill, [EDIT, FINISH]]
    assert run_model(calc, "--shadow=off", check=GREP).exit_code == -signal.SIGKILL
    assert holding(calc.root, PORT) == []
    assert calc.boundline("run").exit_code == 0
    assert holding(calc.root, PORT) == ["local.cfg"]
    assert model.requests[-1] == model.requests[-2]


def test_an_altered_text_in_the_store_is_noticed(edited):
    for file in stores(edited)[0].glob("sessions/*/events/*"):
        file.write_text(file.read_text().replace(HOST, "forged"))
    assert error(edited.boundline("inspect", "--verify", "--json")) == (1, "journal_damaged")


def test_without_its_store_a_workspace_opens(edited):
    move_home(edited)
    for command in ("status", "inspect --verify", "diff", "report", "checkpoint list", "session list"):
        assert edited.boundline(*command.split()).exit_code == 0, command
    assert "Withheld from the workspace" in inspected(edited)


def test_without_its_store_undo_does_what_it_can_and_later_the_rest(edited):
    move_home(edited)
    done = undo(edited)
    assert edited.read("calc.py") == BROKEN
    assert "outside the workspace" in done["left"]["local.cfg"]
    assert PORT in edited.read("local.cfg")
    del edited.env["XDG_STATE_HOME"]
    undo(edited)
    assert edited.read("local.cfg") == LOCAL


@pytest.mark.parametrize("again", [("run",), ("run", "Anew", "--model=openai:scripted", "--planner=direct")])
def test_without_its_store_unfinished_work_goes_on(calc, model, again):
    model.replies = [READ, CHANGE]
    assert run_model(calc, "--shadow=off", check=GREP).exit_code == 4
    move_home(calc)
    model.replies = [[EDIT, FINISH]]
    assert ending(calc.boundline(*again, "--json"))[:2] == (0, "completed")
    assert "Withheld" not in json.dumps(model.requests)


def test_a_moved_workspace_takes_its_store_along(edited):
    edited.root = edited.root.rename(edited.root.with_name("moved"))
    undo(edited)
    assert edited.read("local.cfg") == LOCAL
    assert len(stores(edited)) == 1


def test_pruning_a_copy_spares_the_original(edited):
    original = edited.root
    edited.root = shutil.copytree(original, original.with_name("copy"))
    assert edited.boundline("checkpoint", "prune", "--keep=0", "--yes").exit_code == 0
    edited.root = original
    undo(edited)
    assert edited.read("local.cfg") == LOCAL


def test_pruning_frees_the_store(edited):
    edited.boundline("goal", "Another")
    edited.boundline("session", "prune", "--yes")
    assert holding(edited.home, HOST) == []


def test_the_store_counts_against_the_cap(calc):
    configure(calc, "max_checkpoints_mb = 1")
    calc.write({f"{number}.cfg": str(number) * 600_000 for number in range(2)})
    assert ending(run(calc, FIX, check=GREP)) == (4, "blocked", "checkpoints_full")


def test_the_store_of_a_deleted_workspace_goes_after_a_month(calc):
    run(calc, SPOIL, "--in-place", check=GREP)
    (orphan,) = stores(calc)
    shutil.rmtree(calc.root / ".boundline")
    run(calc, SPOIL, "--in-place", check=GREP)
    assert orphan.exists()
    os.utime(orphan / "missing", (0, 0))
    calc.boundline("checkpoint", "prune", "--yes")
    assert not orphan.exists()


@pytest.mark.parametrize("state", ["project/state", "home/worker.py/unwritable"])
def test_a_state_folder_that_cannot_serve_gives_way_to_the_temporary_one(calc, tmp_path, state):
    calc.env |= {"XDG_STATE_HOME": str(tmp_path / state), "TMPDIR": str(tmp_path)}
    run(calc, SPOIL, "--in-place", check=GREP)
    assert holding(calc.root, HOST) == []
    undo(calc)
    assert calc.read("local.cfg") == LOCAL


def test_an_ignored_by_product_is_only_in_the_file(calc):
    check = f"! grep -rq {PORT[:-1]}[w] .boundline/running && printf {PORT[:-1]}%s w > made && {GREP}"
    hide = FIX + writes({".git/info/exclude": "made"})
    assert run(calc, hide, "--shadow=off", "--in-place", check=check).exit_code == 0
    assert holding(calc.root, PORT) == ["made"]


def found_in(old):
    return {line: holding(old.root, line) for line in RELEASED_LINES}


def test_the_first_command_that_writes_moves_out_what_the_release_stored(old):
    assert all(len(files) > len(RELEASED_LINES[line]) for line, files in found_in(old).items())
    before = inspected(old, "--session=1")
    old.boundline("init")
    assert found_in(old) == RELEASED_LINES
    assert inspected(old, "--session=1") == before
    assert "walrus-lantern" in old.boundline("status", "--json").stdout


def test_the_releases_sessions_undo_and_verify_once_moved(old):
    for number in ("3", "2"):
        undo(old, f"--session={number}")
    assert "heron-turnip" in old.read("gone.cfg")
    assert old.boundline("evidence", "verify", "--json").json["journal"] == "matches"
    undo(old, "--session=1")
    assert old.read("local.cfg") == LOCAL


def test_the_events_after_a_damaged_one_are_looked_through_too(old):
    old.write({".boundline/traces/0001-make-double-right/000036.json": "{"})
    old.boundline("init")
    assert holding(old.root, HOST) == ["local.cfg"]
    assert old.boundline("inspect", "--verify", "--session=1", "--json").json["damaged_event"] == 36


def interrupted_move(old, point):
    stopped = old.boundline("init", prepare=functools.partial(faults.kill, point))
    undo(old, "--session=2")
    assert found_in(old) == RELEASED_LINES | {"heron-turnip": ["gone.cfg"]}
    assert HOST in inspected(old, "--session=1")
    undo(old, "--session=1")
    assert old.read("local.cfg") == LOCAL
    return stopped.exit_code


def test_a_move_that_is_killed_is_finished_by_the_next_command(old):
    assert interrupted_move(old, 20) == -signal.SIGKILL


@pytest.mark.exhaustive
@pytest.mark.parametrize("point", range(1, 90))
def test_a_move_survives_a_kill_at_every_write(old, point):
    interrupted_move(old, point)


def test_a_moved_workspace_takes_its_own_store_and_not_its_copys(calc):
    run(calc, FIX + writes({"README": ""}), check=GREP)
    original, calc.root = calc.root, shutil.copytree(calc.root, calc.root.with_name("copy"), symlinks=True)
    calc.boundline("goal", "Another")
    calc.root = original
    calc.write({"local.cfg": "later"})
    run(calc, writes({"local.cfg": "spoilt", "README": "More."}), "--in-place", check=GREP)
    calc.root = original.rename(original.with_name("moved"))
    calc.boundline("undo", "--yes")
    assert calc.read("local.cfg") == "later"


def test_a_workers_copy_of_an_ignored_file_lies_outside_too(calc):
    run(calc, f"{FIX}\nimport shutil; shutil.copy('local.cfg', 'local.bak')", check=GREP)
    calc.boundline("undo", "--yes")
    assert holding(calc.root, HOST) == ["local.cfg"]


def test_an_edit_that_misses_shows_no_ignored_file_unasked(calc, model):
    model.replies = [call("edit_file", path="local.cfg", old="host = localhost\nport = 1", new=""), FINISH]
    assert ending(run_model(calc, check=GREP)) == (3, "blocked", "approval_needed")
    assert len(model.requests) == 1
