"""From safetensors to ctranslate2, with NumPy alone: its own converter needs torch."""

import json
import shutil
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 - importing it teaches NumPy bfloat16
import numpy
import safetensors
import safetensors.numpy
from ctranslate2 import specs
from tokenizers import Tokenizer

_INT8_LIMIT = 10**9  # parameters; SmolLM2-1.7B writes garbage in int8


def convert(source: Path, target: Path, precision: str) -> None:
    config = json.loads((source / "config.json").read_bytes())
    if config.get("model_type") != "llama" or config.get("rope_scaling") or config.get("attention_bias"):
        raise ValueError("only the plain Llama architecture, which SmolLM2 has, is supported")
    chat = _chat_settings(source, config)
    weights: dict[str, Any] = {}
    try:
        for file in source.glob("model*.safetensors"):
            weights |= safetensors.numpy.load_file(file)
    except safetensors.SafetensorError as error:
        raise ValueError(f"{file.name} is damaged ({error})") from error
    if precision == "auto":
        precision = "int8" if sum(weight.size for weight in weights.values()) < _INT8_LIMIT else "float32"

    spec = _spec(config, weights)
    tokenizer = Tokenizer.from_str((source / "tokenizer.json").read_text(encoding="utf-8"))
    spec.register_vocabulary(
        [tokenizer.id_to_token(id) or f"<unused_{id}>" for id in range(config["vocab_size"])]
    )
    spec.config.bos_token = spec.config.unk_token = chat["bos_token"] or chat["eos_token"]
    spec.config.eos_token = chat["eos_token"]
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    spec.validate()
    spec.optimize(quantization=precision)

    target.mkdir()
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
    (target / "chat.json").write_text(json.dumps(chat))


def _chat_settings(source: Path, config: dict[str, Any]) -> dict[str, Any]:
    settings = json.loads((source / "tokenizer_config.json").read_bytes())
    template = source / "chat_template.jinja"
    tokens = {name: settings.get(name) for name in ("bos_token", "eos_token")}
    return {
        **{name: token["content"] if isinstance(token, dict) else token for name, token in tokens.items()},
        "template": template.read_text(encoding="utf-8") if template.exists() else settings["chat_template"],
        "context": config["max_position_embeddings"],
    }


def _spec(config: dict[str, Any], weights: dict[str, Any]) -> Any:
    def weight(*names: str) -> Any:
        return numpy.concatenate([weights[f"{name}.weight"] for name in names]).astype(numpy.float32)

    heads = config["num_attention_heads"]
    shared_heads = config.get("num_key_value_heads", heads)
    spec = specs.TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        heads,
        num_heads_kv=None if shared_heads == heads else shared_heads,
        activation=specs.Activation.SWISH,
        pre_norm=True,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=config.get("rope_parameters", config).get("rope_theta", 10_000),
    )
    decoder = spec.decoder
    decoder.scale_embeddings = False
    decoder.embeddings.weight = weight("model.embed_tokens")
    decoder.projection.weight = weight("lm_head" if "lm_head.weight" in weights else "model.embed_tokens")
    decoder.layer_norm.gamma = weight("model.norm")
    for number, layer in enumerate(decoder.layer):
        at = f"model.layers.{number}"
        attention, ffn = layer.self_attention, layer.ffn
        attention.layer_norm.gamma = weight(f"{at}.input_layernorm")
        attention.linear[0].weight = weight(*(f"{at}.self_attn.{part}_proj" for part in "qkv"))
        attention.linear[1].weight = weight(f"{at}.self_attn.o_proj")
        ffn.layer_norm.gamma = weight(f"{at}.post_attention_layernorm")
        ffn.linear_0.weight = weight(f"{at}.mlp.gate_proj")
        ffn.linear_0_noact.weight = weight(f"{at}.mlp.up_proj")
        ffn.linear_1.weight = weight(f"{at}.mlp.down_proj")
    return spec
