"""Each provider's wire format, spoken by a loopback server and checked by the SDK's own types."""

import collections.abc
import contextlib
import functools
import importlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pydantic

SIGNATURE = "c2lnbmVk+/+/IHJlYXNvbmluZw=="
READ, CACHED, STORED, WRITTEN, THOUGHT = 900, 600, 200, 100, 40


class Stage(ThreadingHTTPServer):
    """Plays a list of functions that are given the handler, one for each request."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.hung_up = f"http://127.0.0.1:{self.server_port}", threading.Event()
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def reset(self):
        self.script, self.raw, self.headers, self.paths = [], [], [], []
        self.hung_up.clear()

    @property
    def bodies(self):
        return [json.loads(raw.decode()) for raw in self.raw]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        stage = self.server
        stage.raw.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        stage.headers.append(self.headers)
        stage.paths.append(self.path)
        with contextlib.suppress(ConnectionError):
            (stage.script.pop(0) if stage.script else sends("no script", 400))(self)

    do_GET = do_POST


def sends(body, status=200, **headers):
    def send(handler):
        handler.send_response(status)
        for name, value in headers.items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    return send


def stalls(handler):
    sends("")(handler)
    with contextlib.suppress(OSError):
        for _ in range(600):
            handler.wfile.write(b"\n")
            time.sleep(0.02)
        return
    handler.server.hung_up.set()


@functools.cache
def _adapter(kind):
    module, _, name = kind.rpartition(".")
    return pydantic.TypeAdapter(getattr(importlib.import_module(module), name))


def conform(data, kind):
    """Fail unless the SDK's type accepts `data`. Its iterables are checked only as they are read."""

    def read(value):
        if isinstance(value, dict | list | collections.abc.Iterator):
            for item in value.values() if isinstance(value, dict) else value:
                read(item)

    read(_adapter(kind).validate_python(data))


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


class Dialect:
    """`events` are a whole reply, which reasons first. `errors` are a status and a body, by cause."""

    options, key_header, suffix, cache = {}, None, "", (CACHED, STORED)

    def env(self, url, key):
        return {self.address_variable: url + self.suffix} | ({self.variable: key} if self.variable else {})

    def says(self, *arguments, **more):
        return self.streams(self.events(*arguments, **more))

    def streams(self, events):
        return sends("".join(map(self.frame, events)), Content_Type="text/event-stream")

    def frame(self, event):
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event, ensure_ascii=False)}\r\n\r\n"

    def fails(self, cause, **headers):
        status, body = self.errors[cause]
        return sends(body, status, **headers)


def openai_error(status, message, code=None, param=None, type="invalid_request_error"):
    return status, {"error": {"message": message, "type": type, "param": param, "code": code}}


