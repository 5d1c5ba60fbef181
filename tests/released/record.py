"""Records what a release stores and offers, for the tests beside this file.

    RELEASE/.venv/bin/python -m tests.released.record NAME [SCENE | interface ...]

Run it from the top of this repository, with the Python of a checkout of the release. It writes tests/released/NAME/.
Record a release once, and never edit what was recorded: users have that data, whatever we change later.
"""

import json
import os
import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import oracle_hook
from tests.released import interface
from tests.released.scenes import DATA, HERE, RECORDED_AT, Scene, save_scene
from tests.support.host import HostSession, InstalledSession, prompt_payload
from tests.support.project import Project
from tests.support.server import Server, definition, signature
from tests.support.stand_in import StandIn, api_error, reply, result, said

RELEASE_CHECKOUT = Path(oracle_hook.__file__).resolve().parents[2]
ROOT = Path(RECORDED_AT)
UNTIL_FIXED = "test -e fixed || { echo 'error: not fixed yet'; exit 1; }"
UNLESS_BROKEN = "! cat broken 2>/dev/null"
GIT_CONFIG = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
SCENES = {}

CALC = """
    HAS_HALVES = True


    def add(a, b):
        return a + b


    def double(a):
        return a * 2
"""
TESTS = """
    import calc


    def test_add():
        assert calc.add(1, 2) == 3


    def test_double():
        assert calc.double(4) == 8


    if calc.HAS_HALVES:

        def test_halves():
            assert calc.add(0.5, 0.5) == 1
"""
EVERY_KEY = """
    schema_version = 1
    threshold = 0.95
    jobs = 1

    [[check]]
    name = "build"
    run = ["sh", "-c", "echo $GREETING >> $HOME/builds"]
    weight = 3.0
    cwd = "lib"
    paths = ["lib/**"]
    timeout = 20
    quick = false
    env = { GREETING = "built in ${HOME}" }

    [[check]]
    name = "tests"
    run = "cp results.tap report.tap; ! grep -q 'not ok' report.tap"
    report = "report.tap"
    retries = 1
    quick = "echo {files}"

    [[check]]
    name = "package"
    run = "true"
    paths = ["lib/**"]
    needs = ["build"]

    [hook]
    max_blocks = 2
    timeout = 50
    mode = "next-turn"
    inherited = "block"
    guard = "warn"

    [loop]
    max_iterations = 7
    verify_command = "test -e verified"
"""
SETTINGS_BEFORE = {
    "project/.claude/settings.json": '{\r\n\t"model": "opus",\r\n\t"hooks": {}\r\n}',
    "project/.codex/hooks.json": "{ }\n",
    "project/.gemini/settings.json": '{\n    // mine\n    "theme": "dark"\n}\n',
    "home/.claude/settings.json": '\ufeff{"cleanupPeriodDays": 1.0e1, "hooks": {"Stop": []}}\n',
    "home/given.json": "{}",
}
# Each place's flags, and the file that holds its entries.
PLACES = {
    "--host claude --scope project": "project/.claude/settings.json",
    "--host claude --scope local": "project/.claude/settings.local.json",
    "--host codex --scope project": "project/.codex/hooks.json",
    "--host gemini --scope project": "project/.gemini/settings.json",
    "--host copilot --scope project": "project/.github/hooks/oracle-hook.json",
    "--host claude --scope user": "home/.claude/settings.json",
    "--host codex --scope user": "home/.codex/hooks.json",
    "--host gemini --scope user": "home/.gemini/settings.json",
    "--host copilot --scope user": "home/.copilot/hooks/oracle-hook.json",
    "--host claude --settings ../home/given.json": "home/given.json",
}


def scene(record):
    SCENES[record.__name__] = record
    return record


def run(project, *words, exit_code=0):
    done = project.tool(*words)
    assert done.returncode == exit_code, done
    return done.stdout


def ask(project, *words, exit_code=0):
    return json.loads(run(project, *words, "--json", exit_code=exit_code))


def write_calc(project):
    project.write("calc.py", CALC)
    project.write("test_calc.py", TESTS)
    project.write("pytest.ini", "[pytest]\n")
    project.write(".gitignore", "__pycache__\n")


