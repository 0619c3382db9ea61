"""`openai` and `ollama` against a real Ollama with SmolLM2-135M (nox -s ollama)."""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import asking
import pytest
from asking import closed_port, failure
from support import HUB_ENV, UNITTEST, ending, events, wait_for

from boundline_core.api import Message, ToolSpec

pytestmark = pytest.mark.real_ollama

MODEL, WINDOW = "HuggingFaceTB/SmolLM2-135M-Instruct", 512
DOWNLOAD = f"""
from huggingface_hub import snapshot_download
snapshot_download({MODEL!r}, local_dir="weights", allow_patterns=["*.json", "*.txt", "*.safetensors"],
                  ignore_patterns=["*/*"], token=False)
"""
MODELFILE = f"FROM ./weights\nPARAMETER num_thread 1\nPARAMETER num_ctx {WINDOW}\n"


@pytest.fixture(scope="module")
def addresses():
    """The variables that lead to an Ollama of our own, which has the model as `smol`."""
    host = f"127.0.0.1:{closed_port()}"
    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": os.environ["PATH"], "HOME": home, "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
        run = functools.partial(subprocess.run, cwd=home, env=env, check=True)
        run([sys.executable, "-c", DOWNLOAD], env=env | HUB_ENV)
        Path(home, "Modelfile").write_text(MODELFILE)
        with subprocess.Popen(["ollama", "serve"], cwd=home, env=env) as server:
            try:
                wait_for(lambda: run(["ollama", "list"], check=False).returncode == 0)
                run(["ollama", "create", "smol", "--quantize=q8_0"])
                yield {"OLLAMA_HOST": host, "OPENAI_BASE_URL": f"http://{host}/v1"}
            finally:
                server.terminate()


@pytest.fixture(params=["openai", "ollama"])
def provider(request):
    return request.param


@pytest.fixture
def ask(provider, addresses, tmp_path):
    options = {"context_window": WINDOW} if provider == "ollama" else {}
    with mock.patch.dict(os.environ, addresses, HOME=str(tmp_path), clear=True):
        yield functools.partial(
            asking.ask, provider, model="smol", options=options, seconds=300, silence=300, seed=1
        )


def test_a_reply_and_its_usage(ask):
    question = [Message(role="user", content="What is the capital of France? Answer in one sentence.")]
    reply = ask(question, temperature=0, max_tokens=100)
    assert "Paris" in reply.message.content and not reply.truncated
    assert reply.input_tokens > 10 and reply.output_tokens > 1


def test_a_reply_that_is_cut_off(ask):
    reply = ask(temperature=0, max_tokens=2)
    assert (reply.truncated, reply.output_tokens) == (True, 2)


def test_a_prompt_that_is_too_long_is_never_cut_in_silence(provider, ask):
    error = failure(ask, [Message(role="user", content="many words " * 2000)], max_tokens=2)
    assert error.code == "context_overflow"
    assert ("truncated the prompt" if provider == "openai" else "exceeds the context") in str(error)


def test_a_model_without_tools(ask):
    tool = ToolSpec(name="finish", description="End.", parameters={"type": "object", "properties": {}})
    assert failure(ask, tools=(tool,)).code == "tools_unsupported"


def test_an_unknown_model(provider, ask):
    error = failure(ask, model="nope")
    assert (error.code, "nope" in str(error)) == ("provider_error", True)
    assert error.next_command == (
        "ollama pull nope" if provider == "ollama" else "boundline run --model openai:NAME"
    )


def test_models_list(project, addresses):
    project.env.update(addresses)
    assert "ollama:smol:latest" in project.boundline("models", "list").stdout


def test_a_rewrite_run(calc, provider, addresses):
    """So small a model may well fail. What counts is that its replies are read, tried and paid for."""
    calc.env.update(addresses)
    calc.boundline("config", "set", "--scope=global", "options.workers.rewrite.samples", "3")
    calc.boundline("config", "set", "--scope=global", "options.providers.ollama.context_window", str(WINDOW))
    flags = f"--model={provider}:smol", "--worker=rewrite", "--seed=1", "--attempts=1", f"--check={UNITTEST}"
    result = calc.boundline("run", "Make double() return n * 2", *flags, "--json", timeout=600)
    print(result.stderr)
    assert ending(result)[:2] in [(0, "completed"), (1, "failed")]
    assert any(f"{provider}:smol answered" in event["summary"] for event in events(calc))
    assert not events(calc, "request.failed")
