"""What every provider must do, through its real SDK and a loopback server. Then each one's own ways."""

import email.utils
import functools
import json
import os
import re
import time
from unittest import mock

import asking
import attrs
import pytest
from asking import HELLO, closed_port, failure
from dialects import (
    DIALECTS,
    READ,
    SIGNATURE,
    WRITTEN,
    Stage,
    anthropic_error,
    openai_error,
    sends,
    stalls,
)
from socks_proxy import SocksProxy
from support import EDIT, FINISH, FIXED, GREP, KEY, call, configure, ending, events, run_model

from boundline_core.api import BoundlineError, Message, ToolCall, ToolSpec, dump, load
from boundline_plugins._shared.providers.messages import Turn
from boundline_plugins._shared.providers.quirks import quirks_of
from boundline_plugins.providers.ollama.address import address

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "additionalProperties": False}
TOOLS = tuple(ToolSpec(name=name, description="Do it.", parameters=SCHEMA) for name in ("read", "list"))
OVERLOADED = {"code": 503, "message": "Overloaded"}
CALLS = [call("read", path="é.py"), call("list", path=".")]


def only(*names):
    return pytest.mark.parametrize("dialect", names, indirect=True)


def refuses(status_and_body, **headers):
    return sends(status_and_body[1], status_and_body[0], **headers)


def answered(message):
    """The conversation after this reply, as it comes back from the journal."""
    message = load(json.loads(json.dumps(dump(message), sort_keys=True)), Message)
    results = (Message(role="tool", content="Seen", tool_call_id=call.id) for call in message.tool_calls)
    return [*HELLO, message, *results, Message(role="user", content="Go on.")]


@pytest.fixture(scope="module")
def server():
    with Stage() as server:
        yield server
        server.shutdown()


@pytest.fixture
def stage(server):
    server.reset()
    quirks_of.cache_clear()
    return server


@pytest.fixture(params=DIALECTS)
def dialect(request):
    return DIALECTS[request.param]


@pytest.fixture
def ask(dialect, stage, tmp_path):
    with mock.patch.dict(os.environ, dialect.env(stage.url, KEY), HOME=str(tmp_path), clear=True):
        yield functools.partial(asking.ask, dialect.provider, options=dialect.options)


# The contract


def test_a_streamed_reply_with_several_calls_and_its_usage(dialect, stage, ask):
    for event in (stream := dialect.events("Two\u2028lines", CALLS)):
        dialect.check_event(event)
    stage.script = [dialect.streams(stream)]
    reply = ask(tools=TOOLS, temperature=0.5, seed=2**40, max_tokens=500)
    calls = reply.message.tool_calls
    assert (reply.message.content, reply.truncated) == ("Two\u2028lines", False)
    assert [call(each.name, **json.loads(each.arguments)) for each in calls] == CALLS
    assert len({each.id for each in calls} - {""}) == 2
    assert (reply.input_tokens, reply.output_tokens) == (READ, WRITTEN)
    assert (reply.cached_tokens, reply.cache_write_tokens) == dialect.cache
    dialect.check_request(stage.bodies[0])
    assert (stage.paths, dialect.cap(stage.bodies[0])) == ([dialect.path], 500)
    assert stage.headers[0]["Content-Type"] == "application/json"
    assert not dialect.key_header or KEY in stage.headers[0][dialect.key_header]


@pytest.mark.parametrize("calls", [CALLS, []], ids=["calls", "text"])
def test_reasoning_goes_back_intact_behind_an_unchanged_prefix(dialect, stage, ask, calls):
    stage.script = [dialect.says("Private", calls), dialect.says("Done")]
    message = ask(tools=TOOLS).message
    assert "Private" not in json.dumps(message.opaque) and "path" not in json.dumps(message.opaque)
    ask(answered(attrs.evolve(message, content="[masked] words")), tools=TOOLS)
    dialect.check_request(stage.bodies[1])
    before, after = (body[dialect.history] for body in stage.bodies)
    assert after[: len(before)] == before
    assert SIGNATURE in json.dumps(after) and "[masked] words" in json.dumps(after)
    assert stage.raw[0].partition(b"Hello")[0] == stage.raw[1].partition(b"Hello")[0]


