"""Validates a document against one of the schemas in `schemas/`."""

import json

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from oracle_hook.assets import asset
from oracle_hook.text import one_line


def schema_problem(schema_name: str, document: object) -> str | None:
    """The most telling violation, on one line, or None when the document is valid."""
    schema = json.loads(asset(f"schemas/{schema_name}.schema.json").read_bytes())
    error = best_match(Draft202012Validator(schema).iter_errors(document))
    return None if error is None else one_line(f"{error.json_path}: {error.message}", 200)
