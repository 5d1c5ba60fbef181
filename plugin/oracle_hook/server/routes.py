"""The REST API as one table, `ENDPOINTS`, from which both the app and the OpenAPI document are made."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from oracle_hook.assets import version
from oracle_hook.errors import Refusal
from oracle_hook.saved import catalogue, control
from oracle_hook.saved.definition import Invalid, check_schedule, next_tick
from oracle_hook.saved.recorder import progress_file
from oracle_hook.saved.store import OUTCOMES, STATUSES, Document, SavedRun, Store, timestamp
from oracle_hook.server import hook_routes
from oracle_hook.validation import field_problem, load_schema
from oracle_hook.workflow.authority import open_authority
from oracle_hook.workflow.runs import list_runs

MAX_PAGE = 200
_RUN_REQUEST = "loop-run-request"
QUERIES: dict[str, Document] = {
    "limit": {"type": "integer", "minimum": 1, "maximum": MAX_PAGE, "default": 50},
    "before": {"type": "string", "description": "The `next` of the page before"},
    "status": {"type": "string", "enum": list(STATUSES)},
    "outcome": {"type": "string", "enum": list(OUTCOMES)},
    "cron": {"type": "string"},
    "timezone": {"type": "string", "description": "Left out, the server's"},
    "source": {"type": "string", "enum": ["hook", "loop", "workflow"]},
}
EVENTS_PATH = "/api/loops/events/{event_type}"
STREAM_PATH = "/api/loops/stream"
_ERROR = {"type": "object", "required": ["schema_version", "reason", "message"]}


@dataclass(frozen=True)
class ApiRequest:
    store: Store
    path: Mapping[str, str]
    query: Mapping[str, str]
    body: Any
    target: str  # the server's folder

    @property
    def limit(self) -> int:
        text = self.query.get("limit", str(QUERIES["limit"]["default"]))
        if not re.fullmatch(r"[0-9]{1,8}", text) or not 1 <= int(text) <= MAX_PAGE:
            raise Refusal("usage", f"`limit` must be a whole number from 1 to {MAX_PAGE}.")
        return int(text)

    def choice(self, name: str) -> str | None:
        if self.query.get(name) not in (None, *QUERIES[name]["enum"]):
            raise Refusal("usage", f"`{name}` must be one of {', '.join(QUERIES[name]['enum'])}.")
        return self.query.get(name)

    @property
    def loop(self) -> Document:
        return catalogue.find_loop(self.store, self.path["loop_id"])

    @property
    def run_options(self) -> Document:
        options = {} if self.body is None else self.body
        if problem := field_problem(_RUN_REQUEST, options):
            raise Invalid(*problem)
        return options


Handler = Callable[[ApiRequest], Document | str]


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    summary: str
    answer: Handler
    status: int = 200
    body: str | None = None  # the name of its schema; "" for any object
    queries: tuple[str, ...] = ()
    returns: str | None = None  # the name of a schema, where there is one
    is_text: bool = False  # it answers with plain text


def _list_loops(api: ApiRequest) -> Document:
    return {"loops": api.store.loops(), "notices": catalogue.notices(api.store), "deleted": api.store.deleted_loops()}


def _preview_schedule(api: ApiRequest) -> Document:
    """A schedule that is half typed is no error, so its problem is part of the answer."""
    trigger = {"cron": ""} | {name: api.query[name][:200] for name in ("cron", "timezone") if name in api.query}
    try:
        check_schedule(trigger)
    except Invalid as problem:
        return {"next_run_at": None, "timezone": trigger["timezone"], "problem": problem.message}
    tick = next_tick(trigger["cron"], trigger["timezone"], time.time())
    return {"next_run_at": tick and timestamp(tick), "timezone": trigger["timezone"], "problem": None}


def _create_loop(api: ApiRequest) -> Document:
    return catalogue.create_loop(api.store, api.body, api.target)


def _update_loop(api: ApiRequest) -> Document:
    return catalogue.update_loop(api.store, api.path["loop_id"], api.body)


def _delete_loop(api: ApiRequest) -> Document:
    return {"deleted": catalogue.delete_loop(api.store, api.path["loop_id"])["id"]}


def _change_settings(api: ApiRequest) -> Document:
    return catalogue.change_settings(api.store, api.body)


def _fill(api: ApiRequest) -> Document:
    loop = catalogue.from_template(api.path["name"], api.run_options.get("params", {}))
    return loop | {"execution_sandbox": api.store.settings()["default_execution_sandbox"]}


def _run_template(api: ApiRequest) -> Document:
    options = api.run_options
    target = options.get("target", api.target)
    return _start(api, catalogue.loop_to_run(api.store, api.path["name"], options.get("params", {}), target))


def _start(api: ApiRequest, loop: Document) -> Document:
    return control.run_json(api.store, control.start_run(api.store, loop, api.run_options.get("conversation_id")))


def _on_run(act: Callable[[Store, str], SavedRun]) -> Handler:
    return lambda api: control.run_json(api.store, act(api.store, api.path["run_id"]))


def _progress(api: ApiRequest) -> Document:
    run = control.find_run(api.store, api.path["run_id"])
    return {"markdown": progress_file(run, api.store.iterations(run.id))}


def _page_of_runs(api: ApiRequest) -> Document:
    loop_id = catalogue.history_id(api.store, api.path["loop_id"]) if "loop_id" in api.path else None
    runs = api.store.history(
        api.limit + 1, loop_id, api.choice("status"), api.query.get("before"), api.choice("outcome")
    )
    page = runs[: api.limit]
    next_page = page[-1].id if len(runs) > len(page) else None
    return {"runs": [control.run_json(api.store, run) for run in page], "next": next_page}


def _workflow_runs(api: ApiRequest) -> Document:
    with open_authority() as authority:
        return {"runs": list_runs(authority, None, api.limit)}


_PAGE = ("limit", "before", "status", "outcome")
_LOOP = "/api/loops/{loop_id}"
_RUN = "/api/loops/runs/{run_id}"
_TEMPLATE = "/api/loops/templates/{name}"
_DECISION = "/api/decisions/{decision_id}"
_PROJECTS = "/api/hook/projects"
_SETTINGS = "/api/loops/settings"
_STARTS_A_RUN: Document = {"status": 202, "body": _RUN_REQUEST, "returns": "loop-run"}
# Paths match in this order, so the fixed ones come before `{loop_id}`.
ENDPOINTS = [
    Endpoint("GET", "/api/loops", "List the loops", _list_loops),
    Endpoint("POST", "/api/loops", "Create a loop", _create_loop, 201, "loop-definition", returns="loop-definition"),
    Endpoint("GET", _SETTINGS, "Get the settings", lambda api: api.store.settings(), returns="loop-settings"),
    Endpoint("PUT", _SETTINGS, "Change some settings", _change_settings, body="loop-settings", returns="loop-settings"),
    Endpoint("GET", "/api/loops/templates", "List the templates", lambda api: {"templates": catalogue.templates()}),
    Endpoint("POST", f"{_TEMPLATE}/run", "Save a template as a loop, and run it", _run_template, **_STARTS_A_RUN),
    Endpoint(
        "POST",
        f"{_TEMPLATE}/fill",
        "A template with its parameters filled in; nothing is saved",
        _fill,
        body=_RUN_REQUEST,
    ),
    Endpoint("GET", "/api/loops/runs", "List all runs, newest first", _page_of_runs, queries=_PAGE),
    Endpoint("GET", _RUN, "Get a run, with its iterations", _on_run(control.find_run), returns="loop-run"),
    Endpoint("GET", f"{_RUN}/progress", "Get a run's progress.md", _progress),
    Endpoint(
        "POST", f"{_RUN}/pause", "Pause after the current iteration", _on_run(control.pause_run), returns="loop-run"
    ),
    Endpoint("POST", f"{_RUN}/resume", "Resume a paused run", _on_run(control.resume_run), returns="loop-run"),
    Endpoint("POST", f"{_RUN}/stop", "End a run at once", _on_run(control.stop_run), returns="loop-run"),
    Endpoint("GET", _LOOP, "Get a loop, by id or name", lambda api: api.loop, returns="loop-definition"),
    Endpoint("PATCH", _LOOP, "Change a loop, by JSON merge patch", _update_loop, body="", returns="loop-definition"),
    Endpoint("DELETE", _LOOP, "Delete a loop; its history stays", _delete_loop),
    Endpoint("POST", f"{_LOOP}/run", "Start a run", lambda api: _start(api, api.loop), **_STARTS_A_RUN),
    Endpoint("GET", f"{_LOOP}/runs", "List a loop's runs, newest first", _page_of_runs, queries=_PAGE),
    Endpoint(
        "GET", "/api/schedule", "When a schedule would next fire", _preview_schedule, queries=("cron", "timezone")
    ),
    Endpoint(
        "GET",
        "/api/workflow/runs",
        "List workflow runs, with findings and freshness",
        _workflow_runs,
        queries=("limit",),
    ),
    Endpoint(
        "GET",
        "/api/decisions",
        "The decision log of all projects, newest first",
        hook_routes.decisions,
        queries=("limit", "source", "before"),
    ),
    Endpoint("GET", _DECISION, "Get a decision, with its details", hook_routes.decision, returns="decision"),
    Endpoint("GET", f"{_DECISION}/logs/{{index}}", "Get one of a decision's logs", hook_routes.log, is_text=True),
    Endpoint("GET", _PROJECTS, "List the hook's projects, with their states", hook_routes.projects, queries=("limit",)),
    Endpoint(
        "GET",
        f"{_PROJECTS}/{{project_id}}",
        "Get a project, with its figures, advice, and a page of its sessions",
        hook_routes.project,
        queries=("limit", "before"),
    ),
    Endpoint(
        "GET", "/api/server", "The folder that a new loop works in by default", lambda api: {"target": api.target}
    ),
]


def openapi_document() -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    schema_names = set()
    for endpoint in ENDPOINTS:
        content = {"text/plain": {}} if endpoint.is_text else _json(endpoint.returns)
        operation = _operation(endpoint.path, endpoint.summary, endpoint.status, content)
        operation["parameters"] += [{"name": name, "in": "query", "schema": QUERIES[name]} for name in endpoint.queries]
        if endpoint.body is not None:
            operation["requestBody"] = {"required": endpoint.body != _RUN_REQUEST, "content": _json(endpoint.body)}
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = operation
        schema_names |= {name for name in (endpoint.body, endpoint.returns) if name}

    event = _operation(EVENTS_PATH, "Start the loops that wait for this event", 202, _json(None))
    for header in ("X-GitHub-Delivery", "X-GitHub-Event"):
        event["parameters"].append({"name": header, "in": "header", "schema": {"type": "string"}})
    paths[EVENTS_PATH] = {"post": event | {"security": [{"signature": []}], "requestBody": {"content": {"*/*": {}}}}}
    summary = "Live events: run, iteration, budget_warning and loop. Last-Event-ID resumes"
    paths[STREAM_PATH] = {"get": _operation(STREAM_PATH, summary, 200, {"text/event-stream": {}})}
    schemas = {name: load_schema(name) for name in sorted(schema_names)}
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