def test_an_awkward_conversation_is_still_a_valid_request(dialect, stage, ask):
    stage.script = [dialect.says(""), dialect.says("Done")]
    silent = ask(tools=TOOLS).message
    garbled = [ToolCall(id=f"x.{n}", name="read", arguments=text) for n, text in enumerate(['{"pa', "[1]"])]
    messages = [
        *answered(silent),
        Message(role="assistant", content=" ", tool_calls=tuple(garbled), opaque={"foreign": "field"}),
        Message(role="tool", content="Bad name caf\udce9", tool_call_id="x.0", is_error=True),
        Message(role="tool", content="", tool_call_id="x.1"),
        Message(role="user", content="Warning: stop that."),
    ]
    ask(messages, tools=TOOLS)
    dialect.check_request(stage.bodies[1])
    assert b"caf?" in stage.raw[1] and b"foreign" not in stage.raw[1]


@only("chat", "responses", "anthropic")
def test_malformed_arguments_pass_through_as_text(dialect, stage, ask):
    stage.script = [dialect.says(calls=[{"name": "read", "arguments": '{"path": '}])]
    assert ask(tools=TOOLS).message.tool_calls[0].arguments == '{"path":'


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("<think>rm -r</think>\n\nKeep", "Keep"),
        ("rm -r\n</think>\nKeep", "Keep"),
        ("<think>rm -r", ""),
        ("Strip `<think>` and `</think>`.", "Strip `<think>` and `</think>`."),
    ],
)
def test_drafts_are_not_content(text, left):
    turn = Turn()
    turn.say(text)
    message = turn.message("owner")
    assert (message.content, message.opaque.get("draft", "") + left) == (left, text)


def test_a_draft_that_comes_in_pieces_is_not_content(dialect, stage, ask):
    stage.script = [dialect.says("<think>rm -r</think>\n\nKeep")]
    assert ask().message.content == "Keep"


def test_a_reply_that_is_cut_off_says_so(dialect, stage, ask):
    stage.script = [dialect.says("Half", end="cut")]
    assert ask().truncated


@only("chat", "responses", "anthropic", "gemini")
def test_a_refusal_pauses(dialect, stage, ask):
    stage.script = [dialect.says(end="refusal")]
    error = failure(ask)
    assert (error.code, error.retry_after, error.billed) == ("provider_error", None, True)


MEANINGS = {
    "key": ("provider_refused_key", None, ""),
    "quota": ("provider_quota", 300, "boundline run"),
    "busy": ("provider_busy", 0, "boundline run"),
    "overflow": ("context_overflow", None, "boundline run"),
    "model": ("provider_error", None, ("boundline run --model", "ollama pull m")),
    "tools": ("tools_unsupported", None, "boundline run --worker rewrite --planner direct"),
}


@pytest.mark.parametrize(
    ("dialect", "cause"),
    [(name, cause) for name in DIALECTS for cause in MEANINGS if cause in DIALECTS[name].errors],
    indirect=["dialect"],
)
def test_an_error_is_named_after_one_try(dialect, stage, ask, cause):
    stage.script = [dialect.fails(cause)]
    error, (code, wait, next_command) = failure(ask), MEANINGS[cause]
    assert (error.code, error.retry_after, error.billed, len(stage.raw)) == (code, wait, False, 1)
    assert error.next_command.startswith(next_command)
    said = dialect.errors[cause][1]["error"]
    assert (said if isinstance(said, str) else said["message"])[:20] in str(error)


def test_a_rate_limit_says_how_long_to_wait(dialect, stage, ask):
    stage.script = [dialect.fails("rate", **{} if dialect.provider == "gemini" else {"Retry_After": 2})]
    error = failure(ask)
    assert (error.code, error.retry_after) == ("provider_busy", 2)


