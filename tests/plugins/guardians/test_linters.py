"""The static and security guardians: with stand-ins for the tools, and with the real ones."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from invoking import shell
from support import configure, events, in_checkout, run, snapshot, writes

OURS = ("syntax", "ruff", "eslint", "types", "bandit")
SAMPLES = {"py": "x = 1", "json": "[]", "toml": "x = 1"}
NODE_PACKAGES = ["eslint@9.39.5", "typescript@5.9.3", "pyright@1.1.414"]
#: It objects to each line with `bad` in it, unless ruff.toml is `lax`, and counts its runs.
RUFF = """
import json, os, sys, time
open(os.path.expanduser("~/runs"), "a").write(".")
found = []
if os.path.exists(os.path.expanduser("~/broken")):
    sys.exit("ruff panicked")
for path in (word for word in sys.argv[1:] if word.endswith(".py")):
    for number, line in enumerate(open(path), 1):
        if "crash" in line:
            sys.exit(print("["))
        if "hang" in line:
            time.sleep(60)
        if "bad" in line and "lax" not in open("ruff.toml").read():
            found.append({"filename": os.path.abspath(path), "location": {"row": number}, "fix": None,
                          "code": "X1", "message": f"Bad since line {number}"})
print(json.dumps(found))
sys.exit(bool(found))
"""


def begin(project, files, *guardians):
    """Commit a project in which, of the linters, only these guardians are on."""
    off = [f"guardians.{name}" for name in OURS if name not in guardians]
    project.write({**files, ".boundline/config.toml": f"disable = {json.dumps(off)}\n"})
    project.commit()


def change(project, files, *flags):
    return run(project, writes(files), *flags, check="true")


def check(project, files, guardian="ruff"):
    """As `change`, with no session and one guardian."""
    project.commit()
    project.write(files)
    return project.boundline("check", "--only", f"--guardian={guardian}", "--json")


def ours(result):
    return [finding for finding in result.json["findings"] if finding["guardian"] in OURS]


def said(result):
    return sorted((each["severity"], each["rule"], each["path"], each["line"]) for each in ours(result))


def only(result):
    (finding,) = ours(result)
    return finding


def install(project, name, python):
    project.write({".venv/bin/python": "", f".venv/bin/{name}": f"#!{sys.executable} -S\n{python}"})
    (project.root / ".venv/bin" / name).chmod(0o755)


@pytest.fixture
def linted(project):
    install(project, "ruff", RUFF)
    begin(project, {".gitignore": ".venv/\n", "ruff.toml": "", "a.py": "bad = 1\n"}, "ruff")
    return project


# Syntax


def test_what_parsed_before_must_still_parse(project):
    cases = {  # before, after, and the line that blocks, or "warning", or None
        "a.py": ("x = 1\n", "x = 1\ndef f(:\n", 2),
        "new.py": (None, "return\n", 1),
        "tests/test_bad_input.py": (None, "def f(:\n", 1),
        "a.json": ("{}", '{\n"a": 1,\n}', 3 if sys.version_info < (3, 13) else 2),
        "strict.json": ("{}", "// why\n{}", 1),
        "a.toml": ("a = 1\n", "a = 1\nb = = 2\n", 2),
        "tsconfig.json": ("{}", '{/* why\n*/ "a": "//", "b": [1,],}', None),
        "Cargo.toml": ("", "a = {\n  b = 1,\n}\n", None),
        "lib/pyproject.toml": ("", "a = {\n  b = 1,\n}\n", "warning" if sys.version_info < (3, 15) else None),
        "opencode.json": ("{}", '{\n// why\n"a": 1,\n}', None),
        "configs/base.json": ("{}", '{"compilerOptions": {} /* why */}', None),
        ".vscode/package.json": ("{}", "// why\n{}", 1),
        "commented.json": ("// why\n{}", '// why\n{"a": 1}', None),
        "comments_broken.json": ("// why\n{}", '/* why\n*/{"a" 1}', 2),
        "old.py": ("print 'a'\n", "print 'b'\n", None),
        "was.py": ("print 'c'\n", None, None),
        "renamed.py": (None, "print 'c'\n", None),
        "escape.py": (None, "x = '\\d'\nx is 1\n", None),
        "tests/fixtures/a.py": (None, "def f(:\n", "warning"),
        "tests/cut.json": (None, "{", "warning"),
        **{f"saved.{end}": (None, f"\ufeff\r\n{text}\r\n", None) for end, text in SAMPLES.items()},
    }
    begin(project, {path: old for path, (old, _, _) in cases.items() if old}, "syntax")
    result = check(project, {path: new for path, (_, new, _) in cases.items()}, "syntax")
    found = {path: line if severity == "blocker" else severity for severity, _, path, line in said(result)}
    assert found == {path: expected for path, (_, _, expected) in cases.items() if expected}
    assert "Warning" not in result.stderr
    for finding in ours(result):
        if finding["path"].startswith("a."):
            assert shell(project, finding["command"]).returncode == 1


def test_a_newer_python_has_the_last_word(project):
    newer = "import builtins, sys\nsys.argv = sys.argv[2:]\nours = compile\n"
    newer += "builtins.compile = lambda text, *rest: ours(text.replace(b'novel ', b''), *rest)\n"
    install(project, "python", newer + "exec(sys.stdin.read())")
    begin(project, {".gitignore": ".venv/\n", "b.py": "novel x = 1\n"}, "syntax")
    result = check(project, {"a.py": "novel x = 1\n", "b.py": "novel x = (\n"}, "syntax")
    assert said(result) == [("blocker", "python", "b.py", 1)]


def test_without_that_python_it_only_warns(project):
    begin(project, {"pyproject.toml": '[project]\nrequires-python = ">=3.99"\n'}, "syntax")
    assert said(check(project, {"a.py": "novel x = 1\n"}, "syntax")) == [("warning", "python", "a.py", 1)]


# What counts


def test_only_what_the_change_introduced_counts(linted):
    old = {"shift.py": "bad = 2\n", "was.py": "x = 1\ny = 2\nbad = 3\n", "from.py": "bad = 4\n", "to.py": ""}
    linted.write(old)
    new = {
        "a.py": "bad_too = 0\nbad = 1\n",
        "shift.py": "\n\nbad = 22\n",
        "was.py": None,
        "now.py": "x = 1\ny = 2\nbad = 33\n",
        "from.py": "",
        "to.py": "bad = 4\n",
        "-a b$(c).py": "bad = 5\n",
    }
    result = change(linted, new)
    assert said(result) == [("blocker", "X1", "-a b$(c).py", 1), ("blocker", "X1", "a.py", 1)]
    assert not events(linted, "trial.started")
    for finding in ours(result):
        assert "X1" in shell(linted, finding["command"], root=in_checkout(linted)).stdout


@pytest.mark.parametrize(("last", "severity"), [("bad = 1\n", "warning"), ("good = 1\n", "blocker")])
def test_a_new_file_is_not_held_to_a_rule_that_all_its_neighbours_break(linted, last, severity):
    linted.write(
        {f"app/{name}.py": "bad = 1\n" for name in "abcd"} | {"app/e.py": last, "app/__init__.py": ""}
    )
    assert said(check(linted, {"app/new.py": "x = 0\nbad = 2\n"})) == [(severity, "X1", "app/new.py", 2)]


def test_lines_that_read_the_same_need_a_waiver_each(linted):
    first, second = ours(check(linted, {"a.py": "bad = 1\n" * 3}))
    assert first["id"] != second["id"]


def test_a_step_that_is_not_the_last_is_only_warned(linted):
    (linted.home / "plan.json").write_text('{"version": 1, "steps": ["Write it", "Tidy it"]}')
    worker = "import os\nopen('b.py', 'w').write('bad = 2' if os.environ['BOUNDLINE_STEP'] == '1' else '')"
    linted.boundline("init", "--check=true")
    linted.boundline("goal", "Add b")
    linted.boundline("plan", f"--from={linted.home / 'plan.json'}")
    result = linted.boundline("run", linted.worker(worker))
    assert (result.exit_code, "X1: Bad" in result.stderr) == (0, True), result.stderr


@pytest.mark.parametrize("settings", ["# lax\n", None], ids=["loosened", "deleted"])
def test_looser_settings_do_not_let_a_finding_pass(linted, settings):
    result = check(linted, {"ruff.toml": settings, "a.py": "bad = 1\nbad = 2\n"})
    assert (result.exit_code, only(result)["severity"]) == (3, "risk")
    assert "hides what it adds: X1 at a.py:2" in only(result)["message"]


def test_stricter_settings_do_not_make_old_code_new(linted):
    linted.write({"ruff.toml": "# lax\n"})
    result = check(linted, {"ruff.toml": "", "a.py": "x = 0\nbad = 1\n"})
    assert (result.exit_code, said(result)) == (0, [("warning", "settings", "ruff.toml", 1)])


def test_a_linter_runs_only_where_it_is_configured(linted):
    (linted.root / "ruff.toml").unlink()
    linted.write({"pyproject.toml": "# no tool.ruff\n", "inner/ruff.toml": ""})
    result = check(linted, {"b.py": "bad = 2\n", "inner/c.py": "bad = 3\n"})
    assert said(result) == [("blocker", "X1", "inner/c.py", 1)]
    assert "X1" in shell(linted, only(result)["command"]).stdout


# Faults and the cache


def test_a_missing_tool_warns_unless_it_was_asked_for(project):
    begin(project, {"eslint.config.js": ""}, "eslint")
    project.env["PATH"] = str(project.home)
    for name in ("bash", "git"):
        (project.home / name).symlink_to(shutil.which(name))
    result = change(project, {"a.js": "let a\n"})
    assert (result.exit_code, only(result)["severity"]) == (0, "warning")
    assert "eslint, which is not installed" in only(result)["message"]
    result = change(project, {"a.js": "let b\n"}, "--guardian=eslint")
    assert (result.exit_code, result.json["reason"]) == (4, "guardian_fault")
    project.boundline("guardian", "enable", "eslint")
    result = change(project, {"a.js": "let c\n"})
    assert (result.exit_code, result.json["reason"]) == (4, "guardian_fault")


@pytest.mark.parametrize(("word", "cause"), [("crash", "no readable report"), ("hang", "ran for over 1 s")])
def test_a_fault_that_the_change_caused_blocks(linted, word, cause):
    configure(linted, "options.guardians.ruff.timeout = 1")
    result = check(linted, {"b.py": f"{word} = 1\n"})
    assert said(result) == [("blocker", "crash", None, None)]
    assert cause in only(result)["message"]


def test_a_tool_that_fails_anyway_pauses_and_is_not_cached(linted):
    (linted.home / "broken").touch()
    result = change(linted, {"b.py": "x = 1\n"})
    assert (result.exit_code, result.json["reason"]) == (4, "guardian_fault")
    assert "ruff panicked" in result.json["summary"]
    (linted.home / "broken").unlink()
    assert linted.boundline("run").exit_code == 0


def test_results_are_cached_until_the_tool_changes_or_the_cache_is_damaged(linted):
    def runs():
        (linted.home / "runs").write_text("")
        result = linted.boundline("check", "--only", "--guardian=ruff", "--json")
        assert said(result) == [("blocker", "X1", "a.py", 2)]
        return len((linted.home / "runs").read_text())

    linted.write({"a.py": "bad = 1\nbad = 2\n"})
    assert [runs(), runs()] == [2, 0]
    install(linted, "ruff", f"{RUFF}# upgraded\n")
    assert runs() == 2
    (cache,) = linted.home.rglob("results-v1.sqlite")
    cache.write_bytes(b"damaged" * 1000)
    assert runs() == 2


# The real tools


@pytest.fixture(scope="session")
def node_modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linters")
    subprocess.run(
        ["npm", "install", "--no-audit", "--no-fund", "--prefix", folder, *NODE_PACKAGES], check=True
    )
    return folder / "node_modules"


def judged_without_litter(project, files):
    """Each blocker's command must fail too."""
    before = snapshot(project.root)
    result = change(project, files)
    root = in_checkout(project)
    after = snapshot(root)
    changed = {path for path in {*before, *after} if before.get(path) != after.get(path)}
    assert changed - {"node_modules"} == set(files)  # that link leads to the checkout's own
    assert all((root / path).read_text() == text for path, text in files.items())
    if blocker := next((each for each in ours(result) if each["severity"] == "blocker"), None):
        env = {"PYTHONPATH": project.env["PYTHONPATH"].replace(str(project.root), str(root))}
        assert blocker["rule"] in shell(project, blocker["command"], env, root).stdout
    return result


