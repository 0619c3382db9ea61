"""A small project of each kind, installed by its real tools, with no setup but that."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from installers import by_hand, provide
from support import BROKEN, FIXED, configure, ending, messages, run, snapshot, without_evidence, writes

pytestmark = pytest.mark.real_tools

SOURCE = "src/calc/__init__.py"
TESTS = """\
import subprocess, sys, unittest

from calc import double


class DoubleTest(unittest.TestCase):
    def test_two(self):
        self.assertEqual(double(2), 4)
"""
#: It goes through another interpreter, which nothing but the environment leads to the source.
NEW_TEST = """
    def test_five(self):
        out = subprocess.check_output([sys.executable, "-I", "-c", "import calc; print(calc.double(5))"])
        self.assertEqual(int(out), 10)
"""
UNITTEST = "python -m unittest discover -s tests"
BACKENDS = {
    "setuptools": "setuptools.build_meta",
    "hatchling": "hatchling.build",
    "poetry-core": "poetry.core.masonry.api",
    "flit_core": "flit_core.buildapi",
}
ASKS_SIX = "import six\n\n\ndef double(n):\n    return n * 2 if six.__version__ == '1.17.0' else n + 2\n"


def pyproject(backend, six=None):
    needs = json.dumps([f"six=={six}"] if six else [])
    return (
        f'[project]\nname = "calc"\nversion = "1"\ndescription = "Doubles."\nrequires-python = ">=3.11"\n'
        f"dependencies = {needs}\n"
        f'[build-system]\nrequires = ["{backend}"]\nbuild-backend = "{BACKENDS[backend]}"\n'
    )


def begin(project, files, install, *installers):
    provide(project, *installers)
    configure(project, 'disable = ["guardians.bandit"]')
    project.write(files)
    by_hand(project, install)
    project.commit()


def said(result):
    return [result.json.get(key) for key in ("summary", "error", "findings")]


def judged(project, files, check, *others, flags=()):
    """Run a worker that writes these files. Nothing else may change, in the project or the `others`."""
    folders = [project.root, *others]
    before = [snapshot(folder) for folder in folders]
    result = run(project, writes(files), *flags, check=check)
    changed = set()
    for folder, old in zip(folders, before, strict=True):
        new = snapshot(folder)
        changed |= {path for path in {*old, *new} if old.get(path) != new.get(path)}
    changed = set(without_evidence(changed)) - {"docs", "docs/evidence"}
    locks = {path for path in changed if "lock" in Path(path).name and Path(path).name[0] != "."}
    assert changed - locks == (set(files) if result.exit_code == 0 else set()), said(result)
    return result


def fix_and_break(project, check, fix, damage, *others):
    result = judged(project, fix, check, *others)
    assert ending(result) == (0, "completed", "proven"), said(result)
    project.commit()
    result = judged(project, damage, check, *others)
    assert ending(result)[:2] == (1, "failed"), said(result)


def python_project(backend, six=None):
    files = {SOURCE: BROKEN, "tests/test_calc.py": TESTS, ".gitignore": "*.egg-info\n.venv/\n"}
    return files | {"pyproject.toml": pyproject(backend, six)}


PYTHON_FIX = {SOURCE: FIXED, "tests/test_calc.py": TESTS + NEW_TEST}
PYTHON_BREAK = {SOURCE: BROKEN}


def test_uv(project):
    begin(project, python_project("hatchling"), "uv sync -q", "uv")
    fix_and_break(project, f"uv run {UNITTEST}", PYTHON_FIX, PYTHON_BREAK)


@pytest.mark.parametrize("in_project", ["true", "false"])
def test_poetry(project, in_project):
    project.env["POETRY_VIRTUALENVS_IN_PROJECT"] = in_project
    begin(project, python_project("poetry-core"), "poetry install -q", "poetry")
    environments = project.home / ".cache/pypoetry/virtualenvs"
    fix_and_break(project, f"poetry run {UNITTEST}", PYTHON_FIX, PYTHON_BREAK, environments)


def test_an_activated_environment_outside(project):
    outside = project.home / "env"
    begin(project, python_project("setuptools"), "uv venv -q ~/env && uv pip install -q -p ~/env -e .", "uv")
    project.env |= {"VIRTUAL_ENV": str(outside), "PATH": f"{outside / 'bin'}:{project.env['PATH']}"}
    fix_and_break(project, UNITTEST, PYTHON_FIX, PYTHON_BREAK, outside)


def test_a_venv_that_is_a_link(project):
    install = "uv venv -q ~/env && uv pip install -q -p ~/env -e . && ln -s ~/env .venv"
    begin(project, python_project("flit_core"), install, "uv")
    fix_and_break(project, f".venv/bin/{UNITTEST}", PYTHON_FIX, PYTHON_BREAK, project.home / "env")


@pytest.mark.parametrize(
    ("installer", "install", "prefix", "advice"),
    [
        ("uv", "uv sync -q", ".venv/bin/", "uv sync"),
        ("poetry", "poetry install -q", "poetry run ", "poetry install"),
        ("uv", "python -m venv .venv && .venv/bin/pip install -q -e .", "", "pip install six==1.17.0"),
    ],
    ids=["uv", "poetry", "pip"],
)
def test_a_python_upgrade_is_installed_and_proven_with_the_old_packages(
    project, installer, install, prefix, advice
):
    files = python_project("poetry-core", "1.15.0") | {
        SOURCE: ASKS_SIX,
        "tests/test_calc.py": TESTS + NEW_TEST,
    }
    begin(project, files, install, installer)
    upgrade = {"pyproject.toml": pyproject("poetry-core", "1.17.0")}
    result = judged(project, upgrade, prefix + UNITTEST, project.home / ".cache/pypoetry/virtualenvs")
    assert ending(result) == (0, "completed", "proven"), said(result)
    (finding,) = result.json["findings"]
    assert "six 1.15.0 to 1.17.0" in finding["message"]
    assert finding["command"] == advice
    by_hand(project, f"PATH=.venv/bin:$PATH; {advice} && {prefix}{UNITTEST}")


def requirements_project(
    project, install="python -m venv .venv && .venv/bin/pip install -qr requirements.txt"
):
    files = {"calc.py": ASKS_SIX, "tests/test_calc.py": TESTS + NEW_TEST.replace('"-I", ', "")}
    begin(project, files | {"requirements.txt": "six==1.15.0\n", ".gitignore": ".venv/\n"}, install)


def test_a_workers_own_install_counts_only_if_it_is_declared(project):
    requirements_project(project)
    installs = "import os; assert not os.system('pip install -q six==1.17.0')\n"
    result = run(project, installs + writes({"notes.md": "six"}), check=UNITTEST)
    assert ending(result)[:2] == (1, "failed")
    result = run(project, installs + writes({"requirements.txt": "six==1.17.0\n"}), check=UNITTEST)
    assert ending(result) == (0, "completed", "proven"), said(result)
    assert "1.15.0" in by_hand(project, ".venv/bin/pip freeze")


def test_a_failed_install_goes_back_to_the_worker(project):
    requirements_project(project)
    worker = "import sys\nversion = '1.17.0' if 'could not be installed' in sys.stdin.read() else '99'\n"
    result = run(
        project, worker + "open('requirements.txt', 'w').write(f'six=={version}')", check=UNITTEST, attempts=2
    )
    assert ending(result) == (0, "completed", "proven"), said(result)


def test_a_project_with_no_environment_has_nothing_installed_in_another(project, programs):
    requirements_project(project, "true")
    project.env["PATH"] = f"{programs}:{project.env['PATH']}"
    result = judged(project, {"requirements.txt": "six==1.17.0\n"}, UNITTEST, programs.parent)
    assert ending(result) == (0, "completed", "proven"), said(result)


def test_a_shared_environment_is_not_installed_in(project):
    requirements_project(project)
    configure(project, 'checkouts.share = [".venv"]')
    result = judged(project, {"requirements.txt": "six==1.17.0\n"}, UNITTEST)
    assert ending(result)[::2] == (4, "environment_shared"), said(result)


def test_after_a_merge_the_baseline_has_the_old_packages_again(project):
    requirements_project(project)
    meanwhile = writes({str(project.root / "notes.md"): "The user's."})
    result = run(project, meanwhile + writes({"requirements.txt": "six==1.17.0\n"}), check=UNITTEST)
    assert ending(result) == (0, "completed", "proven"), said(result)


# Node

JS_TEST = """\
const test = require("node:test"), assert = require("node:assert"), { double } = require("core");
test("two", () => assert.equal(double(2), 4));
"""
JS_NEW_TEST = 'test("five", () => assert.equal(double(5), 10));\n'
JS_BROKEN, JS_FIXED = (f"exports.double = (n) => n {how} 2;\n" for how in "+*")
NODE = {  # the installer, its name, the version of a workspace's package, and its settings
    "npm": ((), "npm", "*", {}),
    "pnpm": (["pnpm"], "pnpm", "workspace:*", {"pnpm-workspace.yaml": "packages: ['packages/*']\n"}),
    "yarn": (["yarn"], "yarn", "*", {}),
    "berry": (["berry"], "yarn", "workspace:*", {".yarnrc.yml": "nodeLinker: node-modules\n"}),
    "berry-pnp": (["berry"], "yarn", "workspace:*", {}),
}


def package(name, **fields):
    return json.dumps({"name": name, "version": "1.0.0", "private": True, **fields}, indent=2) + "\n"


@pytest.mark.parametrize("kind", NODE)
def test_a_node_workspace(project, kind):
    installers, name, own, settings = NODE[kind]
    files = {
        ".gitignore": "node_modules\n.pnp.*\n.yarn\n",
        "package.json": package("top", workspaces=["packages/*"], scripts={"test": "node --test"}),
        "packages/core/package.json": package("core", dependencies={"ms": "2.1.2"}),
        "packages/core/index.js": f'require("ms");\n{JS_BROKEN}',
        "packages/app/package.json": package("app", dependencies={"core": own}),
        "packages/app/app.test.js": JS_TEST,
    }
    begin(project, files | settings, f"{name} install", *installers)
    source = "packages/core/index.js"
    fix = {source: f'require("ms");\n{JS_FIXED}', "packages/app/app.test.js": JS_TEST + JS_NEW_TEST}
    fix_and_break(project, f"{name} test", fix, {source: JS_BROKEN})

    project.boundline("undo", "--yes")
    project.write(
        {source: 'exports.double = (n) => require("ms/package.json").version == "2.1.3" ? n * 2 : 4;'}
    )
    project.commit()
    upgrade = {"packages/core/package.json": package("core", dependencies={"ms": "2.1.3"})}
    result = judged(project, upgrade, f"{name} test")
    assert ending(result) == (0, "completed", "proven"), said(result)
    assert messages(result) == "The change declares other packages: ms 2.1.2 to 2.1.3."
    assert "lock" in project.git("status", "--short")


# Compiled languages


def test_a_cargo_workspace(project):
    project.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    source, tests = "core/src/lib.rs", "app/tests/run.rs"
    test = """#[test]