def test_answers_from_a_proxy(stage, ask):
    stage.script = [sends("<h1>Big</h1>", 413), sends("", 502), sends("", 307, Location=f"{stage.url}/other")]
    assert [failure(ask).code for _ in range(3)] == ["context_overflow", "provider_busy", "provider_error"]
    assert len(stage.raw) == 3


@pytest.mark.parametrize(
    "body", ["", "{}", '{"choices": []}', "<html>", "[1]", '{"error": {"message": "Oops"}}']
)
def test_a_body_that_is_no_reply(stage, ask, body):
    stage.script = [sends(body)]
    error = failure(ask)
    assert (error.code, error.retry_after, error.billed, len(stage.raw)) == ("provider_malformed", 0, True, 1)


def test_a_stream_that_is_broken_or_of_the_wrong_types(dialect, stage, ask):
    whole = dialect.events("TEXTTEXT", CALLS)
    text = json.dumps(whole)
    stage.script = [
        dialect.streams(whole[:-2]),
        sends(dialect.frame(whole[0]), Content_Length=10**6),
        dialect.streams(json.loads(text.replace('"TEXTTEXT"', "[5]").replace('"TEXT"', "[5]"))),
        dialect.streams(json.loads(text.replace('"read"', "null"))),
        dialect.streams(json.loads(re.sub(rf": ({READ}|{WRITTEN})\b", ': "x"', text))),
    ]
    assert [failure(ask).code for _ in range(5)] == ["provider_malformed"] * 5


def test_an_error_after_some_output_is_billed(dialect, stage, ask):
    stage.script = [dialect.streams([*dialect.events("Hi")[:3], {"error": OVERLOADED}])]
    error = failure(ask)
    assert (error.code, error.billed) == ("provider_busy", True)


def in_stream(dialect, error):
    """A stream that opens, and then has this error where the model's output would be."""
    opening = dialect.events("Hi")[:1] if dialect.provider in ("openai", "anthropic") else []
    if dialect is DIALECTS["responses"]:
        last = {"type": "response.failed", "response": {"status": "failed", "error": error}}
    elif dialect.provider == "gemini":  # whose codes are numbers
        last = {"error": error | {"code": 500, "status": error["code"]}}
    else:
        last = {"error": error}
    return dialect.streams([*opening, last])


@pytest.mark.parametrize("is_streamed", [True, False], ids=["stream", "status"])
def test_a_wait_that_is_named_in_words_is_heeded_and_not_billed(dialect, stage, ask, is_streamed):
    limit = {"code": "rate_limit_exceeded", "message": "Limit 30000, used 29000. Please try again in 24s."}
    stage.script = [in_stream(dialect, limit) if is_streamed else sends({"error": limit}, 429)]
    error = failure(ask)
    assert (error.code, error.retry_after, error.billed) == ("provider_busy", 24, False)


def test_a_streams_own_headers_can_name_the_wait(dialect, stage, ask):
    stage.script = [sends(dialect.frame({"error": OVERLOADED}), Retry_After=7)]
    assert failure(ask).retry_after == 7


@pytest.mark.parametrize("is_streamed", [True, False], ids=["stream", "status"])
def test_a_policy_refusal_is_neither_retried_nor_billed(dialect, stage, ask, is_streamed):
    policy = {"code": "invalid_prompt", "message": "Not allowed."}
    stage.script = [in_stream(dialect, policy) if is_streamed else sends({"error": policy}, 500)]
    error = failure(ask)
    assert (error.code, error.retry_after, error.billed) == ("provider_error", None, False)


def test_a_stream_that_keeps_coming_outlasts_the_bound_on_silence(dialect, stage, ask):
    def trickles(handler):
        sends("")(handler)
        for _ in range(6):
            handler.wfile.write(b"\n")
            time.sleep(0.05)
        handler.wfile.write("".join(map(dialect.frame, dialect.events("Hi"))).encode())

    stage.script = [trickles]
    assert ask(silence=0.28).message.content == "Hi"


