"""Sampling replies from a converted model."""

import functools
import json
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import ctranslate2
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from boundline_core.api import Message, Reply, Request, Services
from boundline_plugins._shared.providers.errors import ANOTHER_MODEL, paused, too_slow

_USUAL_LENGTH = 512


@functools.lru_cache(maxsize=1)
def _load(folder: Path, threads: int) -> tuple[Any, Any, dict[str, Any]]:
    generator = ctranslate2.Generator(str(folder), device="cpu", intra_threads=threads)
    return (
        generator,
        Tokenizer.from_file(str(folder / "tokenizer.json")),
        json.loads((folder / "chat.json").read_bytes()),
    )


def generate(folder: Path, request: Request, services: Services) -> Reply:
    if request.seed is not None:
        ctranslate2.set_random_seed(request.seed % 2**32)
    generator, tokenizer, chat = _load(folder, services.options.threads)
    jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
    template = jinja.from_string(chat["template"])
    messages = [{"role": message.role, "content": message.content} for message in request.messages]
    text = template.render(messages=messages, add_generation_prompt=True, **chat) + request.prefill
    prompt = tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False).tokens
    length = min(request.max_tokens or _USUAL_LENGTH, chat["context"] - len(prompt))
    if length < 1:
        message = f"The prompt has {len(prompt):,} tokens, and the model reads only {chat['context']:,}."
        raise paused("context_overflow", message, ANOTHER_MODEL)

    seconds = services.settings.request_timeout
    deadline, sampled = time.monotonic() + seconds, defaultdict[int, list[int]](list)

    def is_over(step: Any) -> bool:
        sampled[step.hypothesis_id].append(step.token_id)
        recent = tokenizer.decode(sampled[step.hypothesis_id][-8:])
        return time.monotonic() > deadline or any(stop in recent for stop in request.stop)

    greedy = request.temperature == 0
    (result,) = generator.generate_batch(
        [prompt],
        num_hypotheses=1 if greedy else request.samples,
        sampling_topk=1 if greedy else min(40, tokenizer.get_vocab_size()),
        sampling_temperature=request.temperature or 1,
        max_length=length,
        include_prompt_in_result=False,
        callback=is_over,
    )
    if time.monotonic() > deadline:
        raise too_slow(f"local:{request.model}", seconds)
    return Reply(
        samples=tuple(
            Message(role="assistant", content=request.prefill + tokenizer.decode(ids))
            for ids in result.sequences_ids
        ),
        input_tokens=len(prompt),
        output_tokens=sum(map(len, result.sequences_ids)),
        truncated=all(len(ids) >= length for ids in result.sequences_ids),
    )
