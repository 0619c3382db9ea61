"""The bundle of a completed run, and verifying it in another clone."""

import hashlib
import json
import os
import re
import shutil
import sys
import zipfile

import pytest
from support import (
    BROKEN,
    EDIT,
    FAILING,
    FINISH,
    FIX,
    FIXED,
    GREP,
    KEY,
    TESTS,
    call,
    ending,
    error,
    run,
    run_model,
    snapshot,
    writes,
)

from boundline_plugins._shared.secrets.scrubber import Scrubber

TOKEN = "ghp_" + hashlib.sha256(b"made up").hexdigest()[:36]
OLD_FAILURE = "import unittest\nclass Old(unittest.TestCase):\n    def test_old(self):\n        self.fail()\n"


def bundle(project, result):
    folder = result.json["evidence"]
    return project.read(f"{folder}/README.md"), json.loads(project.read(f"{folder}/receipt.json"))


def move_to_clone(project, *options):
    project.git("clone", "--quiet", *options, project.root.as_uri(), str(clone := project.home / "clone"))
    project.root = clone


def verify(project, *arguments):
    result = project.boundline("evidence", "verify", "--json", *arguments)
    assert result.exit_code == (0 if result.json["verified"] else 1)
    return result.json


def reseal(project, path, **changes):
    receipt = json.loads((project.root / path).read_bytes()) | changes
    del receipt["checksum"]
    checksum = hashlib.sha256(json.dumps(receipt, sort_keys=True).encode()).hexdigest()
    project.write({path: json.dumps(receipt | {"checksum": checksum})})


def test_a_bundle_verifies_in_any_clone_and_names_what_changed(calc):
    calc.write({"run.sh": "echo\n", "notes": "a\nb\n", "gone": "", "data.bin": b"\0\r\n"})
    (calc.root / "link").symlink_to("notes")
    (calc.root / "run.sh").chmod(0o700)
    calc.commit()
    calc.git("config", "user.name", "Operator")
    calc.git("config", "user.email", "operator@example.org")
    result = run(calc, FIX, "--commit", check=f"echo $$ > report; A=1 {sys.executable} -m unittest")
    page, receipt = bundle(calc, result)
    assert (receipt["proof"], receipt["proven_by"]) == ("proven", [{"id": FAILING, "baseline": "failed"}])
    assert f"\n# Make double() right ({result.json['evidence'][-8:]})\n\n**Proven:**" in page
    assert os.path.dirname(sys.executable) not in page + json.dumps(receipt)  # noqa: PTH120
    assert verify(calc)["journal"] == "matches"

    move_to_clone(calc, "--config=core.autocrlf=true")
    (calc.root / "notes").chmod(0o600)
    told = verify(calc, "--rerun")
    assert (told["verified"], told["journal"], calc.read("notes")) == (True, "absent", "a\r\nb\r\n")
    assert not (calc.root / ".boundline").exists()

    calc.write({"calc.py": BROKEN, "notes": "edited", "docs/evidence/hidden.py": "", "data.bin": b"\0\n"})
    calc.git("rm", "--quiet", "gone")
    calc.commit()
    (calc.root / "run.sh").chmod(0o644)
    told = verify(calc, f"{result.json['evidence']}/receipt.json", "--rerun")
    assert told["changed"] == ["calc.py", "data.bin", "docs/evidence/hidden.py", "gone", "notes", "run.sh"]
    assert (told["intact"], told["tree_matches"], told["rerun"]["passed"]) == (True, False, False)
    assert FAILING in told["summary"]


def test_an_altered_bundle_or_journal_is_not_verified(calc):
    assert error(calc.boundline("evidence", "verify", "--json")) == (2, "evidence_missing")
    folder = run(calc, FIX, check=GREP).json["evidence"]
    page, receipt = f"{folder}/README.md", f"{folder}/receipt.json"
    whole = {name: calc.read(name) for name in (page, receipt)}
    for damage in (
        {page: whole[page].replace("double", "triple")},
        {receipt: whole[receipt].replace('"checked"', '"proven"')},
        {receipt: whole[receipt][:99]},
        {receipt: "[]"},
    ):
        calc.write(whole | damage)
        assert verify(calc)["intact"] is False
    calc.write({name: "\ufeff" + text.replace("\n", "\r\n") for name, text in whole.items()})
    assert verify(calc)["verified"]

    reseal(calc, receipt, goal="Another goal")
    told = verify(calc)
    assert (told["intact"], told["journal"]) == (True, "differs")
    reseal(calc, receipt, version=4)
    assert error(calc.boundline("evidence", "verify", "--json")) == (2, "version_unknown")
    calc.write(whole)
    next(calc.root.glob(".boundline/traces/0*/000003.json")).write_text("{}")
    assert verify(calc)["journal"] == "differs"


def test_a_bundle_is_outside_the_change_until_a_worker_touches_it(calc):
    before = snapshot(calc.root)
    first = run(calc, FIX, check=GREP)
    folder = first.json["evidence"]
    assert (first.json["changed"], calc.boundline("run").exit_code) == (["calc.py"], 0)

    files = {
        f"{folder}/README.md": "Forged.",
        f"{folder}/code.txt": "",
        f"{folder[:-8]}00000000/README.md": "",
    }
    assert run(calc, writes(files), check=GREP).json["changed"] == sorted(files)
    calc.boundline("undo", "--yes")
    assert verify(calc)["verified"]
    calc.boundline("undo", "--yes", "--session=1")
    assert snapshot(calc.root) == before


