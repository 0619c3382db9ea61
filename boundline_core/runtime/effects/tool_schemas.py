"""Reducing a tool's JSON Schema to the part that every provider accepts.

Servers compile schemas into grammars, and refuse the whole request over one pattern, bound or reference
that they cannot compile. So only the shape is sent. The other constraints become words in the
description, and whoever reads the arguments validates them against the full schema.
"""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]

_SENTENCES = {
    "pattern": "It must match the regular expression {}.",
    "format": "Format: {}.",
    "minLength": "Minimum length: {}.",
    "maxLength": "Maximum length: {}.",
    "minimum": "Minimum: {}.",
    "maximum": "Maximum: {}.",
    "exclusiveMinimum": "More than {}.",
    "exclusiveMaximum": "Less than {}.",
    "multipleOf": "A multiple of {}.",
    "minItems": "Minimum number of items: {}.",
    "maxItems": "Maximum number of items: {}.",
    "enum": "One of {}.",
    "default": "Default: {}.",
    "examples": "Examples: {}.",
}
#: Constraints that a model reads best as JSON Schema.
_QUOTED = (
    *("uniqueItems", "prefixItems", "contains", "minProperties", "maxProperties", "patternProperties"),
    *("propertyNames", "dependentRequired", "dependentSchemas", "not", "if", "then", "else"),
)


def portable_schema(schema: Mapping[str, Any]) -> Schema:
    """Return the parameters of a tool in a form that every provider accepts.

    It has only `type`, `description`, `properties`, `required`, `additionalProperties`, `items`, an `enum`
    of strings and, below the top level, `anyOf`. A `patternErrorMessage` puts a `pattern` into words.
    """
    reduced = _reduce(schema, schema, ())
    if alternatives := reduced.pop("anyOf", None):
        _join_alternatives(reduced, alternatives)
    return reduced | {"type": "object", "properties": reduced.get("properties", {})}


def _reduce(node: Any, root: Mapping[str, Any], open_refs: tuple[str, ...]) -> Schema:
    """Reduce one schema. `open_refs` are the references that are being inlined around it."""
    schema, open_refs = _inline(node, root, open_refs)
    if "const" in schema:
        schema["enum"] = [schema["const"]]
    if alternatives := _alternatives(schema):
        shared = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf")}
        if len(alternatives) == 1:
            return _reduce({"allOf": [*alternatives, shared]}, root, open_refs)
        if "properties" not in shared:
            reduced = [_reduce(_typed_like(each, shared), root, open_refs) for each in alternatives]
            return _described({"anyOf": reduced}, shared)
        branches = [_reduce(each, root, open_refs) for each in alternatives]
        joined = _reduce(shared, root, open_refs)
        _join_alternatives(joined, branches)
        return joined

    types = _types(schema)
    shapes = [_shape(name, schema, root, open_refs) for name in types]
    if len(shapes) > 1:
        return _described({"anyOf": shapes}, schema)
    return _described(shapes[0] if shapes else {}, schema)


def _inline(node: Any, root: Mapping[str, Any], open_refs: tuple[str, ...]) -> tuple[Schema, tuple[str, ...]]:
    """Merge a schema with its `$ref` and `allOf`. Of a reference to itself, only the type is kept."""
    if not isinstance(node, Mapping):  # `true` allows anything
        return {}, open_refs
    parts, followed = [], open_refs
    inner = list(node.get("allOf", ()))
    if reference := node.get("$ref"):
        target = _look_up(reference, root)
        if reference in open_refs:
            parts.append({key: target[key] for key in ("type", "description") if key in target})
        else:
            open_refs = followed = (*open_refs, reference)
            inner.append(target)
    for each in inner:
        part, refs = _inline(each, root, open_refs)
        parts.append(part)
        followed += refs
    parts.append({key: value for key, value in node.items() if key not in ("$ref", "allOf")})

    merged: Schema = {}
    for part in parts:
        properties = {**merged.get("properties", {}), **part.get("properties", {})}
        required = [*merged.get("required", ()), *part.get("required", ())]
        merged |= part
        if properties:
            merged["properties"] = properties
        if required:
            merged["required"] = required
    return merged, tuple(dict.fromkeys(followed))


