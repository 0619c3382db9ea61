"""`boundline probe`, as a person reads it."""

import pytest
from standins import stand_in, without_agents
from support import GREP


@pytest.mark.parametrize(("flags", "exit_code"), [([], 2), (["--worker=host"], 0)])
def test_probe_names_each_agent_once(calc, flags, exit_code):
    without_agents(calc)
    for name in ("codex", "opencode"):
        stand_in(calc, name, "")
    calc.boundline("init", f"--check={GREP}")
    result = calc.boundline("probe", *flags)
    assert (result.exit_code, result.stdout.count("boundline run --worker opencode")) == (exit_code, 1)
