"""Recognises the messages with which programs say that the machine lacks something, whoever's doing that is."""

from typing import NamedTuple

from oracle_hook.text import regex

SERVICE, PORT, CONTAINER, BROWSER, RESOURCE = "service", "port", "container", "browser", "resource"
VARIABLE, DEPENDENCY = "variable", "dependency"


class Outage(NamedTuple):
    kind: str
    cause: str
    remedy: str
    subject: str = ""  # the port, the variable or the module, where the message names it


_NAME = r"""[`'"$]?([A-Z][A-Z0-9]*_[A-Z0-9_]+|[A-Z]{4,})[`'"]?"""
_SIGNS = [
    (
        r"(?i)(?:cannot|failed to|could not) connect to (?:the )?(?:docker|podman)|is the docker daemon running"
        r"|error while fetching server api version|could not find a (?:valid docker environment|working container)",
        Outage(CONTAINER, "the container daemon does not answer", "Start Docker"),
    ),
    (
        r"(?i)\b(?:container|service) \S+ is (?:not running|paused)|no such container\b",
        Outage(CONTAINER, "a container is not running", "Start it"),
    ),
    (
        r"Executable doesn't exist at|Host system is missing dependencies to run browsers",
        Outage(BROWSER, "Playwright's browser is not installed", "Run `playwright install --with-deps`"),
    ),
    (
        r"(?i)could not find (?:chrome|chromium|firefox|expected browser)|cannot find chrome binary|no binary for \w+ "
        r"browser|cypress (?:binary is missing|executable not found)|driver' executable needs to be in path"
        r"|unable to obtain driver for|distribution '[\w-]+' is not found",
        Outage(BROWSER, "a browser is not installed", "Install it"),
    ),
    (
        r"(?i)no space left on device|\bENOSPC\b|dis[kc] quota exceeded|database or disk is full",
        Outage(RESOURCE, "the disk is full", "Free some space"),
    ),
    (
        r"(?i)address already in use|\bEADDRINUSE\b|port is already allocated"
        r"|(?:port |:)\d+ is already (?:in use|used)",
        Outage(PORT, "a port is taken", "Stop the program that holds it"),
    ),
    (
        r"(?i)connection refused|ECONNREFUSED|ERR_CONNECTION_REFUSED|connect call failed|is the server running"
        r"|(?:can't|couldn't|could not|failed to|unable to) (?:connect to|reach) (?:\w+ ){0,2}(?:server|redis|\S+ port)"
        r"|all connection attempts failed|^(?:TypeError: )?fetch failed$|the database system is (?:starting|shutting)"
        r"|(?:connecting to|connect ENOENT|dial unix) \S+\.sock"
        r"|^\s*AggregateError:?\s*$",  # all that Node says when a name has several addresses
        Outage(SERVICE, "a service does not answer", "Start it"),
    ),
    (
        r"(?i)temporary failure in name resolution|name or service not known|nodename nor servname|network is unreach"
        r"|getaddrinfo (?:ENOTFOUND|EAI_AGAIN)|could not (?:resolve host|translate host name)|: no such host"
        r"|no route to host",
        Outage(SERVICE, "a host cannot be reached", "Check the network, or start that service"),
    ),
]
_PATTERNS = [(regex(pattern), outage) for pattern, outage in _SIGNS]
_UNSET = regex(
    rf"\b{_NAME}(?: env\w*(?: var\w*)?)? (?:is not set|not set|is unset|must be set)"
    rf"|\b{_NAME}:? (?:parameter (?:null or )?not set|unbound variable|env\w* var\w* is (?:required|missing))"
    rf"|(?i:(?:missing|required) env\w*(?: var\w*)?|env\w* var\w* not (?:found|set)):? {_NAME}"
    rf"|(?i:env\w* var\w*) {_NAME} (?:is )?(?:required|missing|not defined)|Set the {_NAME} environment variable"
)
_PORT = regex(r"(?:\bport[ =]|(?:localhost|\d\.\d+|\]|::):|\.\d+', |PGSQL\.)(\d{2,5})\b")
_COMPARISON = regex(r"(?i)assert|\bexpect(?!ed (?:no|nil) err)|\bwant(?:ed)?\b(?!:? <?nil)| [=!]==? |did not raise")


def outage_in(line: str) -> Outage | None:
    for pattern, outage in _PATTERNS:
        if pattern.search(line):
            if outage.kind in (SERVICE, PORT) and (port := _PORT.search(line)):
                return outage._replace(cause=f"{outage.cause}, at port {port[1]}", subject=port[1])
            return outage
    unset = _UNSET.search(line)
    return unset_variable(unset[unset.lastindex or 0]) if unset else None


def unset_variable(name: str) -> Outage:
    return Outage(VARIABLE, f"the variable {name} is not set", "Set it, or add it to the check's `env`", name)


def is_comparison(text: str) -> bool:
    """A test that compares such words has met no outage."""
    return bool(_COMPARISON.search(text))
