"""Which folders are a project's environments, and which packages it declares. No installer runs."""

import json
import os
from pathlib import Path

import pytest
from environments import create_virtualenv
from support import FIX, GREP, ending, messages, run, snapshot, writes

from boundline_core.api import Check, Invocation
from boundline_plugins._shared.runners.reports import is_older
from boundline_plugins.environments import cargo, go, node, python

[PYTHON], [NODE], [CARGO], [GO] = (each.boundline_environments() for each in (python, node, cargo, go))


def locked(table):
    return "".join(
        f'[[package]]\nname = "{name}"\nversion = "VERSION"\n{rest}\n' for name, rest in table.items()
    )


@pytest.mark.parametrize(
    ("environment", "path", "template"),
    [
        (PYTHON, "requirements/dev.txt", "-e .\n# six==0\nSix==VERSION \\\n  --hash=sha256:0  # old\n"),
        (PYTHON, "pyproject.toml", '[project]\nversion = "VERSION"\ndependencies = ["six == VERSION"]'),
        (PYTHON, "pyproject.toml", '[tool.poetry.group.dev.dependencies]\nsix = { version = "VERSION" }'),
        (PYTHON, "setup.cfg", "[options]\ninstall_requires =\n  six==VERSION\n"),
        (PYTHON, "setup.py", "setup(version='VERSION', extras_require={'old': ['six==VERSION']})"),
        (PYTHON, "uv.lock", locked({"six": "", "own": 'source = { editable = "." }'})),
        (NODE, "a/package.json", '{"version": "VERSION", "devDependencies": {"six": "VERSION"}}'),
        (NODE, "package-lock.json", '{"packages": {"a/node_modules/six": {"version": "VERSION"}}}'),
        (NODE, "pnpm-lock.yaml", "packages:\n  six@VERSION:\nsnapshots:\n  six@VERSION(a@1.0.0): {}\n"),
        (NODE, "pnpm-workspace.yaml", "catalog:\n  six: VERSION\n"),
        (NODE, "yarn.lock", 'six@^1, six@^1.2:\n  version "VERSION"\n'),
        (NODE, "yarn.lock", '"six@npm:^1":\n  version: VERSION\n\n"a@workspace:.":\n  version: VERSION\n'),
        (CARGO, "Cargo.toml", '[dependencies]\nsix = "VERSION"\nown = { path = "a", version = "VERSION" }'),
        (CARGO, "Cargo.lock", locked({"six": 'source = "registry"', "own": ""})),
        (GO, "go.mod", "module a\n\nrequire (\n\tother v1\n\tsix VERSION // indirect\n)\n"),
    ],
)
def test_a_change_is_told_by_package_and_version(environment, path, template):
    old, new = (template.replace("VERSION", version).encode() for version in ("1.15.0", "1.17.0"))
    assert environment.is_manifest(path)
    assert environment.describe(environment.compare(path, old, new)) == ["six 1.15.0 to 1.17.0"]


@pytest.mark.parametrize("content", [b"[", b"[]", b"\xff", b'{"dependencies": 1}'])
def test_a_malformed_manifest_says_nothing(content):
    assert NODE.compare("package.json", b'{"dependencies": {"six": "1"}}', content) == []


def test_a_locked_version_is_told_in_the_place_of_a_range():
    changes = PYTHON.compare("uv.lock", None, locked({"a": "", "six": ""}).encode())
    changes += PYTHON.compare("pyproject.toml", None, b'project.dependencies = ["six>=1"]')
    assert PYTHON.describe(changes) == ["six VERSION added", "a VERSION added"]


def test_a_fixture_is_not_installed(tmp_path):
    fixture = tmp_path / "tests/fixture"
    fixture.mkdir(parents=True)
    (fixture / "requirements.txt").write_text("six")
    changes = PYTHON.compare("tests/fixture/requirements.txt", None, b"six")
    assert list(PYTHON.installs(tmp_path, changes, {})) == []