@pytest.mark.real_tools
def test_ruff(project):
    settings = '[tool.ruff]\nfix = true\nexclude = ["made"]\nlint.select = ["F", "I"]\n'
    begin(project, {"pyproject.toml": settings, "a.py": "import os\n", "made/b.py": ""}, "ruff")
    result = judged_without_litter(project, {"a.py": "import json\nimport os\n", "made/b.py": "import os\n"})
    assert said(result) == [("blocker", "F401", "a.py", 1)]
    assert only(result)["fix"] == "Remove unused import: `json`."


@pytest.mark.real_tools
def test_ruff_settings_that_are_loosened_elsewhere_or_broken(project):
    begin(project, {"ruff.toml": 'extend = "base.toml"\n', "base.toml": 'lint.select = ["F"]\n'}, "ruff")
    result = change(project, {"base.toml": "lint.select = []\n", "a.py": "import os\n"})
    assert said(result) == [("risk", "settings", "base.toml", 1)]
    project.write({"a.py": ""})
    assert said(change(project, {"ruff.toml": "nonsense = 1\n"})) == [("blocker", "crash", None, None)]


@pytest.mark.real_tools
def test_bandit(project):
    begin(project, {"a.py": "eval(input())\n", "bandit.py": "raise SystemExit\n"}, "bandit")
    files = {
        "a.py": "exec(input())\neval(input())\n",
        "b.py": "password = 'swordfish'\n",
        "parseCVS.py": "eval(input())\n",
        "test_a.py": "assert a\neval('1')\n",
    }
    result = judged_without_litter(project, files)
    assert said(result) == [
        ("blocker", "B102", "a.py", 1),
        ("blocker", "B307", "parseCVS.py", 1),
        ("warning", "B105", "b.py", 1),
        ("warning", "B307", "test_a.py", 2),
    ]
    assert "swordfish" not in result.stdout


