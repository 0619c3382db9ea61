"""The local provider, on a tiny model with random weights. `nox -s demo` uses the real one."""

import json
from types import SimpleNamespace

import ml_dtypes
import numpy
import pytest
import safetensors.numpy
import tokenizers
from asking import HELLO

from boundline_core.api import BoundlineError, Request, Settings, ToolSpec
from boundline_plugins.providers import local
from boundline_plugins.providers.local import generation

WIDTH, WORDS = 16, ["<unk>", "<end>", "return", "n", "2"]


@pytest.fixture
def tiny(tmp_path, own_home, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    folder = tmp_path / "tiny"
    folder.mkdir()
    config = {
        "model_type": "llama",
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "vocab_size": len(WORDS),
    }
    (folder / "config.json").write_text(
        json.dumps({**config, "rms_norm_eps": 1e-5, "max_position_embeddings": 512})
    )
    template = "{% for message in messages %}{{ message.content }}{% endfor %}"
    (folder / "tokenizer_config.json").write_text(
        json.dumps({"eos_token": "<end>", "chat_template": template})
    )
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({w: n for n, w in enumerate(WORDS)}, "<unk>")
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))

    square = [f"self_attn.{part}_proj" for part in "qkvo"] + [
        f"mlp.{part}_proj" for part in ("gate", "up", "down")
    ]
    shapes = {"embed_tokens": (len(WORDS), WIDTH), "norm": WIDTH}
    shapes |= {f"layers.0.{name}": (WIDTH, WIDTH) for name in square}
    shapes |= {f"layers.0.{name}_layernorm": WIDTH for name in ("input", "post_attention")}
    random = numpy.random.default_rng(1)
    weights = {
        f"model.{k}.weight": random.normal(0, 0.3, v).astype(ml_dtypes.bfloat16) for k, v in shapes.items()
    }
    safetensors.numpy.save_file(weights, folder / "model.safetensors")
    return folder


def ask(folder, **request):
    """The samples, and what the user was told meanwhile."""
    generation._load.cache_clear()  # as in a new process: a loaded model keeps its first seed
    told = []
    services = SimpleNamespace(
        workspace=folder.parent, settings=Settings(), options=local.Options(threads=1), progress=told.append
    )
    reply = local.ask(Request(model=str(folder), messages=HELLO, max_tokens=20, **request), services)
    return [sample.content for sample in reply.samples], told


def test_a_folder_is_converted_once_and_sampled_by_seed(tiny):
    def sample(seed):
        return ask(tiny, seed=seed, samples=4, temperature=0.8, prefill="def double(n):")

    first, told = sample(1)
    assert (len(first), told) == (4, [f"Converting {tiny}. This happens once."])
    assert all(text.startswith("def double(n):") for text in first)
    assert sample(1) == (first, [])
    assert sample(2)[0] != first


def test_a_model_that_cannot_be_used_says_why(tiny):
    with pytest.raises(BoundlineError) as refusal:
        ask(tiny, tools=(ToolSpec(name="read", description="Read.", parameters={}),))
    assert refusal.value.code == "tools_unsupported"
    with pytest.raises(BoundlineError, match="neither a folder"):
        local.ready("./nowhere", tiny)
    (tiny / "model.safetensors").write_text("half a download")
    with pytest.raises(BoundlineError, match="is damaged"):
        ask(tiny)


def test_the_demo_offers_the_recording_when_the_hub_is_out_of_reach(project):
    project.env["HF_HUB_OFFLINE"] = "1"
    result = project.boundline("demo", "here", "--json")
    assert result.stderr.index("downloads 730 MB") < result.stderr.index("Fetching")
    assert (result.exit_code, result.json["error"]["next_command"]) == (4, "boundline demo --recorded")
    assert "the download failed" in result.json["error"]["message"]
