"""The published schemas are whole, and say what the code does."""

import json
import tomllib
import typing

import attrs
import click
import pytest
import schemas
from jsonschema import Draft202012Validator
from support import FIX, GREP, run

from boundline_core import api
from boundline_core.cli import cli
from boundline_core.records import settings
from boundline_core.records.status import Status
from boundline_core.runtime.reply_cache import ReplyCache
from boundline_plugins._shared.guardians.rule_files import Rule
from boundline_plugins._shared.sessions.review_events import ReviewFinding
from boundline_plugins.commands.integrate import receipts, turns
from boundline_plugins.context.memory.store import Learning
from boundline_plugins.review.judge.rubrics import Rubric
from boundline_plugins.services.evidence.receipt import Receipt
from boundline_plugins.stages.canon.records import Record

ROOT = schemas.FOLDER.parent.parent
FILES = sorted(file.name.removesuffix(".schema.json") for file in schemas.FOLDER.iterdir())
ERROR = {"error": {"code": "usage", "message": "No.", "next_command": "boundline --help"}}

#: A record, its schema, the properties that lead to it there, and the keys that only one of the two has.
RECORDS = [
    (api.Settings, "config", (), {"version", "locked"}),
    (settings.Workflows, "workflows", (), {"version"}),
    (api.Plan, "plan", (), {"version"}),
    (Rule, "rules#rule", (), {"name", "file"}),
    (Rubric, "rules#rubric", (), set()),
    (Status, "stored#session", (), {"version", "checksum"}),
    (api.Event, "stored#event", (), {"version", "stored", "previous", "hash", "checksum", "in_trial"}),
    (api.Finding, "common#finding", (), set()),
    (api.Owner, "common#owner", (), set()),
    (api.Reply, "stored#reply", (), set()),
    (
        ReviewFinding,
        "common#review-finding",
        (),
        {"detail", "command", "rule", "key", "always", "pause", "guardian", "waiver", "accepted_by"},
    ),
    (Receipt, "stored#receipt", (), {"version", "checksum"}),
    (Learning, "stored#learnings", ("learnings",), set()),
    (Record, "stored#canon-note", (), set()),
    (turns.Turn, "stored#turn", ("data",), set()),
    (receipts.Receipt, "stored#integration", ("data",), set()),
]


def parts_of(schema):
    yield schema
    for part in schema.values() if isinstance(schema, dict) else schema:
        if isinstance(part, dict | list):
            yield from parts_of(part)


@pytest.mark.parametrize("file", FILES)
def test_a_schema_is_valid_and_allows_later_fields(file):
    schema = schemas.published(file)
    Draft202012Validator.check_schema(schema)
    for part in (part for part in parts_of(schema) if isinstance(part, dict)):
        assert part.get("additionalProperties") is not False
    for name in (file, *(f"{file}#{definition}" for definition in schema.get("$defs", ()))):
        for part in (part for part in parts_of(schemas.strict(name)) if isinstance(part, dict)):
            if isinstance(part.get("required"), list):  # otherwise it is a property of that name
                assert set(part["required"]) <= set(part.get("properties", ()))


def commands_under(group, context, words=()):
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands_under(command, context, (*words, name))
        else:
            yield (*words, name)


def test_every_command_has_a_schema_and_every_schema_a_command(own_home):
    commands = list(commands_under(cli, click.Context(cli)))
    names = ["-".join(words) for words in commands]
    assert {*names, "error", "answered-risks"} == set(schemas.published("output")["$defs"])
    assert [schemas.command_in(["--workspace", "run", *words, "--json"]) for words in commands] == names


def fields_in(schema):
    """The properties of the object that a schema describes, or holds some of."""
    if "properties" in schema:
        return schema["properties"]
    inner = [schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", ())]
    return next(filter(None, map(fields_in, filter(None, inner))), {})


def records_in(kind):
    if attrs.has(kind):
        yield kind
    elif typing.get_origin(kind) is not typing.Literal:
        for argument in typing.get_args(kind):
            yield from records_in(argument)


def differences(record, fields, *, deep):
    kinds = {name: kind for name, kind in record.__annotations__.items() if name != "shorthand"}
    yield from kinds.keys() ^ fields.keys()
    for name in kinds.keys() & fields.keys() if deep else ():
        for inner in records_in(kinds[name]):
            yield from (f"{name}.{key}" for key in differences(inner, fields_in(fields[name]), deep=True))


@pytest.mark.parametrize(("record", "name", "way", "apart"), RECORDS, ids=[row[1] for row in RECORDS])
def test_a_record_and_its_schema_have_the_same_keys(record, name, way, apart):
    fields = fields_in(schemas.strict(name))
    for key in way:
        fields = fields_in(fields[key])
    assert set(differences(record, fields, deep=record is not Rule)) == apart  # its values are compiled


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("boundline_core/configuration/templates/config.toml", "config"),
        ("boundline_core/configuration/templates/workflows.toml", "workflows"),
        ("boundline_plugins/review/judge/rubrics.toml", "rules"),
        ("boundline_plugins/commands/demo/recording.json", "stored#recording"),
    ],
)
def test_the_files_that_ship_fit(path, name):
    text = (ROOT / path).read_text()
    schemas.validate(name, tomllib.loads(text) if path.endswith(".toml") else json.loads(text))


