"""Every JSON route. The app and the OpenAPI document are both made from this table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from oracle_hook.errors import Refusal
from oracle_hook.saved import catalogue, control, templates
from oracle_hook.saved.definition import Invalid
from oracle_hook.saved.model import STATUSES
from oracle_hook.saved.progress import progress_file
from oracle_hook.saved.store import Document, Store
from oracle_hook.store.journal import read_all_projects
from oracle_hook.validation import field_problem
from oracle_hook.workflow.answers import list_runs
from oracle_hook.workflow.authority import open_authority

MAX_PAGE = 200
QUERIES: dict[str, Document] = {
    "limit": {"type": "integer", "minimum": 1, "maximum": MAX_PAGE, "default": 50},
    "before": {"type": "string", "description": "The `next` of the page before"},
    "status": {"type": "string", "enum": list(STATUSES)},
    "source": {"type": "string", "enum": ["hook", "loop", "workflow"]},
}


@dataclass(frozen=True)
class Ask:
    store: Store
    path: Mapping[str, str]
    query: Mapping[str, str]
    body: Any
    target: str  # the server's folder

    @property
    def limit(self) -> int:
        text = self.query.get("limit", str(QUERIES["limit"]["default"]))
        if not (text.isascii() and text.isdecimal() and len(text) < 9 and 1 <= int(text) <= MAX_PAGE):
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
        if problem := field_problem("loop-run-request", options):
            raise Invalid(*problem)
        return options


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    summary: str
    answer: Callable[[Ask], Document]
    status: int = 200
    body: str | None = None  # its schema
    queries: tuple[str, ...] = ()
    returns: str | None = None  # a schema, where there is one


def _history(ask: Ask, loop_id: str | None = None) -> Document:
    runs = ask.store.history(ask.limit + 1, loop_id, ask.choice("status"), ask.query.get("before"))
    page = runs[: ask.limit]
    return {
        "runs": [control.run_json(ask.store, run) for run in page],
        "next": page[-1].id if runs[ask.limit :] else None,
    }


def _start(ask: Ask, loop: Document) -> Document:
    return control.run_json(ask.store, control.start_run(ask.store, loop, ask.run_options.get("conversation_id")))


def _template_loop(ask: Ask) -> Document:
    options = ask.run_options
    return templates.loop_to_run(
        ask.store, ask.path["name"], options.get("params", {}), options.get("target", ask.target)
    )


def _on_run(act: Callable[[Store, str], Any]) -> Callable[[Ask], Document]:
    return lambda ask: control.run_json(ask.store, act(ask.store, ask.path["run_id"]))


def _progress(ask: Ask) -> Document:
    run = control.find_run(ask.store, ask.path["run_id"])
    return {"markdown": progress_file(run, ask.store.iterations(run.id))}


def _workflow_runs(ask: Ask) -> Document:
    with open_authority() as authority:
        return {"runs": list_runs(authority, None, ask.limit)}


def _decisions(ask: Ask) -> Document:
    source = ask.choice("source")
    return {"entries": [entry for entry in read_all_projects() if source in (None, entry["source"])][: ask.limit]}


_PAGE = ("limit", "before", "status")
_LOOP, _RUN = "/api/loops/{loop_id}", "/api/loops/runs/{run_id}"
# The fixed paths come before `{loop_id}`, which would match them too.
ROUTES = (
    Route("GET", "/api/loops", "List the loops", lambda ask: {"loops": ask.store.loops()}),
    Route(
        "POST",
        "/api/loops",
        "Create a loop",
        lambda ask: catalogue.create_loop(ask.store, ask.body, ask.target),
        201,
        "loop-definition",
        returns="loop-definition",
    ),
    Route("GET", "/api/loops/settings", "Get the settings", lambda ask: ask.store.settings(), returns="loop-settings"),
    Route(
        "PUT",
        "/api/loops/settings",
        "Change some settings",
        lambda ask: catalogue.change_settings(ask.store, ask.body),
        body="loop-settings",
        returns="loop-settings",
    ),
    Route("GET", "/api/loops/templates", "List the templates", lambda ask: {"templates": templates.templates()}),
    Route(
        "POST",
        "/api/loops/templates/{name}/run",
        "Save a template as a loop, and run it",
        lambda ask: _start(ask, _template_loop(ask)),
        202,
        "loop-run-request",
        returns="loop-run",
    ),
    Route(
        "POST",
        "/api/loops/templates/{name}/fill",
        "A template with its parameters filled in; nothing is saved",
        lambda ask: templates.from_template(ask.path["name"], ask.run_options.get("params", {})),
        body="loop-run-request",
    ),
    Route("GET", "/api/loops/runs", "List all runs, newest first", _history, queries=_PAGE),
    Route("GET", _RUN, "Get a run, with its iterations", _on_run(control.find_run), returns="loop-run"),
    Route("GET", f"{_RUN}/progress", "Get a run's progress.md", _progress),
    Route("POST", f"{_RUN}/pause", "Pause after the current iteration", _on_run(control.pause_run), returns="loop-run"),
    Route("POST", f"{_RUN}/resume", "Resume a paused run", _on_run(control.resume_run), returns="loop-run"),
    Route("POST", f"{_RUN}/stop", "End a run at once", _on_run(control.stop_run), returns="loop-run"),
    Route("GET", _LOOP, "Get a loop, by id or name", lambda ask: ask.loop, returns="loop-definition"),
    Route(
        "PATCH",
        _LOOP,
        "Change a loop, by JSON merge patch",
        lambda ask: catalogue.update_loop(ask.store, ask.path["loop_id"], ask.body),
        body="",
        returns="loop-definition",
    ),
    Route(
        "DELETE",
        _LOOP,
        "Delete a loop; its history stays",
        lambda ask: {"deleted": catalogue.delete_loop(ask.store, ask.path["loop_id"])["id"]},
    ),
    Route(
        "POST",
        f"{_LOOP}/run",
        "Start a run",
        lambda ask: _start(ask, ask.loop),
        202,
        "loop-run-request",
        returns="loop-run",
    ),
    Route(
        "GET",
        f"{_LOOP}/runs",
        "List a loop's runs, newest first",
        lambda ask: _history(ask, ask.loop["id"]),
        queries=_PAGE,
    ),
    Route(
        "GET",
        "/api/workflow/runs",
        "List workflow runs, with findings and freshness",
        _workflow_runs,
        queries=("limit",),
    ),
    Route(
        "GET",
        "/api/decisions",
        "The decision log of all projects, newest first",
        _decisions,
        queries=("limit", "source"),
    ),
    Route("GET", "/api/server", "The folder that a new loop works in by default", lambda ask: {"target": ask.target}),
)
