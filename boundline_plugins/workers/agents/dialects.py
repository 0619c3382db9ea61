"""Reading the JSON lines that each agent prints."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from boundline_plugins.workers.agents.report import Account, Dialect, described, token_count, tokens


def claude(event: Any, account: Account) -> bool:
    match event:
        case {"type": "system", "subtype": "init", "model": str(model)}:
            account.model = model
        case {"type": "system", "subtype": "api_retry"}:
            account.retries(f"{event.get('error_status') or ''} {event.get('error') or 'no answer'}")
        case {"type": "assistant", "message": {"content": [*blocks]} as message}:
            _claude_usage(str(message.get("id")), message.get("usage"), account)
            for block in blocks:
                match block:
                    case {"type": "text", "text": str(text)}:
                        account.words = text
                    case {"type": "tool_use", "name": str(name)}:
                        account.acts(name, block.get("input"))
        case {"type": "result"}:
            _claude_result(event, account)
        case {"type": "system" | "user" | "rate_limit_event" | "stream_event" | "tool_progress"}:
            pass
        case _:
            return False
    return True


def _claude_result(event: dict[str, Any], account: Account) -> None:
    _claude_usage(None, event.get("usage"), account)
    account.used_by_model(_by_model(event.get("modelUsage"), _claude_model_tokens))  # with its subagents'
    account.costs(event.get("total_cost_usd"))
    match event:
        case {"permission_denials": [*denials]}:
            for each in denials:
                match each:
                    case {"tool_name": str(name)}:
                        account.was_refused(described(name, each.get("tool_input")))
    if event.get("is_error"):  # its `subtype` is "success" even then
        account.ends(str(event.get("result") or event.get("errors") or event.get("subtype")))
    else:
        account.words = str(event.get("result") or account.words)
        account.ends()


def _claude_usage(part: str | None, usage: Any, account: Account) -> None:
    if isinstance(usage, dict):
        counts = tokens(
            read=usage.get("input_tokens"),
            written=usage.get("output_tokens"),
            cached=usage.get("cache_read_input_tokens"),
            stored=usage.get("cache_creation_input_tokens"),
        )
        account.used(part, counts)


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


def codex(event: Any, account: Account) -> bool:
    match event:
        case {"type": "item.started", "item": {"type": "command_execution", "command": str(command)}}:
            account.acts("$", command)
        case {"type": "item.started", "item": {"type": "mcp_tool_call", "tool": str(tool)}}:
            account.acts(tool)
        case {"type": "item.completed", "item": {"type": "web_search"} as item}:
            account.acts("search", item)
        case {"type": "item.completed", "item": {"type": "file_change", "changes": [*changes]} as item}:
            tell = account.was_refused if item.get("status") == "failed" else account.acts
            for change in changes:
                match change:
                    case {"kind": str(kind), "path": str(path)}:
                        tell(f"{kind} {path}")
        case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
            account.words = text
        case {"type": "turn.completed", "usage": dict(usage)}:
            cached = token_count(usage.get("cached_input_tokens"))
            stored = token_count(usage.get("cache_write_input_tokens"))
            read = token_count(usage.get("input_tokens")) - cached - stored
            account.used(
                None, tokens(read=read, written=usage.get("output_tokens"), cached=cached, stored=stored)
            )
            account.ends()
        case {"type": "turn.failed", "error": {"message": str(message)}}:
            account.ends(message)
        case {"type": "error", "message": str(message)}:
            account.error = message
            if message.startswith("Reconnecting"):
                account.retries(message)
        case {"type": "thread.started" | "turn.started" | "item.started" | "item.updated" | "item.completed"}:
            pass  # an item of the type `error` is only a warning
        case _:
            return False
    return True


def gemini(event: Any, account: Account) -> bool:
    match event:
        case {"type": "init", "model": str(model)}:
            account.model = model
        case {"type": "message", "role": "assistant", "content": str(text)}:
            account.words = account.words + text if event.get("delta") else text
        case {"type": "tool_use", "tool_name": str(name)}:
            account.acts(name, event.get("parameters"))
        case {"type": "tool_result", "status": "error", "error": {"message": str(message)}}:
            account.was_refused(message)
        case {"type": "error", "severity": "error", "message": str(message)}:
            account.error = message
        case {"type": "result"}:
            _gemini_result(event, account)
        case {"type": "init" | "message" | "tool_result" | "error"}:
            pass
        case _:
            return False
    return True


def _gemini_result(event: dict[str, Any], account: Account) -> None:
    match event:
        case {"stats": dict(stats)}:
            account.used(None, _gemini_tokens(stats))
            account.used_by_model(_by_model(stats.get("models"), _gemini_tokens))
    match event:
        case {"status": "success"}:
            account.ends()
        case {"error": {"message": str(message)}}:
            account.ends(message)
        case _:
            account.ends(account.error or "It gave no reason.")


def _gemini_tokens(stats: dict[str, Any]) -> Counter[str]:
    """Only the total has the thoughts."""
    read, cached = token_count(stats.get("input_tokens")), token_count(stats.get("cached"))
    written = max(token_count(stats.get("total_tokens")) - read, token_count(stats.get("output_tokens")))
    return tokens(read=read - cached, written=written, cached=cached)


def opencode(event: Any, account: Account) -> bool:
    match event:
        case {"type": "tool_use", "part": {"tool": str(tool), "state": dict(state)}}:
            account.acts(tool, state.get("input"))
            if state.get("status") == "error":
                account.was_refused(str(state.get("error")))
        case {"type": "text", "part": {"text": str(text)}}:
            account.words = text
        case {"type": "step_finish", "part": {"tokens": {"cache": dict(cache)} as used} as step}:
            written = token_count(used.get("output")) + token_count(used.get("reasoning"))
            counts = tokens(
                read=used.get("input"), written=written, cached=cache.get("read"), stored=cache.get("write")
            )
            account.used(str(step.get("id")), counts)
            if isinstance(cost := step.get("cost"), int | float):
                account.costs((account.cost or 0) + cost)
            account.has_ended = step.get("reason") != "tool-calls"
        case {"type": "step_start"}:
            account.has_ended = False
        case {"type": "error", "error": {"data": {"message": str(message)} as data}}:
            account.ends(f"{data.get('statusCode') or ''} {message}")
        case {"type": "error"}:
            account.ends(str(event.get("error")))
        case {"type": "step_finish" | "reasoning"}:
            pass
        case _:
            return False
    return True


DIALECTS: dict[str, Dialect] = {each.__name__: each for each in (claude, codex, gemini, opencode)}
