"""`oracle-hook serve`: the REST API, the scheduler and the dashboard."""

import argparse
import socket
import sys
from urllib.parse import quote

from oracle_hook.errors import Refusal
from oracle_hook.workspace.locate import find_target

DEFAULT_PORT = 8765


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=DEFAULT_PORT, metavar="N", help="0 takes a free one (default: %(default)s)"
    )
    parser.add_argument("--bind", default="127.0.0.1", metavar="ADDRESS", help="there is no TLS (default: %(default)s)")
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="another name to answer to, such as a proxy's"
    )


def run(arguments: argparse.Namespace) -> None:
    try:
        import uvicorn

        from oracle_hook.server.access import LOOPBACK_NAMES, load_secret
        from oracle_hook.server.app import make_app
    except ModuleNotFoundError as error:
        message = f"The server needs {error.name}; reinstall with the `server` extra: `uv tool install 'PATH[server]'`."
        raise Refusal("extra_missing", message) from None
    from oracle_hook.saved.store import open_store

    target = find_target(".")
    key, key_source = load_secret("ORACLE_HOOK_API_KEY", "api-key")
    secret, secret_source = load_secret("ORACLE_HOOK_EVENT_SECRET", "event-secret")
    address = f"[{arguments.bind}]" if ":" in arguments.bind else arguments.bind
    with open_store(), _listen(arguments.bind, arguments.port) as listener:
        url = f"http://{address}:{listener.getsockname()[1]}/"
        print(f"oracle-hook: serving on {url}\n  API key: {key_source}\n  event secret: {secret_source}", flush=True)
        if sys.stdout.isatty():  # a service's log should not hold the key
            print(f"  dashboard: {url}#key={quote(key, safe='')}")
        app = make_app(target, key, secret, [*LOOPBACK_NAMES, address, *arguments.allow_host])
        config = uvicorn.Config(app, log_level="warning", server_header=False, timeout_graceful_shutdown=2, ws="none")
        uvicorn.Server(config).run([listener])


def _listen(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        listener = socket.create_server((address, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        message = f"Port {port} on {address} cannot be used ({error}); give another with --port."
        raise Refusal("port_unavailable", message) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets of its own
    return listener
