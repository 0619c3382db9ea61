"""Reading the usage that comes with the end of a turn. Agents differ in what each count includes."""

from collections import Counter
from typing import Any

from boundline_plugins.workers.agents.report import Report, token_count, tokens


def add_usage(usage: dict[str, Any], meta: Any, report: Report) -> None:
    """Count each token once. The total shows whether the cached ones and the thoughts are counted apart."""
    names = ("input", "output", "cachedRead", "cachedWrite", "thought", "total")
    read, written, cached, stored, thought, total = (token_count(usage.get(f"{n}Tokens")) for n in names)
    cache = cached + stored
    if cache <= read and total - read - written not in (cache, cache + thought):
        read -= cache
    written = max(written, total - read - cache)
    models = _models(meta)
    if report.program == "gemini" and models:  # it has the thoughts in neither its output nor its total
        written = token_count(usage.get("outputTokens")) + thought
    counts = tokens(read=read, written=written, cached=cached, stored=stored)
    report.set_tokens(None, counts)
    report.set_tokens_by_model(_split_by_model(counts, models))


def _models(meta: Any) -> Counter[str]:
    """The tokens that each model was sent, which some agents add."""
    sent = Counter[str]()
    match meta:
        case {"quota": {"model_usage": [*entries]}}:
            for entry in entries:
                match entry:
                    case {"model": str(model), "token_count": {"input_tokens": count}}:
                        sent[model] += token_count(count)
    return +sent


def _split_by_model(counts: Counter[str], sent: Counter[str]) -> dict[str, Counter[str]]:
    """Split the counts in proportion to what each model was sent, as the cached tokens have no model."""
    shares, left, weight_left = {}, counts, sent.total()
    for model, weight in sent.items():
        shares[model] = Counter({kind: count * weight // weight_left for kind, count in left.items()})
        left, weight_left = left - shares[model], weight_left - weight
    return shares
