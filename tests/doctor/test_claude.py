import json

import pytest

from tests.support.agents import CLAUDE_ENV, run_claude, run_offline
from tests.support.programs import REPOSITORY, npm_program

pytestmark = pytest.mark.slow

SETTINGS = ".claude/settings.json"
PLUGIN = "oracle-hook@oracle-hook"
QUOTED = {"hooks": [{"type": "command", "command": "true", "timeout": "5"}]}


def ours(settings):
    return settings["hooks"]["Stop"][0]["hooks"][0]


# Each change to the settings, and the finding that it earns.
CHANGES = {
    "comment": (lambda s: f"// mine\n{json.dumps(s)}", "settings_dropped"),
    "trailing comma": (lambda s: json.dumps(s)[:-1] + ",}", "settings_dropped"),
    "wrong type": ({"permissions": "x"}, "settings_dropped"),
    "wrong type inside": ({"permissions": {"allow": "Bash"}}, "settings_dropped"),
    "a bad PreToolUse hook": (lambda s: s["hooks"].update(PreToolUse=[QUOTED]), "settings_dropped"),
    "quoted timeout": (lambda s: ours(s).update(timeout="60"), "entry_dropped"),
    "all off": ({"disableAllHooks": True}, "hooks_disabled"),
    "our variable": ({"env": {"ORACLE_HOOK_OFF": "1"}}, "switched_off"),
    "a bad sibling": (lambda s: s["hooks"]["Stop"].append(QUOTED), None),
    "BOM, CRLF, twice a key": (lambda s: '\ufeff{"a": 1,\r\n"a": 2,' + json.dumps(s)[1:], None),
}


@pytest.mark.parametrize("name", CHANGES)
@pytest.mark.parametrize("real", [False, True], ids=["", "real"])
def test_settings_that_claude_drops(clinic, name, real):
    change, code = CHANGES[name]
    clinic.install()
    clinic.edit(SETTINGS, change)
    if real:
        run_claude(clinic.root, ["Done."])
        assert bool(clinic.report()["last_fired"]) == (code is None)
    else:
        assert clinic.codes() == ([code] if code else [])


def test_a_syntax_error_is_given_with_its_place(clinic):
    clinic.install()
    clinic.edit(SETTINGS, CHANGES["comment"][0])
    assert "line 1, column 1: JSON allows no comments" in clinic.only("settings_dropped")


def test_a_broken_file_matters_only_when_it_holds_our_entry(clinic, home):
    clinic.install()
    clinic.edit(home / SETTINGS, lambda _: "{,}")
    assert clinic.codes() == []
    (clinic.root / SETTINGS).write_text(clinic.project.read(SETTINGS), "utf-16")
    assert "UTF-16" in clinic.only("settings_dropped")


def test_a_folder_in_the_place_of_the_settings(clinic):
    (clinic.root / SETTINGS).mkdir(parents=True)
    assert "not a regular file" in clinic.only("settings_unreadable")


@pytest.mark.parametrize("event", ["Stop", "UserPromptSubmit"])
def test_half_an_install(clinic, event):
    clinic.install()
    clinic.edit(SETTINGS, lambda settings: settings["hooks"].pop(event))
    assert f"no {event} entry" in clinic.only("entry_missing")


@pytest.mark.parametrize(
    "policy",
    [
        {"allowManagedHooksOnly": True},
        {"disableAllHooks": True},
        {"strictPluginOnlyCustomization": ["hooks"]},
        lambda _: "{,}",
    ],
)
def test_managed_policy(clinic, managed, policy):
    clinic.install()
    clinic.edit(managed / "managed-settings.d/10-hooks.json", policy)
    assert "10-hooks.json" in clinic.only("managed_policy")


def test_only_commands_that_differ_run_twice(clinic):
    clinic.install()
    clinic.install("--scope", "local")
    assert clinic.codes() == []
    clinic.install("--scope", "local", "--timeout", "90")
    assert "`oracle-hook uninstall --scope local`" in clinic.only("double_registration")


def test_a_file_given_with_settings_is_examined(clinic, tmp_path):
    clinic.install("--settings", tmp_path / "mine.json")
    clinic.edit(tmp_path / "mine.json", {"model": 1})
    assert "mine.json" in clinic.only("settings_dropped")


def test_the_plugin_must_be_installed_and_enabled(clinic, home):
    clinic.install("--scope", "plugin")
    assert "claude plugin install" in clinic.only("plugin_missing")
    installs = {"plugins": {PLUGIN: [{"scope": "user", "installPath": str(REPOSITORY)}]}}
    clinic.edit(home / ".claude/plugins/installed_plugins.json", installs)
    clinic.edit(home / SETTINGS, {"enabledPlugins": {PLUGIN: True}})
    report = clinic.report()
    assert (report["findings"], [hook["probe"] for hook in report["hooks"]]) == ([], ["answered"])
    clinic.install()
    assert "the plugin" in clinic.only("double_registration")
    clinic.edit(SETTINGS, {"enabledPlugins": {PLUGIN: False}})
    assert "not enabled" in clinic.only("plugin_disabled")


def test_the_plugin_as_the_real_claude_records_it(clinic, marketplace):
    def manage(*words):
        done = run_offline([npm_program("claude"), "plugin", *words], cwd=clinic.root, script=[], env=CLAUDE_ENV)
        assert done.exit_code == 0, done

    manage("marketplace", "add", marketplace)
    manage("install", PLUGIN)
    clinic.install("--scope", "plugin")
    assert clinic.codes() == []
    (marketplace / "hooks/plugin-hook.sh").unlink()
    assert clinic.codes() == ["probe_failed"]
    manage("disable", PLUGIN)
    assert clinic.codes() == ["plugin_disabled"]
