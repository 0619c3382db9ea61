import pytest
from support import CALC, FIX, UNITTEST, ending

BARE_TEST = {"tests/test_it.py": "def test_it():\n    assert True\n"}
CONFIG = ".boundline/config.toml"


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        (BARE_TEST, ["python -m pytest"]),
        ({**BARE_TEST, ".venv/bin/python": ""}, [".venv/bin/python -m pytest"]),
        ({**BARE_TEST, "uv.lock": ""}, ["uv run python -m pytest"]),
        ({**BARE_TEST, "pyproject.toml": "[tool.poetry]"}, ["poetry run python -m pytest"]),
        ({**BARE_TEST, "tox.ini": "[testenv]\ncommands = python -m django test"}, ["tox -e py"]),
        (CALC, [UNITTEST]),
        ({"tests/test_calc.py": CALC["test_calc.py"]}, [f"{UNITTEST} discover -s tests"]),
        (
            dict.fromkeys(["tests/a/test_it.py", "tests/b/test_it.py"], CALC["test_calc.py"]),
            [f"{UNITTEST} discover -s tests/a", f"{UNITTEST} discover -s tests/b"],
        ),
        ({"calc/__init__.py": "", "calc/test_calc.py": CALC["test_calc.py"]}, [UNITTEST]),
        ({**CALC, "pyproject.toml": "[tool.pytest.ini_options]"}, ["python -m pytest"]),
        ({"package.json": '\ufeff{"scripts": {"test": "vitest run"}}', "pnpm-lock.yaml": ""}, ["pnpm test"]),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\""}}'}, []),
        ({"go.mod": "", "Makefile": "test:\n\tgo test"}, ["go test ./..."]),
        ({"Makefile": "test:\n\t./run"}, ["make test"]),
        ({}, []),
    ],
)
def test_detection(project, files, checks):
    project.write(files)
    assert project.boundline("init", "--json").json["checks"] == checks


def test_a_library_is_built_before_its_tests(project):
    project.write({"package.json": '{"main": "dist/a.js", "scripts": {"test": "jest", "build": "tsc"}}'})
    project.boundline("init")
    (check,) = project.boundline("config", "show", "--json").json["settings"]["checks"]
    assert (check["command"], check["prepare"]) == ("npm test", "npm run build")


def test_repeating_init_loses_nothing(calc):
    calc.boundline("init", "--check=my check")
    calc.write({CONFIG: calc.read(CONFIG) + "# mine\nattempts = 9\n"})
    calc.boundline("goal", "Keep me")
    before = calc.read(CONFIG)

    assert calc.boundline("init", "--json").json["written"] == []
    assert calc.read(CONFIG) == before
    calc.boundline("init", "--check=a 'quoted' \"one\"")
    assert calc.read(CONFIG) == before.replace('"my check"', '"a \'quoted\' \\"one\\""')
    assert calc.boundline("status", "--json").json["goal"] == "Keep me"


def test_only_the_authored_files_are_for_git(calc):
    calc.boundline("run", "Fix", calc.worker(FIX))
    seen = calc.git("status", "--porcelain", "--untracked-files=all", "--", ".boundline").split()[1::2]
    assert seen == [".boundline/.gitignore", CONFIG, ".boundline/workflows.toml"]


def test_personal_defaults_hold_in_every_workspace(calc):
    worker = calc.worker(FIX).removeprefix("--worker=")
    assert calc.boundline("config", "set", "--scope=global", "worker", worker).exit_code == 0
    assert not (calc.root / ".boundline").exists()
    assert ending(calc.boundline("run", "Fix", "--json")) == (0, "completed", "proven")


def test_flags_beat_the_workflow_which_beats_the_files(calc):
    def attempts():
        shown = calc.boundline("config", "show", "--json").json
        return shown["settings"]["attempts"], shown["origins"]["attempts"]

    calc.boundline("init")
    assert attempts() == (3, "default")
    calc.boundline("config", "set", "--scope=global", "attempts", "6")
    assert attempts() == (6, str(calc.home / ".config/boundline/config.toml"))
    calc.boundline("config", "set", "attempts", "7")
    assert attempts() == (7, CONFIG)
    calc.boundline("config", "set", "workflow", "delivery")
    assert attempts() == (5, "workflow delivery")
    assert "overridden by: workflow delivery" in calc.boundline("config", "set", "attempts", "8").stdout
    calc.boundline("run", "Fix", "--attempts=2")
    assert attempts() == (2, "flag")


def test_config_set_reads_a_value_as_its_key_needs(calc):
    calc.boundline("init")
    for key, text, value in [
        ("allow_old_failures", "true", True),
        ("checks", "true", ["true"]),
        ("pass_env", '["A", "B"]', ["A", "B"]),
        ("options.workers.rewrite.samples", "4", 4),
        ("model", "openai:x", "openai:x"),
    ]:
        assert calc.boundline("config", "set", key, text, "--json").json["value"] == value
    assert calc.boundline("config", "show", "--json").json["settings"]["model"] == "openai:x"
    before = calc.read(CONFIG)
    assert "# The commands that decide" in before
    for key, text in [("attempts", "many"), ("modle", "x")]:
        assert key in calc.boundline("config", "set", key, text, "--json").json["error"]["message"]
    assert calc.read(CONFIG) == before


def test_config_set_fixes_a_wrong_value(calc):
    calc.write({CONFIG: 'attempts = "two"\n'})
    assert calc.boundline("config", "set", "attempts", "2").exit_code == 0
    assert calc.read(CONFIG) == "attempts = 2\n"


def test_probe_says_what_is_missing(calc, model):
    def missing(*flags):
        result = calc.boundline("probe", *flags, "--json")
        assert result.exit_code == (0 if result.json["ready"] else 2)
        return [problem["code"] for problem in result.json["missing"]]

    assert missing() == ["workspace_missing", "model_missing"]
    assert not (calc.root / ".boundline").exists()
    calc.boundline("init")
    assert missing("--model=openai:scripted", "--check=nowhere -q") == ["check_cannot_start"]
    assert missing("--model=openai:scripted") == []
    assert model.requests == []


def test_config_set_warns_of_unknown_names_and_unset_removes_them(calc):
    calc.boundline("init")
    assert calc.boundline("config", "set", "workflow", "nope").exit_code == 2
    assert "'forge'" in calc.boundline("config", "set", "options.workers.forge.timeout", "5").stdout
    calc.boundline("config", "unset", "options.workers.forge")
    assert "forge" not in calc.read(CONFIG)
    assert calc.boundline("run", "Fix", calc.worker(FIX)).exit_code == 0
