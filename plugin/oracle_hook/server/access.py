"""Access control. The key lets its holder run commands as the user, so no other web page may borrow it."""

import hmac
import os
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oracle_hook.errors import Refusal
from oracle_hook.store.records import data_dir
from oracle_hook.store.secrets import read_secret

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_STATUSES = {
    401: ("unauthorized",),
    403: ("host_refused", "origin_refused"),
    404: (
        "loop_missing",
        "run_missing",
        "template_missing",
        "project_missing",
        "decision_missing",
        "log_missing",
        "not_found",
    ),
    405: ("method_not_allowed",),
    409: ("loop_exists", "loop_active", "run_ended"),
    413: ("too_large",),
    422: ("definition_invalid",),
    429: ("too_many",),
    500: ("internal_error",),
    503: ("store_unusable",),
}
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
}


def load_secret(variable: str, file_name: str) -> tuple[str, str]:
    """The secret, and where it came from: the variable, or else a file that is made on first use."""
    if value := os.environ.get(variable, "").strip():
        return value, variable
    path = os.path.join(data_dir(), file_name)
    return read_secret(path) or "", path


def refusal_response(refusal: Refusal) -> JSONResponse:
    status = next((status for status, reasons in _STATUSES.items() if refusal.reason in reasons), 400)
    body = {
        "schema_version": 1,
        "reason": refusal.reason,
        "message": refusal.message,
        "field": getattr(refusal, "field", None),
    }
    return JSONResponse(body, status, {"www-authenticate": "Bearer"} if status == 401 else None)


class AccessMiddleware:
    """Turns away a request with the wrong origin, host or key, and adds the security headers to every response."""

    def __init__(self, app: ASGIApp, key: str, hosts: Collection[str]) -> None:
        self._app = app
        self._key = os.fsencode(key)
        self._hosts = {name.lower() for name in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            app = refusal_response(refusal)
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Refusal | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if "origin" in headers and headers["origin"].lower() not in (f"http://{host}", f"https://{host}"):
            return Refusal("origin_refused", "Another site's page may not call this server.")
        if _without_port(host) not in self._hosts:
            return Refusal("host_refused", "This server does not answer to that name; start it with --allow-host NAME.")
        if _needs_key(scope["method"], scope["path"]) and not self._has_key(headers):
            return Refusal("unauthorized", "Send the API key as `Authorization: Bearer KEY`.")
        return None

    def _has_key(self, headers: Headers) -> bool:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(key.encode("latin-1"), self._key)


def _without_port(host: str) -> str:
    if host.endswith("]"):  # an IPv6 address, whose colons are its own
        return host
    return host.rpartition(":")[0] or host


def _needs_key(method: str, path: str) -> bool:
    is_page = path in ("/", "/favicon.ico") or path.startswith("/static/")  # these hold no data
    is_signed_event = method == "POST" and path.startswith("/api/loops/events/") and path.count("/") == 4
    return not (is_page or is_signed_event)