@pytest.mark.real_tools
def test_bandit_cannot_be_switched_off_unnoticed(project):
    begin(project, {}, "bandit")
    result = change(
        project, {"pyproject.toml": '[tool.bandit]\nskips = ["B307"]\n', "a.py": "eval(input())\n"}
    )
    assert said(result) == [("risk", "settings", "pyproject.toml", 1)]


@pytest.mark.real_tools
@pytest.mark.parametrize(
    ("settings", "rule"),
    [
        ({"mypy.ini": "[mypy]\npretty = True\nshow_column_numbers = True\n"}, "arg-type"),
        ({"pyproject.toml": '[tool.mypy]\npackages = ["shop"]\n'}, "arg-type"),
        ({"pyrightconfig.json": "{}"}, "reportArgumentType"),
    ],
    ids=["mypy", "mypy with packages", "pyright"],
)
def test_a_type_error_in_another_python_file_counts(project, settings, rule, request):
    if "pyrightconfig.json" in settings:
        (project.root / "node_modules").symlink_to(request.getfixturevalue("node_modules"))
    files = {
        ".gitignore": "node_modules\n.mypy_cache\n",
        "src/shop/__init__.py": "",
        "src/shop/py.typed": "",
        "src/shop/a.py": "def f(n: int) -> None: ...\n",
        "src/shop/b.py": "from shop.a import f\nf(1)\nold: int = ''\n",
    }
    project.env["PYTHONPATH"] = str(project.root / "src")  # as an editable install does
    begin(project, files | settings, "types")
    result = judged_without_litter(project, {"src/shop/a.py": "def f(n: str) -> None: ...\n"})
    assert said(result) == [("blocker", rule, "src/shop/b.py", 2)]


