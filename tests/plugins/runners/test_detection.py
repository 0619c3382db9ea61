"""What the runners detect in one folder."""

import json
import subprocess

import pytest

from boundline_plugins.runners import python, scripts

RUNNERS = [*python.boundline_runners(), *scripts.boundline_runners()]
PYTHON = {".venv/bin/python": "", "pyproject.toml": "[project]\n", "tests/test_it.py": "def test_it(): ...\n"}
WORKFLOW = ".github/workflows/ci.yml"


@pytest.fixture
def detect(tmp_path, monkeypatch):
    """Return the lines of the checks that are found among these files. A file in `bin/` is on the PATH."""
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    monkeypatch.setenv("CARGO_HOME", str(tmp_path))

    def detect(files, folder=""):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
            (tmp_path / name).chmod(0o755)
        found = filter(None, (runner.detect(tmp_path / folder) for runner in RUNNERS))
        return [line for detection in found for check in detection.checks for line in check.lines]

    return detect


def step(run, **more):
    return {WORKFLOW: {"jobs": {"test": {"steps": [{"run": run, **more}]}}}}


def package(**scripts):
    return {"package.json": {"scripts": scripts, "devDependencies": {"mocha": "11"}}}


UV = {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]\nexclude = ["libs/b"]\n', "uv.lock": ""}
TESTED = {f"libs/{name}/pytest.toml": "" for name in "ab"}
NODE = {f"libs/{name}/package.json": {"scripts": {"test": "jest"}} for name in "ab"}
POM = "<project><modules><module>libs/a</module></modules></project>"


@pytest.mark.parametrize(
    ("files", "folder", "expected"),
    [
        ({**UV, **TESTED, ".venv/bin/python": ""}, "libs/a", "../../.venv/bin/python -m pytest"),
        ({**UV, **TESTED}, "libs/a", "uv run --all-packages python -m pytest"),
        ({**UV, **TESTED, ".venv/bin/python": "", "libs/b/uv.lock": ""}, "libs/b", "uv run python -m pytest"),
        ({**NODE, "pnpm-workspace.yaml": "packages: ['libs/*']"}, "libs/a", "pnpm test"),
        (
            {**NODE, "package.json": {"workspaces": ["./libs/*"], "packageManager": "yarn@4"}},
            "libs/a",
            "yarn test",
        ),
        ({**NODE, "package.json": {"workspaces": ["libs/a"]}, "yarn.lock": ""}, "libs/b", "npm test"),
        (
            {"pom.xml": POM, "libs/a/pom.xml": "", "mvnw": ""},
            "libs/a",
            "../../mvnw -B test -f ../../pom.xml -pl libs/a -am",
        ),
    ],
)
def test_a_member_uses_what_its_workspace_has(detect, files, folder, expected):
    assert detect(files, folder) == [expected]


