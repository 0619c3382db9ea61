"""The `model` worker: a model that calls tools."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

from boundline_core.api import (
    EffectError,
    Message,
    Outcome,
    Reply,
    Request,
    Revision,
    Services,
    Settings,
    Task,
    Tool,
    ToolCall,
    ToolSpec,
    Worker,
    hookimpl,
)
from boundline_plugins._shared.prompts.dialogue import Dialogue
from boundline_plugins._shared.prompts.tasks import PROOF_WANTED
from boundline_plugins._shared.schemas import parse_json

INSTRUCTIONS = """\
You change a repository through tools. Read a file before you edit it, and keep your edits small.
When the work is done, call finish. The project's own checks then decide, not your word.
Never delete, skip or weaken a test to make it pass. If a test contradicts the goal, call give_up and say so.
The checks, narrower runs of them and read-only commands run at once. Other commands, deletions and CI or
secret files may have to wait for a person, so use them only where the goal needs them. The checks are:
{checks}"""
_NUDGE = "Go on by calling a tool. If the work is done, call finish."
_CUT_OFF = "Your reply was cut off, so nothing in it was done. Work in smaller pieces."
_BESIDE_MALFORMED = "Another call in this reply is malformed, so none of them was applied."
_AFTER_FAILURE = "Not finished, because an earlier call in this reply failed."


def work(task: Task, services: Services) -> Outcome:
    tools = {_portable_name(tool): tool for tool in services.available(Tool)}
    specs = tuple(
        ToolSpec(name=name, description=tool.description, parameters=tool.parameters)
        for name, tool in tools.items()
    )
    request = Request(model=task.argument or None, messages=(), tools=specs)
    dialogue = Dialogue(services, _instructions(services.settings), task, request)
    messages, has_called = dialogue.messages, False
    while True:  # until the model ends the attempt, or the breaker or a budget ends the run
        was_nudged = messages[-1].content == _NUDGE
        reply = dialogue.ask()
        messages.append(reply.message)
        if reply.message.tool_calls:
            has_called = True
            answers = _unusable(reply, tools, services) or _execute(reply.message.tool_calls, tools, services)
            if isinstance(answers, Outcome):
                return answers
            messages += answers
        elif was_nudged and not reply.truncated:
            return _without_finish(reply.message, has_called=has_called)
        else:
            messages.append(Message(role="user", content=_CUT_OFF if reply.truncated else _NUDGE))


def _portable_name(tool: Tool) -> str:
    """Spell a tool's name as providers demand, which rules out one such as `acme.lookup`."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", tool.name)[:64]


def _instructions(settings: Settings) -> str:
    checks = "\n".join(f"  {check.line}" for check in settings.checks) or "  (there are none)"
    text = INSTRUCTIONS.format(checks=checks)
    return f"{text}\n{PROOF_WANTED}" if settings.needs_proof else text


def _unusable(reply: Reply, tools: Mapping[str, Tool], services: Services) -> list[Message]:
    """If the reply is cut off or one of its calls is not well formed, a refusal for every call."""
    calls = reply.message.tool_calls
    if reply.truncated:
        return [_refusal(call, _CUT_OFF) for call in calls]
    problems = [_problem(call, tools, services) for call in calls]
    if not any(problems):
        return []
    return [
        _refusal(call, problem or _BESIDE_MALFORMED) for call, problem in zip(calls, problems, strict=True)
    ]


def _problem(call: ToolCall, tools: Mapping[str, Tool], services: Services) -> str | None:
    try:
        if call.name not in tools:
            raise ValueError(f"there is no such tool, only {', '.join(tools)}")
        parse_json(call.arguments, tools[call.name].parameters)
    except ValueError as error:
        services.record("refused", f"Refused a call to {call.name}: {error}.")
        if call.arguments.rstrip().endswith("}"):
            return f"{call.name}: {error}."
        return f"{call.name}: {error}. It seems cut off, so work in smaller pieces."
    return None


def _execute(
    calls: Sequence[ToolCall], tools: Mapping[str, Tool], services: Services
) -> list[Message] | Outcome:
    """An answer to each call, unless one of them ends the attempt."""
    answers: list[Message] = []
    for batch in _batches(calls, tools):
        try:
            results = _call_all(batch, tools, services)
        except EffectError as error:
            answers += _refusals(batch, error)
            continue
        if not isinstance(results, Outcome):
            for call, result in zip(batch, results, strict=True):
                answers.append(Message(role="tool", tool_call_id=call.id, content=result))
        elif any(answer.is_error for answer in answers):
            answers += [_refusal(call, _AFTER_FAILURE) for call in batch]
        else:
            return results
    return answers


def _batches(calls: Sequence[ToolCall], tools: Mapping[str, Tool]) -> Iterator[list[ToolCall]]:
    """Edits that stand together are one batch. Any other call is its own."""
    for revising, group in itertools.groupby(calls, lambda call: tools[call.name].revises):
        if revising:
            yield list(group)
        else:
            yield from ([call] for call in group)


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


def _refusals(batch: Sequence[ToolCall], error: EffectError) -> list[Message]:
    if len(batch) == 1 or error.index is None:
        return [_refusal(call, str(error)) for call in batch]
    undone = f"Edit {error.index + 1} of {len(batch)} failed, so none of them was applied."
    return [
        _refusal(call, f"{undone} {error}" if index == error.index else undone)
        for index, call in enumerate(batch)
    ]


def _refusal(call: ToolCall, cause: str) -> Message:
    return Message(role="tool", tool_call_id=call.id, content=f"Error: {cause}", is_error=True)


def _call(call: ToolCall, tools: Mapping[str, Tool], services: Services) -> str | Outcome | Revision:
    arguments = parse_json(call.arguments, tools[call.name].parameters)
    with services.calling(tools[call.name]) as tool_services:
        try:
            return tools[call.name].call(arguments, tool_services)
        except EffectError as error:  # the model's mistake, and no fault of the tool
            refusal = error
    raise refusal


def _without_finish(last: Message, *, has_called: bool) -> Outcome:
    """Many models end with words instead of a call; the guardians can judge that work all the same."""
    if has_called:
        return Outcome(summary=last.content)
    return Outcome(
        status="failed",
        summary=f"The model called no tool. If it cannot, use --worker rewrite.\n{last.content}",
    )


@hookimpl
def boundline_workers() -> list[Worker]:
    return [Worker(name="model", work=work, needs_model=True, writes_tests=True)]
