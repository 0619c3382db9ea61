"""A tool's schema with much that some server refuses, and a check for what all of them accept."""

AWKWARD = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {
        "node": {
            "type": "object",
            "properties": {
                "children": {"type": "array", "items": {"$ref": "#/$defs/node"}, "maxItems": 5000}
            },
        }
    },
    "properties": {
        "pattern": {"type": "string", "pattern": r"(?!_)\w+", "maxLength": 2000},
        "format": {"enum": ['say "hi"\nand \\ go', "plain"]},
        "tree": {"$ref": "#/$defs/node"},
        "when": {"type": ["string", "null"], "format": "date-time"},
        "size": {"oneOf": [{"type": "integer", "minimum": 1}, {"const": "all"}]},
        "list": {"type": "array"},
        "table": {"type": "object", "patternProperties": {"x": {}}, "additionalProperties": False},
        "anything": {"description": "Any value."},
    },
    "required": ["pattern"],
    "not": {"required": ["tree", "list"]},
}
_PORTABLE = {
    "type",
    "description",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "enum",
    "anyOf",
}


def unportable(schema):
    """The keywords, at any depth, that some provider refuses."""
    found = set(schema) - _PORTABLE
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for each in (*inner, schema.get("items"), schema.get("additionalProperties")):
        if isinstance(each, dict):
            found |= unportable(each)
    return found