@pytest.mark.parametrize(
    ("dialect", "sent"),
    [
        ("chat", {"reasoning_effort": "high"}),
        ("responses", {"reasoning": {"effort": "high"}}),
        ("anthropic", {"output_config": {"effort": "high"}}),
        ("gemini", {"generationConfig": {"thinkingConfig": {"thinkingLevel": "HIGH"}}}),
        ("ollama", {"think": "high"}),
    ],
    indirect=["dialect"],
)
def test_the_reasoning_effort_is_sent(dialect, stage, ask, sent):
    stage.script = [dialect.says("Hi")]
    ask(options=dialect.options | {"reasoning_effort": "high"})
    dialect.check_request(stage.bodies[0])
    assert sent.items() <= stage.bodies[0].items()


def test_an_address_keeps_its_query(dialect, stage, ask):
    os.environ[dialect.address_variable] += "/?api-version=2025-04-01"
    stage.script = [dialect.says("Hi")]
    ask()
    assert stage.paths == [dialect.path + ("&" if "?" in dialect.path else "?") + "api-version=2025-04-01"]


@pytest.mark.parametrize("scheme", ["socks5", "socks"])
def test_a_socks_proxy_is_used(dialect, stage, ask, scheme):
    stage.script = [dialect.says("Hi")]
    with SocksProxy(stage.server_address) as proxy:
        os.environ.update(dialect.env(proxy.address, KEY), ALL_PROXY=f"{scheme}://{proxy}")
        assert ask().message.content == "Hi"
    assert proxy.hosts == ["provider.invalid"]


def test_a_proxy_that_speaks_no_socks_is_named(dialect, ask):
    with SocksProxy(None) as proxy:
        os.environ.update(dialect.env(proxy.address, KEY), ALL_PROXY=f"socks5://{proxy}")
        error = failure(ask)
    assert (error.code, error.retry_after) == ("provider_unreachable", None)
    assert "through the proxy" in str(error)


class TestAbandonedRequests:
    @pytest.fixture
    def server(self):
        """One for each test, as a request that the client gave up on may be read after the test has ended."""
        with Stage() as server:
            yield server
            server.shutdown()

    def test_silence_is_a_timeout(self, dialect, stage, ask):
        stage.script = [lambda handler: handler.rfile.read()]  # until the client hangs up
        error = failure(ask, silence=0.05)
        assert error.code == "provider_timeout"
        assert error.next_command.endswith("silence_timeout 0.1")

    def test_heartbeats_do_not_put_off_the_deadline(self, dialect, stage, ask):
        stage.script = [dialect.says("Warm"), stalls]
        ask()
        error = failure(ask, seconds=0.2)
        assert (error.code, error.retry_after, error.billed) == ("provider_timeout", 0, True)
        assert stage.hung_up.wait(5)


def test_a_server_that_is_absent_or_hangs_up(dialect, stage, ask):
    stage.script = [lambda handler: None]
    error = failure(ask)
    assert (error.code, error.retry_after) == ("provider_unreachable", 0)
    os.environ.update(dialect.env(f"http://127.0.0.1:{(port := closed_port())}", KEY))
    error = failure(ask)
    assert (error.code, error.retry_after, f":{port}" in str(error)) == ("provider_unreachable", None, True)
    assert error.next_command == ("ollama serve" if dialect.provider == "ollama" else "boundline run")


@only("chat", "responses", "anthropic", "gemini")
def test_a_cap_above_the_models_maximum_is_lowered_for_good(dialect, stage, ask):
    stage.script = [dialect.fails("cap"), *[dialect.says("Hi")] * 3]
    for cap in (128_000, 127_000, 300):
        ask(max_tokens=cap)
    assert list(map(dialect.cap, stage.bodies)) == [128_000, 8192, 8192, 300]


@only("chat", "anthropic", "gemini")
def test_a_key_is_needed_at_the_vendors_own_address(dialect, ask, tmp_path):
    del os.environ[dialect.variable], os.environ[dialect.address_variable]
    with pytest.raises(BoundlineError, match=dialect.variable) as caught:
        asking.provider_named(dialect.provider).ready("m", tmp_path)
    assert caught.value.next_command == f"boundline models auth login {dialect.provider}"


