"""Have the installed Boundline write a workspace and a home, for every later version to open.

Run it once for each release: `python tests/released/write.py`. It writes `VERSION/files.tar.gz`, and
`VERSION/outputs.jsonl` with what the reading commands said then. A released version's folder never changes.
"""

import gzip
import json
import shutil
import subprocess
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path

PLACE = Path("/tmp/released")  # journals hold absolute paths, so these say nothing of the machine
ROOT, HOME = PLACE / "project", PLACE / "home"
ENV = {
    "PATH": "/usr/bin:/bin",
    "HOME": str(HOME),
    "LANG": "C.UTF-8",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring",
    "GIT_CONFIG_NOSYSTEM": "1",
}
MTIME = 10**9  # which is also how the checkpoint store marks a whole file

TESTS = """\
import unittest

from calc import double


class DoubleTest(unittest.TestCase):
    def test_two(self):
        self.assertEqual(double(2), 4)

    def test_five(self):
        self.assertEqual(double(5), 10)
"""
RULES = """\
version = 1

[rules.no-print]
paths = "calc.py"
forbid = 'print\\('
message = "Do not print."

[rules.frozen-data]
paths = ["data/"]
when = ["modified", "deleted"]
protect = true

[rubrics.plain]
pass_mark = 3
criteria = { short = "Is it short?", clear = { question = "Is it clear?", weight = 2 } }
"""
PLAN = """\
version = 1

[[steps]]
intent = "Mend double()"
files = ["calc.py"]
tests = ["test_calc.py"]
"""
MEND = "printf 'def double(n):\\n    print(n)\\n    return n * 2\\n' > calc.py\n"
SPOIL = "echo spoilt >> data/prices.csv; rm data/logo.bin; chmod -x tool.sh; mkdir new; echo new > new/file\n"
CALLS = [
    ("run_command", {"command": "sh tool.sh"}),
    ("create_file", {"path": "NOTES.md", "content": "double() multiplies by two.\n"}),
    ("delete_file", {"path": "old.txt"}),
    ("finish", {"summary": "Done."}),
]

#: Each command line, and the fields to record if not all of them describe stored data.
READINGS = {
    "status": (),
    "next": (),
    "session list": (),
    "inspect --session 1": (),
    "inspect 1 --session 2": (),
    "inspect --context": (),
    "diff": (),
    "diff --session 2": (),
    "checkpoint list --session 1": (),
    "evidence verify": (),
    "memory list": (),
    "allowed list": (),
    "guardian list": ("rules", "waivers"),
    "stats": (),
    "index doctor": ("problems",),
}


def boundline(*arguments, exits=(0,), stdin=""):
    command = [sys.executable, "-P", "-m", "boundline_core", *arguments, "--json"]
    done = subprocess.run(command, cwd=ROOT, env=ENV, input=stdin, capture_output=True, text=True)
    assert done.returncode in exits, f"{arguments}: exit {done.returncode}\n{done.stdout}{done.stderr}"
    return json.loads(done.stdout)


def git(*arguments):
    person = ["-c", "user.name=Operator", "-c", "user.email=operator@example.org"]
    subprocess.run(["git", *person, *arguments], cwd=ROOT, env=ENV, check=True, capture_output=True)


def commit(message):
    git("add", "--all")
    git("commit", f"--message={message}")


def recording(script):
    calls = [
        {"id": f"call-{number}", "name": name, "arguments": json.dumps(arguments)}
        for number, (name, arguments) in enumerate(script)
    ]
    samples = [{"role": "assistant", "tool_calls": [call]} for call in calls]
    replies = [{"samples": [sample], "input_tokens": 900, "output_tokens": 100} for sample in samples]
    return json.dumps({"version": 1, "replies": replies})


def set_up():
    files = {
        "calc.py": "def double(n):\n    return n + 2\n",
        "test_calc.py": TESTS,
        "data/prices.csv": "\ufeffname,price\r\ncafé,2\r\n",
        "data/logo.bin": "\0\1\2",
        "old.txt": "Nobody reads this.\n",
        "tool.sh": "echo tool\n",
        "mend.sh": MEND,
        "spoil.sh": SPOIL,
        "plan.toml": PLAN,
        "recording.json": recording(CALLS),
        ".mcp.json": '{ "mcpServers": { } }',
        ".boundline/guardians/team.toml": RULES,
        ".boundline/guidance/style.md": "Keep functions short.\n",
    }
    for name, text in files.items():
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_bytes(text.encode())
    (ROOT / "tool.sh").chmod(0o755)
    git("init", "--template=", "--initial-branch=main")
    # These two would run from Boundline's own environment, and so record where that is.
    boundline("config", "set", "--scope=global", "disable", '["guardians.bandit", "guardians.ruff"]')
    boundline("models", "auth", "login", "openai", stdin="dummy-key-for-no-service")
    boundline("init", "--check=python3 -m unittest")
    boundline("integrate", "claude", "--portable", "--yes")
    commit("Start")


def prove():
    boundline("goal", "Make double() right")
    boundline("plan", "--from=plan.toml", "--worker=command:sh mend.sh", "--attempts=1")
    findings = boundline("run", exits=[1])["findings"]
    (finding,) = (each["id"] for each in findings if each["guardian"] == "rules")
    boundline("guardian", "waive", finding, "--by=Operator", "--reason=For now", "--expires=2999-01-01")
    assert boundline("run")["proof"] == "proven"
    boundline("evidence", "export")
    commit("Mend double()")


def fail():
    boundline("run", "Tidy the data", "--worker=command:sh spoil.sh", "--attempts=1", exits=[1])
    boundline("check", exits=[1])
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "one", "cwd": str(ROOT)}
    boundline("integrate", "claude", "--hook", stdin=json.dumps(prompt))


def wait():
    boundline(
        "run", "Replace old.txt with notes", "--model=replay:recording.json", "--planner=direct", exits=[3]
    )
    boundline("approve", "--always")
    assert "old.txt" in boundline("run", exits=[3])["waiting"]["question"]
    boundline("index", "refresh")


def readings():
    for line, fields in READINGS.items():
        data = boundline(*line.split(), exits=[0, 1])
        yield {"arguments": line.split(), "data": {key: data[key] for key in fields or data}}


def pack(file):
    """The same files give the same bytes."""

    def neutral(member):
        return member.replace(mtime=MTIME, uid=0, gid=0, uname="", gname="", deep=False)

    with gzip.GzipFile("", "wb", fileobj=file, mtime=0) as zipped, tarfile.open(None, "w", zipped) as archive:
        for folder in (HOME, ROOT):
            archive.add(folder, folder.name, filter=neutral)


def main():
    target = Path(__file__).with_name(version("boundline"))
    PLACE.mkdir()  # which fails, rather than touch what is somebody else's
    try:
        HOME.mkdir()
        for part in (set_up, prove, fail, wait):
            part()
        outputs = "".join(f"{json.dumps(each)}\n" for each in readings())
        target.mkdir(exist_ok=True)
        (target / "outputs.jsonl").write_text(outputs)
        with (target / "files.tar.gz").open("wb") as file:
            pack(file)
    finally:
        shutil.rmtree(PLACE)


if __name__ == "__main__":
    main()