def _look_up(reference: str, root: Mapping[str, Any]) -> Mapping[str, Any]:
    """Follow a JSON pointer. Any other reference counts as a schema that allows anything."""
    start, *steps = reference.split("/")
    target: Any = root if start == "#" else None
    for step in steps:
        name = unquote(step).replace("~1", "/").replace("~0", "~")
        target = target.get(name) if isinstance(target, Mapping) else None
    return target if isinstance(target, Mapping) else {}


def _alternatives(schema: Schema) -> list[Any]:
    """The branches of `anyOf` and `oneOf` other than null, which stands for leaving the field out."""
    branches = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
    return [each for each in branches if isinstance(each, Mapping) and each.get("type") != "null"]


def _typed_like(branch: Mapping[str, Any], parent: Schema) -> Schema:
    return {key: parent[key] for key in ("type", "items") if key in parent} | dict(branch)


def _join_alternatives(schema: Schema, alternatives: list[Schema]) -> None:
    """Give an object the properties of all its alternatives, and name those in its description."""
    offered: dict[str, list[Schema]] = {}
    for alternative in alternatives:
        for name, field in alternative.get("properties", {}).items():
            if field not in offered.setdefault(name, []):
                offered[name].append(field)
    properties = schema.setdefault("properties", {})
    for name, fields in offered.items():
        properties.setdefault(name, fields[0] if len(fields) == 1 else {"anyOf": fields})
    note = f"It must also match one of these schemas: {_text(alternatives)}."
    schema["description"] = f"{schema.get('description', '')} {note}".strip()


def _types(schema: Schema) -> list[str]:
    """The types that a schema names or implies, other than null."""
    if named := schema.get("type"):
        return [name for name in ([named] if isinstance(named, str) else named) if name != "null"]
    if "properties" in schema:
        return ["object"]
    if "items" in schema:
        return ["array"]
    return ["string"] if _string_choices(schema) else []


def _string_choices(schema: Schema) -> list[str]:
    """The values of `enum`, if they are all strings."""
    choices = [each for each in schema.get("enum", ()) if each is not None]
    return choices if all(isinstance(each, str) for each in choices) else []


def _shape(name: str, schema: Schema, root: Mapping[str, Any], open_refs: tuple[str, ...]) -> Schema:
    """The keywords of one type that are sent as they are."""
    shape: Schema = {"type": name}
    if name == "string" and (choices := _string_choices(schema)):
        shape["enum"] = choices
    elif name == "array":
        items = None if "prefixItems" in schema else schema.get("items")
        shape["items"] = _reduce(items, root, open_refs)
    elif name == "object":
        fields = {key: field for key, field in schema.get("properties", {}).items() if field is not False}
        if fields:
            shape["properties"] = {key: _reduce(field, root, open_refs) for key, field in fields.items()}
        if required := [key for key in dict.fromkeys(schema.get("required", ())) if key in fields]:
            shape["required"] = required
        others = None if "patternProperties" in schema else schema.get("additionalProperties")
        if others is not None:
            is_flag = isinstance(others, bool)
            shape["additionalProperties"] = others if is_flag else _reduce(others, root, open_refs)
    return shape


def _described(shape: Schema, schema: Schema) -> Schema:
    """Add the schema's description to its shape, with a sentence for each constraint that is not sent."""
    sentences = [schema.get("description", "")]
    for keyword, sentence in _SENTENCES.items():
        if keyword == "pattern" and "patternErrorMessage" in schema:
            sentences.append(schema["patternErrorMessage"])
        elif keyword not in shape and schema.get(keyword) not in (None, "", []):
            sentences.append(sentence.format(_text(schema[keyword])))
    if missing := [key for key in schema.get("required", ()) if key not in schema.get("properties", {})]:
        sentences.append(f"It must have {', '.join(missing)}.")
    if quoted := {keyword: schema[keyword] for keyword in _QUOTED if keyword in schema}:
        sentences.append(f"It must satisfy {_text(quoted)}.")
    description = " ".join(filter(None, sentences))
    return shape | {"description": description} if description else shape


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=dict)
