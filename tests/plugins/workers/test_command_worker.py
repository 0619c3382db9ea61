import os
from pathlib import Path

import pytest
from support import FIX, GREP, ending, messages, run, wait_for


def test_only_the_checks_count_whatever_the_exit_status(calc):
    assert ending(run(calc, f"{FIX}\nraise SystemExit(3)", check=GREP)) == (0, "completed", "checked")


def test_a_crash_that_changed_nothing_is_told_with_the_keys_that_were_withheld(calc):
    calc.env["AGENT_API_KEY"] = "dummy"
    result = run(calc, "raise SystemExit('Please log in.')", check=GREP)
    assert result.exit_code == 1
    assert messages(result) == (
        "The worker exited with status 1 and changed nothing. Please log in. "
        "(It was not given AGENT_API_KEY; `options.workers.command.pass_env` can allow that.)"
    )


def test_a_worker_has_a_deadline(calc):
    calc.write({".boundline/config.toml": "[options.workers.command]\ntimeout = 0.1"})
    assert "over 0.1 s" in messages(run(calc, "import time; time.sleep(60)", check=GREP))


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs /proc")
def test_a_child_left_behind_is_ended(calc):
    spawn = "import os\nos.system('sleep 60 & printf $! > ~/pid')"
    assert run(calc, spawn + FIX, check=GREP).exit_code == 0
    process = Path("/proc", (calc.home / "pid").read_text())
    wait_for(lambda: not os.access(process / "exe", os.F_OK), seconds=5)
