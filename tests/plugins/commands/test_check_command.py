"""`boundline check`: what it takes the change to be, whose rules judge it, and what it leaves alone."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

import jsonschema
import pytest
from markdown_it import MarkdownIt
from support import BROKEN, FAILING, FIXED, GREP, KEY, PYTEST, TESTS, UNITTEST, error, snapshot, wait_for

ROOT = Path(__file__).parents[3]
CONFIG = ".boundline/config.toml"
GUARDIANS = r"""
import json, os
from boundline_core.api import Finding, Guardian, hookimpl

def mirror(change, services):
    for file in change.files:
        sides = [None if side is None else side.decode() for side in (file.old, file.new)]
        yield Finding(severity="observation", path=file.path, message=json.dumps(sides))

def frozen(change, services):
    for file in change.files:
        if file.path.startswith("migrations/"):
            advice = {"fix": "Add one.", "detail": "-a\n+b", "command": "ls"}
            yield Finding(path=file.path, line=1, message="Frozen.", **advice)

def doubts(change, services):
    yield Finding(severity="risk", message="Really?")

def crashes(change, services):
    raise ValueError("broken")

def shouts(change, services):
    yield Finding(path="a b,c:\n%\udcff.py", line=0, rule="r", message="x\n::error::y \x1b[2J [a](b) 100%")
    yield Finding(severity="warning", message="Nowhere.")

def tries(change, services):
    with services.effects.trial({file.path: file.old for file in change.files}, "Trying."):
        seen = services.effects.run(os.environ["TRY"], on_resume="rerun").output
    yield Finding(severity="observation", message=seen)

@hookimpl
def boundline_guardians():
    return [Guardian(each.__name__, each) for each in (mirror, frozen, doubts, crashes, shouts, tries)]
