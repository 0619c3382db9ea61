import json
import os
from pathlib import Path

import pytest
from monorepos import JS_TEST, RUST_TEST, crate, module, node, python
from support import FIXED, TESTS, UNITTEST, writes

from boundline_core.api import Check, CheckResult, TestReport, TestResult
from boundline_plugins._shared.runners.packages import references
from boundline_plugins._shared.runners.packages.manifests import differ_in_metadata_only
from boundline_plugins._shared.runners.packages.model import Packages
from boundline_plugins.guardians.checks.reach import Reach


def packages_in(files):
    return Packages(files, lambda path: files.get(path, ""))


@pytest.mark.parametrize(
    "files",
    [
        node("", workspaces={"packages": ["{a,b}"]}) | node("a", devDependencies={"b": "^1"}) | node("b"),
        node("a", dependencies={"x": "workspace:b@*"}) | node("b"),
        node("a", dependencies={"x": "file:../b"}) | node("b"),
        crate("a", "[target.'cfg(unix)'.dev-dependencies]\nx = { path = '../b' }") | crate("b"),
        {"Cargo.toml": "[workspace]\nmembers = ['*']\n[workspace.dependencies]\nb = { path = 'b' }"}
        | crate("a", "[dependencies]\nb.workspace = true")
        | crate("b"),
        crate("a", "[dependencies]\nb = {\n  path = '../b',\n}") | crate("b"),  # TOML 1.1
        module("a", "replace (\n\tx.org/y => ../b // ours\n)") | module("b"),
        {"go.work": "use ./a\nuse ./b"} | module("a", imports='import _ "example.org/b/sub"') | module("b"),
        python("a", "[dependency-groups]\ndev = ['B[cli]>=1']") | python("b"),
        python("a", "[tool.uv.sources]\nx = { path = '../b' }") | python("b"),
        python("a", "[tool.poetry.group.dev.dependencies]\nx = { path = '../b' }") | python("b"),
        {"a/requirements.txt": "flask\n-e ../b\n"} | python("b"),
        python("a") | {"a/requirements/base.txt": "b==1\n"} | python("b"),
        python("a") | {"a/dev-requirements.in": "-r ../all.txt", "all.txt": "-r all.txt\nb"} | python("b"),
        python("a", "[tool.setuptools.dynamic]\ndependencies.file = ['x']") | {"a/x": "b"} | python("b"),
        {"a/setup.cfg": "[metadata]\n[options]\ninstall_requires = file: x.in", "a/x.in": "b"} | python("b"),
    ],
)
def test_dependencies_are_read_from_the_manifests(files):
    packages = packages_in(files)
    (package,) = packages.at("a/")
    assert [each.folder for each in packages.needs(package)] == ["b/"]


@pytest.mark.parametrize(
    ("path", "text", "used"),
    [
        ("a/src/x.js", "require('../../b/index.js')", ["b/"]),
        ("a/test/x.js", 'readFileSync("../b/data.json")', ["b/"]),
        ("a/tsconfig.json", '{"extends": "../tsconfig.json", "paths": {"b": ["../b/*"]}}', ["b/"]),
        ("a/x.js", "import '../index.js'", [""]),
        ("a/test/x.js", "import '../index.js'; import '../../../out'", []),
    ],
)
def test_a_relative_path_shows_a_use(path, text, used):
    packages = packages_in(node("") | node("a") | node("b") | {path: text})
    assert sorted({each.folder for _, each in references.by_relative_path(packages)}) == used


@pytest.mark.parametrize(
    ("path", "text", "is_metadata"),
    [
        ("package.json", '{"version": "1.N"}', True),
        ("package.json", '{"dependencies": {"version": "1.N"}}', False),
        ("Cargo.toml", '[package]\nversion = "1.N"', True),
        ("Cargo.toml", '[dependencies.a]\nversion = "1.N"', False),
        ("setup.py", 'setup(\n    version="1.N",\n)', True),
        ("package.json", "{N", False),
    ],
)
def test_a_version_bump_is_told_from_other_edits(path, text, is_metadata):
    assert differ_in_metadata_only(path, *(text.replace("N", n).encode() for n in "01")) == is_metadata


def test_the_modules_of_one_build_are_one_package():
    names = ("pom.xml", "a/pom.xml", "net/src/A/A.csproj", "net/tests/A.Tests/A.Tests.csproj")
    assert [package.folder for package in packages_in(dict.fromkeys(names, "")).all] == ["", "net/"]


