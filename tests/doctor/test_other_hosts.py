import json
import subprocess

import pytest
import tomlkit

from oracle_hook.doctor.examination import find_hooks
from oracle_hook.hosts.codex.rules import trust_hash, trust_key
from tests.support.agents import BARE_PATH, isolation_prefix, run_offline
from tests.support.programs import npm_program

pytestmark = pytest.mark.slow

CODEX, GEMINI, COPILOT = ".codex/hooks.json", ".gemini/settings.json", ".github/hooks/oracle-hook.json"


def configure_codex(home, **tables):
    path = home / ".codex/config.toml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(tomlkit.dumps({**tomlkit.loads(path.read_text() if path.exists() else ""), **tables}))


def trust_hooks(home, hashes, **more):
    """A plugin's hash has two parts."""
    names = ("trusted_hash", "trusted_content_hash")
    states = {key: dict(zip(names, value.split("/"), strict=False)) | more for key, value in hashes.items()}
    configure_codex(home, hooks={"state": states})


def our_hashes(root):
    return {
        trust_key(hook, handler, entry): trust_hash(handler, entry)
        for hook in find_hooks(root)[0]
        for handler, [entry] in [*hook.entries.items(), *([("stop", [hook.wake])] if hook.wake else [])]
    }


@pytest.fixture
def codex(clinic, home):
    clinic.install("--host", "codex")
    configure_codex(home, projects={str(clinic.root): {"trust_level": "trusted"}})
    trust_hooks(home, our_hashes(clinic.root))
    return clinic


def test_codex_must_trust_the_project_and_each_hook(clinic, home):
    clinic.install("--host", "codex")
    configure_codex(home, projects={str(clinic.root.parent): {"trust_level": "trusted"}})
    assert clinic.codes() == ["project_untrusted", "hook_untrusted"]
    configure_codex(home, projects={str(clinic.root): {"trust_level": "trusted"}})
    assert "Hooks need review" in clinic.only("hook_untrusted")
    trust_hooks(home, our_hashes(clinic.root))
    assert clinic.codes() == []
    clinic.install("--host", "codex", "--timeout", "90")
    assert "(Stop)" in clinic.only("hook_modified")


@pytest.mark.parametrize(
    "change",
    [
        {"version": 1},
        lambda settings: settings["hooks"]["Stop"][0]["hooks"][0].update(timeout=60.0),
        lambda settings: "\ufeff" + json.dumps(settings),
    ],
)
def test_a_file_that_codex_rejects(codex, change):
    codex.edit(CODEX, change)
    assert CODEX in codex.only("settings_dropped")


def test_codexs_switches(codex, home):
    configure_codex(home, features={"hooks": False})
    assert "[features]" in codex.only("hooks_disabled")
    codex.project.write(".codex/config.toml", "[features]\nhooks = true\n")
    assert codex.codes() == []
    trust_hooks(home, our_hashes(codex.root), enabled=False)
    assert "/hooks" in codex.only("hooks_disabled")
    (home / ".codex/config.toml").write_text("[features")
    assert "not valid TOML" in codex.only("settings_dropped")


