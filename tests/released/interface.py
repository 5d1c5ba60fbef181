"""Observes what the tool offers, as sets of plain statements such as `install --host may be codex`.

`record.py` stores a release's statements, and the tests observe today's tool in the same way. Every stored statement
must still be among today's, so an addition passes, and a removal or a change of type fails.
"""

import json
import re
import shlex

from tests.released.scenes import serving
from tests.support.project import run_tool
from tests.support.server import definition, signature

_UNWRAPPED = "10000"  # columns
_FLAG = re.compile(r"(?P<optional>\[|\| )?(?P<name>--?[\w-]+)(?: (?P<value>\{.*?\}|[A-Z][\w=]*(?: \[\w+ \.\.\.\])?))?")
_ARGUMENT = re.compile(r"(?P<optional>\[)?(?P<value>\{.*?\}|[A-Z][\w=]*)")
_VARIABLE = re.compile(r"\b(?:ORACLE_HOOK_\w+|SERVO_\w+_TIMEOUT)\b")
_HANDLERS = ("stop", "turn-start")
_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", type(None): "null"}
# Callers branch on the values of these keys.
_CODES = ("schema_version", "exit_code", "status", "state", "reason", "terminal_reason", "field")

# For each scene, command lines to run in this order.
COMMAND_LINES = {
    "paused": [
        "--version",
        "no-such-command",
        "check --json",
        "check --sentinel",
        "check --no-such-flag --json",
        "check nowhere",
        "check nowhere --json",
        "check ../home --json",
        "init",
        "init --force --check tests=false",
        "check --json --timeout 30",
        "status --json",
        "status nowhere --json",
        "doctor --json",
        "doctor nowhere --json",
        "install --host codex --scope local",
        "install --dry-run",
        "install",
        "status --json",
        "uninstall",
        "status --json",
        "pause",
        "resume",
        "until-green start --command true",
        "until-green stop",
        "completion bash",
        "workflow check",
    ],
    "every_key": ["check --json", "log --json --source hook --limit 1"],
    "loop": [
        "loop",
        "loop --explain-routing",
        "loop --resume nothing",
        "loop --driver loop --prompt Go --max-iterations 1",
        "loop --driver loop --prompt Go --max-iterations 1 --require-pass",
        "loop --driver goal --prompt Go",
        "log --json --source loop",
    ],
    "saved": [
        "loops templates --json",
        "loops create --name new --goal Done --command true --prompt Go --json",
        "loops create --name new --goal Done --command true --prompt Go --json",
        "loops create --template docs-sweep --param docs_path=manual --json",
        "loops edit new --max-iterations 2 --json",
        "loops show nightly --json",
        "loops show nothing --json",
        "loops settings max_concurrent_runs=1 --json",
        "loops pause paused --json",
        "loops stop paused --json",
        "loops run new --wait --json",
        "loops delete new --json",
    ],
    "workflow": [
        "workflow verify . main",
        "workflow verify . nothing",
        "workflow approve . HEAD",
        "workflow check --rev main",
        "workflow cancel",
        "workflow protect",
        "workflow land . HEAD",
        "workflow land . HEAD",
        "workflow require . nothing.json",
        "workflow configure --runner tests.json",
        "workflow configure --runner tests.json --replace",
        "workflow check",
        "log --json --source workflow",
    ],
}


def commands(words=()):
    """Each command's flags, choices and arguments, from the usage line of its help."""
    command = " ".join(["oracle-hook", *words])
    text = run_tool(*words, "--help", cwd=".", env={"COLUMNS": _UNWRAPPED}).stdout
    usage = text.splitlines()[0].removeprefix(f"usage: {command}")
    yield command
    for flag in _FLAG.finditer(usage):
        yield from _parameter(f"{command} {flag['name']}", flag)
    if usage.endswith(" ..."):
        for name in re.findall(r"(?m)^    ([a-z][\w-]*)", text):
            if not words and name in _HANDLERS:
                yield f"{command} {name}"
            else:
                yield from commands([*words, name])
    else:
        for number, argument in enumerate(_ARGUMENT.finditer(_FLAG.sub("", usage)), 1):
            yield from _parameter(f"{command} argument {number}", argument)


def _parameter(name, found):
    value = found["value"] or ""
    yield f"{name} takes a value" if value else f"{name} takes no value"
    if found["optional"]:
        yield f"{name} may be left out"
    if value.endswith("...]"):
        yield f"{name} takes several"
    if value.startswith("{"):
        for choice in value.strip("{}").split(","):
            yield f"{name} may be {choice}"


def variables(checkout):
    """Those that the manual names."""
    for page in checkout.glob("docs/*.md"):
        yield from _VARIABLE.findall(page.read_text())


def schemas(checkout):
    """The keys, types and listed values of each published schema."""
    for file in checkout.glob("schemas/*.schema.json"):
        schema = json.loads(file.read_text())
        yield from _schema_at(file.name.removesuffix(".schema.json"), schema, schema)


def _schema_at(path, schema, whole):
    yield path
    if not isinstance(schema, dict):
        return
    if "$ref" in schema:
        yield from _schema_at(path, whole["$defs"][schema["$ref"].removeprefix("#/$defs/")], whole)
    if isinstance(schema.get("type"), list):
        yield f"{path} is {' or '.join(sorted(schema['type']))}"
    elif "type" in schema:
        yield f"{path} is {schema['type']}"
    if "const" in schema:
        yield f"{path} may be {json.dumps(schema['const'])}"
    for value in schema.get("enum", ()):
        yield f"{path} may be {json.dumps(value)}"
    for key in schema.get("required", ()):
        yield f"{path}.{key}"
    for key, inner in schema.get("properties", {}).items():
        yield from _schema_at(f"{path}.{key}", inner, whole)
    for keyword, suffix in (("items", "[]"), ("additionalProperties", ".*"), ("then", ""), ("else", "")):
        if isinstance(schema.get(keyword), dict):
            yield from _schema_at(path + suffix, schema[keyword], whole)
    for keyword in ("allOf", "anyOf", "oneOf"):
        for inner in schema.get(keyword, ()):
            yield from _schema_at(path, inner, whole)


