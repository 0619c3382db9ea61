"""What a guardian's commands get that others do not: Boundline's own tools, and their whole output."""

import json
import os
import random
import string
import sys
from pathlib import Path

import pytest
from support import KEY, ending, run, writes

REPORTER = """
import json, pathlib
from boundline_core.api import Finding, Guardian, hookimpl

def check(change, services):
    done = services.effects.run("cat ~/report; echo aside >&2", whole=True, on_resume="rerun")
    with open(pathlib.Path.home() / "seen", "a") as seen:
        print(json.dumps([done.output, done.stderr]), file=seen)

@hookimpl
def boundline_guardians():
    return [Guardian("reporter", check)]
"""


@pytest.fixture
def reporter(project):
    project.install("reporter", REPORTER, "guardians.reporter")
    return project


def seen(project):
    return [json.loads(line) for line in (project.home / "seen").read_text().splitlines()]


def test_a_report_comes_whole_and_apart_from_stderr(reporter):
    report = "".join(f"line {number}\n" for number in range(20_000))
    (reporter.home / "report").write_text(report)
    reporter.judge("reporter", {"a": ""})
    assert seen(reporter) == [[report, "aside\n"]]


def test_a_masked_json_report_keeps_every_item(reporter):
    body = "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=64))
    quoted = 'a "quoted" secret 4711 é'
    reporter.env |= {"OPENAI_API_KEY": KEY, "SHOP_PASSWORD": quoted}
    half_a_key = f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{body}\n"
    (reporter.home / "report").write_text(json.dumps([half_a_key, {"line": 1}, KEY, quoted]))
    reporter.judge("reporter", {"a": ""})
    key, *rest = json.loads(seen(reporter)[0][0])
    assert body not in key
    assert rest == [{"line": 1}, "[secret:OPENAI_API_KEY]", "[secret:SHOP_PASSWORD]"]


def test_endless_output_is_stopped_and_never_cut(reporter):
    (reporter.home / "report").symlink_to("/dev/zero")
    reporter.commit()
    reporter.write({"a": ""})
    result = reporter.boundline("check", "--only", "--guardian=reporter", "--json")
    assert (result.exit_code, result.json["error"]["code"]) == (4, "too_long")


def test_a_resumed_attempt_gets_the_whole_report_again(project):
    worker = """
from boundline_core.api import Outcome, Worker, hookimpl

def work(task, services):
    done = services.effects.run("echo . >> ~/runs; seq 20000", whole=True, trusted=True)
    services.effects.hand_over("Look.", "Your turn.")
    services.effects.edit("report", lambda text: done.output)
    return Outcome(summary="Done.")

@hookimpl
def boundline_workers():
    return [Worker(name="copier", work=work, in_place=True)]
"""
    project.install("copier", worker, "workers.copier")
    project.commit()
    assert project.boundline("run", "Copy it", "--worker=copier", "--check=true").exit_code == 3
    assert project.boundline("run").exit_code == 0
    assert project.read("report").split() == [str(number) for number in range(1, 20_001)]
    assert (project.home / "runs").read_text() == ".\n"


def test_a_rule_finds_a_tool_beside_boundline_and_a_check_does_not(project):
    """As under pipx, Boundline's environment is not on the PATH. One of its scripts stands for the tool."""
    folders = project.env["PATH"].split(os.pathsep)
    project.env["PATH"] = os.pathsep.join(each for each in folders if not Path(each, "boundline").exists())
    own = Path(sys.executable).parent
    command = (
        f'test "$(command -v boundline)" = {own}/boundline && test "$(command -v pytest)" != {own}/pytest'
    )
    project.write({".boundline/guardians/a.toml": f"rules.own.command = '{command}'"})
    result = run(project, writes({"a": ""}), check="! command -v boundline")
    assert ending(result) == (0, "completed", "checked")