def hooks_as_codex_lists_them(root, home):
    requests = [
        {"id": 0, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "0"}}},
        {"id": 1, "method": "hooks/list", "params": {"cwds": [str(root)]}},
    ]
    argv = [*isolation_prefix(), npm_program("codex"), "app-server"]
    env = {"HOME": str(home), "PATH": BARE_PATH}
    with subprocess.Popen(argv, cwd=root, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        print(*map(json.dumps, requests), sep="\n", file=server.stdin, flush=True)
        answer = next(message for message in map(json.loads, server.stdout) if message.get("id") == 1)
        server.communicate(timeout=60)
    return answer["result"]["data"][0]["hooks"]


def test_the_real_codex_agrees_on_trust(codex, home, marketplace):
    codex.edit_entry(CODEX, statusMessage="prüfen …")
    codex.edit(CODEX, lambda settings: settings["hooks"]["Stop"].insert(0, {"hooks": []}))
    codex.install("--host", "codex", "--scope", "user")
    codex.install("--scope", "plugin")
    for words in (["marketplace", "add", marketplace], ["add", "oracle-hook@oracle-hook"]):
        assert run_offline([npm_program("codex"), "plugin", *words], cwd=home, script=[], env={}).exit_code == 0
    listed = {hook["key"]: hook["currentHash"] for hook in hooks_as_codex_lists_them(codex.root, home)}
    assert len(listed) == 7  # two for each, and the plugin's wake entry
    assert {key: value.partition("/")[0] for key, value in listed.items()} == our_hashes(codex.root)
    assert codex.codes() == ["hook_untrusted"] * 3
    trust_hooks(home, listed)
    assert {hook["trustStatus"] for hook in hooks_as_codex_lists_them(codex.root, home)} == {"trusted"}
    assert "3 times" in codex.only("double_registration")


def test_geminis_folder_trust(clinic, home):
    clinic.install("--host", "gemini")
    assert "Start `gemini`" in clinic.only("project_untrusted")
    clinic.edit(home / ".gemini/trustedFolders.json", {str(clinic.root.parent / "a"): "TRUST_PARENT"})
    assert clinic.codes() == []
    clinic.edit(home / ".gemini/trustedFolders.json", {str(clinic.root): "DO_NOT_TRUST"})
    assert clinic.codes() == ["project_untrusted"]
    clinic.edit(home / GEMINI, {"security": {"folderTrust": {"enabled": False}}})
    assert clinic.codes() == []


@pytest.mark.parametrize(
    ("change", "codes"),
    [
        ({"hooksConfig": {"enabled": False}}, ["hooks_disabled"]),
        ({"hooksConfig": {"disabled": ["oracle-hook-stop"]}}, ["hooks_disabled"]),
        (lambda settings: f"// Gemini allows this\n{json.dumps(settings)}", []),
        (lambda settings: json.dumps(settings)[:-1] + ",}", ["settings_dropped"]),
    ],
)
def test_geminis_settings(clinic, monkeypatch, change, codes):
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    clinic.install("--host", "gemini")
    clinic.edit(GEMINI, change)
    assert clinic.codes() == codes


def test_copilots_trust_and_switches(clinic, home):
    clinic.install("--host", "copilot")
    assert "Start `copilot`" in clinic.only("project_untrusted")
    trusted = json.dumps({"trustedFolders": [str(clinic.root.parent)]})
    clinic.edit(home / ".copilot/config.json", lambda _: f"// This file is managed automatically.\n{trusted}")
    clinic.edit(".claude/settings.json", {"disableAllHooks": True})
    assert ".claude/settings.json" in clinic.only("hooks_disabled")
    clinic.edit(".github/copilot/settings.json", {"disableAllHooks": False})
    assert clinic.codes() == []
    clinic.edit_entry(COPILOT, "agentStop", timeoutSec="60")
    clinic.edit(COPILOT, {"version": 2, "disableAllHooks": True})
    assert clinic.codes() == ["settings_dropped", "entry_dropped", "hooks_disabled"]


@pytest.mark.parametrize("odd", [None, "x", 1, [], [None, "x", {"hooks": 1}, {"hooks": [None, []]}], {"a": [1]}])
def test_values_of_any_shape_give_findings_and_no_crash(clinic, home, odd):
    clinic.install("--scope", "plugin")
    keys = ["hooksConfig", "security", "trustedFolders", "plugins", "env", "enabledPlugins"]
    for name in (GEMINI, ".gemini/trustedFolders.json", ".copilot/config.json", ".claude/settings.json"):
        clinic.edit(home / name, dict.fromkeys([*keys, "hooks"], odd))
    clinic.edit(home / ".claude/plugins/installed_plugins.json", {"plugins": {"oracle-hook@a": odd}})
    for host, name in {"claude": ".claude/settings.json", "codex": CODEX, "gemini": GEMINI, "copilot": COPILOT}.items():
        clinic.install("--host", host)
        clinic.edit(name, lambda settings: settings["hooks"].update(PreToolUse=odd))
        event = {"gemini": "AfterAgent", "copilot": "agentStop"}.get(host, "Stop")
        clinic.edit_entry(name, event, timeout=odd, timeoutSec=odd, name=odd)
    assert "project_untrusted" in clinic.codes()
