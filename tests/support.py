"""What the tests share: a small project with a bug, and a scripted model on loopback."""

import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

KEY = "sk-dummy-5b1e09c3a7d24f68"
PYTEST = "python -m pytest -q"
UNITTEST = "python -m unittest"
GREP = "grep -q 'n \\* 2' calc.py"  # a check that takes no time
#: What a model's download needs of this machine's environment. No credential is among it.
HUB_ENV = {name: value for name, value in os.environ.items() if name.startswith(("HF_HUB_", "SSL_CERT_"))}

BROKEN = "def double(n):\n    return n + 2\n"
FIXED = "def double(n):\n    return n * 2\n"
TESTS = """\
import unittest

from calc import double


class DoubleTest(unittest.TestCase):
    def test_two(self):
        self.assertEqual(double(2), 4)

    def test_five(self):
        self.assertEqual(double(5), 10)
"""
CALC = {"calc.py": BROKEN, "test_calc.py": TESTS}
FAILING = "test_calc.DoubleTest.test_five"


def writes(files):
    """Python that writes these files, and deletes those whose content is None."""
    return f"""
import pathlib
for name, text in {files!r}.items():
    path = pathlib.Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink() if text is None else path.write_text(text)
"""


FIX = writes({"calc.py": FIXED})


def run(project, python, *flags, check=UNITTEST, attempts=1):
    """Take a goal through `run`, with this Python as the worker."""
    flags = [
        project.worker(python),
        f"--attempts={attempts}",
        *([f"--check={check}"] if check else []),
        *flags,
    ]
    return project.boundline("run", "Make double() right", *flags, "--json")


def user_settings(project):
    """The file of the user's own settings, which is created if need be."""
    file = project.home / ".config/boundline/config.toml"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch()
    return file


def configure(project, line):
    """Add a line to the user's own settings."""
    file = user_settings(project)
    lines = file.read_text().splitlines()
    file.write_text("\n".join(dict.fromkeys([*lines, line])) + "\n")


def ending(result):
    return result.exit_code, result.json.get("state"), result.json.get("proof") or result.json.get("reason")


def without_evidence(paths):
    """The paths other than those of the evidence bundle, which every completed run writes."""
    return [path for path in paths if not path.startswith("docs/evidence/")]


def messages(result):
    return " ".join(finding["message"] for finding in result.json["findings"])


def events(project, kind=None):
    """The current session's events, as they are on disk."""
    session = max(project.root.glob(".boundline/traces/[0-9]*"))
    found = [json.loads(file.read_bytes()) for file in sorted(session.glob("[0-9]*.json"))]
    return [event for event in found if kind in (None, event["kind"])]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def call(tool, **arguments):
    return {"name": tool, "arguments": json.dumps(arguments)}


FINISH = call("finish", summary="Done.")
EDIT = call("edit_file", path="calc.py", old="n + 2", new="n * 2")


class ScriptedModel(ThreadingHTTPServer):
    """Answers Chat Completions from a list, in order.

    A reply is text, a tool call, a list of tool calls, or a function that is given the handler.
    Models that are asked side by side each have a list of their own in `scripts`, whose last reply repeats.
    """

    daemon_threads = True
    request_queue_size = 32

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.scripts, self.requests, self.bodies = [], {}, [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def said(self, number):
        """All the text in one request."""
        return "\n".join(message["content"] or "" for message in self.requests[number]["messages"])

    def asked(self, name):
        """All the text in each request to one model."""
        return [self.said(n) for n, request in enumerate(self.requests) if request["model"] == name]

    def last_said(self, number):
        return self.requests[number]["messages"][-1]["content"]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.asked = json.loads(body)
        self.server.bodies.append(body)
        self.server.requests.append(self.asked)
        own = self.server.scripts.get(self.asked.get("model"))
        replies = own or self.server.replies or [lambda _: self.send(400, {"error": "no script"})]
        reply = own[0] if own and len(own) == 1 else replies.pop(0)
        if callable(reply):
            reply(self)
        else:
            self.answer(reply)

    def answer(self, reply, finish_reason="stop", **fields):
        message = {"role": "assistant", "content": reply if isinstance(reply, str) else None, **fields}
        if not isinstance(reply, str):
            calls = enumerate(reply if isinstance(reply, list) else [reply])
            prefix = f"call{len(self.server.requests)}"
            message["tool_calls"] = [
                {"id": f"{prefix}-{n}", "type": "function", "function": f} for n, f in calls
            ]
        choice = {"index": 0, "message": message, "finish_reason": finish_reason}
        self.send(200, {"choices": [choice], "usage": {"prompt_tokens": 900, "completion_tokens": 100}})

    def send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def run_model(project, *flags, check=UNITTEST, attempts=1):
    flags = [
        "--model=openai:scripted",
        "--planner=direct",
        f"--check={check}",
        f"--attempts={attempts}",
        *flags,
    ]
    return project.boundline("run", "Make double() right", *flags, "--json")


def snapshot(root):
    """Every file, link and folder outside `.git`, `.boundline` and caches, with its mode and content."""
    found = {}
    for folder, inner, names in os.walk(root):
        inner[:] = [name for name in inner if name not in (".git", ".boundline", "__pycache__")]
        for path in (Path(folder, name) for name in inner + names):
            content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
            found[str(path.relative_to(root))] = path.lstat().st_mode, content
    return found


def error(result):
    return result.exit_code, result.json["error"]["code"]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def answers(project, model, *replies, flags=("--shadow=off",), check=GREP):
    """What the model is told about each call in these replies."""
    model.replies = [*replies, call("give_up", reason="Only looking.")]
    configure(project, "options.guardians.breaker.repeats = 50")
    assert ending(run_model(project, *flags, check=check)) == (1, "failed", "worker_gave_up")
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]


def in_checkout(project):
    """The folder where the current session works."""
    return Path(project.boundline("status", "--json").json["checkout"] or project.root)
