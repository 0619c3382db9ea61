"""Reading the JSON lines that each agent prints."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from boundline_plugins.workers.agents.report import (
    Dialect,
    Report,
    Totals,
    describe_call,
    dollars,
    token_count,
    tokens,
)


def claude(event: Any, report: Report) -> bool:
    match event:
        case {"type": "system", "subtype": "init", "model": str(model)}:
            report.model = model
            report.name_conversation(event.get("session_id"))
        case {"type": "system", "subtype": "api_retry"}:
            report.add_retry(f"{event.get('error_status') or ''} {event.get('error') or 'no answer'}")
        case {"type": "assistant", "message": {"content": [*blocks]} as message}:
            _claude_usage(str(message.get("id")), message.get("usage"), report)
            for block in blocks:
                match block:
                    case {"type": "text", "text": str(text)}:
                        report.last_message = text
                    case {"type": "tool_use", "name": str(name)}:
                        report.add_action(name, block.get("input"))
        case {"type": "result"}:
            _claude_result(event, report)
        case {"type": "system" | "user" | "rate_limit_event" | "stream_event" | "tool_progress"}:
            pass
        case _:
            return False
    return True


def _claude_result(event: dict[str, Any], report: Report) -> None:
    _claude_usage(None, event.get("usage"), report)
    models = _by_model(event.get("modelUsage"), _claude_model_tokens)  # with its subagents'
    if (totals := Totals(tokens=models, cost=dollars(event.get("total_cost_usd")))) != Totals():
        turn = report.share_of(totals, is_counted_live=True)
        report.set_tokens_by_model(turn.tokens)
        report.set_cost(turn.cost)
    match event:
        case {"permission_denials": [*denials]}:
            for each in denials:
                match each:
                    case {"tool_name": str(name)}:
                        report.add_refusal(describe_call(name, each.get("tool_input")))
    if event.get("is_error"):  # its `subtype` is "success" even then
        report.finish(str(event.get("result") or event.get("errors") or event.get("subtype")))
    else:
        report.last_message = str(event.get("result") or report.last_message)
        report.finish()


def _claude_usage(part: str | None, usage: Any, report: Report) -> None:
    if isinstance(usage, dict):
        counts = tokens(
            read=usage.get("input_tokens"),
            written=usage.get("output_tokens"),
            cached=usage.get("cache_read_input_tokens"),
            stored=usage.get("cache_creation_input_tokens"),
        )
        report.set_tokens(part, counts)


def _claude_model_tokens(usage: dict[str, Any]) -> Counter[str]:
    return tokens(
        read=usage.get("inputTokens"),
        written=usage.get("outputTokens"),
        cached=usage.get("cacheReadInputTokens"),
        stored=usage.get("cacheCreationInputTokens"),
    )


def _by_model(models: Any, count: Callable[[dict[str, Any]], Counter[str]]) -> dict[str, Counter[str]]:
    if not isinstance(models, dict):
        return {}
    return {model: count(usage) for model, usage in models.items() if isinstance(usage, dict)}


def codex(event: Any, report: Report) -> bool:
    match event:
        case {"type": "item.started", "item": {"type": "command_execution", "command": str(command)}}:
            report.add_action("$", command)
        case {"type": "item.started", "item": {"type": "mcp_tool_call", "tool": str(tool)}}:
            report.add_action(tool)
        case {"type": "item.completed", "item": {"type": "web_search"} as item}:
            report.add_action("search", item)
        case {"type": "item.completed", "item": {"type": "file_change", "changes": [*changes]} as item}:
            add = report.add_refusal if item.get("status") == "failed" else report.add_action
            for change in changes:
                match change:
                    case {"kind": str(kind), "path": str(path)}:
                        add(f"{kind} {path}")
        case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
            report.last_message = text
        case {"type": "turn.completed", "usage": dict(usage)}:
            cached = token_count(usage.get("cached_input_tokens"))
            stored = token_count(usage.get("cache_write_input_tokens"))
            read = token_count(usage.get("input_tokens")) - cached - stored
            counts = tokens(read=read, written=usage.get("output_tokens"), cached=cached, stored=stored)
            turn = report.share_of(Totals(tokens={"": counts}))
            report.set_tokens(None, Counter(turn.tokens.get("", {})))
            report.finish()
        case {"type": "turn.failed", "error": {"message": str(message)}}:
            report.finish(message)
        case {"type": "error", "message": str(message)}:
            report.error = message
            if message.startswith("Reconnecting"):
                report.add_retry(message)
        case {"type": "thread.started"}:
            report.name_conversation(event.get("thread_id"))
        case {"type": "turn.started" | "item.started" | "item.updated" | "item.completed"}:
            pass  # an item of the type `error` is only a warning
        case _:
            return False
    return True


def gemini(event: Any, report: Report) -> bool:
    match event:
        case {"type": "init", "model": str(model)}:
            report.model = model
            report.name_conversation(event.get("session_id"))
        case {"type": "message", "role": "assistant", "content": str(text)}:
            report.last_message = report.last_message + text if event.get("delta") else text
        case {"type": "tool_use", "tool_name": str(name)}:
            report.add_action(name, event.get("parameters"))
        case {"type": "tool_result", "status": "error", "error": {"message": str(message)}}:
            report.add_refusal(message)
        case {"type": "error", "severity": "error", "message": str(message)}:
            report.error = message
        case {"type": "result"}:
            _gemini_result(event, report)
        case {"type": "init" | "message" | "tool_result" | "error"}:
            pass
        case _:
            return False
    return True


def _gemini_result(event: dict[str, Any], report: Report) -> None:
    match event:
        case {"stats": dict(stats)}:
            report.set_tokens(None, _gemini_tokens(stats))
            report.set_tokens_by_model(_by_model(stats.get("models"), _gemini_tokens))
    match event:
        case {"status": "success"}:
            report.finish()
        case {"error": {"message": str(message)}}:
            report.finish(message)
        case _:
            report.finish(report.error or "It gave no reason.")


def _gemini_tokens(stats: dict[str, Any]) -> Counter[str]:
    """Only the total has the thoughts."""
    read, cached = token_count(stats.get("input_tokens")), token_count(stats.get("cached"))
    written = max(token_count(stats.get("total_tokens")) - read, token_count(stats.get("output_tokens")))
    return tokens(read=read - cached, written=written, cached=cached)


def opencode(event: Any, report: Report) -> bool:
    if isinstance(event, dict):
        report.name_conversation(event.get("sessionID"))
    match event:
        case {"type": "tool_use", "part": {"tool": str(tool), "state": dict(state)}}:
            report.add_action(tool, state.get("input"))
            if state.get("status") == "error":
                report.add_refusal(str(state.get("error")))
        case {"type": "text", "part": {"text": str(text)}}:
            report.last_message = text
        case {"type": "step_finish", "part": {"tokens": {"cache": dict(cache)} as used} as step}:
            written = token_count(used.get("output")) + token_count(used.get("reasoning"))
            counts = tokens(
                read=used.get("input"), written=written, cached=cache.get("read"), stored=cache.get("write")
            )
            report.set_tokens(str(step.get("id")), counts)
            if isinstance(cost := step.get("cost"), int | float):
                report.set_cost((report.cost or 0) + cost)
            report.has_ended = step.get("reason") != "tool-calls"
        case {"type": "step_start"}:
            report.has_ended = False
        case {"type": "error", "error": {"data": {"message": str(message)} as data}}:
            report.finish(f"{data.get('statusCode') or ''} {message}")
        case {"type": "error"}:
            report.finish(str(event.get("error")))
        case {"type": "step_finish" | "reasoning"}:
            pass
        case _:
            return False
    return True


DIALECTS: dict[str, Dialect] = {each.__name__: each for each in (claude, codex, gemini, opencode)}