@pytest.mark.parametrize(
    ("activated", "installed", "is_found"), [(False, False, False), (True, False, True), (False, True, True)]
)
def test_an_environment_on_the_path_must_be_the_projects(
    tmp_path, monkeypatch, activated, installed, is_found
):
    environment, workspace = create_virtualenv(tmp_path / "env").parent, tmp_path / "project"
    workspace.mkdir()
    (workspace / "calc.py").touch()
    (site,) = environment.glob("lib/*/site-packages")
    (site / "calc.pth").write_text(str(workspace) if installed else f"{workspace}-other")
    monkeypatch.setenv("PATH", str(environment / "bin"))
    monkeypatch.setenv("VIRTUAL_ENV", str(environment) if activated else "")
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    assert [folder.path for folder in PYTHON.find(workspace, [])] == [environment] * is_found


def test_a_target_folder_that_all_projects_share_is_not_built_in(tmp_path, monkeypatch):
    (tmp_path / "Cargo.toml").touch()
    monkeypatch.setenv("CARGO_TARGET_DIR", str(tmp_path.parent / "targets"))
    (folder,) = CARGO.find(tmp_path, [])
    assert folder.variables["CARGO_TARGET_DIR"] == str(tmp_path / "target")


@pytest.mark.parametrize(
    ("users", "copys"),
    [
        ("../.yarn/a.zip/", "../../../../home/.yarn/a.zip/"),
        ("./.yarn/__virtual__/a-1/2/.yarn/a.zip/", "./.yarn/__virtual__/a-1/5/home/.yarn/a.zip/"),
        ("./.yarn/cache/a.zip/", "./.yarn/cache/a.zip/"),
    ],
)
def test_plug_n_play_finds_the_users_cache_from_a_checkout(users, copys):
    (folder,) = NODE.find(Path("/home/project"), [Path("/home/project/.pnp.cjs")])
    content = folder.adapt(json.dumps({"packageLocation": users}).encode(), Path("/a/b/c/project/.pnp.cjs"))
    assert json.loads(content) == {"packageLocation": copys}


@pytest.mark.parametrize(("content", "is_stale"), [("as the user has it", False), ("edited", True)])
def test_only_an_edit_makes_a_checkouts_build_stale(tmp_path, content, is_stale):
    for path, text, time in (
        ("user/a.ts", "as the user has it", 1),
        ("copy/a.js", "", 2),
        ("copy/a.ts", content, 3),
    ):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
        os.utime(tmp_path / path, (time, time))
    root, users = tmp_path / "copy", tmp_path / "user"
    call = Invocation(check=Check(command="x"), command="x", env={}, root=root, scratch=root, copy_of=users)
    assert is_older(root / "a.js", "a.ts", call) == is_stale


@pytest.mark.parametrize("is_tracked", [False, True])
def test_a_linked_environment_is_copied(calc, is_tracked):
    environment = create_virtualenv(calc.home / "env").parent
    (calc.root / ".venv").symlink_to(environment)
    if is_tracked:
        calc.commit()
    before = snapshot(environment)
    result = run(calc, FIX + writes({".venv/bin/stray": ""}), check=GREP)
    assert ending(result) == (0, "completed", "checked")
    assert snapshot(environment) == before
    assert (calc.root / ".venv").readlink() == environment


def test_the_ending_names_the_packages_and_the_command(calc):
    calc.write({"go.mod": "module a\nrequire six v1.15.0\n"})
    worker = calc.worker(FIX + writes({"go.mod": "module a\nrequire six v1.17.0\n"}))
    result = calc.boundline("run", "Upgrade", worker, f"--check={GREP}")
    assert result.exit_code == 0
    assert "six v1.15.0 to v1.17.0" in result.stdout
    assert "`go mod download`" in result.stdout


def test_without_its_old_packages_the_old_source_proves_and_excuses_nothing(calc):
    calc.write({"requirements.txt": "six==1.15"})
    calc.commit()
    calc.write({"requirements.txt": "six==1.17"})
    flags = ["--check=python -m unittest", "--only", "--guardian=checks", "--allow-old-failures", "--json"]
    result = calc.boundline("check", *flags)
    assert result.exit_code == 1
    assert "(six 1.15 to 1.17), so no old failure is tolerated" in messages(result)

    calc.write({"calc.py": "def double(n):\n    return n * 2\n"})
    assert calc.boundline("check", *flags).json["proof"] == "checked"