TOX = """
[testenv]
setenv =
    DJANGO_SETTINGS_MODULE = {env:SETTINGS:tests.settings}
    PYTHONPATH = {toxinidir}/src{:}{env:PYTHONPATH}
commands =
    flake8
    py{311,312}: coverage run --source shop {envbindir}/django-admin test -v 2 \\
        {posargs:tests}
"""
NOX = """
def tests(session):
    session.install("pytest")
    session.run("pytest", "--cov", "tests", "-m", "not slow", *session.posargs, env={"TZ": "UTC"})
"""
MAKE = """
PY ?= python3
export PYTHONPATH := $(CURDIR)/lib
test: unit
unit:
\t@$(PY) -m unittest discover -s tests $(ARGS)
"""
GITLAB = """
.base: {variables: {DJANGO_SETTINGS_MODULE: tests.settings}}
deploy: {script: pytest --pyargs}
test: {extends: .base, script: [!reference [.setup, script], pip install pytest, pytest]}
"""


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tox.ini": TOX}, "DJANGO_SETTINGS_MODULE=tests.settings PYTHONPATH=src PY -m django test tests"),
        (
            {"tox.toml": '[env_run_base]\ncommands = [["py.test", {default = ["tests"]}]]'},
            "PY -m pytest tests",
        ),
        ({"tox.ini": "[testenv]\nchangedir = tests\ncommands = pytest --pyargs"}, "PY -m pytest"),
        ({"noxfile.py": NOX}, "TZ=UTC PY -m pytest -m 'not slow'"),
        ({"hatch.toml": '[envs.default.scripts]\ntest = "pytest {args:tests}"'}, "PY -m pytest tests"),
        (
            {"pyproject.toml": '[tool.pdm.scripts]\ntest = {cmd = "pytest --ds=a.b", env = {TESTING = "1"}}'},
            "TESTING=1 PY -m pytest --ds=a.b",
        ),
        (
            {"pyproject.toml": '[tool.poe.tasks]\ntest = "pytest --doctest-modules"'},
            "PY -m pytest --doctest-modules",
        ),
        ({"Makefile": MAKE}, "PYTHONPATH=lib PY -m unittest discover -s tests"),
        ({"justfile": "test *args:\n    uv run --with pytest pytest tests {{args}}\n"}, "PY -m pytest tests"),
        ({".gitlab-ci.yml": GITLAB}, "DJANGO_SETTINGS_MODULE=tests.settings PY -m pytest"),
        (
            step("export PYTHONPATH=${{ github.workspace }}\npytest ${{ matrix.more }} tests | tee log"),
            "PYTHONPATH=. PY -m pytest tests",
        ),
        ({**step("python tests/manage.py test"), "tests/manage.py": ""}, "PY tests/manage.py test"),
        (step("pytest -m integration tests"), "PY -m pytest"),
        (step("pytest tests", **{"working-directory": "other"}), "PY -m pytest"),
        (step("python -m django test --settings=${{ matrix.settings }}"), "PY -m pytest"),
        (
            {"tests/test_it.py": "class It(TestCase): ...", "tests/settings.py": "INSTALLED_APPS = []"},
            "PY -m django test --settings=tests.settings",
        ),
    ],
)
def test_python_is_tested_as_the_project_says(detect, files, expected):
    assert detect(PYTHON | files) == [expected.replace("PY ", ".venv/bin/python ")]


def test_each_part_of_the_tests_is_a_check_but_for_those_that_need_services(detect):
    folders = {f"tests/{name}/test_it.py": "" for name in ("a", "b", "e2e")}
    files = PYTHON | folders | step("pytest tests/a\npytest tests/b\npytest tests/e2e")
    assert detect(files) == [f".venv/bin/python -m pytest tests/{name}" for name in "ab"]


@pytest.mark.parametrize(
    "command",
    [
        "pytest --basetemp=kept --junitxml ../out.xml -c /etc/other.ini ../elsewhere",
        "BASH_ENV=x.sh LD_PRELOAD=x.so PYTHONPATH=/tmp:.. TZ='$(touch x)' pytest",
        'pytest "$(touch x)" -p "`touch x`" > file; touch x && ./deploy.sh',
        "echo pytest tests; pip install pytest tests; docker run image pytest tests",
    ],
)
def test_nothing_but_a_runners_known_arguments_is_taken(detect, command):
    assert detect(PYTHON | step(command)) == [".venv/bin/python -m pytest"]