@scene
def session(project, agent):
    """The config of `init`. One turn heard of an old failure; the next has been sent back twice."""
    write_calc(project)
    project.write("test_legacy.py", "def test_legacy():\n    assert 1 == 2\n")
    run(project, "init")
    run(project, "install")
    project.commit()
    project.write("test_draft.py", "import calc\n\n\ndef test_draft():\n    assert calc.double(0) == 0\n")
    host = InstalledSession(project)
    host.prompt("Write a note.")
    project.write("note.py", "NOTE = 1\n")
    assert "test_legacy" in host.stop().block
    assert not host.stop(active=True).block
    host.prompt("Speed up the sums.")
    working = project.read("calc.py")
    project.write("calc.py", working.replace("a + b", "a - b"))
    assert host.stop().block
    project.write("calc.py", working.replace("a + b", "a * b"))
    assert host.stop(active=True).block
    return {"working calc.py": working, "log": ask(project, "log")}


@scene
def every_key(project, agent):
    """A config with every key, a pass that may be reused, and a hint that waits for the next prompt."""
    project.write(".servo/oracle.toml", EVERY_KEY)
    project.write("lib/code.txt", "code\n")
    project.write("results.tap", "TAP version 13\n1..2\nok 1 - adds\nok 2 - doubles\n")
    project.commit()
    passed = ask(project, "check")
    host = HostSession(project)
    host.prompt()
    project.write("results.tap", "TAP version 13\n1..2\nok 1 - adds\nnot ok 2 - doubles\n")
    assert host.stop().notice
    return {"check that passed": passed, "check": ask(project, "check", exit_code=1)}


@scene
def servo(project, agent):
    project.make_servo('test -e fixed && s=1.0 || s=0.25\necho "oracle: composite=$s threshold=0.5"\ntest -e fixed')
    run(project, "install")
    project.commit()
    return {"check": ask(project, "check", exit_code=1)}


@scene
def installed(project, agent):
    """Every host in every scope, over settings that only the install record can give back."""
    project.configure(UNLESS_BROKEN)
    for name, text in SETTINGS_BEFORE.items():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_bytes(text.encode())
    (project.root / ".github").mkdir()
    for flags, file in PLACES.items():
        apply = ["--apply"] if file.startswith("home/") else []
        run(project, "install", *flags.split(), *apply)
    project.commit()
    statuses = {flags: ask(project, "status", *flags.split()) for flags in PLACES}
    return {"places": PLACES, "before": SETTINGS_BEFORE, "status": statuses}


@scene
def opted_in(project, agent):
    project.configure(UNLESS_BROKEN)
    project.commit()
    run(project, "install", "--scope", "plugin")
    return {"status": ask(project, "status", "--scope", "plugin")}


@scene
def opted_out(project, agent):
    """The project was opted in to the plugin when the turn began, and no longer is."""
    opted_in(project, agent)
    project.tool("turn-start", "--scope", "plugin", stdin=json.dumps(prompt_payload(project.root)))
    run(project, "uninstall", "--scope", "plugin")
    return {}


@scene
def long_log(project, agent):
    """The log has filled one file, and begun the next."""
    project.configure("true")
    host, entries = HostSession(project, "s" * 100), 0
    while len(list((ROOT / DATA).glob("projects/*/journal*"))) < 2:
        host.stop(permission_mode="plan")
        entries += 1
    assert len(ask(project, "log", "--limit", "1000")["entries"]) == entries
    return {"entries": entries}


@scene
def paused(project, agent):
    project.configure(UNLESS_BROKEN)
    project.commit()
    run(project, "pause")
    return {}


@scene
def until_green(project, agent):
    """A cycle with a command of its own has used one of its two iterations."""
    project.configure("true", loop={"max_iterations": 2})
    project.write("broken", "error: the first fault\n")
    project.commit()
    host = HostSession(project)
    host.prompt()
    run(project, "until-green", "start", "--command", UNLESS_BROKEN)
    assert host.stop().block
    return {}


