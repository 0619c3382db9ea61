"""Holding outputs and stored files to the schemas in docs/schemas/, strictly: an undeclared field fails.

The published schemas allow further fields, since a later version may add some.
"""

import functools
import json
import tomllib
import zipfile
from pathlib import Path

import event_schema
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from referencing import Registry, Resource

from boundline_core import api

FOLDER = Path(__file__).parent.parent / "docs/schemas"

#: The schema of the files that each pattern matches, in a workspace and in a home.
IN_WORKSPACE = {
    ".boundline/config.toml": "config",
    ".boundline/workflows.toml": "workflows",
    ".boundline/guardians/*.toml": "rules",
    ".boundline/traces/[0-9]*/*.json": "stored#event",
    ".boundline/traces/checks/*.json": "stored#check-trace",
    ".boundline/session.json": "stored#session",
    ".boundline/running/sessions.d/*/session.json": "stored#session",
    ".boundline/queue/*.json": "stored#queue-entry",
    ".boundline/execution.json": "stored#execution",
    ".boundline/checkpoints/trees/*.json": "stored#checkpoint-manifest",
    ".boundline/running/withdrawn.json": "stored#withdrawn",
    ".boundline/hashes.json": "stored#hashes",
    ".boundline/learnings.json": "stored#learnings",
    ".boundline/context-intelligence/manifest.json": "stored#index-manifest",
    ".boundline/exports/*.zip": "stored#export-line",
    ".boundline/handoffs/adapter/*/*/context.json": "stored#adapter-context",
    ".boundline/handoffs/adapter/*/stage_*.json": "stored#adapter-hook",
    ".boundline/handoffs/adapter/*/*/boundline-plan.json": "plan",
    ".boundline/handoffs/canon/*.json": "stored#canon-note",
    "docs/evidence/*/receipt.json": "stored#receipt",
    "docs/evidence/*/*/*.packet-metadata.json": "stored#canon-lineage",
    "plan.toml": "plan",
    "recording.json": "stored#recording",
}
IN_HOME = {
    ".config/boundline/config.toml": "config",
    ".config/boundline/credentials.json": "stored#credentials",
    ".config/boundline/workspaces/*.json": "stored#grants",
    ".cache/boundline/replies/*.json": "stored#kept-reply",
    ".cache/boundline/checkouts/*/*/checkout.json": "stored#checkout",
    ".cache/boundline/checkouts/*/*/hashes.json": "stored#hashes",
    ".local/state/boundline/stores/*/workspace.json": "stored#store-owner",
    ".local/state/boundline/stores/*/sessions/*/events/*.json": "stored#event-text",
    ".local/state/boundline/answers/*.json": "stored#answer",
    ".local/state/boundline/turns/*/turn.json": "stored#turn",
    ".local/state/boundline/integrations/*.json": "stored#integration",
}


def validate_output(arguments, data):
    """Fail unless `boundline ARGUMENTS` may print `data`. Of a foreign command, only errors are known."""
    name = "error" if data.keys() == {"error"} else command_in(arguments)
    if name in ("approve", "reject") and "risks" in data:
        name = "answered-risks"
    if name:
        validate(f"output#{name}", data, f"The output of {list(arguments)}")


def command_in(arguments):
    """The name of a command line's schema, such as `index-search`."""
    words, rest = [], map(str, arguments)
    for word in rest:
        if word == "--workspace":
            next(rest, None)
        elif not word.startswith("-"):
            words.append(word)
            if (name := "-".join(words)) in published("output")["$defs"]:
                return name
    return None


def validate_stored(folder, patterns):
    """Fail unless the files that match fit their schemas. Return those files."""
    found = {file: name for pattern, name in patterns.items() for file in folder.glob(pattern)}
    for file, name in found.items():
        for data in _documents(file):
            validate(name, data, file)
            for part in data["parts"] if name == "stored#checkpoint-manifest" else ():
                content = (file.parent.with_name("objects") / part).read_bytes()
                validate("stored#checkpoint-part", json.loads(content), file)
    return set(found)


def validate_events(root):
    """Fail unless each event in the workspace's journals fits its definition."""
    journals = sorted(root.glob(".boundline/traces/[0-9]*"))
    assert journals, f"There is no journal in {root}."
    for journal in journals:
        for event in api.read_events(journal):
            validate_event(event)


def validate_event(event):
    """Fail unless the event fits its class's definition, and each typed field can be read."""
    what = f"The event {event.seq} ({event.source}, {event.kind})"
    cls = event_schema.class_of(event)
    if cls is None:
        assert not event.data, f"{what} has data, and no class."
        return
    validate(f"events#{event_schema.name_of(cls)}", event.as_json(), what)
    typed = cls.view(event)
    for field, _ in event_schema.fields_of(cls):
        getattr(typed, field.name)


def _documents(file):
    if file.suffix == ".toml":  # where a date is a type of its own
        return [json.loads(json.dumps(tomllib.loads(file.read_text("utf-8-sig")), default=str))]
    if file.suffix == ".zip":
        with zipfile.ZipFile(file) as archive:
            return list(map(json.loads, archive.read(f"{file.stem}/traces.jsonl").splitlines()))
    return [json.loads(file.read_bytes())]


def validate(name, data, what="The data"):
    if error := best_match(_validator(name).iter_errors(data)):
        causes = "; ".join(f"{each.json_path}: {each.message:.300}" for each in error.context or [error])
        raise AssertionError(f"{what} does not fit {name} in docs/schemas/. {causes}")


@functools.cache
def _validator(name):
    return Draft202012Validator(strict(name))


def plain_validator(reference):
    """Return a validator such as a user would make, which follows the references and is not strict."""
    names = [file.name.removesuffix(".schema.json") for file in FOLDER.iterdir()]
    resources = [(f"{name}.schema.json", Resource.from_contents(published(name))) for name in names]
    return Draft202012Validator({"$ref": reference}, registry=Registry().with_resources(resources))


@functools.cache
def published(file):
    return json.loads((FOLDER / f"{file}.schema.json").read_bytes())


@functools.cache
def strict(name):
    """The schema `FILE` or `FILE#DEFINITION`, with its references written out and its objects closed."""
    file, _, definition = name.partition("#")
    return _closed(published(file)["$defs"][definition] if definition else published(file), file)


def _closed(schema, file):
    own = {key: value for key, value in schema.items() if not key.startswith("$") and key != "description"}
    for key in own.keys() & {"items", "additionalProperties"}:
        own[key] = _closed(own[key], file)
    for key in own.keys() & {"anyOf", "prefixItems"}:
        own[key] = [_closed(each, file) for each in own[key]]
    if "prefixItems" in own:
        own |= dict.fromkeys(("minItems", "maxItems"), len(own["prefixItems"]))
    base = {}
    if "$ref" in schema:
        other, _, definition = schema["$ref"].partition("#/$defs/")
        base = strict(f"{other.removesuffix('.schema.json') or file}#{definition}")
    if "properties" in own:
        added = {key: _closed(each, file) for key, each in own["properties"].items()}
        own["properties"] = base.get("properties", {}) | added
        own["required"] = [*base.get("required", ()), *own.get("required", ())]
        own["additionalProperties"] = False
    return base | own
