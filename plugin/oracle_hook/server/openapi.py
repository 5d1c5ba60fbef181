"""The OpenAPI document."""

import json
import re
from typing import Any

from oracle_hook.assets import asset, version
from oracle_hook.server.routes import QUERIES, ROUTES

EVENTS_PATH, STREAM_PATH = "/api/loops/events/{event_type}", "/api/loops/stream"
_ERROR = {"type": "object", "required": ["schema_version", "reason", "message"]}


def openapi_document() -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    for route in ROUTES:
        operation = _operation(route.path, route.summary, route.status, _json(route.returns))
        operation["parameters"] += [{"name": name, "in": "query", "schema": QUERIES[name]} for name in route.queries]
        if route.body is not None:
            operation["requestBody"] = {"required": route.body != "loop-run-request", "content": _json(route.body)}
        paths.setdefault(route.path, {})[route.method.lower()] = operation
    event = _operation(EVENTS_PATH, "Start the loops that wait for this event", 202, _json(None))
    event["parameters"].append({"name": "X-GitHub-Delivery", "in": "header", "schema": {"type": "string"}})
    paths[EVENTS_PATH] = {"post": event | {"security": [{"signature": []}], "requestBody": {"content": {"*/*": {}}}}}
    summary = "Live events: run, iteration, budget_warning and loop. Last-Event-ID resumes"
    paths[STREAM_PATH] = {"get": _operation(STREAM_PATH, summary, 200, {"text/event-stream": {}})}
    names = sorted({name for route in ROUTES for name in (route.body, route.returns) if name})
    return {
        "openapi": "3.1.0",
        "info": {"title": "oracle-hook", "version": version()},
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "schemas": {name: json.loads(asset(f"schemas/{name}.schema.json").read_bytes()) for name in names},
            "securitySchemes": {
                "key": {"type": "http", "scheme": "bearer"},
                "signature": {"type": "apiKey", "in": "header", "name": "X-Hub-Signature-256"},
            },
        },
    }


def _operation(path: str, summary: str, status: int, content: dict[str, Any]) -> dict[str, Any]:
    names = re.findall(r"\{(\w+)\}", path)
    return {
        "summary": summary,
        "parameters": [{"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in names],
        "responses": {
            str(status): {"description": summary, "content": content},
            "4XX": {"description": "A refusal", "content": {"application/json": {"schema": _ERROR}}},
        },
    }


def _json(schema: str | None) -> dict[str, Any]:
    return {
        "application/json": {"schema": {"$ref": f"#/components/schemas/{schema}"} if schema else {"type": "object"}}
    }