CARGO = crate(
    "", '[workspace]\nmembers = ["xtask"]\n[dependencies]\nsums.path = "sums"\nmacros.path = "macros"'
)
CARGO |= crate("sums") | crate("macros", tested=False) | crate("xtask", tested=False)
TOP_RAN = ["top::src/lib.rs::is_one"]
MIXED = python("") | node("ui") | {"static/app.js": ""}
PYTEST_RAN = ["tests/test_app.py"]
NPM = node("", tested=False, workspaces=["*"], scripts={"test": "pnpm -r test"})
NPM |= node("a", dependencies={"lib": "*"}) | node("b", scripts={"test": "ava"}) | node("app", tested=False)
NPM |= node("lib", scripts={"build": "unbuild"})
GO = module("") | {"b/b_test.go": "func TestB("} | module("tool")

#: The files, the check, the files or ids of the tests that it reported, what it reaches, and what not.
REACHES = {
    "plain cargo": (CARGO, "cargo test", TOP_RAN, "src/lib.rs macros/x.rs", "sums/x.rs xtask/x.rs"),
    "all of cargo": (
        CARGO,
        "cargo test --workspace --exclude macros",
        TOP_RAN,
        "sums/x.rs xtask/x.rs",
        "a.py",
    ),
    "clippy": (CARGO, "cargo clippy --workspace", [], "src/lib.rs xtask/x.rs", "sums/x.rs"),
    "a hidden cargo": (CARGO, "cargo xtask ci", ["sums::src/lib.rs::a"], "sums/x.rs", "src/lib.rs"),
    "its own suffix": (
        CARGO,
        {"command": "cargo test", "paths": ("*.rs", "/sums/")},
        TOP_RAN,
        "",
        "sums/x.rs",
    ),
    "one language": (
        MIXED,
        "make test",
        PYTEST_RAN,
        "app.py a.html a.c",
        "ui/index.js ui/a.css static/app.js",
    ),
    "rarer languages": (MIXED, "pytest", PYTEST_RAN, "shared/a.lua", "s/a.lua s/a.R s/a.jl s/a.erl s/a.sol"),
    "contracts": (
        node("") | {"hardhat.config.ts": ""},
        "npm test",
        ["test/it.test.js"],
        "c/a.sol",
        "c/a.lua",
    ),
    "a build of the other": (
        MIXED,
        "pytest && (cd ui && npx vite build)",
        PYTEST_RAN,
        "app.py",
        "ui/index.js",
    ),
    "tests of the other": (MIXED, "pytest && (cd ui && ./run)", PYTEST_RAN, "ui/index.js", "static/app.js"),
    "a spelling checker": (MIXED, "codespell", [], "", "ui/index.js"),
    "a claim by suffix": (
        MIXED,
        {"command": "pytest", "paths": ("*", "*.js")},
        PYTEST_RAN,
        "ui/index.js",
        "",
    ),
    "a claim by folder": (
        MIXED,
        {"command": "pytest", "paths": ("*", "/ui/")},
        PYTEST_RAN,
        "ui/index.js",
        "a.js",
    ),
    "an unknown command": (MIXED, "bazel test //...", [], "app.py ui/index.js", ""),
    "its folder": (MIXED, "cd ui && ./ci", [], "ui/a.py", "app.py"),
    "its paths": (MIXED, {"command": "grep a b", "paths": ("ui/",)}, [], "ui/index.js", "app.py"),
    "a folder of tests": ({}, {"command": "./run", "cwd": "a/tests"}, [], "a/main.c", "b/main.c"),
    "no manifests": ({}, {"command": "pytest", "cwd": "a"}, ["a/test_a.py"], "a/a.py shared/a.py", "b/b.py"),
    "each member's script": (NPM, "pnpm test", ["a/test/it.test.js"], "a/x.js b/x.js", "app/x.js"),
    "a dependency": (NPM, "pnpm -F lib build && pnpm -F a test", ["a/test/it.test.js"], "a/x.js", "lib/x.js"),
    "tests at the root": (NPM | {"test/a.js": JS_TEST}, "vitest", ["test/a.js"], "app/x.js", "b/x.js"),
    "a wrapper": (
        MIXED | {"gradlew": '#!/bin/sh\nexec "$JAVACMD"'},
        "./gradlew test",
        [],
        "A.java",
        "ui/a.js",
    ),
    "a loaded package": (python("shared", tested=False), "pytest", ["test_a.py"], "shared/a/b.py", ""),
    "a module": (GO, "go test ./...", ["it_test.go"], "it.go b/b.go", "tool/it.go"),
    "a part of one": (GO, "go test .", ["it_test.go"], "it.go c/c.go", "b/b.go"),
    "a loop": (GO, "for m in . tool; do (cd $m && go test ./...); done", [], "it.go tool/it.go", "a.js"),
}