@only("chat", "responses", "anthropic", "gemini")
def test_a_key_that_the_server_quotes_is_masked_before_its_words_are_cut(stage, ask):
    stage.script = [sends({"error": {"message": f"{'x' * 485} {KEY}"}}, 401)]
    said = str(failure(ask))
    assert "x [secret:" in said and KEY[:13] not in said


@only("responses", "ollama")
def test_a_whole_run_pauses_resumes_with_its_reasoning_and_keeps_the_key(calc, dialect, stage):
    calc.env.update(dialect.env(stage.url, KEY))
    for name, value in dialect.options.items():
        configure(calc, f'options.providers.openai.{name} = "{value}"')
    quoted = KEY if dialect.variable else ""
    stage.script = [
        dialect.fails("rate", Retry_After=0.01),
        dialect.says("Fixing", [call("read_file", path="calc.py"), EDIT]),
        sends({"error": {"message": f"{'x' * 485} {quoted}"}}, 401),
        dialect.says(calls=[FINISH]),
    ]
    paused = run_model(calc, f"--model={dialect.provider}:m", check=GREP)
    assert ending(paused) == (4, "blocked", "provider_refused_key")
    resumed = calc.boundline("run", "--json")
    assert (ending(resumed), calc.read("calc.py")) == ((0, "completed", "checked"), FIXED)
    assert stage.bodies[2] == stage.bodies[3] and SIGNATURE in json.dumps(stage.bodies[3])
    dialect.check_request(stage.bodies[3])
    assert KEY[:13] not in str([paused, resumed, events(calc), stage.raw])


# OpenAI and its likes


@only("chat")
def test_refused_parameters_are_adapted_for_good(dialect, stage, ask):
    refusals = [
        "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
        "Unsupported value: 'temperature' does not support 0.5 with this model.",
        'Unknown name "seed": Cannot find field.',
        "Unrecognized request argument supplied: stream_options",
        "Your organization must be verified to stream this model.",
    ]
    whole = sends(json.dumps({"choices": [{"message": {"content": "Hi"}}]}, indent=2))
    stage.script = [*(refuses(openai_error(400, text)) for text in refusals), whole, whole]
    for _ in range(2):
        assert ask(temperature=0.5, seed=1, max_tokens=99).message.content == "Hi"
    assert [list(body) for body in stage.bodies[5:]] == [["model", "messages", "max_completion_tokens"]] * 2
    stage.script = [refuses(openai_error(400, refusals[1]))]
    assert failure(ask, temperature=0.5).code == "provider_error"


@only("chat")
@pytest.mark.parametrize("status", [400, 404])
def test_responses_take_over_when_the_server_says_so(stage, ask, status):
    refusal = refuses(openai_error(status, "This model is only supported in v1/responses."))
    stage.script = [refusal, DIALECTS["responses"].says("Hi"), DIALECTS["responses"].says("Hi"), refusal]
    ask(answered(ask().message))
    assert stage.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    assert {"role": "assistant", "content": "Hi", "phase": "commentary"} in stage.bodies[2]["input"]
    assert failure(ask, options={"api": "chat"}).code == "provider_error"


@only("chat")
def test_a_cap_that_overfills_the_window_is_dropped(dialect, stage, ask):
    text = "The maximum context length is 4096. You requested 100 in the messages, 9000 in the completion."
    stage.script = [refuses(openai_error(400, text)), dialect.says("Hi")]
    ask(max_tokens=9000)
    assert list(map(dialect.cap, stage.bodies)) == [9000, None]


