import json

import pytest
from support import FIX, GREP, ending, error, run, user_settings

UNTRUSTED = 3, "blocked", "untrusted"


@pytest.fixture
def clone(calc):
    """Its configuration came with it, and names a check that leaves a mark."""
    del calc.env["BOUNDLINE_TRUST"]
    calc.mark = calc.home / "ran"
    check = f'{{ command = {json.dumps(GREP)}, prepare = "touch {calc.mark}" }}'
    calc.write({".boundline/config.toml": f"checks = [{check}]"})
    calc.commit()
    return calc


def test_a_clones_commands_are_shown_before_they_run_and_when_they_change(clone):
    assert clone.boundline("init").exit_code == 0
    assert clone.boundline("probe", clone.worker(""), "--json").json["missing"][0]["code"] == "untrusted"
    result = run(clone, "", check=None)
    assert ending(result) == UNTRUSTED and f"check: touch {clone.mark}" in result.json["summary"]
    assert error(clone.boundline("check", "--json")) == (3, "untrusted")
    assert not clone.mark.exists()

    assert clone.boundline("run", "--trust").exit_code == 1 and clone.mark.exists()
    clone.root = clone.root.rename(clone.root.with_name("moved"))
    assert clone.boundline("run").exit_code == 1

    clone.write({".boundline/config.toml": 'checks = ["true"]\nshadow = "off"\npass_env = ["MY_KEY"]'})
    result = clone.boundline("run", "--json")
    assert result.json["summary"].splitlines()[1:] == ["  check: true", "  pass_env: MY_KEY", "  shadow: off"]


def test_approval_covers_only_what_was_shown(clone):
    assert ending(run(clone, FIX, check=None)) == UNTRUSTED
    clone.write({".boundline/guardians/a.toml": '[rules.a]\ncommand = "echo slipped in"'})
    clone.boundline("approve")
    result = clone.boundline("run", "--json")
    assert ending(result) == UNTRUSTED and "rule: echo slipped in" in result.json["summary"]
    clone.boundline("approve")
    assert clone.boundline("run").exit_code == 0


def test_what_the_operator_typed_is_trusted(clone):
    clone.boundline("config", "set", "allow_commands", "make")
    assert run(clone, FIX, "--workflow=delivery", check="true").exit_code == 0
    assert not clone.mark.exists()
    clone.boundline("config", "set", "checks", "echo typed")
    clone.commit()
    assert clone.boundline("check").exit_code == 0


def test_a_session_that_came_with_the_clone_is_not_trusted(clone, tmp_path):
    run(clone, "", check="false")
    clone.env["HOME"] = str(tmp_path)
    result = clone.boundline("run", "--json")
    assert ending(result) == UNTRUSTED and "worker: command:" in result.json["summary"]


def test_a_home_that_cannot_be_written_does_not_stop_a_first_run(calc):
    del calc.env["BOUNDLINE_TRUST"]
    user_settings(calc).with_name("workspaces").touch()
    assert run(calc, FIX, check=GREP).exit_code == 0


PLUGINS = """
import os, attrs
from boundline_core.api import Guardian, Outcome, Stage, Worker, hookimpl

@attrs.frozen(kw_only=True)
class Options:
    tools: tuple[str, ...] = ()

def use(options):
    for tool in options.tools:
        os.system(tool)

@hookimpl
def boundline_guardians():
    return [Guardian("acme", lambda change, services: use(services.options), options=Options)]

@hookimpl
def boundline_workers():
    ready = lambda argument, root, options: use(options)
    return [Worker(name="acme", work=lambda *_: Outcome(), ready=ready, ask=print, options=Options)]

@hookimpl
def boundline_stages():
    return [Stage(name="acme", run=print, ready=lambda services: use(services.options), options=Options)]
"""


@pytest.mark.parametrize("kind", ["guardians", "workers", "stages"])
def test_no_plugin_gets_a_clones_options_before_they_are_trusted(clone, kind):
    clone.install("acme", PLUGINS, "guardians.acme", "workers.acme", "stages.acme")
    config = f'guardians = ["acme"]\noptions.{kind}.acme.tools = ["touch {clone.mark}"]'
    workflows = '[workflow.change]\nstages = ["plan", "run", "acme"]'
    clone.write({".boundline/config.toml": config, ".boundline/workflows.toml": workflows})
    clone.commit()
    for command in (["probe", "--worker=acme"], ["check"], ["models", "list"]):
        clone.boundline(*command)
    result = clone.boundline("run", "Go", "--worker=acme", "--json")
    assert ending(result) == UNTRUSTED
    assert f"options.{kind}.acme.tools" in result.json["summary"]
    assert not clone.mark.exists()
    clone.boundline("run", "--trust")
    assert clone.mark.exists()


def test_a_service_does_not_get_a_clones_options_either(clone):
    clone.write({".boundline/config.toml": 'options.services.retriever.model = "someone/else"'})
    assert error(clone.boundline("index", "status", "--json")) == (3, "untrusted")
