"""Validates a document against one of the schemas in `schemas/`."""

import json
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import ValidationError, best_match

from oracle_hook.assets import asset
from oracle_hook.text import one_line

_RULES = {
    "type": "must be of type {}",
    "enum": "must be one of {}",
    "const": "must be {}",
    "minimum": "must be at least {}",
    "exclusiveMinimum": "must be above {}",
    "maximum": "must be at most {}",
    "maxLength": "must have at most {} characters",
    "maxItems": "must have at most {} items",
}


def schema_problem(schema_name: str, document: object) -> str | None:
    """The most telling violation, on one line, or None when the document is valid."""
    error = _worst(schema_name, document)
    if error is None:
        return None
    # jsonschema's sentence begins with the whole value, so for a long one the cause would be cut off.
    rule = _RULES[str(error.validator)] if error.validator in ("maxItems", "maxLength") else None
    return one_line(f"{error.json_path}: {rule.format(error.validator_value) if rule else error.message}", 200)


def field_problem(schema_name: str, document: object) -> tuple[str, str] | None:
    """The same for a person: the field, and the rest of a sentence about it."""
    error = _worst(schema_name, document)
    if error is None:
        return None
    path, rule, value = [str(part) for part in error.absolute_path], error.validator_value, error.instance
    schema = error.schema if isinstance(error.schema, dict) else {}
    if error.validator == "required" and isinstance(rule, list) and isinstance(value, dict):
        path.append(next(name for name in rule if name not in value))
        problem = f"is required {schema.get('description', '')}".removesuffix(" ") + "; add it"
    elif error.validator == "additionalProperties" and isinstance(value, dict):
        path.append(next(name for name in value if name not in schema["properties"]))
        problem = f"is unknown; the fields there are {', '.join(schema['properties'])}"
    elif error.validator == "pattern":
        problem = f"must be {schema.get('description', 'text that is not blank')}"
    else:
        problem = _RULES.get(str(error.validator), "is not valid").format(json.dumps(rule).replace('"', ""))
    return one_line(".".join(path), 100), problem


def schema_for_a_model(schema_name: str) -> str:
    return json.dumps({key: value for key, value in load_schema(schema_name).items() if key != "$schema"})


@cache
def load_schema(schema_name: str) -> Any:
    return json.loads(asset(f"schemas/{schema_name}.schema.json").read_bytes())


def _worst(schema_name: str, document: Any) -> ValidationError | None:
    error: ValidationError | None = best_match(Draft202012Validator(load_schema(schema_name)).iter_errors(document))
    return error