def test_a_kept_reply_fits(own_home, tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    ReplyCache(tmp_path).put("It answered.", {"key": "review#1", "request": "0" * 64})
    assert schemas.validate_stored(tmp_path, {"**/replies/*.json": "stored#kept-reply"})


@pytest.mark.parametrize(
    ("arguments", "data"),
    [
        (["next"], {"state": None, "next_command": "boundline init"}),
        (["next"], {"state": None, "next_command": "boundline init", "why": "", "more": 1}),
        (["next"], {"state": "lost", "next_command": "boundline init", "why": ""}),
        (["allowed", "list"], {"allowed": [{"id": "", "kind": "always", "text": "", "more": 1}]}),
        (["allowed", "list"], {"allowed": [{"id": "", "kind": "always"}]}),
        (["inspect"], {}),
        (["theirs"], {"error": {**ERROR["error"], "more": 1}}),
    ],
)
def test_the_tests_are_strict(arguments, data):
    schemas.validate_output(arguments, ERROR)
    with pytest.raises(AssertionError, match="does not fit"):
        schemas.validate_output(arguments, data)


def test_a_plain_validator_follows_the_references_and_allows_later_fields(calc):
    validator = schemas.plain_validator("output.schema.json#/$defs/run")
    data = run(calc, FIX, check=GREP).json
    assert validator.is_valid({**data, "later": 1, "steps": [{**data["steps"][0], "later": 1}]})
    assert not validator.is_valid({**data, "steps": [{}]})


READ = {"effect": "read", "key": "run.1#1", "request": "0" * 64, "result": "text"}


@pytest.mark.parametrize(
    ("source", "kind", "data", "fits"),
    [
        ("core", "stage.started", {"stage": "run"}, True),
        ("core", "stage.started", {"stage": "run", "later": 1}, True),
        ("core", "stage.started", {"stage": 1}, False),
        ("core", "stage.started", {}, False),
        ("core", "later.kind", {"stage": 1}, True),
        ("guardians.theirs", "stage.started", {}, True),
        ("core", "effect.finished", READ, True),
        ("core", "effect.finished", {**READ, "variant": "read", "path": "a.py"}, True),
        ("core", "effect.finished", {**READ, "variant": "command"}, False),
        ("core", "effect.finished", {**READ, "variant": "later"}, True),
        ("core", "effect.finished", {"variant": "later"}, False),
        ("core", "effect.started", READ, False),
        ("services.bridge", "kept", {"paths": ["a.md"]}, True),
        ("services.bridge", "kept", {"paths": "a.md"}, False),
        ("guardians.theirs", "kept", {"paths": "a.md"}, True),
    ],
)
def test_an_events_source_kind_and_variant_choose_its_definition(source, kind, data, fits):
    event = {"seq": 1, "time": "", "source": source, "kind": kind, "summary": "", "data": data}
    assert schemas.plain_validator("events.schema.json").is_valid(event) == fits


def test_every_class_of_event_in_the_api_has_a_definition():
    exported = [getattr(api, name) for name in api.__all__]
    with_kind = [cls for cls in exported if getattr(cls, "_signature", None) and cls._signature.kind]
    titles = {each.get("title") for each in schemas.published("events")["$defs"].values()}
    assert {cls.__name__ for cls in with_kind} <= titles


@pytest.mark.parametrize("data", [{"stage": "run", "undeclared": 1}, {"stage": None}])
def test_the_tests_of_events_are_strict(data):
    event = api.StageStarted(seq=1, time="", source="core", kind="stage.started", summary="", data=data)
    with pytest.raises(AssertionError, match="does not fit"):
        schemas.validate_event(event)


def test_the_outputs_that_few_other_tests_read_fit(calc):
    assert run(calc, "pass", check="true").exit_code == 3
    for line in (
        *("reject", "session abandon", "session resume 1", "checkpoint restore 1.1 --yes", "goal Another"),
        *(
            "session prune --all",
            "session prune --all --yes",
            "allowed revoke --all",
            "config unset attempts",
        ),
        *("guardian new mine", "adapter new ours"),
    ):
        data = calc.boundline(*line.split(), "--json").json
        assert "error" not in data, line
        schemas.validate_output(line.split(), data)


def test_the_page_names_every_stored_format():
    page = (ROOT / "docs/formats.md").read_text()
    names = {name.rpartition("#")[2] for name in (*schemas.IN_WORKSPACE.values(), *schemas.IN_HOME.values())}
    assert [name for name in names if f"[`{name}`]" not in page] == []
