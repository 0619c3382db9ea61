"""A scripted adapter, and a Spec Kit project with stand-ins for its scripts."""

import json
import shlex
import sys

import tomlkit
from support import GREP

CONFIG = ".boundline/config.toml"
_PROGRAM = """
import json, os, pathlib, sys, time

home, verb = pathlib.Path(__file__).parent, sys.argv[-1]
request = {} if verb == "describe" else json.load(sys.stdin)
with (home / "calls").open("a") as log:
    print(json.dumps([verb, request]), file=log)

def write(path, text):
    pathlib.Path(path).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(path).write_text(text)

def context():
    return json.loads(pathlib.Path(request["context_artifacts"][0]).read_text())

def plan(*steps):
    write(context()["plan_file"], json.dumps({"version": 1, "steps": steps}))
    data["produced_artifacts"].append(context()["plan_file"])

def lease(op, **more):
    line = int(os.environ["BOUNDLINE_LEASE"])
    os.write(line, json.dumps({"op": op, **more}).encode() + b"\\n")
    reply = json.loads(open(line, closefd=False).readline())
    with (home / "calls").open("a") as log:
        print(json.dumps(["lease", [op, reply]]), file=log)
    return reply.get("data") or reply["error"]

script = json.loads((home / "script").read_text())
transport = dict(transport="stdio", encoding="json", request_channel="stdin", response_channel="stdout")
data = {
    "describe": dict(
        protocol_line="framework-adapter-v1", adapter_id="acme", adapter_version="1.0.0",
        supported_boundline_range=">=0.66.0,<0.67.0", supported_transports=[transport],
        declared_stage_overrides=["run"], declared_hook_subscriptions=["stage_completed", "stage_failed"],
        required_config_fields=[],
    ) | script["manifest"],
    "preflight": dict(status="ready", normalized_config_values=[], warnings=[], missing_fields=[]),
    "execute-stage": dict(status="succeeded", summary="Done.", produced_artifacts=[]),
    "finish": dict(status="succeeded", summary="Archived."),
    "emit-hook": dict(status="delivered", summary="Heard."),
}[verb]
exec(script.get(request["stage_key"] if verb == "execute-stage" else verb.replace("emit-", ""), ""))
print(json.dumps({"success": True, "data": data}, indent=1))
"""


def write_config(project, check=GREP, **tables):
    project.write({CONFIG: tomlkit.dumps({"version": 1, "checks": [check], **tables})})


class Scripted:
    """Python for `describe`, `preflight`, `plan`, `run`, `finish` or `hook` may change `data`, or do more."""

    def __init__(self, project):
        self._project, self._folder = project, project.home / "the adapter"
        self._folder.mkdir()
        (self._folder / "adapter.py").write_text(_PROGRAM)
        self.command = shlex.join([sys.executable, "-SE", str(self._folder / "adapter.py")])
        self._script = {"manifest": {}}
        self.does()

    def does(self, **python):
        self._script |= python
        (self._folder / "script").write_text(json.dumps(self._script))
        return self

    def declares(self, *stages, leased=False, **manifest):
        lists = {"declared_stage_overrides": stages, "leased_stages": stages if leased else []}
        return self.does(manifest=lists | manifest)

    def add(self, *flags, **options):
        """Go through `adapter add`, and forget the calls that it makes if it succeeds."""
        if not (self._project.root / CONFIG).exists():
            write_config(self._project)
        words = ["adapter", "add", "custom", "--command", self.command, *flags, "--json"]
        added = self._project.boundline(*words, **options)
        if added.exit_code == 0:
            (self._folder / "calls").unlink()
        return added

    def select(self, check=GREP, **settings):
        """Write what `adapter add` would."""
        write_config(self._project, check, adapter={"name": "acme", "command": self.command, **settings})
        return self

    def calls(self, verb=None):
        """The verbs so far, or the requests of one."""
        file = self._folder / "calls"
        calls = [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []
        return [request for each, request in calls if each == verb] if verb else [each for each, _ in calls]


def field(key, kind="string", **more):
    texts = {"display_label": key.title(), "prompt_text": f"Which {key}?", "help_text": f"The {key} to use."}
    usual = {"required": True, "secret": False, "non_interactive_policy": "fail"}
    return {"field_key": key, "value_kind": kind, **texts, **usual, **more}


def owner(result, stage):
    found = next(each for each in result.json["owners"] if each["stage"] == stage)
    return found["source"], found["reason"], found["claim"]


FEATURE = "specs/001-double"
TASKS = f"{FEATURE}/tasks.md"
_ACTIVE = 'dir="$PWD/$SPECIFY_FEATURE_DIRECTORY"; test "$SPECIFY_FEATURE_NO_PERSIST" = 1 || exit 1\n'
SPEC_KIT = {
    ".specify/.gitignore": "feature.json\n",
    ".specify/memory/constitution.md": "# [PROJECT_NAME] Constitution\n",
    ".specify/templates/spec-template.md": "# Feature Specification: [FEATURE NAME]\n\nSay what is wanted.\n",
    ".specify/templates/plan-template.md": "# Implementation Plan: [FEATURE]\n\nSay how.\n",
    ".specify/templates/tasks-template.md": "# Tasks: [FEATURE NAME]\n\n- [ ] T001 A sample task\n",
    ".specify/scripts/bash/create-new-feature.sh": """
dir=specs/00$(($(ls specs | wc -l) + 1))-double
mkdir -p $dir; cp .specify/templates/spec-template.md $dir/spec.md
echo '{"feature_directory": "'$dir'"}' > .specify/feature.json
echo '{"SPEC_FILE": "'"$PWD/$dir"'/spec.md"}'
""",
    ".specify/scripts/bash/setup-plan.sh": _ACTIVE
    + 'cp .specify/templates/plan-template.md "$dir/plan.md"; echo {}',
    ".specify/scripts/bash/setup-tasks.sh": (
        _ACTIVE + 'echo "{\\"TASKS_TEMPLATE\\": \\"$PWD/.specify/templates/tasks-template.md\\"}"'
    ),
}
DOCUMENTS = {
    f"{FEATURE}/spec.md": "# Feature Specification: Doubling\n\n- **FR-001**: Return twice the number.\n",
    f"{FEATURE}/plan.md": "# Implementation Plan: Doubling\n\nMultiply, and do not add.\n",
    TASKS: """\
# Tasks: Doubling

## Phase 1: Setup
- [x] T001 Create calc.py
- [ ] T002 [P] Write notes.txt

## Phase 2: User Story 1
- [ ] T003 [US1] Fix double() in calc.py
""",
}
POINTER = {".specify/feature.json": json.dumps({"feature_directory": FEATURE})}