@pytest.mark.real_tools
def test_tsc_follows_references_and_eslint_its_severities(project, node_modules):
    (project.root / "node_modules").symlink_to(node_modules)
    files = {
        ".gitignore": "node_modules\n",
        ".eslintcache": "",
        "tsconfig.json": '{"files": [], /* as in Vite */ "references": [{"path": "./tsconfig.app.json"}]}',
        "tsconfig.app.json": '{"compilerOptions": {"composite": true, "types": [], "lib": ["es5"]}}',
        "a.ts": "export function f(n: number) {}\n",
        "b.ts": "import { f } from './a'\nf(1)\nconst old: number = ''\n",
        "eslint.config.mjs": "export default [{rules: {'no-debugger': 'error', 'no-var': 'warn'}}]\n",
        "c.js": "debugger\n",
    }
    begin(project, files, "types", "eslint")
    files = {
        "a.ts": "export function f(n: string) {}\n",
        "c.js": "var a\ndebugger\n",
        "[d].js": "debugger;\n",
    }
    assert said(judged_without_litter(project, files)) == [
        ("blocker", "TS2345", "b.ts", 2),
        ("blocker", "no-debugger", "[d].js", 1),
        ("warning", "no-var", "c.js", 1),
    ]


@pytest.mark.real_tools
@pytest.mark.parametrize("flags", [[], ["--in-place"]], ids=["in a checkout", "in place"])
def test_a_type_error_that_comes_through_a_workspace_link_counts(project, node_modules, flags):
    project.env["PATH"] = f"{node_modules / '.bin'}:{project.env['PATH']}"
    files = {
        ".gitignore": "node_modules\n",
        "tsconfig.json": '{"compilerOptions": {"types": [], "lib": ["es5"]}, "include": ["app"]}',
        "core/index.ts": "export function f(n: number) {}\n",
        "app/b.ts": "import { f } from 'core'\nf(1)\n",
    }
    (project.root / "node_modules").mkdir()
    (project.root / "node_modules/core").symlink_to("../core")
    begin(project, files, "types")
    result = change(project, {"core/index.ts": "export function f(n: string) {}\n"}, *flags)
    assert said(result) == [("blocker", "TS2345", "app/b.ts", 2)]