@scene
def loop(project, agent):
    """A run that met its cap of one iteration."""
    project.configure(UNTIL_FIXED)
    write_calc(project)
    project.commit()
    verdict = "```verdict\nschema_version: 1\nverdict: CHANGES_MADE\nreasoning: half way there\n```"
    agent.will(reply(verdict, shell="echo draft > notes", total=0.25))
    flags = ["--driver", "loop", "--max-iterations", "1", "--cost-ceiling", "3", "--model", "opus"]
    lines = run(project, "loop", "--prompt", "Mend the parser.", *flags).splitlines()
    return {"lines": [json.loads(line) for line in lines], "session": agent.given("--session-id")[0]}


@scene
def saved(project, agent):
    """Saved loops: a finished run, one paused in the checkout, and one of an event, paused in its worktree."""
    write_calc(project)
    project.commit()
    server = Server(project.root, env={"ORACLE_HOOK_API_KEY": "", "ORACLE_HOOK_EVENT_SECRET": ""})
    try:
        server.client.headers["Authorization"] = f"Bearer {(ROOT / DATA / 'api-key').read_text().strip()}"
        server.call("PUT", "/api/loops/settings", {"progress_context_window": 5, "max_concurrent_runs": 3})
        server.create(definition("finished", "test -e done"))
        server.create(definition("paused", UNTIL_FIXED, budget={"max_iterations": 9}))
        server.create(definition("on-push", UNTIL_FIXED, trigger={"type": "action", "action_event": "push"}))
        server.create(_NIGHTLY)
        runs = {}
        agent.will(reply("Made it.", shell="touch done", total=0.5))
        runs["finished"] = server.wait(server.start("finished"))
        agent.will(reply("Read the parser.", total=0.25), api_error(400))
        runs["paused"] = server.wait(server.start("paused"))
        agent.will(reply("Wrote a draft.", shell="echo draft > notes"))
        secret = (ROOT / DATA / "event-secret").read_text().strip()
        headers = signature(b'{"number": 7}', secret) | {"X-GitHub-Delivery": "delivery-1"}
        event = server.client.post("/api/loops/events/push", content=b'{"number": 7}', headers=headers).json()
        runs["on-push"] = server.wait(event["run_ids"][0])
        assert [each["status"] for each in runs.values()] == ["completed", "paused", "paused"], runs
        paths = ["/api/loops", "/api/loops/runs", "/api/loops/settings", "/api/decisions"]
        for each in runs.values():
            paths += [f"/api/loops/runs/{each['id']}", f"/api/loops/runs/{each['id']}/progress"]
        routes = {path: server.call("GET", path) for path in paths}
    finally:
        server.kill()
        server.log.unlink()
    commands = {words: ask(project, "loops", words) for words in ("list", "status", "settings")}
    return {"runs": {name: each["id"] for name, each in runs.items()}, "routes": routes, "commands": commands}


_NIGHTLY = {
    "name": "nightly",
    "description": "Uses the other fields",
    "goal": {
        "type": "hybrid",
        "description": "It is tidy",
        "verifiable_command": "make tidy",
        "llm_judge_prompt": "Is it tidy?",
    },
    "work_prompt": "Tidy one thing.",
    "model": "codex:gpt-5",
    "trigger": {"type": "schedule", "cron": "0 3 * * *", "timezone": "Europe/Paris"},
    "enabled": False,
    "budget": {"max_iterations": 4, "max_tokens": 9000, "max_duration_minutes": 5, "warning_threshold_pct": 50},
    "multi_agent_enabled": True,
    "allowed_tools": ["Bash(git *)"],
    "execution_sandbox": "allowlist",
    "allowed_commands": ["make"],
    "on_complete": ["start_loop:finished"],
    "notifications": {"on_complete": ["push"], "on_error": ["slack"], "on_budget_warning": []},
}