fn {0}() {{
    let said = std::process::Command::new(env!("CARGO_BIN_EXE_app")).arg("{1}").output().unwrap().stdout;
    assert_eq!(said, b"{2}");
}}
"""
    files = {
        ".gitignore": "target\n",
        "Cargo.toml": '[workspace]\nmembers = ["core", "app"]\nresolver = "2"\n',
        "core/Cargo.toml": '[package]\nname = "calc"\nedition = "2021"\n[lib]\ndoctest = false\n',
        source: "pub fn double(n: i32) -> i32 { n + 2 }\n",
        "app/Cargo.toml": '[package]\nname = "app"\nedition = "2021"\n'
        '[dependencies]\ncalc.path = "../core"\n',
        "app/src/main.rs": "fn main() {\n    let n = std::env::args().nth(1).unwrap().parse().unwrap();\n"
        '    print!("{}", calc::double(n))\n}\n',
        tests: test.format("two", 2, 4),
    }
    begin(project, files, "cargo test -q")
    fix = {source: files[source].replace("+", "*"), tests: files[tests] + test.format("five", 5, 10)}
    fix_and_break(project, "cargo test", fix, {source: files[source]})


def test_a_go_module(project):
    test = 'func Test{0}(t *testing.T) {{\n\tif Double({1}) != {2} {{\n\t\tt.Fatal("wrong")\n\t}}\n}}\n'
    files = {
        "go.mod": "module calc\n\ngo 1.21\n",
        "calc.go": "package calc\n\nfunc Double(n int) int { return n + 2 }\n",
        "calc_test.go": 'package calc\n\nimport "testing"\n\n' + test.format("Two", 2, 4),
    }
    project.env["GOCACHE"] = subprocess.check_output(["go", "env", "GOCACHE"], text=True).strip()
    begin(project, files, "true")
    fix = {
        "calc.go": files["calc.go"].replace("+", "*"),
        "calc_test.go": files["calc_test.go"] + test.format("Five", 5, 10),
    }
    fix_and_break(project, "go test ./...", fix, {"calc.go": files["calc.go"]})


@pytest.mark.parametrize("build", ["build", "../beside", "."])
def test_a_cmake_build(project, build):
    files = {
        ".gitignore": "build\n"
        if build != "."
        else "CMakeFiles\nCMakeCache.txt\nMakefile\n*.cmake\nTesting\n*.so\n*.dylib\n/two\n/five\n*.xml\n",
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(calc C)\nenable_testing()\n"
        "add_library(calc SHARED calc.c)\nforeach(name two five)\n"
        "  add_executable(${name} tests/${name}.c)\n  target_link_libraries(${name} calc)\n"
        "  add_test(${name} ${name})\nendforeach()\n",
        "calc.c": "int twice(int n) { return n + 2; }\n",
        "tests/two.c": "int twice(int);\nint main(void) { return twice(2) != 4; }\n",
        "tests/five.c": "int twice(int);\nint main(void) { return twice(5) < 0; }\n",
    }
    begin(project, files, f"cmake -S . -B {build} && cmake --build {build}")
    command = f"ctest --test-dir {build} --output-junit $PWD/junit.xml"
    check = f'{{ prepare = "cmake --build {build}", command = "{command}", junit = "junit.xml" }}'
    project.write({".boundline/config.toml": f"checks = [{check}]\n", ".git/info/exclude": "junit.xml\n"})
    beside = [project.root.parent / "beside"] if build == "../beside" else []
    fix = {
        "calc.c": files["calc.c"].replace("+", "*"),
        "tests/five.c": files["tests/five.c"].replace("< 0", "!= 10"),
    }
    result = judged(project, fix, None, *beside)
    assert ending(result) == (0, "completed", "proven"), said(result)
    result = judged(project, {"calc.c": files["calc.c"].replace("+", "-")}, None, *beside)
    assert ending(result)[:2] == (1, "failed"), said(result)
