"""The `model` worker: a model that calls tools."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import attrs
from attrs.validators import gt

from boundline_core.api import (
    EffectError,
    Message,
    Outcome,
    Request,
    Revision,
    Services,
    Task,
    Tool,
    ToolCall,
    ToolSpec,
    Worker,
    hookimpl,
)
from boundline_plugins._shared.prompts import task_text
from boundline_plugins._shared.schemas import parse_json

INSTRUCTIONS = """\
You change a repository through tools. Read a file before you edit it, and keep your edits small.
When the work is done, call finish. The project's own checks then decide, not your word.
Never delete, skip or weaken a test to make it pass. If a test contradicts the goal, call give_up and say so.
The only commands that you may run are the checks:
{checks}"""
_PROOF = "\nThe change must include a test that fails without it, unless such a test exists already."
_NUDGE = "Go on by calling a tool. If the work is done, call finish."
_CUT_OFF = "Your reply was cut off, so nothing in it was done. Work in smaller pieces."


@attrs.frozen(kw_only=True)
class Options:
    max_turns: int = attrs.field(default=2000, validator=gt(0))  # replies in one attempt
    max_errors: int = attrs.field(default=12, validator=gt(0))  # replies in a row that achieve nothing


def work(task: Task, services: Services) -> Outcome:
    settings, options = services.settings, services.options
    tools = {tool.name: tool for tool in services.available(Tool)}
    specs = tuple(
        ToolSpec(name=t.name, description=t.description, parameters=t.parameters) for t in tools.values()
    )
    checks = "\n".join(f"  {check.command}" for check in settings.checks) or "  (there are none)"
    messages = [
        Message(
            role="system",
            content=INSTRUCTIONS.format(checks=checks) + _PROOF * (settings.require == "proven"),
        ),
        Message(role="user", content=task_text(task)),
    ]
    errors = 0
    for _ in range(options.max_turns):
        reply = services.effects.ask(Request(messages=tuple(messages), tools=specs))
        if not reply.message.tool_calls and not reply.truncated and messages[-1].content == _NUDGE:
            return _without_finish(messages, reply.message)
        messages.append(reply.message)
        errors += 1
        if not reply.message.tool_calls:
            messages.append(Message(role="user", content=_CUT_OFF if reply.truncated else _NUDGE))
        failed = False
        for batch in _batches(reply.message.tool_calls, tools):
            try:
                if reply.truncated:
                    raise EffectError(_CUT_OFF)
                results = _call_all(batch, tools, services)
                if isinstance(results, Outcome):
                    if failed:
                        raise EffectError("Not finished, because an earlier call in this reply failed.")
                    return results
                errors = 0
            except EffectError as error:
                results, failed = _refusals(len(batch), error), True
            for call, result in zip(batch, results, strict=True):
                messages.append(Message(role="tool", tool_call_id=call.id, content=result))
        if errors >= options.max_errors:
            return Outcome(
                status="failed",
                summary=f"{errors} replies in a row achieved nothing.\n{messages[-1].content}",
            )
    return Outcome(status="failed", summary=f"The model did not finish in {options.max_turns} replies.")


def _batches(calls: Sequence[ToolCall], tools: Mapping[str, Tool]) -> Iterator[list[ToolCall]]:
    """Edits that stand together are one batch. Any other call is its own."""
    for revising, group in itertools.groupby(
        calls, lambda call: call.name in tools and tools[call.name].revises
    ):
        batch = list(group)
        yield from [batch] if revising else ([call] for call in batch)


def _call_all(
    batch: Sequence[ToolCall], tools: Mapping[str, Tool], services: Services
) -> list[str] | Outcome:
    revisions = []
    for index, call in enumerate(batch):
        try:
            result = _call(call, tools, services)
        except EffectError as error:
            error.index = index
            raise
        if not isinstance(result, Revision):
            return result if isinstance(result, Outcome) else [result]
        revisions.append(result)
    services.effects.apply(*revisions)
    return [f"Done: {each.verb} {each.path}." for each in revisions]


def _refusals(size: int, error: EffectError) -> list[str]:
    if size == 1 or error.index is None:
        return [f"Error: {error}"] * size
    none = f"Edit {error.index + 1} of {size} failed, so none of them was applied."
    return [f"Error: {none}" + f" {error}" * (index == error.index) for index in range(size)]


def _call(call: ToolCall, tools: Mapping[str, Tool], services: Services) -> str | Outcome | Revision:
    try:
        if call.name not in tools:
            raise ValueError(f"there is no such tool, only {', '.join(tools)}")
        arguments = parse_json(call.arguments, tools[call.name].parameters)
    except ValueError as error:
        services.record("refused", f"Refused a call to {call.name}: {error}.")
        advice = " It seems cut off, so work in smaller pieces." * (not call.arguments.rstrip().endswith("}"))
        raise EffectError(f"{call.name}: {error}.{advice}") from None
    with services.calling(tools[call.name]) as theirs:
        try:
            return tools[call.name].call(arguments, theirs)
        except EffectError as error:  # the model's mistake, and no fault of the tool
            refusal = error
    raise refusal


def _without_finish(messages: list[Message], last: Message) -> Outcome:
    """Many models end with words instead of a call; the guardians can judge that work all the same."""
    if any(message.tool_calls for message in messages):
        return Outcome(summary=last.content)
    return Outcome(
        status="failed",
        summary=f"The model called no tool. If it cannot, use --worker rewrite.\n{last.content}",
    )


@hookimpl
def boundline_workers() -> list[Worker]:
    return [Worker(name="model", work=work, needs_model=True, options=Options)]
