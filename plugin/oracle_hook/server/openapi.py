"""The OpenAPI document."""

import json
import re
from typing import Any

from oracle_hook.assets import asset, version
from oracle_hook.server.routes import ENDPOINTS, QUERIES, Endpoint

EVENTS_PATH = "/api/loops/events/{event_type}"
STREAM_PATH = "/api/loops/stream"
_ERROR = {"type": "object", "required": ["schema_version", "reason", "message"]}


def openapi_document() -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    schema_names = set()
    for path, by_method in ENDPOINTS.items():
        paths[path] = {}
        for method, endpoint in by_method.items():
            paths[path][method.lower()] = _endpoint_operation(path, endpoint)
            schema_names |= {name for name in (endpoint.body, endpoint.returns) if name}
    event = _operation(EVENTS_PATH, "Start the loops that wait for this event", 202, _json(None))
    event["parameters"].append({"name": "X-GitHub-Delivery", "in": "header", "schema": {"type": "string"}})
    paths[EVENTS_PATH] = {"post": event | {"security": [{"signature": []}], "requestBody": {"content": {"*/*": {}}}}}
    summary = "Live events: run, iteration, budget_warning and loop. Last-Event-ID resumes"
    paths[STREAM_PATH] = {"get": _operation(STREAM_PATH, summary, 200, {"text/event-stream": {}})}
    schemas = {name: json.loads(asset(f"schemas/{name}.schema.json").read_bytes()) for name in sorted(schema_names)}
    return {
        "openapi": "3.1.0",
        "info": {"title": "oracle-hook", "version": version()},
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {
                "key": {"type": "http", "scheme": "bearer"},
                "signature": {"type": "apiKey", "in": "header", "name": "X-Hub-Signature-256"},
            },
        },
    }


def _endpoint_operation(path: str, endpoint: Endpoint) -> dict[str, Any]:
    operation = _operation(path, endpoint.summary, endpoint.status, _json(endpoint.returns))
    operation["parameters"] += [{"name": name, "in": "query", "schema": QUERIES[name]} for name in endpoint.queries]
    if endpoint.body is not None:
        operation["requestBody"] = {"required": endpoint.body != "loop-run-request", "content": _json(endpoint.body)}
    return operation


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


def _json(schema_name: str | None) -> dict[str, Any]:
    schema = {"$ref": f"#/components/schemas/{schema_name}"} if schema_name else {"type": "object"}
    return {"application/json": {"schema": schema}}