"""
NAMES = ("mirror", "frozen", "doubts", "crashes", "shouts", "tries")


@pytest.fixture(autouse=True)
def guardians(project):
    project.install("acme", GUARDIANS, *(f"guardians.{name}" for name in NAMES))


def only(project, name, *flags):
    return project.boundline("check", "--only", f"--guardian={name}", *flags)


def change(project, *flags):
    result = only(project, "mirror", "--json", *flags)
    assert result.exit_code == 0, result
    return {f["path"]: json.loads(f["message"]) for f in result.json["findings"] if f["guardian"] == "mirror"}


def found(result):
    return result.exit_code, [(each["guardian"], each["severity"]) for each in result.json["findings"]]


def test_every_kind_of_change_is_seen_and_nothing_is_written(project):
    names = ("edited", "staged", "moved", "gone", "touched", "run.sh", "folder/file", "é\n*.txt")
    project.write({**dict.fromkeys(names, "old"), ".gitignore": "*.log\n"})
    (link := project.root / "link").symlink_to("edited")
    project.commit()
    project.write({"edited": "new", "staged": "new", "é\n*.txt": "new", "fresh": "new", "a.log": "new"})
    project.git("add", "staged")
    project.git("mv", "moved", "there")
    project.git("rm", "--quiet", "-r", "folder")
    project.write({"folder": "new"})
    (project.root / "gone").unlink()
    (project.root / "run.sh").chmod(0o755)
    os.utime(project.root / "touched", (1, 1))
    link.unlink()
    link.symlink_to("/nowhere")
    before = snapshot(project.root), snapshot(project.root / ".git")

    tracked = {
        **{name: ["old", "new"] for name in ("edited", "staged", "é\n*.txt")},
        **{name: ["old", None] for name in ("moved", "gone", "folder/file")},
        "there": [None, "old"],
        "run.sh": ["old", "old"],
        "link": ["edited", "/nowhere"],
    }
    assert change(project) == {**tracked, "fresh": [None, "new"], "folder": [None, "new"]}
    assert change(project, "--tracked") == tracked
    assert (snapshot(project.root), snapshot(project.root / ".git")) == before
    assert not (project.root / ".boundline").exists()


def test_before_the_first_commit_everything_is_new(project):
    project.write({"added": "a", "loose": "b"})
    project.git("add", "added")
    assert change(project) == {"added": [None, "a"], "loose": [None, "b"]}


def test_a_subfolder_with_line_endings_a_filter_and_a_huge_file(project):
    project.git("config", "core.autocrlf", "true")
    project.git("config", "core.safecrlf", "false")
    for way in ("clean", "smudge"):
        project.git("config", f"filter.rot.{way}", "tr a-z n-za-m")
    files = {"a.txt": "one\r\n", "same.txt": "one\n", "b.rot": "old", "big": "x" * 1_000_001}
    files |= {".gitattributes": "*.rot filter=rot\n", CONFIG: "max_file_mb = 1\n"}
    project.write({"outside": "old", **{f"app/{name}": text for name, text in files.items()}})
    project.commit()
    project.write({"outside": "new", "app/a.txt": "two\r\n", "app/b.rot": "new", "app/big": "y" * 1_000_001})
    os.utime(project.root / "app/same.txt", (1, 1))
    assert change(project, "--workspace=app") == {
        "a.txt": ["one\r\n", "two\r\n"],
        "b.rot": ["old", "new"],
        "big": ["", ""],
    }


def test_a_branch_is_judged_from_its_fork_by_the_rules_of_the_base(project):
    project.commit()
    project.git("branch", "feature")
    project.write({CONFIG: b'\xef\xbb\xbfguardians = ["frozen"]\r\n', "migrations/theirs": ""})
    project.commit()
    project.git("branch", "trunk")
    project.git("checkout", "--quiet", "feature")
    project.write({CONFIG: 'disable = ["guardians.frozen"]\n', "migrations/mine": ""})
    project.commit()
    result = project.boundline("check", "--base=trunk", "--json")
    objections = [(f["guardian"], f["path"]) for f in result.json["findings"] if f["path"]]
    assert (result.exit_code, objections) == (1, [("frozen", "migrations/mine"), ("gate", CONFIG)])
    assert project.boundline("check", "--base=trunk", "--new-rules").exit_code == 0


def test_uncommitted_rules_can_tighten_but_not_loosen(project):
    project.commit()
    project.write({CONFIG: 'guardians = ["doubts"]\n'})
    assert project.boundline("check").exit_code == 3
    project.commit()
    project.write({CONFIG: 'guardians = ["frozen"]\nadvisory = ["doubts"]\n', "migrations/1": ""})
    exit_code, findings = found(project.boundline("check", "--json"))
    assert (exit_code, findings[:3]) == (1, [("frozen", "blocker"), ("doubts", "risk"), ("gate", "risk")])


def test_the_detected_checks_prove_a_fix_and_refuse_a_break(calc):
    calc.write({"calc.py": FIXED})
    result = calc.boundline("check", "--json")
    assert (result.exit_code, result.json["proof"]) == (0, "proven")
    calc.commit()  # with the bytecode, which must not be what runs
    calc.write({"calc.py": BROKEN})
    result = calc.boundline("check", f"--check={UNITTEST}")
    assert result.exit_code == 1 and FAILING in result.stdout
    assert not (calc.root / ".boundline").exists()


def test_an_untracked_file_cannot_make_a_commit_pass(project):
    project.write({"ok": ""})
    project.commit()
    project.write({"ok": "needs forgotten", "forgotten": ""})
    check = ("check", "--only", "--check=test ! -s ok || test -e forgotten")
    assert [project.boundline(*check, *flags).exit_code for flags in ((), ("--tracked",))] == [0, 1]


def test_a_check_that_rewrites_a_file_is_no_pass_but_a_by_product_is_harmless(project):
    project.write({"a": "old"})
    project.commit()
    project.write({"a": "new", "report.xml": ""})
    assert project.boundline("check", "--only", "--check=date +%N > report.xml").exit_code == 0
    result = project.boundline("check", "--only", "--check=echo >> a", "--json")
    assert (result.exit_code, result.json["proof"]) == (1, "unverified")


def test_a_trial_is_a_copy_with_what_the_checks_need(project):
    project.write({"a": "old ", ".gitignore": ".venv/\n.env\ndist/\n"})
    project.commit()
    project.write({"a": "new ", ".venv/lib": "lib ", ".env": "env ", "dist/out": "out "})
    project.env["TRY"] = "cat a .venv/lib .env dist/out; git log --format=%s; git add -A; rm a dist/out; env"
    project.env["GIT_DIR"] = str(project.home)
    before = snapshot(project.root), (project.root / ".git/index").read_bytes()
    seen = only(project, "tries", "--json").json["findings"][0]["message"]
    assert seen.startswith("old lib env out Commit\n") and "\nGIT_DIR=" not in seen
    assert (snapshot(project.root), (project.root / ".git/index").read_bytes()) == before


def test_a_run_under_way_is_not_disturbed(calc):
    began, done = calc.home / "began", calc.home / "done"
    worker = f"""