def test_the_place_can_be_set_or_turned_off_or_be_unusable(calc):
    calc.write({".boundline/config.toml": 'evidence = ""', "docs": "a file"})
    assert run(calc, FIX, check=GREP).json["evidence"] is None
    calc.write({".boundline/config.toml": ""})
    blocked = run(calc, writes({"README": "One."}), check=GREP)
    assert (blocked.exit_code, blocked.json["evidence"]) == (0, None)
    assert "No evidence was written" in blocked.stderr

    calc.write({".boundline/config.toml": 'evidence = "proofs/"'})
    folder = run(calc, writes({"README": "Two."}), check=GREP).json["evidence"]
    shutil.rmtree(calc.root / ".boundline")
    shutil.rmtree(calc.root / ".git")
    told = verify(calc)
    assert (folder.startswith("proofs/2"), told["bundle"], told["verified"]) == (True, folder, True)


def test_text_stays_text_and_approvals_are_told(calc):
    calc.write({"calc.py": FIXED})
    goal = f"Close #1 <img src=x> for @all, [see](http://x) {calc.root}/calc.py /api/users\n"
    goal += f"```\n# {TOKEN} /opt/a/b"
    assert calc.boundline("run", goal, calc.worker("pass"), f"--check={GREP}").exit_code == 3
    calc.boundline("approve")
    page, receipt = bundle(calc, calc.boundline("run", "--json"))
    title = "# Close `#1` `<img` `src=x>` for `@all`, `[see](http://x)` ./calc.py /api/users"
    assert f"\n{title} ({receipt['folder'][-8:]})\n\n````text\n" in page
    assert re.search(r"\n```\n# \[secret:\w+\] …/b$", receipt["goal"])
    assert [each["approved"] for each in receipt["approvals"]] == [True]
    assert "Nothing was changed." in page.partition("**Approvals:**")[2]


def test_the_page_asks_nothing_of_a_site_generator(calc):
    result = calc.boundline("run", "Fix {ref} and {{ it }}", calc.worker(FIX), f"--check={GREP}", "--json")
    page, receipt = bundle(calc, result)
    assert page.startswith("---\norphan: true\n")
    headings = [line for line in page.splitlines() if line.startswith("#")]
    assert headings == [f"# Fix `{{ref}}` and `{{{{` it `}}}}` ({receipt['folder'][-8:]})"]


@pytest.mark.parametrize("before", ["sqlite:///", "\x1b[1m", "<", "...", " -", " -I", "="])
def test_a_path_is_taken_out_wherever_it_stands(tmp_path, before):
    assert Scrubber(tmp_path).text(f"{before}{tmp_path}/a.db") == f"{before}./a.db"


def test_it_stays_small_and_tolerates_the_same_old_failures(calc):
    many = "for n in range(400):\n    setattr(DoubleTest, f'test_{n}', DoubleTest.test_five)\n"
    calc.write({"test_calc.py": TESTS + many, "test_old.py": OLD_FAILURE})
    result = run(calc, FIX, "--allow-old-failures")
    page, receipt = bundle(calc, result)
    assert (receipt["proven_by_count"], len(page + json.dumps(receipt)) < 12_000) == (401, True)
    assert receipt["checks"][0]["after"]["failing"] == ["test_old.Old.test_old"]
    assert verify(calc, "--rerun")["verified"]


def test_an_export_has_the_traces_without_secrets_paths_or_reasoning(calc, model):
    calc.write({".gitignore": "local.cfg", "local.cfg": f"old\nDB_PASSWORD=hunter22\n{TOKEN}\n{KEY}\n"})
    model.replies = [
        lambda handler: handler.answer(
            call("read_file", path="local.cfg"), reasoning_content="Private musing"
        ),
        [call("edit_file", path="local.cfg", old="old", new="new"), call("run_command", command="pwd"), EDIT],
        FINISH,
    ]
    result = run_model(calc, "--shadow=off", check=GREP)
    assert (ending(result), bundle(calc, result)[1]["tree"]["ignored"]) == (
        (0, "completed", "checked"),
        ["local.cfg"],
    )
    with zipfile.ZipFile(calc.boundline("evidence", "export", "--json").json["path"]) as zipped:
        page, receipt, traces = (zipped.read(name).decode() for name in zipped.namelist())
    header, *events = map(json.loads, traces.splitlines())
    assert (header["head"], len(events)) == (json.loads(receipt)["journal"]["head"], header["events"])
    assert "[Withheld from the workspace" in traces
    hidden = "Private musing", "hunter22", TOKEN, KEY, str(calc.root.parent)
    assert [text for text in hidden if text in page + receipt + traces] == []
    assert calc.boundline("run").exit_code == 0

    calc.commit()
    move_to_clone(calc, "--depth=1")
    assert verify(calc)["verified"]
    assert error(calc.boundline("evidence", "export", "--json")) == (2, "journal_missing")