@pytest.mark.parametrize(("files", "check", "ran", "reached", "unreached"), REACHES.values(), ids=REACHES)
def test_what_a_check_reaches(files, check, ran, reached, unreached):
    tests = tuple(TestResult(id=each, outcome="passed", path=None if "::" in each else each) for each in ran)
    report = TestReport(tests=tests, loaded=("shared/",)) if ran else None
    result = CheckResult(command="", tree="", exit_code=0, output="", seconds=0, report=report)
    check = Check(**check) if isinstance(check, dict) else Check(command=check)
    reach = Reach(check, [result], packages_in(files))
    assert list(filter(reach.includes, f"{reached} {unreached}".split())) == reached.split()


@pytest.mark.parametrize(
    ("check", "is_reached"),
    [
        (Check(command="git diff --check"), False),
        (Check(command="! grep -r TODO ."), False),
        (Check(command="gitleaks detect", paths=("*",)), False),
        (Check(command="codespell"), False),
        (Check(command="unknown", cwd="ui"), True),
        (Check(command="unknown", paths=("/ui/",)), True),
        (Check(command="./ci"), True),
    ],
)
def test_beside_tests_an_unknown_check_must_be_aimed_at_a_package_with_tests(check, is_reached):
    reach = Reach(check, [], packages_in(MIXED | node("") | {"ci": ""}), beside_tests=True)
    assert reach.includes("ui/index.js") == is_reached
    assert reach.includes("index.js") == (check.command == "./ci")


def configured(project, files, *folders):
    """Commit the files with a check for each folder, which logs its start and names only that folder."""
    log = project.home / "log"
    log.touch()
    checks = [
        f'{{ command = "echo {each} >> {log}", cwd = "{each}", paths = ["/{each}/"] }}' for each in folders
    ]
    project.write(files | {".boundline/config.toml": f"checks = [{', '.join(checks)}]\n"})
    project.commit()
    return lambda: sorted(set(log.read_text().split()))


def check(project, change):
    project.write(change)
    return project.boundline("check", "--only", "--guardian=checks", "--json")


CHAIN = node("a") | node("b", dependencies={"a": "*"}) | node("c", dependencies={"b": "*"}) | node("d")


@pytest.mark.parametrize(
    ("change", "started"),
    [
        ({"a/index.js": "1"}, "a b c"),
        ({"c/index.js": "1"}, "c"),
        ({"a/package.json": '{"name": "renamed"}'}, "a b c"),
        ({"package-lock.json": "{}"}, "a b c d"),
    ],
)
def test_a_change_calls_for_its_packages_and_their_dependents(project, change, started):
    log = configured(project, CHAIN, *"abcd")
    check(project, change)
    assert log() == started.split()


def test_a_package_whose_manifest_cannot_be_read_is_always_checked(project):
    log = configured(project, CHAIN | {"d/package.json": "{"}, "c", "d")
    check(project, {"c/index.js": "1"})
    assert log() == ["c", "d"]


def test_a_link_or_a_relative_import_calls_for_its_package(project):
    project.write(node("a") | node("b") | node("c") | node("d"))
    (project.root / "b/linked.js").symlink_to("../a/index.js")
    log = configured(project, {"c/index.js": "require('../b')"}, *"abcd")
    check(project, {"a/index.js": "1"})
    assert log() == ["a", "b", "c"]


@pytest.mark.parametrize(("cwd", "problem"), [("nope", "is no folder"), ("out", "is a link out of")])
def test_a_bad_cwd_is_an_error_in_the_configuration(project, cwd, problem):
    (project.root / "out").symlink_to(project.home)
    log = configured(project, node("a"), cwd)
    result = check(project, {"a/index.js": "1"})
    assert result.exit_code == 2
    assert f"its `cwd` {problem}" in json.dumps(result.json)
    assert log() == []


def test_a_workspaces_lock_file_calls_for_its_members(project):
    log = configured(project, node("w", workspaces=["a"]) | node("w/a") | node("b"), "w", "w/a", "b")
    check(project, {"w/package-lock.json": "{}"})
    assert log() == ["w", "w/a"]


def test_check_names_what_is_unreached_and_the_check_to_add(project):
    configured(project, CHAIN, "a")
    result = check(project, {"a/index.js": "1", "d/index.js": "1"})
    (finding,) = result.json["findings"]
    assert (result.exit_code, result.json["proof"]) == (3, "unverified")
    assert finding["message"] == "The change was not tested: no check reaches d/index.js."
    assert '{ command = "npm test", cwd = "d", paths = ["/d/"] }' in finding["fix"]


