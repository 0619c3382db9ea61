"""`boundline mcp`: through the SDK's client, over raw stdio, and with the server in this process."""

import asyncio
import importlib.util
import json
import os
import sys
from unittest import mock

import pytest
from support import BROKEN, FIX, FIXED, GREP, TESTS, UNITTEST, events, wait_for

from boundline_core.api import Workspace
from boundline_core.testing import Project
from boundline_plugins.commands.mcp.views import clipped

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("mcp"), reason="needs the extra `mcp`")

#: A check that counts its starts, and waits until the test lets it go on.
SLOW = "echo >> ~/starts; while [ ! -e ~/go ]; do sleep 0.05; done; grep -q 'n \\* 2' calc.py"


def through_the_sdk(project, conversation, *flags):
    import mcp

    async def converse():
        words = ["-P", "-m", "boundline_core", "mcp", *flags]
        server = mcp.StdioServerParameters(
            command=sys.executable, args=words, env=project.env, cwd=project.root
        )
        async with mcp.Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(f"boundline_{tool}", arguments)
                assert not result.is_error, result.content[0].text
                answer = result.structured_content
                return await call("wait") if answer.get("state") == "working" else answer

            await conversation(client, call)

    asyncio.run(converse())


class Raw:
    """A client that shares no code with the server. Every line that it reads must be a message."""

    def __init__(self, project):
        self.server, self.number, self.notices = Project.start(project, "mcp"), 0, []
        info = {"name": "test", "version": "1"}
        self.reply(self.send("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=info))
        self.notify("notifications/initialized")

    def notify(self, method, **params):
        self.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params}))

    def write(self, line):
        print(line, file=self.server.stdin, flush=True)

    def send(self, method, **params):
        self.number += 1
        self.write(json.dumps({"jsonrpc": "2.0", "id": self.number, "method": method, "params": params}))
        return self.number

    def reply(self, number):
        while (message := json.loads(self.server.stdout.readline())).get("id") != number:
            self.notices.append(message)
        return message["result"]

    def start(self, tool, /, **arguments):
        meta = {"progressToken": tool}
        return self.send("tools/call", name=f"boundline_{tool}", arguments=arguments, _meta=meta)

    def call(self, tool, /, **arguments):
        result = self.reply(self.start(tool, **arguments))
        if result.get("isError"):
            return result["content"][0]["text"]
        return result["structuredContent"]

    def finish(self, number):
        answer = self.reply(number)["structuredContent"]
        while answer.get("state") == "working":
            answer = self.call("wait")
        return answer


@pytest.fixture
def raw(calc):
    client = Raw(calc)
    with client.server:
        yield client
        (calc.home / "go").touch()


class Near:
    """As `Raw`, for a server in this process. The SDK takes over a second to import in a new one."""

    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def start(self, tool, /, **arguments):
        return self._portal.start_task_soon(self._client.call_tool, f"boundline_{tool}", arguments)

    def call(self, tool, /, **arguments):
        result = self.start(tool, **arguments).result()
        return result.content[0].text if result.is_error else result.structured_content

    def finish(self, future):
        answer = future.result().structured_content
        while answer.get("state") == "working":
            answer = self.call("wait")
        return answer

    def give_up(self, future):
        future.cancel()
        self._portal.call(self._client.list_tools)  # by its answer, the server has heard


@pytest.fixture
def near(calc):
    import mcp
    from anyio.from_thread import start_blocking_portal

    from boundline_plugins.commands.mcp.server import Server

    with (
        mock.patch.dict(os.environ, calc.env, clear=True),
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(mcp.Client(Server(calc.root, "host"))) as client,
    ):
        yield Near(portal, client)


def start_slowly(project, client):
    project.write({".boundline/config.toml": f"checks = [{json.dumps(SLOW)}]\n"})
    project.boundline("goal", "Fix it")
    request = client.start("run")
    wait_for((project.home / "starts").exists)
    return request


def wait_until_idle(project):
    wait_for(lambda: not Workspace(project.root).busy)


def hand_over(project, check=SLOW):
    """Leave the session with a task for the host."""
    assert project.boundline("run", "Fix it", "--worker=host", f"--check={check}").exit_code == 3


