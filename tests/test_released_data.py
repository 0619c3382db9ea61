"""What each release wrote still opens whole. `released/write.py` made the data, and says what it holds."""

import json
import tarfile
from pathlib import Path

import pytest
import schemas
from support import FIXED, ending

from boundline_core.api import read_events

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("released/*/files.tar.gz"))
SENTENCES = {"why", "headline"}  # made anew each time, and free to be reworded
WRITTEN_IN = "/tmp/released"


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture
def old(project, release):
    """The release's workspace and home, moved here."""
    with tarfile.open(release / "files.tar.gz") as archive:
        archive.extractall(project.root.parent, filter="tar")
    del project.env["BOUNDLINE_TRUST"]  # the stored trust must do
    return project


def ask(project, *arguments):
    result = project.boundline(*arguments, "--json")
    schemas.validate_output(arguments, result.json)
    return result


def recorded(project, release):
    text = (release / "outputs.jsonl").read_text().replace(WRITTEN_IN, str(project.root.parent))
    return {tuple(row["arguments"]): row["data"] for row in map(json.loads, text.splitlines())}


def as_far_as(then, now):
    """`now`, less the fields that have been added since `then`."""
    if isinstance(then, dict) and isinstance(now, dict):
        worded = {key: then[key] for key in SENTENCES & then.keys() & now.keys()}
        return {key: as_far_as(then[key], now[key]) for key in then if key in now} | worded
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


def test_every_field_is_still_given_with_its_value(old, release):
    outputs = recorded(old, release)
    for arguments, then in outputs.items():
        assert as_far_as(then, ask(old, *arguments).json) == then, arguments
    (old.root / ".boundline/session.json").unlink()  # so that the journal alone must say it
    assert as_far_as(outputs["status",], ask(old, "status").json) == outputs["status",]


def test_every_stored_file_fits_its_schema(old):
    fitting = schemas.validate_stored(old.root, schemas.IN_WORKSPACE)
    fitting |= schemas.validate_stored(old.home, schemas.IN_HOME)
    files = (file for folder in (old.root / ".boundline", old.home) for file in folder.rglob("*"))
    data = {file for file in files if file.suffix in (".json", ".toml") and file.parent.name != "content"}
    assert data - fitting == set()


def test_every_event_fits_its_class_and_its_definition(old):
    schemas.validate_events(old.root)


def test_a_plain_validator_accepts_every_event(old):
    validator = schemas.plain_validator("events.schema.json")
    for journal in old.root.glob(".boundline/traces/[0-9]*"):
        for event in read_events(journal):
            validator.validate(event.as_json())


def test_every_journal_verifies_and_the_rest_opens(old):
    for number in ("1", "2", "3"):
        assert ask(old, "inspect", "--verify", "--session", number).json["verified"]
    assert "test_five" in Path(ask(old, "report", "--session", "1").json["path"]).read_text()
    assert ask(old, "index", "search", "double").json["results"][0]["path"] == "calc.py"
    providers = ask(old, "models", "auth", "status").json["providers"]
    assert [each["provider"] for each in providers if each["stored"]] == ["openai"]


def test_the_waiting_session_goes_on_to_completion(old):
    ask(old, "approve")
    assert ending(ask(old, "run")) == (0, "completed", "checked")
    assert ask(old, "status").json["checkout"] is None
    assert (old.root / "NOTES.md").exists() and not (old.root / "old.txt").exists()


def test_undo_restores_the_bytes_that_the_evidence_is_of(old):
    assert old.git("status", "--porcelain")
    for number in ("3", "2"):
        assert ask(old, "undo", "--session", number, "--yes").json["undone"]
    assert old.git("status", "--porcelain") == ""
    verdict = ask(old, "evidence", "verify").json
    assert (verdict["verified"], verdict["journal"]) == (True, "matches")


@pytest.fixture
def in_trial(project):
    """A workspace of 0.1.0, which was killed while the old source stood in the place of the new."""
    with tarfile.open(Path(__file__).parent / "released/0.1.0/trial.tar.gz") as archive:
        archive.extractall(project.root.parent, filter="tar")
    assert "n + 2" in project.read("calc.py")
    return project


def test_a_session_that_died_in_a_trial_goes_on_in_place(in_trial):
    result = ask(in_trial, "run")
    assert (ending(result), result.json["checkout"]) == ((0, "completed", "proven"), None)
    assert in_trial.read("calc.py") == FIXED
    ask(in_trial, "undo", "--yes")
    assert in_trial.git("status", "--porcelain", "--", "*.py") == ""


def test_what_the_user_has_written_over_such_a_trial_stays(in_trial):
    in_trial.write({"calc.py": "def double(n):\n    return n + n\n"})
    ask(in_trial, "run")
    assert "n + n" in in_trial.read("calc.py")
