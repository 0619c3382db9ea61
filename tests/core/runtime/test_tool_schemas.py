"""Models are sent only the part of a schema that every provider accepts, and held to all of it."""

import asyncio

import jsonschema
import pytest
from support import EDIT, FINISH, FIXED, GREP, call, configure, run_model
from tool_parameters import AWKWARD, unportable

from boundline_core.api import portable_schema

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
PLUGIN = f"""
from boundline_core.api import Tool, hookimpl

@hookimpl
def boundline_tools():
    return [Tool(name="acme.find", description="Find.", parameters={AWKWARD!r}, call=lambda *_: "Found.")]
"""


def offered(model):
    return [tool["function"]["parameters"] for request in model.requests for tool in request["tools"]]


@pytest.mark.parametrize(
    ("full", "sent"),
    [
        (
            {**TEXT, "pattern": "a+", "description": "A name."},
            {**TEXT, "description": "A name. It must match the regular expression a+."},
        ),
        ({**TEXT, "pattern": "a+", "patternErrorMessage": "Only a."}, {**TEXT, "description": "Only a."}),
        ({**NUMBER, "minimum": 0}, {**NUMBER, "description": "Minimum: 0."}),
        ({**NUMBER, "enum": [1, 2]}, {**NUMBER, "description": "One of [1, 2]."}),
        ({"const": "all"}, {**TEXT, "enum": ["all"]}),
        ({"type": ["string", "null"]}, TEXT),
        ({"anyOf": [TEXT, {"type": "null"}], "default": None, "title": "Name"}, TEXT),
        ({"type": ["string", "integer"]}, {"anyOf": [TEXT, NUMBER]}),
        ({"oneOf": [TEXT, NUMBER]}, {"anyOf": [TEXT, NUMBER]}),
        ({"type": "array"}, {"type": "array", "items": {}}),
        ({"$ref": "#/$defs/name", "description": "Mine."}, {**TEXT, "description": "Mine."}),
        (
            {"allOf": [{"properties": {"a": TEXT}, "required": ["a"]}, {"properties": {"b": TEXT}}]},
            {"type": "object", "properties": {"a": TEXT, "b": TEXT}, "required": ["a"]},
        ),
    ],
)
def test_what_is_sent_of_a_field(full, sent):
    schema = {"$defs": {"name": TEXT}, "properties": {"field": full}}
    assert portable_schema(schema) == {"type": "object", "properties": {"field": sent}}


def test_properties_that_are_named_like_keywords_stay():
    names = ["pattern", "format", "$ref", "properties", "type", "anyOf"]
    schema = {"type": "object", "properties": dict.fromkeys(names, TEXT), "required": names}
    assert portable_schema(schema) == schema


def test_a_tool_without_parameters_is_an_object():
    assert portable_schema({}) == {"type": "object", "properties": {}}


def test_alternatives_at_the_top_become_one_object():
    sent = portable_schema({"oneOf": [{"properties": {name: TEXT}, "required": [name]} for name in "ab"]})
    assert sent.keys() == {"type", "properties", "description"}
    assert sent["properties"] == {"a": TEXT, "b": TEXT}


def test_what_the_full_schema_allows_is_still_allowed():
    arguments = {"pattern": "a", "tree": {"children": [{"children": [{}]}]}, "size": "all", "table": {"x": 1}}
    assert jsonschema.Draft202012Validator(AWKWARD).is_valid(arguments)
    assert jsonschema.Draft202012Validator(portable_schema(AWKWARD)).is_valid(arguments)


def test_a_plugins_tool_is_offered_reduced_and_validated_in_full(calc, model):
    calc.install("acme", PLUGIN, "tools.acme.find")
    configure(calc, 'tools = ["acme.find"]')
    model.replies = [
        call("submit_plan", steps=[{"intent": "Fix"}]),
        call("acme_find", pattern="_"),
        call("acme_find", pattern="name"),
        [EDIT, FINISH],
    ]

    assert run_model(calc, "--planner=model", check=GREP).exit_code == 0

    assert [schema for schema in offered(model) if unportable(schema)] == []
    assert "$.pattern: '_' does not match" in model.last_said(2)
    assert model.last_said(3) == "Found."


@pytest.mark.parametrize(
    "words",
    [["review", "--no-checks", "--reviewer=openai:one"], ["judge", "--model=openai:one"]],
    ids=["council", "judge"],
)
def test_reviewers_and_judges_are_offered_reduced_schemas(calc, model, words):
    calc.write({"calc.py": FIXED})
    model.scripts = {"one": ["No opinion."]}
    calc.boundline(*words)
    assert list(map(unportable, offered(model))) == [set(), set()]


def test_the_mcp_server_lists_reduced_schemas(tmp_path):
    from boundline_plugins.commands.mcp.server import Server

    tools = asyncio.run(Server(tmp_path, "host").list_tools())
    assert [tool.name for tool in tools if unportable(tool.input_schema)] == []