@only("chat")
def test_other_servers_reasoning_and_calls(dialect, stage, ask):
    detail, extra = {"type": "reasoning.text", "index": 0}, {"google": {"thought_signature": SIGNATURE}}
    deltas = [
        {"reasoning": "Hm", "reasoning_details": [detail | {"text": "H"}]},
        {"reasoning_details": [detail | {"text": "m", "signature": "s"}]},
        {"tool_calls": [{"index": 0, "id": "a", "function": CALLS[0], "extra_content": extra}]},
        {"tool_calls": [{"index": 0, "id": "b", "function": CALLS[1]}]},
    ]
    stream = "".join(dialect.frame({"choices": [{"delta": delta}]}) for delta in deltas)
    stage.script = [sends(f": ping\n\n{stream}data: [DONE]\n\n"), dialect.says("Hi")]
    ask(answered(ask().message))
    sent = stage.bodies[1]["messages"][2]
    assert (sent["reasoning"], sent["reasoning_details"]) == (
        "Hm",
        [detail | {"text": "Hm", "signature": "s"}],
    )
    assert [(c["id"], c.get("extra_content")) for c in sent["tool_calls"]] == [("a", extra), ("b", None)]


@only("chat")
@pytest.mark.parametrize(
    ("read", "is_cut"), [(4096, True), (3000, True), (256, True), (900, False), (21_000, False)]
)
def test_silent_truncation_is_noticed(stage, ask, read, is_cut):
    stage.script = [sends({"choices": [{"message": {"content": ""}}], "usage": {"prompt_tokens": read}})]
    messages = [Message(role="user", content="lengthy " * 20_000)]
    if is_cut:
        error = failure(ask, messages)
        assert (error.code, f"truncated the prompt: it read {read:,}" in str(error)) == (
            "context_overflow",
            True,
        )
    else:
        assert ask(messages).input_tokens == read


@only("chat")
def test_more_ways_to_say_no(dialect, stage, ask):
    llama = {"message": "request (631 tokens) exceeds the available context size (256 tokens)", "code": 400}
    stage.script = [
        sends({"error": llama | {"type": "exceed_context_size_error"}}, 400),
        dialect.fails("rate", Retry_After=email.utils.formatdate(time.time() + 3 * 86_400, usegmt=True)),
        dialect.fails("rate", Retry_After="nan"),
    ]
    overflow, days, unreadable = (failure(ask) for _ in range(3))
    assert (overflow.code, days.code, unreadable.retry_after) == ("context_overflow", "provider_quota", 0)
    assert days.retry_after == pytest.approx(3 * 86_400, abs=60)


@pytest.mark.parametrize("dialect", ["chat", "responses"], indirect=True)
def test_an_address_from_azures_portal(dialect, stage, ask):
    target = f"/openai{dialect.path.removeprefix('/v1')}?api-version=2025-04-01-preview"
    os.environ["OPENAI_BASE_URL"] = stage.url + target
    stage.script = [dialect.says("Hi")]
    ask(options={})
    assert stage.paths == [target]
    assert stage.headers[0]["api-key"] == KEY


# Anthropic


@only("anthropic")
def test_an_auth_token_stands_in_for_the_key(dialect, stage, ask):
    del os.environ["ANTHROPIC_API_KEY"]
    os.environ["ANTHROPIC_AUTH_TOKEN"] = "dummy-gateway-token"
    stage.script = [dialect.says("Hi")]
    ask()
    assert stage.headers[0]["Authorization"] == "Bearer dummy-gateway-token"


@only("anthropic")
def test_cache_marks_move_to_the_blocks_and_then_go_when_a_gateway_refuses_them(dialect, stage, ask):
    refusal = sends({"message": "cache_control: Extra inputs are not permitted"}, 400)
    stage.script = [refusal, dialect.says("Hi"), refusal, dialect.says("Hi")]
    ask()
    ask()
    assert ["cache_control" in body for body in stage.bodies] == [True, False, False, False]
    assert "cache_control" in stage.bodies[1]["messages"][-1]["content"][-1]
    assert b"cache_control" not in stage.raw[3]


@only("anthropic")
def test_thinking_stays_behind_once_its_prefix_has_changed(dialect, stage, ask):
    stage.script = [dialect.says("Hi", CALLS)] * 3
    first = answered(ask().message)
    second = [*first, *answered(ask(first).message)[len(HELLO) :]]
    second[3] = attrs.evolve(second[3], content="(dropped)")
    ask(second)
    turns = stage.bodies[2]["messages"][1::2]
    assert [turn["content"][0]["type"] for turn in turns] == ["thinking", "text"]


