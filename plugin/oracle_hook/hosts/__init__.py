"""One module per agent host: its payloads, its replies, and the shape of its settings."""

from oracle_hook.hosts.base import Host

HOST_NAMES = ("claude",)


def load_host(name: str) -> Host:
    module = __import__(f"oracle_hook.hosts.{name}", fromlist=["HOST"])
    host: Host = module.HOST
    return host