class Chat(Dialect):
    provider, variable, address_variable = "openai", "OPENAI_API_KEY", "OPENAI_BASE_URL"
    suffix, path, key_header, history = "/v1", "/v1/chat/completions", "Authorization", "messages"
    errors = {  # noqa: RUF012
        "key": openai_error(401, "Incorrect API key provided.", "invalid_api_key"),
        "quota": openai_error(429, "You exceeded your current quota.", "insufficient_quota"),
        "rate": openai_error(429, "Rate limit reached on requests per min (RPM).", "rate_limit_exceeded"),
        "busy": openai_error(503, "The engine is currently overloaded.", type="server_error"),
        "overflow": openai_error(400, "Your input exceeds the context window.", "context_length_exceeded"),
        "model": openai_error(404, "The model `m` does not exist.", "model_not_found"),
        "tools": openai_error(400, "registry.ollama.ai/library/m:latest does not support tools"),
        "cap": openai_error(
            400, "max_tokens is too large: 128000. This model supports at most 8192 completion tokens."
        ),
    }

    def events(self, text="", calls=(), end="stop"):
        deltas = [{"role": "assistant", "content": None}]
        deltas += [{"reasoning_content": half} for half in halves(SIGNATURE)]
        deltas += [{"content": half} for half in halves(text)]
        for n, call in enumerate(calls):
            head = {"index": n, "id": f"id{n}", "type": "function", "function": {"name": call["name"]}}
            rest = ({"index": n, "function": {"arguments": half}} for half in halves(call["arguments"]))
            deltas += [{"tool_calls": [piece]} for piece in (head, *rest)]
        reason = {"stop": "tool_calls" if calls else "stop", "cut": "length", "refusal": "content_filter"}[
            end
        ]
        usage = {"prompt_tokens": READ, "completion_tokens": WRITTEN, "total_tokens": READ + WRITTEN}
        usage["prompt_tokens_details"] = {"cached_tokens": CACHED, "cache_write_tokens": STORED}
        chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
        chunks += [{"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}]
        head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
        return [head | chunk for chunk in (*chunks, {"choices": [], "usage": usage})]

    def check_event(self, event):
        conform(event, "openai.types.chat.ChatCompletionChunk")

    def check_request(self, body):
        conform(body, "openai.types.chat.completion_create_params.CompletionCreateParamsStreaming")
        assert body["stream_options"] == {"include_usage": True}
        for message in body["messages"]:
            assert message["content"] or message.get("tool_calls") or message["role"] == "tool"
            assert all(json.loads(call["function"]["arguments"]) for call in message.get("tool_calls", ()))

    def cap(self, body):
        return body.get("max_tokens")


class Responses(Chat):
    options, path, history = {"api": "responses"}, "/v1/responses", "input"

    def events(self, text="", calls=(), end="stop"):
        part = {"type": "output_text", "text": text, "annotations": []}
        message = {"type": "message", "id": "msg", "role": "assistant", "status": "completed"}
        message["content"] = [{"type": "refusal", "refusal": "No."} if end == "refusal" else part]
        output = [
            {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": SIGNATURE},
            message | {"phase": "commentary"},
            *({"type": "function_call", "call_id": f"id{n}", **call} for n, call in enumerate(calls)),
        ]
        usage = {"input_tokens": READ, "output_tokens": WRITTEN, "total_tokens": READ + WRITTEN}
        usage["input_tokens_details"] = {"cached_tokens": CACHED, "cache_write_tokens": STORED}
        usage["output_tokens_details"] = {"reasoning_tokens": THOUGHT}
        begun = {"id": "r", "object": "response", "created_at": 1, "model": "m", "status": "in_progress"}
        begun |= {"output": [], "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        status = "incomplete" if end == "cut" else "completed"
        final = begun | {"status": status, "output": output, "usage": usage}
        final["incomplete_details"] = {"reason": "max_output_tokens"} if end == "cut" else None
        events = [
            {"type": "response.created", "response": begun},
            *(
                {"type": "response.output_item.done", "output_index": n, "item": i}
                for n, i in enumerate(output)
            ),
            {"type": f"response.{status}", "response": final},
        ]
        return [event | {"sequence_number": n} for n, event in enumerate(events)]

    def check_event(self, event):
        name = event["type"].title().replace(".", "").replace("_", "")
        conform(event, f"openai.types.responses.{name}Event")

    def check_request(self, body):
        conform(body, "openai.types.responses.response_create_params.ResponseCreateParamsStreaming")
        assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])
        for item, following in zip(body["input"], [*body["input"][1:], {}], strict=True):
            assert item.get("type") != "reasoning" or following.get("role") != "user"

    def cap(self, body):
        return body.get("max_output_tokens")


def anthropic_error(status, type, message):
    return status, {
        "type": "error",
        "error": {"type": f"{type}_error", "message": message},
        "request_id": "r",
    }


class Anthropic(Dialect):
    provider, variable, address_variable = "anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"
    path, key_header, history = "/v1/messages", "Authorization", "messages"
    errors = {  # noqa: RUF012
        "key": anthropic_error(401, "authentication", "invalid x-api-key"),
        "quota": anthropic_error(400, "invalid_request", "Your credit balance is too low."),
        "rate": anthropic_error(429, "rate_limit", "This request would exceed your rate limit."),
        "busy": anthropic_error(529, "overloaded", "Overloaded"),
        "overflow": anthropic_error(400, "invalid_request", "prompt is too long: 200251 tokens > 200000"),
        "model": anthropic_error(404, "not_found", "model: m"),
        "cap": anthropic_error(
            400, "invalid_request", "max_tokens: 128000 > 8192, which is the maximum allowed for m"
        ),
    }

    def events(self, text="", calls=(), end="stop"):
        thoughts = [{"type": "thinking_delta", "thinking": "Hm."}]
        thoughts += [{"type": "signature_delta", "signature": SIGNATURE}]
        blocks = [
            ({"type": "thinking", "thinking": "", "signature": ""}, thoughts),
            ({"type": "text", "text": ""}, [{"type": "text_delta", "text": half} for half in halves(text)]),
        ]
        for n, call in enumerate(calls):
            deltas = [
                {"type": "input_json_delta", "partial_json": half} for half in halves(call["arguments"])
            ]
            blocks.append(({"type": "tool_use", "id": f"id{n}", "name": call["name"], "input": {}}, deltas))
        usage = {"input_tokens": READ - CACHED - STORED, "output_tokens": 1}
        usage |= {"cache_read_input_tokens": CACHED, "cache_creation_input_tokens": STORED}
        message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
        events = [{"type": "message_start", "message": message | {"usage": usage}}, {"type": "ping"}]
        for index, (block, deltas) in enumerate(blocks):
            events += [{"type": "content_block_start", "index": index, "content_block": block}]
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events += [{"type": "content_block_stop", "index": index}]
        reason = {"stop": "tool_use" if calls else "end_turn", "cut": "max_tokens", "refusal": "refusal"}[end]
        usage = {"output_tokens": WRITTEN, "input_tokens": None}
        last = {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        return [*events, last, {"type": "message_stop"}]

    def check_event(self, event):
        if event["type"] != "ping":
            conform(event, "anthropic.types.RawMessageStreamEvent")

    def check_request(self, body):
        conform(body, "anthropic.types.message_create_params.MessageCreateParamsStreaming")
        assert "temperature" not in body and body["cache_control"] == {"type": "ephemeral"}
        for number, message in enumerate(body["messages"]):
            assert message["role"] == ("user", "assistant")[number % 2]
            assert message["content"] and all(block.get("text", "-").strip() for block in message["content"])

    def cap(self, body):
        return body["max_tokens"]


def google_error(code, status, message, **details):
    details = [{"@type": f"type.googleapis.com/google.rpc.{kind}", **each} for kind, each in details.items()]
    return code, {"error": {"code": code, "message": message, "status": status, "details": details}}


def google_limit(period):
    return google_error(
        429,
        "RESOURCE_EXHAUSTED",
        "You exceeded your current quota, please check your plan and billing details.",
        QuotaFailure={"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel"}]},
        RetryInfo={"retryDelay": "2s"},
    )


class Gemini(Dialect):
    provider, variable, address_variable = "gemini", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"
    path, key_header = "/v1/models/m:streamGenerateContent?alt=sse", "x-goog-api-key"
    history, cache = "contents", (CACHED, 0)
    errors = {  # noqa: RUF012
        "key": google_error(
            400, "INVALID_ARGUMENT", "API key not valid.", ErrorInfo={"reason": "API_KEY_INVALID"}
        ),
        "quota": google_limit("Day"),
        "rate": google_limit("Minute"),
        "busy": google_error(503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
        "overflow": google_error(
            400, "INVALID_ARGUMENT", "The input token count (9) exceeds the maximum (8)."
        ),
        "model": google_error(404, "NOT_FOUND", "models/m is not found for API version v1."),
        "tools": google_error(400, "INVALID_ARGUMENT", "Function calling is not enabled for models/m"),
        "cap": google_error(
            400,
            "INVALID_ARGUMENT",
            "A maxOutputTokens value of 128000, but the range is from 1 (inclusive) to 8193 (exclusive).",
        ),
    }

    def events(self, text="", calls=(), end="stop"):
        parts = [{"text": "Hm.", "thought": True}, *({"text": half} for half in halves(text))]
        last = [{"functionCall": {"name": c["name"], "args": json.loads(c["arguments"])}} for c in calls]
        first, *rest = last or [{"text": ""}]
        parts += [first | {"thoughtSignature": SIGNATURE}, *rest]
        chunks = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts]
        reason = {"stop": "STOP", "cut": "MAX_TOKENS", "refusal": "SAFETY"}.get(end, end)
        usage = {"promptTokenCount": READ, "cachedContentTokenCount": CACHED}
        usage |= {"candidatesTokenCount": WRITTEN - THOUGHT, "thoughtsTokenCount": THOUGHT}
        return [*chunks, {"candidates": [{"finishReason": reason}], "usageMetadata": usage}]

    def check_event(self, event):
        conform(event, "google.genai.types.GenerateContentResponse")

    def check_request(self, body):
        assert body.keys() <= {"contents", "systemInstruction", "tools", "generationConfig"}
        conform(body["generationConfig"], "google.genai.types.GenerationConfig")
        for tool in body.get("tools", ()):
            conform(tool, "google.genai.types.Tool")
        asked = []
        for content in body["contents"]:
            conform(content, "google.genai.types.Content")
            parts = content["parts"]
            assert any(part.get("text", "-") for part in parts)
            assert [part["functionResponse"]["name"] for part in parts if "functionResponse" in part] == asked
            calls = [part for part in parts if "functionCall" in part]
            assert all("thoughtSignature" in part for part in calls[:1])
            asked = [part["functionCall"]["name"] for part in calls]

    def cap(self, body):
        return body["generationConfig"].get("maxOutputTokens")


class Ollama(Dialect):
    """No SDK vouches for these shapes. `nox -s ollama` meets the server itself."""

    provider, variable, address_variable = "ollama", None, "OLLAMA_HOST"
    path, history, cache = "/api/chat", "messages", (0, 0)
    errors = {  # noqa: RUF012
        "key": (401, {"error": "unauthorized"}),
        "rate": (429, {"error": "too many requests"}),
        "busy": (503, {"error": "server busy, please try again.  maximum pending requests exceeded"}),
        "overflow": (400, {"error": "the input length exceeds the context length"}),
        "model": (404, {"error": "model 'm' not found"}),
        "tools": (400, {"error": "registry.ollama.ai/library/m:latest does not support tools"}),
    }

    def frame(self, event):
        return json.dumps(event, ensure_ascii=False) + "\n"

    def events(self, text="", calls=(), end="stop"):
        pieces = [{"thinking": half} for half in halves(SIGNATURE)] + [{"content": h} for h in halves(text)]
        pieces += [
            {"tool_calls": [{"function": c | {"arguments": json.loads(c["arguments"])}}]} for c in calls
        ]
        events = [
            {"message": {"role": "assistant", "content": ""} | piece, "done": False} for piece in pieces
        ]
        last = {"done": True, "done_reason": "length" if end == "cut" else "stop"}
        return [*events, last | {"prompt_eval_count": READ, "eval_count": WRITTEN}]

    def check_event(self, event):
        pass

    def check_request(self, body):
        assert (body["truncate"], body["shift"], body["options"]["num_ctx"]) == (False, False, 32_768)
        for message in body["messages"]:
            assert all(type(call["function"]["arguments"]) is dict for call in message.get("tool_calls", ()))

    def cap(self, body):
        return body["options"].get("num_predict")


DIALECTS = {
    "chat": Chat(),
    "responses": Responses(),
    "anthropic": Anthropic(),
    "gemini": Gemini(),
    "ollama": Ollama(),
}
