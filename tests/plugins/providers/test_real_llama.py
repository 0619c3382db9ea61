"""A real `llama-server` must accept our requests (nox -s llama).

It compiles each tool's schema into a grammar, and refuses what it cannot compile. The model is
SmolLM2-135M, which cannot do the work, so only acceptance is asserted.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx2
import pytest
from asking import closed_port
from support import FIXED, HUB_ENV, KEY, UNITTEST, events, wait_for
from tool_parameters import AWKWARD

from boundline_core.api import portable_schema

pytestmark = pytest.mark.real_llama

CONVERTER = Path(__file__).parents[2] / "smollm.py"


@pytest.fixture(scope="module")
def server():
    """A client for a server of our own."""
    port = closed_port()
    client = httpx2.Client(base_url=f"http://127.0.0.1:{port}/v1", trust_env=False, timeout=300)
    flags = ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", "8192", "--parallel", "1"]
    flags += ["--n-predict", "16", "--threads", "1", "--seed", "1", "--offline"]

    def is_ready():
        assert process.poll() is None, "llama-server has ended"
        try:
            return client.get("/health").is_success
        except httpx2.TransportError:
            return False

    with tempfile.TemporaryDirectory() as home, client:
        env = {"PATH": os.environ["PATH"], "HOME": home}
        subprocess.run([sys.executable, CONVERTER, "smol.gguf"], cwd=home, env=env | HUB_ENV, check=True)
        with subprocess.Popen(["llama-server", "--model", "smol.gguf", *flags], cwd=home, env=env) as process:
            try:
                wait_for(is_ready)
                yield client
            finally:
                process.terminate()


@pytest.fixture
def calc(calc, server):
    calc.env.update(OPENAI_BASE_URL=str(server.base_url), OPENAI_API_KEY=KEY)
    return calc


def run(project, *flags):
    flags = "--model=openai:smol", f"--check={UNITTEST}", "--attempts=1", *flags
    return project.boundline("run", "Make double() return n * 2", *flags, "--json", timeout=600)


def answered(project):
    return [event for event in events(project, "effect.finished") if "model" in event["data"]]


def offer(server, schemas):
    """The server's answer to a request that has a tool for each of these schemas."""
    tools = []
    for number, schema in enumerate(schemas):
        tools.append({"type": "function", "function": {"name": f"tool{number}", "parameters": schema}})
    body = {"messages": [{"role": "user", "content": "Hello"}], "tools": tools, "max_tokens": 1}
    return server.post("/chat/completions", json=body)


def test_a_default_run_is_accepted(calc):
    run(calc)
    assert events(calc, "request.failed") == []
    assert answered(calc)


def test_the_workers_tools_are_accepted(calc):
    run(calc, "--planner=direct", "--max-calls=2")
    assert events(calc, "request.failed") == []
    assert answered(calc)


def test_a_council_is_accepted(calc):
    calc.write({"calc.py": FIXED})
    reviewers = "--reviewer=openai:one", "--reviewer=openai:two"
    result = calc.boundline("review", "--no-checks", *reviewers, "--json", timeout=600)
    assert "error" not in result.json
    assert len(result.json["votes"]) == 2


@pytest.mark.parametrize("subject", [["calc.py"], ["calc.py", "test_calc.py"]], ids=["scores", "comparison"])
def test_the_judge_is_accepted(calc, subject):
    result = calc.boundline("judge", *subject, "--model=openai:smol", "--json", timeout=600)
    assert "error" not in result.json
    assert result.json["model"] == "openai:smol"


def test_the_tools_that_the_mcp_server_lists_are_accepted(server, tmp_path):
    from boundline_plugins.commands.mcp.server import Server

    tools = asyncio.run(Server(tmp_path, "host").list_tools())
    assert offer(server, [tool.input_schema for tool in tools]).status_code == 200


def test_a_schema_that_the_server_refuses_is_accepted_once_it_is_reduced(server):
    assert offer(server, [AWKWARD]).status_code == 400
    assert offer(server, [portable_schema(AWKWARD)]).status_code == 200
