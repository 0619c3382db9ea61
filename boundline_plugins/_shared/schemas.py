"""Checking what a model or another process sent."""

import itertools
import json
from collections.abc import Mapping
from typing import Any


def parse_json(text: str, schema: Mapping[str, Any]) -> Any:
    """The data in `text`. The message of a `ValueError` says what is wrong, in words a model can act on."""
    try:
        data = json.loads(text, object_hook=_without_nulls)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON ({error})") from None
    return validated(data, schema)


def validated(data: Any, schema: Mapping[str, Any]) -> Any:
    from jsonschema.validators import Draft202012Validator, validator_for

    validator = validator_for(schema, default=Draft202012Validator)(schema)
    if errors := list(itertools.islice(validator.iter_errors(data), 5)):
        raise ValueError("; ".join(f"{error.json_path}: {_problem(error)}" for error in errors))
    return data


def _problem(error: Any) -> str:
    if error.validator == "maxItems":
        return f"it has {len(error.instance):,} items, and may have {error.validator_value:,}"
    if error.validator == "maxLength":
        return f"it has {len(error.instance):,} characters, and may have {error.validator_value:,}"
    if error.validator == "pattern" and (rule := error.schema.get("patternErrorMessage")):
        return f"{error.instance!r:.100} is not allowed. {rule.rstrip('.')}"
    return str(error.message[-200:])


def _without_nulls(table: dict[str, Any]) -> dict[str, Any]:
    """Models and servers send null for an optional field as often as they leave it out."""
    return {key: value for key, value in table.items() if value is not None}


def table(required: Mapping[str, Any], optional: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The schema of an object with exactly these fields."""
    properties = {**required, **(optional or {})}
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


def words(description: str) -> dict[str, Any]:
    """Text that is not blank."""
    return {**text(description), "pattern": r"\S", "patternErrorMessage": "It must not be blank."}