@pytest.mark.parametrize(
    "name", ["tox.ini", "tox.toml", "noxfile.py", "hatch.toml", WORKFLOW, ".gitlab-ci.yml"]
)
@pytest.mark.parametrize("text", ["[{\0", "[1, 2]", "jobs: {a: 1, b: {steps: [1]}}", "envs = 1\nenv = [1]"])
def test_a_malformed_file_says_nothing(detect, name, text):
    assert detect(PYTHON | {name: text}) == [".venv/bin/python -m pytest"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (package(), ["npx --no mocha"]),
        (package(test="mocha --watch --recursive"), ["npx --no -- mocha --recursive"]),
        (package(test="mocha", pretest="npm install"), ["npx --no mocha"]),
        (
            package(test="run-s check:*", **{"check:x": "npm publish", "test:unit": "mocha"}),
            ["npm run test:unit"],
        ),
        (package(test="pnpm --filter '@a/*' test", deploy="npm publish"), ["npm test"]),
        (package(test="jest --watchAll=false test/deploy"), ["npm test"]),
        (package(test="react-scripts test"), ["CI=true npm test"]),
        ({"Cargo.toml": "[workspace]\n", ".config/nextest.toml": ""}, ["cargo test --workspace"]),
        (
            {"Cargo.toml": "", "src/lib.rs": "", ".config/nextest.toml": "", "bin/cargo-nextest": ""},
            ["cargo nextest run && cargo test --doc"],
        ),
        ({"go.work": "use ./a\n"}, []),
        (
            {"go.mod": "", "Makefile": "test:\n\tgo test -race -tags sqlite ./a"},
            ["go test -tags sqlite ./..."],
        ),
        ({"pom.xml": ""}, ["mvn -B test"]),
        ({"pom.xml": "", "build.gradle.kts": "", "gradlew": ""}, ["./gradlew test"]),
        ({"Gemfile": "", "spec/a/b_spec.rb": ""}, ["bundle exec rspec"]),
        (
            {
                "composer.json": {
                    "require-dev": {"phpunit/phpunit": "9"},
                    "scripts": {"test": "@php vendor/bin/phpunit -c ci.xml"},
                }
            },
            ["vendor/bin/phpunit -c ci.xml --log-junit .phpunit.cache/junit.xml"],
        ),
        ({"Shop.sln": "Shop.csproj", "Shop.Samples.sln": "A.csproj"}, ["dotnet test ./Shop.sln"]),
        ({"Shop.csproj": "<Project/>"}, []),
        ({"justfile": "test:\n  ./run\n"}, ["just test"]),
        ({"Makefile": "test: setup\n\t./run\nsetup:\n\tsudo make install\n"}, []),
    ],
)
def test_other_tool_chains(detect, files, expected, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert detect(files) == expected


CMAKE = {"CMakeLists.txt": "project(a C)\ninclude(CTest)\n", "Makefile": "test:\n\t./demo\n"}
SWITCHED = """project(a C)
option(A_BUILD_TESTS "Build the tests (all)" OFF)
if(A_BUILD_TESTS AND NOT A_SKIP_TESTS)
  add_subdirectory(tests)
endif()
"""
PRESETS = {
    "configurePresets": [
        {"name": "base", "hidden": True, "binaryDir": "${sourceDir}/out/${presetName}"},
        {"name": "default", "condition": {"type": "equals", "lhs": "${hostSystemName}", "rhs": "Windows"}},
        {"name": "asan", "inherits": "base"},
        {"name": "dev", "inherits": "base"},
    ],
    "testPresets": [{"name": "quick", "configurePreset": "dev"}],
}


@pytest.mark.parametrize(
    ("files", "configure", "ctest"),
    [
        ({".gitignore": "build/"}, "cmake -S . -B build", "--test-dir build"),
        ({}, "cmake -S . -B .cmake-build", "--test-dir .cmake-build"),
        (
            {".gitignore": "build/", "build/notes": ""},
            "cmake -S . -B .cmake-build",
            "--test-dir .cmake-build",
        ),
        (
            {".gitignore": "build", "CMakeLists.txt": SWITCHED, "tests/CMakeLists.txt": "enable_testing()"},
            "cmake -S . -B build -DA_BUILD_TESTS=ON",
            "--test-dir build/tests",
        ),
        (
            {".gitignore": "out/", "CMakePresets.json": PRESETS, "bin/make": ""},
            "cmake --preset dev -B out/dev",
            "--preset quick",
        ),
    ],
)
def test_cmake_builds_where_git_does_not_look(detect, files, configure, ctest):
    prepare, command = detect(CMAKE | files)
    assert prepare.split(" && ")[-2] == configure
    assert command == f"ctest {ctest} --output-on-failure"