def test_the_sdks_client_takes_a_goal_to_proven_as_the_host(calc):
    async def conversation(client, call):
        assert (await call("goal", goal="- Fix calc.py"))["state"] == "goal_captured"
        assert (await call("search", query="--double"))["results"][0]["path"] == "calc.py"
        planned = await call("plan", steps=[{"intent": "Multiply", "files": ["calc.py"]}])
        assert [step["intent"] for step in planned["steps"]] == ["Multiply"]
        handed = await call("run")
        assert "return n + 2" in handed["task"] and "boundline_verify" in (await call("next"))["next"]
        calc.write({"calc.py": BROKEN.replace("+ 2", "* 3")})
        assert await call("run") == handed, "only `verify` says that the work is ready"
        checked = await call("check")
        assert checked["passed"] is False and "15 != 10" in json.dumps(checked["findings"])
        assert "15 != 10" in (await call("verify"))["task"]
        calc.write({"calc.py": FIXED})
        done = await call("verify")
        assert (done["state"], done["proof"], done["changed"]) == ("completed", "proven", ["calc.py"])
        assert "+    return n * 2" in (await call("diff"))["files"][0]["diff"]
        assert await call("diff", path="docs") == {"files": []}
        (last,) = (await call("inspect", last=1))["events"]
        assert (await call("inspect", event=last["seq"]))["event"]["kind"] == last["kind"]

        resources = (await client.list_resources()).resources
        texts = {each.name: (await client.read_resource(each.uri)).contents[0].text for each in resources}
        assert json.loads(texts["session"])["proof"] == "proven"
        assert json.loads(texts["plan"])["steps"][0]["outcome"] == "passed"
        assert json.loads(texts["logs"])["events"][-1] == last
        assert json.loads(texts["config"])["settings"]["checks"][0]["command"] == UNITTEST
        assert texts["evidence"] == calc.read(f"{done['evidence']}/README.md")

    through_the_sdk(calc, conversation)


def test_a_host_that_deletes_a_test_gets_no_further_and_cannot_approve(calc, near):
    hand_over(calc, UNITTEST)
    calc.write({"test_calc.py": TESTS.partition("    def test_five")[0]})
    refused = near.finish(near.start("verify"))
    assert refused["state"] == "blocked" and "test_five" in json.dumps(refused)
    assert near.call("run")["state"] == near.call("verify")["state"] == "blocked"


def test_what_is_offered_is_described_and_another_worker_can_be_named(calc):
    async def conversation(client, call):
        tools = (await client.list_tools()).tools
        assert len(tools) == 12 and all(tool.description for tool in tools)
        assert all(each["description"] for tool in tools for each in tool.input_schema["properties"].values())
        prompts = {"feature": {"goal": "<b>"}, "quick_fix": {"problem": "<b>"}, "review": {"base": "<b>"}}
        assert [each.name for each in (await client.list_prompts()).prompts] == list(prompts)
        for name, arguments in prompts.items():
            assert "<b>" in (await client.get_prompt(name, arguments)).messages[0].content.text
        assert (await call("run"))["proof"] == "checked"

    calc.boundline("init", f"--check={GREP}")
    calc.boundline("goal", "Fix it")
    through_the_sdk(calc, conversation, calc.worker(FIX))


def test_a_malformed_call_says_what_to_fix_and_the_server_goes_on(near):
    assert near.call("status")["next"] == "Call boundline_goal." and "boundline_goal" in near.call("run")
    assert "goal\n  Field required" in near.call("goal")
    assert "does not take text. It takes goal, update." in near.call("goal", text="Fix it")
    assert "boundline_verify" in near.call("approve")
    assert "goal_" in near.call("goal", goal=" ")
    assert near.call("goal", goal="Fix it")["state"] == "goal_captured"
    assert "steps.0.check" in near.call("plan", steps=[{"intent": "Fix", "check": "true"}])
    assert "steps" in near.call("plan", steps=[])
    assert "query" in near.call("search", query="a\0b")
    assert "no event 999" in near.call("inspect", event=999)
    assert "no handle 'x'" in near.call("wait", handle="x")
    assert "nothing was verified" in near.call("verify")["note"]
    assert near.call("goal", goal="Fix it")["session"] == "0001-fix-it", "a retry starts no second session"


def test_a_banner_a_bad_line_and_a_check_that_reads_stdin_leave_the_streams_alone(calc, raw):
    plugin = """
import os
from boundline_core.api import hookimpl
print("A banner"); os.write(1, b"{ and another")
@hookimpl
def boundline_event(event): pass
"""
    calc.install("loud", plugin, "observers.loud")
    calc.write({".boundline/config.toml": 'observers = ["loud"]\nchecks = ["cat; echo noise"]\n'})
    raw.write("{not json")
    raw.call("goal", goal="Fix it")
    number, ping = raw.start("run"), raw.send("ping")
    assert raw.reply(ping) == {}
    assert "task" in raw.finish(number)


def test_a_retry_joins_the_run_under_way_and_progress_is_told(calc, raw):
    raw.notify("notifications/cancelled", requestId=start_slowly(calc, raw))
    retry = raw.start("run")
    status = raw.call("status")
    assert status["state"] == raw.call("wait", handle=status["handle"], seconds=0)["state"] == "working"
    assert "started nothing" in raw.call("goal", goal="Something else")["note"]
    (calc.home / "go").touch()
    assert "task" in raw.finish(retry)
    assert len(events(calc, "run.started")) == 1
    assert any("echo >>" in each["params"]["message"] for each in raw.notices if "params" in each)