def test_a_type_checker_runs_again_when_generated_code_has_changed(project):
    counts = "import os; open(os.path.expanduser('~/runs'), 'a').write('.')"
    install(project, "mypy", f"{counts}; print('Success: no issues found')")
    begin(
        project,
        {".gitignore": ".venv/\ngen/\n", "mypy.ini": "[mypy]", "gen/api.pyi": "", "a.py": ""},
        "types",
    )
    project.write({"a.py": "x = 1"})
    runs = []
    for edits in ({}, {"gen/log.txt": ""}, {"gen/api.pyi": "y: int"}):
        project.write(edits)
        project.boundline("check", "--only", "--guardian=types")
        runs.append((project.home / "runs").read_text())
    assert runs == [".", ".", ".."]


@pytest.mark.real_tools
def test_mypy_keeps_its_cache_and_still_sees_an_edit_of_the_same_size_and_time(project):
    begin(project, {"mypy.ini": "[mypy]", "a.py": "n: int = 1\n"}, "types")
    verdicts = []
    for value in ("22", "''"):
        project.write({"a.py": f"n: int = {value}\n"})
        os.utime(project.root / "a.py", (1e9, 1e9))
        verdicts.append(said(project.boundline("check", "--only", "--guardian=types", "--json")))
    assert verdicts == [[], [("blocker", "assignment", "a.py", 1)]]


def test_a_type_checker_gets_its_cache_back_unless_it_failed(project):
    program = """\
import os, pathlib, sys
cache = pathlib.Path(next(word for word in sys.argv if word.startswith("--cache-dir="))[12:])
if "checkouts" not in os.getcwd():
    open(os.path.expanduser("~/found"), "a").write(f"{(cache / 'mine').exists()} ")
(cache / "mine").touch()
if "crash" not in open("a.py").read(): print("Success: no issues found")
"""
    install(project, "mypy", program)
    begin(project, {".gitignore": ".venv/\n", "mypy.ini": "[mypy]", "a.py": ""}, "types")
    for source in ("a = 1", "a = 22", "crash = 1", "a = 333"):
        project.write({"a.py": source})
        project.boundline("check", "--only", "--guardian=types")
    assert (project.home / "found").read_text().split() == ["False", "True", "True", "False"]
