"""Work happens in the checkout, wherever that is, and state stays in the project's home."""

import shutil

import pytest
from support import BROKEN, FIX, FIXED, UNITTEST, snapshot

from boundline_core.api import Workspace
from boundline_core.checkout.copies import TreeCopy


def test_a_session_works_in_its_checkout_and_leaves_the_home_alone(calc, own_home, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", calc.env["PATH"])
    checkout = shutil.copytree(calc.root, tmp_path / "elsewhere").resolve()
    (calc.root / "calc.py").write_text("raise SystemExit('This is the home.')\n")
    at_home = snapshot(calc.root)
    workspace = Workspace(calc.root)
    workspace._layout.checkout = checkout

    status = workspace.run(
        "Make double() right", worker=calc.worker(FIX).removeprefix("--worker="), checks=[UNITTEST]
    )

    assert (status.state, status.proof, status.skipped_plugins) == ("completed", "proven", {})
    assert (checkout / "calc.py").read_text() == FIXED
    assert (checkout / status.evidence / "receipt.json").exists()
    assert not (checkout / ".boundline").exists()
    assert snapshot(calc.root) == at_home

    workspace.history.undo()
    assert (checkout / "calc.py").read_text() == BROKEN
    assert snapshot(calc.root) == at_home


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source/folder").mkdir(parents=True)
    (tmp_path / "source/folder/file").write_text("original")
    return tmp_path / "source"


def test_a_copy_is_never_written_through_a_link(source, tmp_path):
    copy = TreeCopy(tmp_path / "copy")
    copy.link(source, "folder/")
    copy.write("folder/file", b"other")
    copy.write("folder/inner/new", b"other")
    assert snapshot(source).keys() == {"folder", "folder/file"}
    assert (source / "folder/file").read_text() == "original"


@pytest.mark.parametrize("content", [b"other", None])
def test_what_is_placed_first_in_a_copy_stays(source, tmp_path, content):
    copy, file = TreeCopy(tmp_path / "copy"), tmp_path / "copy/folder/file"
    copy.write("folder/file", content)
    copy.copy(source, "folder/file")
    assert (file.read_bytes() if file.exists() else None) == content