@scene
def workflow(project, agent):
    """A requirement with a review, a failed run, an approved receipt, the push hook, and a Stop entry that verifies."""
    recipe = {"schema_version": 1, "backend": "bubblewrap", "command": ["/bin/sh", "test.sh"]}
    project.write("tests.json", json.dumps(recipe))
    project.write("test.sh", 'grep -q good app.txt || { echo "error: app.txt is not good"; exit 1; }\n')
    project.write("SKILL.md", "No secrets in the source.\n")
    project.write("app.txt", "good\n")
    project.commit()
    project.git("switch", "-qc", "change")
    message = said("Reviewed.")
    message["message"]["model"] = "claude-sonnet-5-6"
    note = {"path": "app.txt", "line": 1, "severity": "note", "message": "A note."}
    report = {"reviewed_paths": ["app.txt"], "findings": [note]}
    usage = {"input_tokens": 900, "output_tokens": 40}
    agent.will({"events": [message, result("", 0.01, usage=usage, structured_output=report)]})
    review = ["--skill", "SKILL.md", "--review-path", "app.txt"]
    answers = {"configure": ask(project, "workflow", "configure", ".", "--runner", "tests.json", *review)}
    project.write("app.txt", "bad\n")
    ask(project, "workflow", "check", exit_code=1)
    project.write("app.txt", "good, and better\n")
    project.commit()
    answers["check"] = ask(project, "workflow", "check")
    answers["approve"] = ask(project, "workflow", "approve", ".", "HEAD")
    answers["verify"] = ask(project, "workflow", "verify", ".", "HEAD")
    answers["runs"] = ask(project, "workflow", "runs")
    run(project, "workflow", "protect")
    run(project, "install", "--scope", "user", "--workflow", "verify", "--apply")
    return answers


@scene
def routine_gate(project, agent):
    """The vendored gate, written for a Routine and ready to commit."""
    write_calc(project)
    project.configure("python -m pytest -q")
    project.commit()
    run(project, "loop", "--emit-routine-prompt", "--prompt", "Fix it.")
    return {}


@scene
def hidden_gate(project, agent):
    """The vendored gate, as a local goal run leaves it."""
    project.configure(UNTIL_FIXED)
    project.commit()
    agent.will(reply())
    run(project, "loop", "--driver", "goal", "--prompt", "Fix it.")
    return {}


def record_scene(name, folder):
    ROOT.mkdir()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            agent = _enter(ROOT, Path(scratch))
            (ROOT / "home").mkdir()
            (ROOT / "home/.gitconfig").write_text(GIT_CONFIG)
            project = Project.create(ROOT / "project", git=False)
            project.git("init", "-q", "--template=")
            save_scene(folder / f"{name}.json", SCENES[name](project, agent), RELEASE_CHECKOUT)
    finally:
        shutil.rmtree(ROOT)


def record_interface(folder):
    """After the scenes, since it runs commands in them."""
    parts = {
        "variables": set(interface.variables(RELEASE_CHECKOUT)),
        "schemas": set(interface.schemas(RELEASE_CHECKOUT)),
    }
    for name in interface.COMMAND_LINES:
        with _opened(folder / f"{name}.json") as (opened, _):
            parts[f"answers in {name}"] = set(interface.answers(opened, name))
    with _opened(folder / "saved.json") as (opened, agent):
        parts["routes"] = set(interface.routes(opened, agent))
        parts["commands"] = set(interface.commands())
    text = json.dumps({name: sorted(statements) for name, statements in parts.items()}, indent=0, sort_keys=True)
    (folder / "interface.json").write_text(text + "\n")


@contextmanager
def _opened(path):
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        agent = _enter(root, root)
        yield Scene(path, root), agent


def _enter(root, scratch):
    """Leaves nothing of the user's in the environment. Returns the stand-in agent."""
    agent = StandIn(scratch / "agent")
    os.environ.clear()
    os.environ.update(
        HOME=str(root / "home"),
        PATH=os.pathsep.join([str(agent.folder), str(Path(sys.executable).parent), "/usr/bin", "/bin"]),
        GIT_CONFIG_NOSYSTEM="1",
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )
    return agent


def main(release, *names):
    folder = HERE / release
    folder.mkdir(exist_ok=True)
    for name in names or [*SCENES, "interface"]:
        if name == "interface":
            record_interface(folder)
        else:
            record_scene(name, folder)
        print(f"recorded {name}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
