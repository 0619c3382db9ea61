"""`boundline probe`, as a person reads it."""

import pytest
from standins import stand_in, without_agents
from support import GREP, UNITTEST


@pytest.mark.parametrize(("flags", "exit_code"), [([], 2), (["--worker=host"], 0)])
def test_probe_names_each_agent_once(calc, flags, exit_code):
    without_agents(calc)
    for name in ("codex", "opencode"):
        stand_in(calc, name, "")
    calc.boundline("init", f"--check={GREP}")
    result = calc.boundline("probe", *flags)
    assert (result.exit_code, result.stdout.count("boundline run --worker opencode")) == (exit_code, 1)


def test_probe_tries_each_check_in_its_folder_and_notices_one_that_finds_no_test(calc):
    checks = f'[{{command = "{UNITTEST}", cwd = "api"}}, "{UNITTEST}", {{command = "./run", cwd = "api"}}]'
    calc.write({"api/run": "#!/bin/sh\ntouch ran\n", ".boundline/config.toml": f"checks = {checks}\n"})
    (calc.root / "api/run").chmod(0o755)
    del calc.env["BOUNDLINE_TRUST"]
    assert "tried" not in calc.boundline("probe", "--worker=host", "--json").json  # until they are trusted

    calc.env["BOUNDLINE_TRUST"] = "1"
    result = calc.boundline("probe", "--worker=host", "--json")
    summaries = [each["summary"] for each in result.json["tried"]]
    assert summaries == ["no test ran", "1 passed, 1 failed", "passed, and names no tests"]
    [problem] = result.json["missing"]
    assert (result.exit_code, problem["code"]) == (2, "check_no_tests")
    assert problem["message"].startswith(f"The check `cd api && {UNITTEST}` finds no test")
    assert not (calc.root / "api/ran").exists()
