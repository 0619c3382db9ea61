import tomllib

import pytest
from monorepos import crate, module, node, python
from support import CALC

from boundline_core.api import Workspace

PYTEST = "python -m pytest"
WORKSPACES = {"tested": False, "workspaces": ["packages/*", "!packages/old"]}
TWO = node("packages/a") | node("packages/b")
IN_EACH = ["cd packages/a && npm test", "cd packages/b && npm test"]
LIBRARY = {"main": "dist/index.js", "scripts": {"build": "tsc"}}


@pytest.fixture
def init(project, own_home, monkeypatch):
    """Write these files, run `init`, and return what it says and the checks that it wrote."""
    monkeypatch.setenv("PATH", project.env["PATH"])

    def run(files):
        project.write(files)
        workspace = Workspace(project.root)
        return workspace.init(), workspace.rules().settings.checks

    return run


def with_script(script, **fields):
    return node("", scripts={"test": script}, **WORKSPACES | fields) | TWO


LAYOUTS = {
    "subfolders": (python("api") | node("web"), [f"cd api && {PYTEST}", "cd web && npm test"]),
    "unittest beside loose source": (
        python("api") | {"api/tests/test_app.py": CALC["test_calc.py"], "jobs/nightly.py": ""},
        ["cd api && python -m unittest discover -s tests"],
    ),
    "a name that no cwd can have": (node("a\tb") | node("web"), ["cd web && npm test"]),
    "a root with projects in it": (
        python("") | python("plugins/a") | python("plugins/b"),
        [f"{PYTEST} --ignore=plugins", f"cd plugins/a && {PYTEST}", f"cd plugins/b && {PYTEST}"],
    ),
    "testpaths that take in a project": (
        python("", '[tool.pytest.ini_options]\ntestpaths = ["tests", "a/tests"]') | python("a") | python("b"),
        [PYTEST, f"cd b && {PYTEST}"],
    ),
    "no script at the root": (node("", **WORKSPACES) | TWO, IN_EACH),
    "a script that only delegates": (with_script("npm test --workspaces"), IN_EACH),
    "turbo": (with_script("turbo run test"), IN_EACH),
    "a script that also lints": (with_script("eslint . && npm test -w a"), ["npm test", IN_EACH[1]]),
    "a runner that searches": (with_script("vitest run"), ["npm test"]),
    "a runner that does not": (with_script("mocha", tested=True), ["npm test", *IN_EACH]),
    "a runner with projects": (
        with_script("vitest")
        | {"vitest.config.ts": "{coverage: {a: {}, include: ['**']}, projects: ['*/a']}"},
        ["npm test", IN_EACH[1]],
    ),
    "cargo": (crate("", '[workspace]\nmembers = ["a"]') | crate("a"), ["cargo test --workspace"]),
    "cargo with an implied member": (
        crate("", '[workspace]\n[dependencies]\na = { path = "a" }') | crate("a") | crate("b", "[workspace]"),
        ["cargo test --workspace", "cd b && cargo test --workspace"],
    ),
    "a workspace in a subfolder": (
        node("w", tested=False, workspaces=["a"], scripts={"test": "jest"})
        | node("w/a")
        | module("w", tested=False),
        ["cd w && npm test"],
    ),
    "go.work": (
        {"go.work": "use (\n\t./a\n\t./b\n)\n"} | module("a") | module("b") | module("c", tested=False),
        ["cd a && go test ./...", "cd b && go test ./..."],
    ),
    "a Makefile that goes everywhere": (
        {"Makefile": "test:\n\tcd a && go test ./...\n\t$(MAKE) -C b\n", "b/Makefile": "all:\n\tnpm test\n"}
        | module("a")
        | node("b")
        | crate("c"),
        ["make test", "cd c && cargo test"],
    ),
    "what is no project": (
        module("")
        | node("tests/fixtures/a")
        | node("create/template-vue")
        | node("examples/a")
        | node("vendor/a")
        | node("ignored")
        | {".gitignore": "ignored/\n", "pkg/a/setup.py": "", "pkg/a/b/test_it.py": "def test_it(): ..."},
        ["go test ./..."],
    ),
}


@pytest.mark.parametrize(("files", "lines"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_package_is_tested_once(init, files, lines):
    assert list(init(files)[0].checks) == lines


def test_a_submodule_gets_no_check(init, project):
    project.git("init", "--quiet", "theirs")
    assert init(node("ours") | node("theirs"))[0].checks == ("cd ours && npm test",)


def test_paths_name_a_package_and_its_dependencies(init):
    files = module("") | python("api", 'dependencies = ["Lib>=1"]') | python("lib", tested=False)
    assert [check.paths for check in init(files)[1]] == [("*", "!/api/"), ("/api/", "/lib/")]


def test_what_a_package_imports_is_built_first(init):
    files = node("", **WORKSPACES) | node("packages/app", dependencies={"b": "*"})
    files |= node("packages/b", dependencies={"c": "*"}, **LIBRARY) | node("packages/c", **LIBRARY)
    assert init(files)[1][0].prepare == "(cd ../c && npm run build) && (cd ../b && npm run build)"


def test_each_check_has_a_line_of_its_own(init, project):
    init(python("api") | node("we[b], {c}"))
    text = project.read(".boundline/config.toml")
    assert (
        len([line for line in text.splitlines() if line.lstrip().startswith("{command") and ", cwd" in line])
        == 2
    )
    assert tomllib.loads(f"{text}attempts = 9\n")["attempts"] == 9


def test_init_says_what_has_no_check(init):
    assert init(node("web") | node("app", tested=False))[0].detected[-1] == "No check for app"


@pytest.mark.parametrize(
    "text", ["[", "[]", "\0", '{"workspaces": 1, "scripts": []}', "workspace = 1\nproject = 2"]
)
def test_a_malformed_manifest_hides_no_other_project(init, text):
    names = ("package.json", "pnpm-workspace.yaml", "Cargo.toml", "pyproject.toml", "go.mod", "go.work")
    broken = {f"bad/{name}": text for name in names} | {"bad/test/a.js": "test()"}
    assert "cd good && npm test" in init(broken | node("good"))[0].checks


ACME = """
from boundline_core.api import Check, Detection, Runner, hookimpl

def detect(root):
    if (root / "acme.build").exists():
        return Detection(summary="Acme", checks=(Check(command="acme"),))

@hookimpl
def boundline_runners():
    return [Runner(name="acme", detect=detect)]
"""


def test_another_packages_runner_is_asked_in_subfolders(project):
    project.install("acme", ACME, "runners.acme")
    project.write(module("") | {"services/a/acme.build": ""})
    assert project.boundline("init", "--json").json["checks"] == ["go test ./...", "cd services/a && acme"]
