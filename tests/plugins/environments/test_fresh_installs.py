"""Which commands a new clone gets, by the shape of its projects. No installer runs."""

import json

import pytest

from boundline_core.api import Workspace
from boundline_plugins.commands.queue.environment import describe, installs_for

PIP = ".venv/bin/python -m pip install"
VENV = "python3 -m venv .venv"
PYTEST = f"{PIP} pytest"
NPM = "npm ci --no-audit --no-fund"
PROJECT = '[project]\nname = "shop"\n'
BUILT = f"[build-system]\n{PROJECT}"
EXTRAS, GROUPS = "[project.optional-dependencies]\n", "[dependency-groups]\n"
POETRY = '[tool.poetry]\nname = "shop"\n'
TEST = "def test_it(): pass\n"


def package(**more):
    return json.dumps({"devDependencies": {"vitest": "1"}, **more})


def inside(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


UV = {"pyproject.toml": f'{PROJECT}{GROUPS}dev = ["pytest"]', "uv.lock": ""}
NODE = {"package.json": package(scripts={"test": "vitest"}), "package-lock.json": ""}
SHAPES = {
    "scripts": ({"tool.py": "", "test_tool.py": TEST}, []),
    "only settings": ({"pyproject.toml": "[tool.ruff]", "Cargo.toml": "", "go.mod": "", "pom.xml": ""}, []),
    "uv": (UV, ["uv sync --frozen --group=dev"]),
    "uv, tests before dev": (
        UV | {"pyproject.toml": f'{PROJECT}{GROUPS}dev = ["ruff"]\ndocs = ["sphinx"]\ntests = ["pytest"]'},
        ["uv sync --frozen --group=tests"],
    ),
    "uv, pytest elsewhere": (
        UV | {"pyproject.toml": f'{PROJECT}{EXTRAS}test = ["a"]\nall = ["pytest", "b"]\nqa = ["pytest"]'},
        ["uv sync --frozen --extra=test --extra=qa"],
    ),
    "uv, no pytest": (
        UV | {"pyproject.toml": PROJECT},
        ["uv sync --frozen && uv pip install --python=.venv pytest"],
    ),
    "uv workspace": (
        {
            "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]',
            "uv.lock": "",
            "libs/a/pyproject.toml": f'{PROJECT}{EXTRAS}test = ["pytest"]',
            "libs/a/test_a.py": TEST,
        },
        ["uv sync --frozen --all-packages --extra=test"],
    ),
    "poetry": (
        {"pyproject.toml": f'{POETRY}group.test.dependencies.pytest = "*"', "shop.py": ""},
        ["poetry install --no-interaction --with=test"],
    ),
    "poetry, an extra": (
        {"pyproject.toml": f'{POETRY}dependencies.pytest = "*"\nextras.test = ["pytest"]', "shop.py": ""},
        ["poetry install --no-interaction --extras=test"],
    ),
    "poetry, an application": (
        {"pyproject.toml": POETRY, "poetry.lock": ""},
        [f"poetry install --no-interaction --no-root && {PYTEST}"],
    ),
    "pdm": (
        {
            "pyproject.toml": f'{PROJECT}{EXTRAS}test = ["pytest"]\ntesting = []',
            "pdm.lock": 'metadata.groups = ["test"]\n[[package]]\nname = "pytest"',
        },
        ["pdm sync --group=test"],
    ),
    "pipenv": ({"Pipfile": '[dev-packages]\npytest = "*"', "Pipfile.lock": ""}, ["pipenv sync --dev"]),
    "pip, an extra": (
        {"pyproject.toml": f'{BUILT}{EXTRAS}tests = ["pytest"]\ndocs = ["sphinx"]'},
        [f"{VENV} && {PIP} -e '.[tests]'"],
    ),
    "pip, a group": (
        {"pyproject.toml": f'{BUILT}{GROUPS}test = ["pytest"]'},
        [f"{VENV} && {PIP} 'pip>=25.1' && {PIP} -e . --group=test"],
    ),
    "setup.py": (
        {"setup.py": "setup(extras_require={'testing': TOOLS})"},
        [f"{VENV} && {PIP} -e '.[testing]' && {PYTEST}"],
    ),
    "setup.cfg": (
        {"setup.py": "setup()", "setup.cfg": "[options.extras_require]\ndev =\n  pytest"},
        [f"{VENV} && {PIP} -e '.[dev]'"],
    ),
    "hatch": (
        {"pyproject.toml": f'{BUILT}[tool.hatch.envs.default]\ndependencies = ["pytest<9"]'},
        [f"{VENV} && {PIP} -e . 'pytest<9'"],
    ),
    "tox": (
        {"setup.py": "setup()", "tox.ini": "[testenv]\ndeps =\n  pytest\n  old: six\n  -r{toxinidir}/a.txt"},
        [f"{VENV} && {PIP} -e . pytest"],
    ),
    "requirements": (
        {"requirements.txt": "six", "requirements-dev.txt": "pytest", "requirements-docs.txt": "sphinx"},
        [f"{VENV} && {PIP} -r requirements.txt && {PIP} -r requirements-dev.txt"],
    ),
    "only test requirements": (
        {"requirements/test.txt": "six"},
        [f"{VENV} && {PIP} -r requirements/test.txt && {PYTEST}"],
    ),
    "an application": (
        {"pyproject.toml": f'{PROJECT}dependencies = ["six>=1"]'},
        [f"{VENV} && {PIP} 'six>=1' && {PYTEST}"],
    ),
    "a malformed manifest": ({"pyproject.toml": "[project", "package.json": "{"}, [f"{VENV} && {PYTEST}"]),
    "a sibling": (
        {"a/pyproject.toml": BUILT, "b/requirements.txt": "pytest\nshop"},
        [
            f"(cd ./a && {VENV} && {PIP} -e . && {PYTEST})",
            f"(cd ./b && {VENV} && {PIP} --editable=../a && {PIP} -r requirements.txt)",
        ],
    ),
    "npm": (NODE, [NPM]),
    "npm, no lock": ({"package.json": package()}, ["npm install --no-audit --no-fund --no-package-lock"]),
    "npm, no packages": ({"package.json": '{"scripts": {"test": "node --test"}}'}, []),
    "yarn classic": ({"package.json": package(), "yarn.lock": "# v1"}, ["yarn install --frozen-lockfile"]),
    "yarn berry": ({"package.json": package(), "yarn.lock": "\n__metadata:\n"}, ["yarn install --immutable"]),
    "bun": ({"package.json": package(), "bun.lock": ""}, ["bun install --frozen-lockfile"]),
    "a leftover lock": (NODE | {"package.json": package(packageManager="npm@10"), "yarn.lock": ""}, [NPM]),
    "pnpm workspace": (
        {"package.json": "{}", "pnpm-workspace.yaml": "packages: [libs/*]", "pnpm-lock.yaml": ""}
        | inside("libs/a", NODE),
        ["pnpm install --frozen-lockfile"],
    ),
    "independent projects": (
        inside("my web", NODE) | inside("api", UV),
        [f"(cd './my web' && {NPM})", "(cd ./api && uv sync --frozen --group=dev)"],
    ),
    "an inner project with tests": (NODE | inside("admin", NODE), [NPM, f"(cd ./admin && {NPM})"]),
    "what is no product": (
        UV
        | inside("tests/fixtures/a", UV)
        | inside("examples/a", NODE)
        | {"docs/requirements.txt": "sphinx", "website/package.json": package()},
        ["uv sync --frozen --group=dev"],
    ),
    "disabled": (NODE | {".boundline/config.toml": 'disable = ["environments.node"]'}, []),
}


@pytest.mark.parametrize(("files", "lines"), SHAPES.values(), ids=SHAPES)
def test_a_project_gets_its_own_installer(project, own_home, files, lines):
    project.write(files)
    workspace = Workspace(project.root)
    assert [describe(each, workspace.root) for each in installs_for(workspace)] == lines