def test_a_result_that_never_arrived_is_given_to_the_retry(calc, near):
    (calc.home / "go").touch()
    hand_over(calc)
    calc.write({"calc.py": "wrong"})
    (calc.home / "go").unlink()
    request = near.start("verify")
    wait_for(lambda: len(events(calc, "run.started")) == 2)
    near.give_up(request)
    (calc.home / "go").touch()
    wait_until_idle(calc)
    assert "Why attempt 1" in near.call("verify")["task"]
    assert len(events(calc, "run.started")) == 2


def test_a_cancelled_run_is_resumed(calc, near):
    start_slowly(calc, near)
    assert near.call("cancel")["cancelled"] is True
    assert near.call("status")["reason"] == "interrupted"
    (calc.home / "go").touch()
    assert "task" in near.finish(near.start("run"))


@pytest.mark.parametrize("way", ["leaves", "terminates"])
def test_the_server_and_its_run_end_with_the_client(calc, raw, way):
    start_slowly(calc, raw)
    if way == "leaves":
        raw.server.stdin.close()
    else:
        raw.server.terminate()
    assert raw.server.wait(30) == (0 if way == "leaves" else 130)
    assert "Traceback" not in raw.server.stderr.read()
    status = calc.boundline("status", "--json").json
    assert (status["reason"], status["can_resume"]) == ("interrupted", True)


def test_a_lost_answer_is_not_given_once_the_session_has_moved_on(calc, near):
    near.give_up(start_slowly(calc, near))
    (calc.home / "go").touch()
    wait_until_idle(calc)
    calc.boundline("goal", "Another")
    assert near.call("wait")["goal"] == "Another"


def test_an_edit_after_the_proof_is_not_called_verified(calc, near):
    hand_over(calc, GREP)
    calc.write({"calc.py": FIXED})
    assert near.finish(near.start("verify"))["state"] == "completed"
    calc.write({"calc.py": BROKEN})
    assert near.finish(near.start("verify"))["reason"] == "tree_changed"


def test_a_new_goal_cannot_shed_the_operators_flags(calc, near):
    calc.boundline("init", "--check=true")
    calc.boundline("run", "Fix it", "--worker=host", "--require=proven")
    assert "session_held" in near.call("goal", goal="Fix that")
    assert near.call("goal", goal="Fix that", update=True)["session"] == "0001-fix-it"
    calc.boundline("session", "abandon")
    assert near.call("status")["next"] == "Call boundline_goal."
    assert near.call("goal", goal="Fix that")["session"] == "0002-fix-that"
    assert near.call("plan", steps=[{"intent": "Fix"}] * 9)["next"] == "Call boundline_plan."


def test_the_client_works_on_a_plan_from_the_terminal_and_waits_for_a_run_there(calc, near):
    (calc.home / "go").touch()
    for command in (["init", f"--check={SLOW}"], ["goal", "Fix it"], ["plan", "--planner=direct"]):
        calc.boundline(*command)
    assert "task" in near.finish(near.start("run"))
    (calc.home / "go").unlink()
    calc.write({"calc.py": FIXED})
    with calc.start("run"):
        wait_for(lambda: len(events(calc, "run.started")) == 3)
        assert near.call("verify")["state"] == near.call("wait", seconds=0)["state"] == "working"
        number = near.start("wait")
        (calc.home / "go").touch()
        assert near.finish(number)["state"] == "completed"


def test_long_texts_share_what_the_short_ones_leave():
    *short, long = clipped(["a"] * 40 + ["b" * 9000], 5000)
    assert short == ["a"] * 40 and 4500 < long.count("b") < 5000


def test_inside_a_run_the_server_offers_nothing(calc):
    async def conversation(client, call):
        assert (await client.list_tools()).tools == []
        assert not client.instructions

    calc.env["BOUNDLINE_TAG_AGENT"] = "1"
    through_the_sdk(calc, conversation)


def test_a_result_that_had_to_wait_lands_with_the_next_run(calc):
    conflicting = FIX + f"\nopen({str(calc.root / 'calc.py')!r}, 'w').write('mine')"
    calc.boundline("run", "Fix it", calc.worker(conflicting), f"--check={GREP}")

    async def conversation(client, call):
        waiting = await call("status")
        assert waiting["unlanded"] == ["calc.py"]
        assert "boundline_run" in waiting["next"]
        calc.write({"calc.py": BROKEN})
        assert (await call("run"))["state"] == "completed"

    through_the_sdk(calc, conversation)
    assert calc.read("calc.py") == FIXED