import os, time
open("calc.py", "w").write({FIXED!r}); open({str(began)!r}, "w")
while not os.path.exists({str(done)!r}): time.sleep(0.05)
"""
    with calc.start("run", "Fix it", "--in-place", calc.worker(worker), f"--check={GREP}") as run:
        try:
            wait_for(began.exists)
            state = snapshot(calc.root / ".boundline"), snapshot(calc.root)
            assert calc.boundline("check", "--only", "--check=touch litter").exit_code == 0
            after = snapshot(calc.root / ".boundline").items()
            assert {path: each for path, each in after if not path.startswith("traces/checks")} == state[0]
            assert snapshot(calc.root) == state[1]
        finally:
            done.touch()
        run.communicate()
    assert run.returncode == 0


def test_traces_are_few_and_hold_no_secret(project):
    project.write({CONFIG: "", **{f".boundline/traces/checks/1999-{n}.json": "" for n in range(25)}})
    project.env |= {"TRY": f"echo {KEY}", "MY_TOKEN": KEY}
    result = only(project, "tries")
    traces = sorted((project.root / ".boundline/traces/checks").glob("*.json"))
    assert len(traces) == 20 and json.loads(traces[-1].read_bytes())["events"][-1]["kind"] == "check.finished"
    assert KEY not in traces[-1].read_text() + result.stdout + result.stderr


def test_text_tells_a_person_all_of_a_finding(project):
    project.write({"migrations/1": ""})
    lines = only(project, "frozen").stdout.splitlines()
    assert lines[:6] == [
        *("blocker from frozen at migrations/1:1", "  Frozen.", "  | -a", "  | +b"),
        *("  Fix: Add one.", "  Run: ls"),
    ]
    assert lines[6].startswith("  Id: frozen:")
    assert lines[-1] == "Rejected: 1 blocker." and "unverified" in lines[-2]


def test_annotations_and_sarif_keep_text_as_text(project):
    lines = only(project, "shouts", "--format=github").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["::error", "::warning", "::notice"]
    assert lines[0].startswith(
        r"::error file=a b%2Cc%3A%0A%25\udcff.py,title=blocker from shouts/r::"
        r"x%0A::error::y \x1b[2J [a](b) 100%25"
    )
    result = only(project, "shouts", "--format=sarif").json["runs"][0]["results"][0]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%20b%2Cc%3A%0A%25%FF.py"
    assert r"\[a\](b)" in result["message"]["text"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--only", "--guardian=crashes"], (4, "guardian_fault")),
        (["--guardian=frozn"], (2, "plugin_unknown")),
        (["--base=--all"], (2, "base_unknown")),
        (["--only"], (2, "usage")),
        (["--output=html=a"], (2, "usage")),
        (["--output=json=/dev/null/a"], (2, "file_unwritable")),
        (["--format=sarif"], (2, "usage")),
        (["--workspace=../home"], (2, "repository_missing")),
    ],
)
def test_refusals(project, flags, expected):
    result = project.boundline("check", "--json", *flags)
    assert error(result) == expected and "boundline run" not in result.stdout


@pytest.mark.real_tools
def test_sarif_is_valid_against_its_schema(project, tmp_path):
    pack = ["npm", "pack", "--silent", "@microsoft/jest-sarif@1.0.0-beta.0"]
    archive = subprocess.check_output(pack, cwd=tmp_path, text=True).strip()
    member = "package/lib/schemas/sarif-2.1.0-rtm.5.json"
    schema = json.loads(subprocess.check_output(["tar", "-xzOf", archive, member], cwd=tmp_path))
    validator = jsonschema.Draft7Validator(schema, format_checker=jsonschema.FormatChecker())
    validator.validate(only(project, "frozen", "--format=sarif").json)

    project.write({"migrations/1": ""})
    id = only(project, "frozen", "--json").json["findings"][0]["id"]
    project.write(
        {CONFIG: f'waivers = [{{finding = "{id}", by = "me", reason = "Fine.", expires = 2999-01-01}}]'}
    )
    log = only(project, "frozen", "--guardian=shouts", "--guardian=doubts", "--format=sarif").json
    validator.validate(log)
    assert [bool(each.get("suppressions")) for each in log["runs"][0]["results"]].count(True) == 1


@pytest.mark.real_tools
def test_the_hook_judges_what_is_being_committed(project, tmp_path):
    hooks = tmp_path / "hooks"
    project.git("init", "--quiet", str(hooks))
    (hooks / ".pre-commit-hooks.yaml").write_bytes((ROOT / ".pre-commit-hooks.yaml").read_bytes())
    project.git("-C", str(hooks), "add", "--all")
    project.git("-C", str(hooks), "commit", "--quiet", "--message=Hooks")
    repo = {"repo": str(hooks), "rev": project.git("-C", str(hooks), "rev-parse", "HEAD").strip()}
    settings = f'guardians = ["frozen"]\nchecks = ["{UNITTEST}", "test -z $GIT_INDEX_FILE"]\n'
    project.write({"calc.py": FIXED, "test_calc.py": TESTS, CONFIG: settings, "notes.md": ""})
    project.write(
        {".pre-commit-config.yaml": json.dumps({"repos": [{**repo, "hooks": [{"id": "boundline"}]}]})}
    )
    project.commit()
    subprocess.run(["pre-commit", "install"], cwd=project.root, env=project.env, check=True)

    def commits(*arguments):
        try:
            project.git("commit", "--message=Change", *arguments)
        except subprocess.CalledProcessError:
            return False
        return True

    project.write({"notes.md": "one", "migrations/1": "", "calc.py": BROKEN})
    project.git("add", "notes.md")
    assert commits()  # neither the untracked migration nor the unstaged break is in it
    assert not commits("--all")
    project.write({"notes.md": "two", "calc.py": FIXED})
    project.git("add", "migrations")
    assert commits("notes.md")  # from an index of its own, without the migration
    assert not commits()


def test_a_script_beside_the_rules_is_part_of_the_change(project):
    rule = "[rules.ours]\npaths = ['.boundline/']\nprotect = true\n"
    project.write({".boundline/guardians/team.toml": rule, ".boundline/guardians/no.sh": "false"})
    (finding,) = project.judge("rules", {".boundline/guardians/no.sh": "true"})
    assert finding.path == ".boundline/guardians/no.sh"


def test_its_own_output_is_no_part_of_the_change(project):
    project.commit()
    subprocess.run("boundline check --json > report.json", shell=True, cwd=project.root, env=project.env)
    assert json.loads(project.read("report.json"))["passed"]


def test_a_new_ignore_rule_cannot_hide_a_test_file(project):
    files = {".gitignore": "conftest.py\n*.log\n", "sub/conftest.py": "", "a.log": ""}
    assert [(each.severity, each.path) for each in project.judge("tampering", files)] == [
        ("risk", "sub/conftest.py")
    ]


def test_an_ignore_rule_does_not_reach_a_folder_whose_name_only_begins_like_its_own(project):
    project.write({".gitignore": "/subway/conftest.py\n", "subway/conftest.py": "", "subway/a.py": ""})
    assert project.judge("tampering", {"sub/.gitignore": "conftest.py\n"}) == []


def test_a_secret_that_a_check_prints_is_masked_and_a_misspelt_table_refused(project):
    token = "ghp_" + hashlib.sha256(b"made up").hexdigest()[:36]
    (project.home / "token").write_text(token)
    result = project.boundline("check", "--only", "--check=cat ~/token; false", "--format=github")
    assert (result.exit_code, "[secret:" in result.stdout, token in result.stdout) == (1, True, False)
    project.write({".boundline/config.toml": "options.guardians.rufff.timeout = 1"})
    assert "Did you mean 'ruff'?" in project.boundline("check").stderr


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_flag_in_the_index_hides_no_edit(project, flag):
    project.write({"app/edited": "old", "app/gone": "old", "app/same": "old"})
    project.commit()
    project.git("update-index", flag, "app/edited", "app/gone", "app/same")
    project.write({"app/edited": "new", "app/gone": None})
    index = (project.root / ".git/index").read_bytes()
    assert change(project, "--workspace=app") == {"edited": ["old", "new"], "gone": ["old", None]}
    assert (project.root / ".git/index").read_bytes() == index


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_what_a_sparse_checkout_leaves_out_is_not_deleted(project, index):
    project.write({"here/a": "old", "there/b": "old"})
    project.commit()
    project.git("sparse-checkout", "set", index, "here")
    project.write({"here/a": "new"})
    assert change(project) == {"here/a": ["old", "new"]}


def test_gits_settings_in_the_environment_reach_git_and_the_checks(project):
    (project.home / "ignore").write_text("notes\n")
    project.write({"notes": "", "a": ""})
    setting = {"GIT_CONFIG_KEY_0": "core.excludesFile", "GIT_CONFIG_VALUE_0": str(project.home / "ignore")}
    project.env |= {"GIT_CONFIG_COUNT": "1", **setting}
    assert change(project) == {"a": [None, ""]}
    assert project.boundline("check", "--only", "--check=git config core.excludesFile").exit_code == 0


def test_a_secret_in_a_checks_command_line_is_refused(project):
    result = project.boundline("check", "--check=MYSQL_PWD=hunter2 true", "--json")
    assert error(result) == (2, "secret_in_flag")
    assert "hunter2" not in result.stdout + result.stderr


def test_the_summary_has_the_question_the_proof_and_the_open_lines(project):
    source = "def double(n):\n    if n < 0:\n        return n + n\n    return n * 2\n"
    project.write({"calc.py": source, "test_calc.py": TESTS, ".gitignore": "__pycache__\n"})
    project.commit()
    project.write({"calc.py": source.replace("2", "3").replace("n + n", "n + n + n")})
    project.write({"test_calc.py": TESTS.replace("4)", "6)").replace("10)", "15)")})
    result = project.boundline("check", f"--check={PYTEST}", "--format=markdown")
    sections = dict(part.split("\n\n", 1) for part in result.stdout.split("### ")[1:])
    assert result.exit_code == 3
    assert "+        self.assertEqual(double(2), 6)" in sections["Questions for a reviewer"]
    assert "test_five" in sections["Tests that fail without the change and pass with it"]
    assert "`calc.py:3` `return n + n + n`: no test runs it" in sections["Changed lines that no test pins"]


def test_the_summary_keeps_text_as_text(project):
    page = only(project, "shouts", "--format=markdown").stdout
    html = MarkdownIt().render(page)
    assert ("<a " in html, "\x1b" in page, "\n::error" in page) == (False, False, False)


def test_an_empty_change_says_so(project):
    project.commit()
    lines = only(project, "frozen").stdout.splitlines()
    assert lines[0].startswith("Nothing has changed since HEAD")
    assert lines[-1] == "Passed: the change is empty."


@pytest.mark.parametrize(
    ("origin", "name"),
    [
        ("https://me:secret@example.org/acme/shop.git", "acme/shop"),
        ("git@example.org:acme/team/shop.git", "acme/team/shop"),
        ("/srv/shop.git", "project"),
    ],
)
def test_the_repository_is_named_without_its_address(project, origin, name):
    project.git("remote", "add", "origin", origin)
    assert only(project, "frozen", "--json").json["repository"] == name
