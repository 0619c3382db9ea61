"""A command asks nothing, ends on time, says only so much, and leaves no process behind."""

import pytest
from support import UNITTEST, events, is_running, messages

from boundline_core.system.processes import KEPT_BYTES, run_shell


@pytest.fixture
def shell(tmp_path):
    def run(command, timeout=30):
        env = {"PATH": "/usr/bin:/bin"}
        return run_shell(command, cwd=tmp_path, env=env, stdin="", timeout=timeout, tag=tmp_path / "tag")

    return run


@pytest.mark.parametrize(
    "child",
    [
        "sleep 900",
        "setsid sleep 900",
        "env -i sleep 900",
        "sh -c 'trap \"\" TERM; sleep 900'",
        "nohup sleep 900 >/dev/null 2>&1",
    ],
)
@pytest.mark.parametrize(("rest", "exit_code"), [("true", 0), ("sleep 900", None)])
def test_no_child_survives_an_exit_or_a_deadline(shell, child, rest, exit_code):
    status, output = shell(f"{child} & echo $!; sleep 0.1; {rest}", timeout=30 if exit_code == 0 else 0.5)
    assert (status, is_running(int(output.split()[0]))) == (exit_code, False)


def test_a_command_may_tidy_up_before_it_is_killed(shell, tmp_path):
    assert shell("trap 'rm lock; exit' TERM; touch lock; sleep 900 & wait", timeout=0.5)[0] is None
    assert not (tmp_path / "lock").exists()


def test_endless_output_keeps_its_two_ends(shell):
    status, output = shell(r"echo first; head -c 50000000 /dev/zero | tr '\0' '\377'; echo last")
    assert (status, output[:6], output[-5:]) == (0, "first\n", "last\n")
    assert f"[{50_000_011 - 2 * KEPT_BYTES:,} bytes cut]" in output
    assert len(output) < 2 * KEPT_BYTES + 100


def test_a_command_that_prints_for_ever_meets_its_deadline(shell):
    status, output = shell("yes", timeout=0.3)
    assert (status, "bytes cut]" in output) == (None, True)


def test_nothing_waits_for_a_person(calc):
    calc.env |= {"PAGER": "sleep 900", "GIT_EDITOR": "sleep 900", "EDITOR": "sleep 900"}
    script = (
        "read -p 'Continue?' answer || echo no stdin; (: </dev/tty) 2>/dev/null || echo no terminal; "
        "echo paged | $PAGER; "
        "git -c user.name=a -c user.email=a@example.org commit --allow-empty || echo no editor"
    )
    calc.boundline("run", "Fix", "--worker=command:true", f"--check={script}", "--attempts=1", timeout=60)
    output = next(event for event in events(calc, "effect.finished") if event["data"]["effect"] == "run")
    for words in ("no stdin", "no terminal", "paged", "no editor"):
        assert words in output["data"]["result"]["output"]


def test_a_timeout_is_reported_with_the_last_output(calc):
    calc.write({".boundline/config.toml": "[options.workers.command]\ntimeout = 0.5"})
    worker = "--worker=command:echo Watching for changes; sleep 900"
    result = calc.boundline("run", "Fix", worker, f"--check={UNITTEST}", "--attempts=1", "--json")
    assert (result.exit_code, messages(result)) == (1, "The worker ran for over 0.5 s.")
    assert result.json["findings"][0]["detail"] == "Watching for changes"