@only("anthropic")
def test_thinking_that_the_server_disowns_is_not_sent_again(dialect, stage, ask):
    disowned = anthropic_error(400, "invalid_request", "This block is bound to a different conversation.")
    stage.script = [dialect.says("Hi"), refuses(disowned), dialect.says("Hi"), dialect.says("Hi")]
    messages = answered(ask().message)
    ask(messages)
    ask(messages)
    assert [SIGNATURE.encode() in raw for raw in stage.raw] == [False, True, False, False]


@only("anthropic")
def test_thinking_options_and_limits(dialect, stage, ask):
    tight = "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000"
    spent = anthropic_error(429, "rate_limit", "You have reached your spend limit.")
    hi = dialect.says("Hi")
    stage.script = [hi, refuses(anthropic_error(400, "invalid_request", tight)), hi, refuses(spent)]
    ask(options={"thinking": "adaptive"})
    ask(options={"thinking_budget": 2000})
    assert [(body["thinking"]["type"], body["max_tokens"]) for body in stage.bodies[::2]] == [
        ("adaptive", 32_000),
        ("enabled", 10_000),
    ]
    assert failure(ask).code == "provider_quota"


# Gemini


@only("gemini")
def test_geminis_server_is_given_the_time_of_the_whole_reply(dialect, stage, ask):
    stage.script = [dialect.says("Hi")]
    ask(seconds=900, silence=30)
    assert stage.headers[0]["X-Server-Timeout"] == "900"


@only("gemini")
def test_an_alias_goes_to_the_version_of_the_api_that_has_it(dialect, stage, ask):
    stage.script = [dialect.says("Hi")]
    ask(model="gemini-flash-latest")
    assert stage.paths[0].startswith("/v1beta/models/gemini-flash-latest:")


@only("gemini")
def test_a_thinking_budget_overrides_the_effort(dialect, stage, ask):
    stage.script = [dialect.says("Hi")]
    ask(options={"thinking_budget": 0, "reasoning_effort": "low"})
    assert stage.bodies[0]["generationConfig"]["thinkingConfig"] == {"thinkingBudget": 0}


@only("gemini")
def test_a_malformed_function_call_is_no_reply(dialect, stage, ask):
    stage.script = [dialect.says(calls=CALLS, end="MALFORMED_FUNCTION_CALL")]
    error = failure(ask)
    assert (error.code, "MALFORMED_FUNCTION_CALL" in str(error)) == ("provider_malformed", True)


@only("gemini")
def test_only_geminis_own_ids_go_back_and_either_variable_serves(dialect, stage, ask):
    os.environ.update(GOOGLE_API_KEY=os.environ.pop("GEMINI_API_KEY"), GOOGLE_GENAI_USE_VERTEXAI="1")
    stream = json.dumps(dialect.events(calls=CALLS)).replace('"name": "read"', '"id": "own", "name": "read"')
    stage.script = [dialect.streams(json.loads(stream)), dialect.says("Hi")]
    ask(answered(ask().message))
    assert [part["functionResponse"].get("id") for part in stage.bodies[1]["contents"][2]["parts"]] == [
        "own",
        None,
    ]
    assert (stage.paths[0], stage.headers[0]["x-goog-api-key"]) == (dialect.path, KEY)


# Ollama


@only("ollama")
def test_ollamas_options(dialect, stage, ask):
    stage.script = [dialect.says("Hi")]
    ask(options={"context_window": 8192, "thinking": False})
    assert (stage.bodies[0]["options"], stage.bodies[0]["think"]) == ({"num_ctx": 8192}, False)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8", "http://127.0.0.1:8"),
        ("::1", "http://[::1]:11434"),
        ("[::1]:8", "http://[::1]:8"),
        ("https://box.invalid/ollama/", "https://box.invalid:443/ollama"),
        ("http://box.invalid:8/v1", "http://box.invalid:8"),
    ],
)
def test_ollamas_address_is_read_as_ollama_reads_it(host, url):
    with mock.patch.dict(os.environ, OLLAMA_HOST=host, clear=True):
        assert address() == url