def answers(scene, name):
    """The exit code of each command line, and the shape of each line that it prints for a program to read."""
    for number, line in enumerate(COMMAND_LINES[name], 1):
        done = scene.project.tool(*shlex.split(line))
        assert "internal_error" not in done.stdout, done
        yield f"{number:02} {line}: exit {done.returncode}"
        for printed in done.stdout.splitlines():
            if printed.startswith('{"'):
                yield from _shape(f"{number:02} {line}: ", json.loads(printed))
            elif printed.startswith(("oracle-hook: status=", "SERVO_ORACLE_VERDICT")):
                yield f"{number:02} {line}: {printed}"


def _shape(path, value):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _shape(f"{path}.{key}", inner)
            if key in _CODES and isinstance(inner, str | int):
                yield f"{path}.{key} = {inner}"
    elif isinstance(value, list):
        yield f"{path} is array"
        for inner in value:
            yield from _shape(f"{path}[]", inner)
    else:
        yield f"{path} is {_TYPES[type(value)]}"


def routes(scene, agent):
    """The OpenAPI document's operations, and the status and shape of a real answer from each."""
    agent.will({"events": [], "hang": True})
    with serving(scene) as server:
        yield from _operations(server.call("GET", "/openapi.json"))
        yield from _definitions_and_history(server, scene.answers["runs"]["finished"])
        yield from _events(server, (scene.data / "event-secret").read_text().strip())
        yield from _run_control(server, scene.answers["runs"]["paused"])


def _operations(document):
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"openapi {method.upper()} {path}"
            yield from (f"{route} answers {status}" for status in operation["responses"])
            for parameter in operation["parameters"]:
                yield from _schema_at(f"{route} {parameter['in']} {parameter['name']}", parameter["schema"], document)


def _response(label, response):
    yield f"{label}: {response.status_code}"
    yield from _shape(f"{label}: ", response.json())


def _definitions_and_history(server, run_id):
    requests = [
        ("GET", "/api/server", None),
        ("GET", "/api/loops", None),
        ("POST", "/api/loops", definition("new")),
        ("POST", "/api/loops", definition("new")),
        ("POST", "/api/loops", {"name": "no-goal"}),
        ("PATCH", "/api/loops/new", {"work_prompt": "Go on."}),
        ("GET", "/api/loops/new", None),
        ("DELETE", "/api/loops/new", None),
        ("GET", "/api/loops/new", None),
        ("DELETE", "/api/loops/paused", None),
        ("GET", "/api/loops/settings", None),
        ("PUT", "/api/loops/settings", {"max_concurrent_runs": 1}),
        ("GET", "/api/loops/templates", None),
        ("POST", "/api/loops/templates/docs-sweep/fill", {"params": {"docs_path": "manual"}}),
        ("GET", "/api/loops/runs?limit=1&status=paused", None),
        ("GET", "/api/loops/runs?limit=0", None),
        ("GET", "/api/loops/finished/runs", None),
        ("GET", "/api/loops/runs/RUN", None),
        ("GET", "/api/loops/runs/RUN/progress", None),
        ("POST", "/api/loops/runs/RUN/resume", None),
        ("GET", "/api/workflow/runs", None),
        ("GET", "/api/decisions?source=loop&limit=5", None),
        ("GET", "/api/nothing", None),
        ("PUT", "/api/loops", None),
    ]
    for number, (method, path, body) in enumerate(requests, 1):
        response = server.client.request(method, path.replace("RUN", run_id), json=body)
        yield from _response(f"{number:02} {method} {path}", response)
    yield from _response("with a wrong key", server.client.get("/api/loops", headers={"Authorization": "Bearer no"}))
    yield f"GET /: {server.client.get('/').headers['content-type']}"


def _events(server, secret):
    path = "/api/loops/events/unheard"
    yield from _response("a signed event", server.client.post(path, content=b"{}", headers=signature(b"{}", secret)))
    yield from _response("an unsigned event", server.client.post(path, content=b"{}"))
    # The stream replays the stored events, and then those since, up to this one.
    last = server.create(definition("last"))["id"]
    with server.client.stream("GET", "/api/loops/stream", headers={"Last-Event-ID": "0"}) as response:
        for line in response.iter_lines():
            field, _, value = line.partition(": ")
            if field == "event":
                event = f"stream {value}"
                yield event
            elif field == "data":
                yield from _shape(f"{event}: ", json.loads(value))
                if last in value:
                    break


def _run_control(server, paused):
    """One run hangs, and the others wait behind it. How far it has come is a race, so only the keys are noted."""

    def post(label, path):
        response = server.client.post(path)
        statements.append(f"{label}: {response.status_code}")
        statements.extend(f"{label}: .{key}" for key in response.json())
        return response.json()["run_id"]

    statements = []
    running = post("run a loop", "/api/loops/finished/run")
    waiting = post("run a template", "/api/loops/templates/docs-sweep/run")
    post("resume", f"/api/loops/runs/{paused}/resume")
    post("pause", f"/api/loops/runs/{paused}/pause")
    post("stop a queued run", f"/api/loops/runs/{waiting}/stop")
    post("stop", f"/api/loops/runs/{running}/stop")
    return statements
