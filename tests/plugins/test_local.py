"""The local provider, on a tiny model with random weights. `nox -s demo` uses the real one."""

import json

import ml_dtypes
import numpy
import pytest
import safetensors.numpy
import tokenizers
from support import ending, events, run_model

WIDTH, WORDS = 16, ["<unk>", "<end>", "return", "n", "2"]


@pytest.fixture
def tiny(calc):
    folder = calc.home / "tiny"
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
    calc.write({".boundline/config.toml": "[options.workers.rewrite]\nsamples = 4"})
    return folder


def samples(project):
    (answer,) = [event for event in events(project, "effect.finished") if "model" in event["data"]]
    data = project.boundline("inspect", str(answer["seq"]), "--json").json["event"]["data"]
    return [sample["content"] for sample in data["result"]["samples"]]


def test_a_folder_is_converted_once_and_sampled_by_seed(calc, tiny):
    def sample(seed):
        result = run_model(calc, "--worker=rewrite", f"--model=local:{tiny}", f"--seed={seed}")
        assert ending(result) == (1, "failed", "attempts_exhausted")
        return "Converting" in result.stderr, samples(calc)

    converted, first = sample(1)
    assert (converted, len(first)) == (True, 4)
    assert all(text.startswith("```python\ndef double(n):") for text in first)
    assert sample(1) == (False, first)
    assert sample(2)[1] != first


def test_a_model_that_cannot_be_used_says_why(calc, tiny):
    assert run_model(calc, f"--model=local:{tiny}").json["error"]["code"] == "tools_unsupported"
    assert "neither a folder" in run_model(calc, "--model=local:./nowhere").json["error"]["message"]
    (tiny / "model.safetensors").write_text("half a download")
    assert (
        "is damaged" in run_model(calc, "--worker=rewrite", f"--model=local:{tiny}").json["error"]["message"]
    )


def test_the_demo_offers_the_recording_when_the_hub_is_out_of_reach(project):
    project.env["HF_HUB_OFFLINE"] = "1"
    result = project.boundline("demo", "here", "--json")
    assert result.stderr.index("downloads 730 MB") < result.stderr.index("Fetching")
    assert (result.exit_code, result.json["error"]["next_command"]) == (4, "boundline demo --recorded")
    assert "the download failed" in result.json["error"]["message"]
