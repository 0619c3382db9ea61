"""The `model` worker: a model that calls tools."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from boundline_core.api import (
    EffectError,
    Message,
    Outcome,
    Reply,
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
from boundline_plugins._shared.dialogue import Dialogue
from boundline_plugins._shared.schemas import parse_json

INSTRUCTIONS = """\
You change a repository through tools. Read a file before you edit it, and keep your edits small.
When the work is done, call finish. The project's own checks then decide, not your word.
Never delete, skip or weaken a test to make it pass. If a test contradicts the goal, call give_up and say so.
The checks, narrower runs of them and read-only commands run at once. Other commands, deletions and CI or
secret files may have to wait for a person, so use them only where the goal needs them. The checks are:
{checks}"""
_PROOF = "\nThe change must include a test that fails without it, unless such a test exists already."
_NUDGE = "Go on by calling a tool. If the work is done, call finish."
_CUT_OFF = "Your reply was cut off, so nothing in it was done. Work in smaller pieces."


def work(task: Task, services: Services) -> Outcome:
    settings = services.settings
    tools = {tool.name: tool for tool in services.available(Tool)}
    specs = tuple(
        ToolSpec(name=t.name, description=t.description, parameters=t.parameters) for t in tools.values()
    )
    checks = "\n".join(f"  {check.command}" for check in settings.checks) or "  (there are none)"
    instructions = INSTRUCTIONS.format(checks=checks) + _PROOF * (settings.require == "proven")
    dialogue = Dialogue(services, instructions, task, Request(messages=(), tools=specs))
    messages, has_called = dialogue.messages, False
    while True:  # until the model ends the attempt, or the breaker or a budget ends the run
        was_nudged, reply = messages[-1].content == _NUDGE, dialogue.ask()
        if not reply.message.tool_calls and not reply.truncated and was_nudged:
            return _without_finish(reply.message, has_called=has_called)
        messages.append(reply.message)
        has_called |= bool(reply.message.tool_calls)
        if not reply.message.tool_calls:
            messages.append(Message(role="user", content=_CUT_OFF if reply.truncated else _NUDGE))
        if refusals := _malformed(reply, tools, services):
            messages += refusals
            continue
        failed = False
        for batch in _batches(reply.message.tool_calls, tools):
            try:
                results = _call_all(batch, tools, services)
                if isinstance(results, Outcome):
                    if failed:
                        raise EffectError("Not finished, because an earlier call in this reply failed.")
                    return results
                is_error = False
            except EffectError as error:
                results, failed, is_error = _refusals(len(batch), error), True, True
            for call, result in zip(batch, results, strict=True):
                messages.append(Message(role="tool", tool_call_id=call.id, content=result, is_error=is_error))


def _malformed(reply: Reply, tools: Mapping[str, Tool], services: Services) -> list[Message]:
    """If the reply is cut off or one of its calls is not well formed, a refusal for every call."""
    calls, problems = reply.message.tool_calls, dict[str, str]()
    for call in () if reply.truncated else calls:
        try:
            if call.name not in tools:
                raise ValueError(f"there is no such tool, only {', '.join(tools)}")
            parse_json(call.arguments, tools[call.name].parameters)
        except ValueError as error:
            services.record("refused", f"Refused a call to {call.name}: {error}.")
            is_cut = not call.arguments.rstrip().endswith("}")
            problems[call.id] = (
                f"{call.name}: {error}." + " It seems cut off, so work in smaller pieces." * is_cut
            )
    rest = (
        _CUT_OFF
        if reply.truncated
        else "Another call in this reply is malformed, so none of them was applied."
    )
    return [
        Message(
            role="tool", tool_call_id=call.id, content=f"Error: {problems.get(call.id, rest)}", is_error=True
        )
        for call in (calls if problems or reply.truncated else ())
    ]


def _batches(calls: Sequence[ToolCall], tools: Mapping[str, Tool]) -> Iterator[list[ToolCall]]:
    """Edits that stand together are one batch. Any other call is its own."""
    for revising, group in itertools.groupby(calls, lambda call: tools[call.name].revises):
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
    arguments = parse_json(call.arguments, tools[call.name].parameters)
    with services.calling(tools[call.name]) as theirs:
        try:
            return tools[call.name].call(arguments, theirs)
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
    return [Worker(name="model", work=work, needs_model=True)]
