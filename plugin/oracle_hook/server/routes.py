"""Every JSON route. The app and the OpenAPI document are both made from `ENDPOINTS`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from oracle_hook.errors import Refusal
from oracle_hook.saved import catalogue, control
from oracle_hook.saved.definition import Invalid
from oracle_hook.saved.recorder import progress_file
from oracle_hook.saved.store import STATUSES, Document, Store
from oracle_hook.store.journal import read_all_projects
from oracle_hook.validation import field_problem
from oracle_hook.workflow.authority import open_authority
from oracle_hook.workflow.runs import list_runs

MAX_PAGE = 200
_RUN_REQUEST = "loop-run-request"
QUERIES: dict[str, Document] = {
    "limit": {"type": "integer", "minimum": 1, "maximum": MAX_PAGE, "default": 50},
    "before": {"type": "string", "description": "The `next` of the page before"},
    "status": {"type": "string", "enum": list(STATUSES)},
    "source": {"type": "string", "enum": ["hook", "loop", "workflow"]},
}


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


Handler = Callable[[ApiRequest], Document]


@dataclass(frozen=True)
class Endpoint:
    answer: Handler
    summary: str
    status: int = 200
    body: str | None = None  # the name of its schema; "" for any object
    queries: tuple[str, ...] = ()
    returns: str | None = None  # the name of a schema, where there is one


# By path and method. Paths match in this order, so the fixed ones are defined before `{loop_id}`.
ENDPOINTS: dict[str, dict[str, Endpoint]] = {}
_PAGE = ("limit", "before", "status")
_LOOP = "/api/loops/{loop_id}"
_RUN = "/api/loops/runs/{run_id}"
_TEMPLATE = "/api/loops/templates/{name}"
_STARTS_A_RUN = {"status": 202, "body": _RUN_REQUEST, "returns": "loop-run"}


def _route(method: str, path: str, summary: str, **details: Any) -> Callable[[Handler], None]:
    def register(answer: Handler) -> None:
        ENDPOINTS.setdefault(path, {})[method] = Endpoint(answer, summary, **details)

    return register


@_route("GET", "/api/loops", "List the loops")
def list_loops(request: ApiRequest) -> Document:
    return {"loops": request.store.loops()}


@_route("POST", "/api/loops", "Create a loop", status=201, body="loop-definition", returns="loop-definition")
def create_loop(request: ApiRequest) -> Document:
    return catalogue.create_loop(request.store, request.body, request.target)


@_route("GET", "/api/loops/settings", "Get the settings", returns="loop-settings")
def get_settings(request: ApiRequest) -> Document:
    return request.store.settings()


@_route("PUT", "/api/loops/settings", "Change some settings", body="loop-settings", returns="loop-settings")
def change_settings(request: ApiRequest) -> Document:
    return catalogue.change_settings(request.store, request.body)


@_route("GET", "/api/loops/templates", "List the templates")
def list_templates(request: ApiRequest) -> Document:
    return {"templates": catalogue.templates()}


@_route("POST", f"{_TEMPLATE}/run", "Save a template as a loop, and run it", **_STARTS_A_RUN)
def run_template(request: ApiRequest) -> Document:
    options = request.run_options
    target = options.get("target", request.target)
    loop = catalogue.loop_to_run(request.store, request.path["name"], options.get("params", {}), target)
    return _start(request, loop)


@_route("POST", f"{_TEMPLATE}/fill", "A template with its parameters filled in; nothing is saved", body=_RUN_REQUEST)
def fill_template(request: ApiRequest) -> Document:
    return catalogue.from_template(request.path["name"], request.run_options.get("params", {}))


@_route("GET", "/api/loops/runs", "List all runs, newest first", queries=_PAGE)
def list_all_runs(request: ApiRequest) -> Document:
    return _page_of_runs(request, None)


@_route("GET", _RUN, "Get a run, with its iterations", returns="loop-run")
def get_run(request: ApiRequest) -> Document:
    return control.run_json(request.store, control.find_run(request.store, request.path["run_id"]))


@_route("GET", f"{_RUN}/progress", "Get a run's progress.md")
def get_progress(request: ApiRequest) -> Document:
    run = control.find_run(request.store, request.path["run_id"])
    return {"markdown": progress_file(run, request.store.iterations(run.id))}


@_route("POST", f"{_RUN}/pause", "Pause after the current iteration", returns="loop-run")
def pause_run(request: ApiRequest) -> Document:
    return control.run_json(request.store, control.pause_run(request.store, request.path["run_id"]))


@_route("POST", f"{_RUN}/resume", "Resume a paused run", returns="loop-run")
def resume_run(request: ApiRequest) -> Document:
    return control.run_json(request.store, control.resume_run(request.store, request.path["run_id"]))


@_route("POST", f"{_RUN}/stop", "End a run at once", returns="loop-run")
def stop_run(request: ApiRequest) -> Document:
    return control.run_json(request.store, control.stop_run(request.store, request.path["run_id"]))


@_route("GET", _LOOP, "Get a loop, by id or name", returns="loop-definition")
def get_loop(request: ApiRequest) -> Document:
    return request.loop


@_route("PATCH", _LOOP, "Change a loop, by JSON merge patch", body="", returns="loop-definition")
def update_loop(request: ApiRequest) -> Document:
    return catalogue.update_loop(request.store, request.path["loop_id"], request.body)


@_route("DELETE", _LOOP, "Delete a loop; its history stays")
def delete_loop(request: ApiRequest) -> Document:
    return {"deleted": catalogue.delete_loop(request.store, request.path["loop_id"])["id"]}


@_route("POST", f"{_LOOP}/run", "Start a run", **_STARTS_A_RUN)
def run_loop(request: ApiRequest) -> Document:
    return _start(request, request.loop)


@_route("GET", f"{_LOOP}/runs", "List a loop's runs, newest first", queries=_PAGE)
def list_runs_of_loop(request: ApiRequest) -> Document:
    return _page_of_runs(request, request.loop["id"])


@_route("GET", "/api/workflow/runs", "List workflow runs, with findings and freshness", queries=("limit",))
def list_workflow_runs(request: ApiRequest) -> Document:
    with open_authority() as authority:
        return {"runs": list_runs(authority, None, request.limit)}


@_route("GET", "/api/decisions", "The decision log of all projects, newest first", queries=("limit", "source"))
def list_decisions(request: ApiRequest) -> Document:
    source = request.choice("source")
    entries = [entry for entry in read_all_projects() if source in (None, entry["source"])]
    return {"entries": entries[: request.limit]}


@_route("GET", "/api/server", "The folder that a new loop works in by default")
def get_server(request: ApiRequest) -> Document:
    return {"target": request.target}


def _start(request: ApiRequest, loop: Document) -> Document:
    run = control.start_run(request.store, loop, request.run_options.get("conversation_id"))
    return control.run_json(request.store, run)


def _page_of_runs(request: ApiRequest, loop_id: str | None) -> Document:
    runs = request.store.history(request.limit + 1, loop_id, request.choice("status"), request.query.get("before"))
    page = runs[: request.limit]
    next_page = page[-1].id if len(runs) > len(page) else None
    return {"runs": [control.run_json(request.store, run) for run in page], "next": next_page}
