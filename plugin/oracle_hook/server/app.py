"""Puts the routes, the live stream, the scheduler and the dashboard together."""

import asyncio
import json
import logging
import re
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar

from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from oracle_hook.assets import PACKAGE
from oracle_hook.documents import MAX_BYTES, parse_document
from oracle_hook.errors import Refusal
from oracle_hook.saved.control import fire_event, fire_schedules, is_signed
from oracle_hook.saved.github import MAX_BODY_BYTES
from oracle_hook.saved.store import Document, Store, open_store
from oracle_hook.server.access import AccessMiddleware, refusal_response
from oracle_hook.server.routes import ENDPOINTS, EVENTS_PATH, STREAM_PATH, ApiRequest, Endpoint, openapi_document
from oracle_hook.store.crashes import record_crash

Result = TypeVar("Result")

_STATIC = PACKAGE / "server/static"
_TICK_SECONDS = 1
_STREAM_SECONDS = 0.25
_log = logging.getLogger("oracle-hook")


def make_app(target: str, key: str, event_secret: str, hosts: Collection[str]) -> Starlette:
    routes = [
        Route("/", lambda request: FileResponse(_STATIC / "index.html")),
        Mount("/static", StaticFiles(directory=_STATIC)),
        Route("/openapi.json", lambda request: JSONResponse(openapi_document())),
        Route(STREAM_PATH, _stream),
        Route(EVENTS_PATH, partial(_event, event_secret), methods=["POST"]),
    ]
    for path in dict.fromkeys(endpoint.path for endpoint in ENDPOINTS):
        by_method = {endpoint.method: endpoint for endpoint in ENDPOINTS if endpoint.path == path}
        routes.append(Route(path, partial(_answer, target, by_method), methods=list(by_method)))
    app = Starlette(
        routes=routes,
        middleware=[Middleware(AccessMiddleware, key=key, hosts=hosts)],
        exception_handlers={Refusal: _refuse, HTTPException: _refuse, Exception: _refuse},
        lifespan=_scheduler,
    )
    app.router.redirect_slashes = False
    return app


async def _with_store(work: Callable[[Store], Result]) -> Result:
    def call() -> Result:
        with open_store() as store:
            return work(store)

    return await run_in_threadpool(call)


async def _answer(target: str, by_method: dict[str, Endpoint], request: Request) -> Response:
    endpoint = by_method[request.method.replace("HEAD", "GET")]
    body = None
    if endpoint.body is not None and (data := await _read_body(request)).strip():
        body = parse_document(data, "The body", "usage")

    def answer(store: Store) -> Document | str:
        return endpoint.answer(ApiRequest(store, request.path_params, request.query_params, body, target))

    answered = await _with_store(answer)
    return PlainTextResponse(answered) if isinstance(answered, str) else _json(answered, endpoint.status)


async def _event(secret: str, request: Request) -> Response:
    body = await _read_body(request, MAX_BODY_BYTES)
    if not is_signed(body, request.headers.get("x-hub-signature-256", ""), secret):
        raise Refusal("unauthorized", "Sign the body with the event secret, as `X-Hub-Signature-256: sha256=HEX`.")
    delivery = request.headers.get("x-github-delivery", "")[:200] or None
    name, github_event = request.path_params["event_type"], request.headers.get("x-github-event")
    runs = await _with_store(lambda store: fire_event(store, name, body, delivery, github_event))
    ids = [run.id for run in runs or ()]
    return _json({"duplicate": runs is None, "run_ids": ids, "run_id": ids[0] if ids else None}, 202)


async def _stream(request: Request) -> Response:
    start = await _with_store(Store.last_event)
    seen = request.headers.get("last-event-id", "")
    if re.fullmatch(r"[0-9]{1,17}", seen):
        start = min(int(seen), start)

    async def events(last: int) -> AsyncIterator[dict[str, str]]:
        yield {"event": "ready", "data": "{}"}
        while True:
            for number, kind, body in await _with_store(partial(Store.events_after, number=last)):
                last = number
                yield {"id": str(number), "event": kind, "data": body}
                await asyncio.sleep(0)  # so that a client that has gone is noticed within a long batch
            await asyncio.sleep(_STREAM_SECONDS)

    return EventSourceResponse(events(start))


async def _read_body(request: Request, most_bytes: int = MAX_BYTES) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most_bytes:
                raise Refusal("too_large", f"The body is over the limit of {most_bytes >> 20} MiB; send less.")
    except ClientDisconnect:
        raise Refusal("usage", "The body was cut short; send it again.") from None
    return bytes(body)


def _json(document: Document, status: int) -> Response:
    return Response(json.dumps({"schema_version": 1, **document}), status, media_type="application/json")


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        reason = "method_not_allowed" if error.status_code == 405 else "not_found"
        response = refusal_response(Refusal(reason, "There is no such route; see /openapi.json."))
        response.headers.update(error.headers or {})
        return response
    return refusal_response(_as_refusal(error))


def _as_refusal(error: Exception) -> Refusal:
    return error if isinstance(error, Refusal) else Refusal("internal_error", record_crash(error))


@asynccontextmanager
async def _scheduler(app: Starlette) -> AsyncIterator[None]:
    """Its first tick, before any request, finds the runs that outlived or died with an earlier server."""

    async def tick() -> None:
        try:
            await _with_store(lambda store: fire_schedules(store, time.time()))
        except Exception as error:
            _log.error("the scheduler failed: %s", _as_refusal(error).message)

    async def keep_ticking() -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            await tick()

    await tick()
    task = asyncio.create_task(keep_ticking())
    yield
    task.cancel()