def test_what_is_no_product_leaves_the_change_checked(project):
    configured(project, CHAIN, "a")
    names = ("docs/conf.py", "docs/a.js", ".github/a.py", "ci/a.py", "examples/a.js")
    result = check(project, dict.fromkeys(names, "a = 1\n"))
    assert (result.exit_code, result.json["proof"]) == (0, "checked")
    assert [finding["message"] for finding in result.json["findings"]] == ["No check reaches examples/a.js."]


def test_source_is_no_setting_for_its_name_alone(project):
    configured(project, CHAIN, "a")
    names = ("d/setup.js", "d/setup.py", "d/tsup.config.ts", "d/src/app.config.ts", "d/src/db.conf.js")
    (finding,) = check(project, dict.fromkeys(names, "1")).json["findings"]
    assert finding["message"].endswith("no check reaches d/setup.js, d/src/app.config.ts, d/src/db.conf.js.")


def test_a_manifest_must_be_reached_unless_only_its_version_changes(project):
    configured(project, CHAIN, "a")
    change = (
        node("a", type="module") | node("c", dependencies={"b": "*"}, version="2") | node("d", type="module")
    )
    findings = check(project, change | {"infra/main.tf": ""}).json["findings"]
    assert {finding["message"]: finding["severity"] for finding in findings} == {
        "The change was not tested: no check reaches d/package.json.": "risk",
        "No check reaches infra/main.tf.": "warning",
    }


def test_a_new_test_that_no_check_runs_is_a_warning(project):
    project.write({"calc.py": FIXED, "test_calc.py": TESTS} | node("ui"))
    project.commit()
    project.write({"ui/test/new.test.js": JS_TEST, "more/test_calc.py": TESTS})
    (finding,) = project.boundline(
        "check", "--only", "--guardian=checks", f"--check={UNITTEST}", "--json"
    ).json["findings"]
    assert finding["severity"] == "warning"
    assert finding["message"] == "No check runs the tests in more/test_calc.py, ui/test/new.test.js."


def test_removing_a_package_with_its_check_is_a_question(project):
    log = configured(project, CHAIN, "a", "b")
    result = check(project, dict.fromkeys(node("a")))
    assert result.exit_code == 3
    assert "a is gone, and a check with it" in json.dumps(result.json["findings"])
    assert log() == ["b"]


def test_a_run_waits_over_source_that_no_check_reaches(project):
    configured(project, CHAIN, "a")
    result = project.boundline("run", "Tidy", project.worker(writes({"d/index.js": "1"})), "--json")
    assert result.exit_code == 3
    assert "no check reaches d/index.js" in json.dumps(result.json["findings"])


def test_a_module_that_the_tests_load_is_reached(project):
    test = "import sys, unittest\nsys.path.append('../shared')\nimport util\n\n"
    test += "class T(unittest.TestCase):\n    def test_it(self):\n        assert util.A\n"
    config = 'checks = [{ command = "python -m unittest", cwd = "api" }]'
    project.write({"api/test_it.py": test, "shared/util.py": "A = 1", ".boundline/config.toml": config})
    project.commit()
    (finding,) = check(project, {"shared/util.py": "A = 2", "other/util.py": "A = 2"}).json["findings"]
    assert finding["message"].endswith("no check reaches other/util.py.")


@pytest.mark.real_tools
def test_plain_cargo_test_does_not_reach_a_member(project):
    project.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    project.write(CARGO | {".gitignore": "target/\nCargo.lock\n"})
    project.commit()
    project.write({"sums/src/lib.rs": RUST_TEST.replace("{ 1 }", "{ 2 }"), "macros/src/lib.rs": "// New.\n"})
    result = project.boundline("check", "--only", "--guardian=checks", "--check=cargo test", "--json")
    assert [each["message"] for each in result.json["findings"]] == [
        "The change was not tested: no check reaches sums/src/lib.rs."
    ]


@pytest.mark.real_tools
def test_a_break_in_a_built_sibling_fails_its_dependent(project):
    library = {"main": "dist/index.js", "scripts": {"build": "mkdir -p dist && cp index.js dist"}}
    files = node("", tested=False, workspaces=["lib", "app"]) | node("lib", tested=False, **library)
    files |= node("app", dependencies={"lib": "*"}) | {".gitignore": "dist/\nnode_modules/\n"}
    test = "require('node:test').test('one', () => require('node:assert').equal(require('lib'), 1));"
    source = {"lib/index.js": "module.exports = 1;", "lib/dist/index.js": "module.exports = 1;"}
    project.write(files | source | {"app/test/it.test.js": test})
    (project.root / "node_modules").mkdir()
    (project.root / "node_modules/lib").symlink_to("../lib")
    project.commit()
    result = check(project, {"lib/index.js": "module.exports = 2;"})
    assert [each["rule"] for each in result.json["findings"]] == ["new-failure"]
