"""Drives the real Codex, Gemini, Copilot, Qwen and OpenCode CLIs, as `agents.run_claude` drives Claude Code.

Each run trusts the folder in the scratch HOME, as a user would have.
"""

import json
import os
import sys
from pathlib import Path

import tomlkit

from tests.support.agents import run_offline
from tests.support.programs import newest_modules, npm_program

PROMPT = "Do the task."
CODEX_SETTINGS = (
    "analytics.enabled=false",  # else it waits 5 s for the network as it exits
    'model="gpt-5.5"',
    'model_provider="scripted"',
    'model_providers.scripted={name="scripted",base_url="{model}/v1",wire_api="responses",env_key="MODEL_KEY"}',
)
CODEX_ENV = {"MODEL_KEY": "dummy-key"}
GEMINI_ENV = {
    "GEMINI_API_KEY": "dummy-key",
    "GOOGLE_GEMINI_BASE_URL": "{model}",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "GEMINI_CLI_NO_RELAUNCH": "true",  # it would start Node a second time, for a larger heap
}
COPILOT_ENV = {
    "COPILOT_OFFLINE": "true",
    "COPILOT_PROVIDER_BASE_URL": "{model}/v1",
    "COPILOT_PROVIDER_API_KEY": "dummy-key",
    "COPILOT_MODEL": "gpt-4.1",
}
QWEN_ENV = {"OPENAI_API_KEY": "dummy-key", "OPENAI_BASE_URL": "{model}/v1", "OPENAI_MODEL": "scripted"}
OPENCODE_SETTINGS = {
    "provider": {
        "scripted": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": "{model}/v1", "apiKey": "dummy-key"},
            "models": {"model": {}},
        }
    },
    "model": "scripted/model",
    "permission": {"*": "allow"},
    "snapshot": False,
}
OPENCODE_ENV = {
    "OPENCODE_CONFIG_CONTENT": json.dumps(OPENCODE_SETTINGS),
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "npm_config_offline": "true",  # it would wait long for a package that no plugin of ours needs
}


def run_codex(cwd, script, *flags, prompt=PROMPT, env=None, timeout=120, trust_hooks=True):
    """`flags` come last before the prompt, so they may be `resume --last`."""
    trust_in_codex(cwd)
    argv = [npm_program("codex"), "exec", "--json", *codex_flags(trust_hooks)]
    return _run([*argv, *flags, prompt], cwd, script, CODEX_ENV | (env or {}), timeout)


def codex_flags(trust_hooks=True):
    flags = ["--sandbox", "danger-full-access"]
    flags += [word for setting in CODEX_SETTINGS for word in ("-c", setting)]
    if trust_hooks:
        flags.append("--dangerously-bypass-hook-trust")
    return flags


def with_codex_configured(argv):
    """For a command that starts Codex itself. The model's address is known only once it runs."""
    _in_home(".codex/unfilled.toml").write_text("\n".join(CODEX_SETTINGS))
    configure = 'sed "s|{""model}|$1|" ~/.codex/unfilled.toml > ~/.codex/config.toml && shift && exec "$@"'
    return ["sh", "-c", configure, "sh", "{model}", *argv]


def trust_in_codex(cwd):
    """Codex lists its plugins in the same file, so the rest is kept."""
    path = _in_home(".codex/config.toml")
    config = tomlkit.parse(path.read_text() if path.exists() else "")
    config.setdefault("projects", {})[str(_top_of(cwd))] = {"trust_level": "trusted"}
    path.write_text(tomlkit.dumps(config))


def run_gemini(cwd, script, *flags, prompt=PROMPT, env=None, timeout=120):
    settings = _in_home(".gemini/settings.json")
    text = settings.read_text() if settings.exists() else "{}"
    if "selectedType" not in text:
        settings.write_text(json.dumps(json.loads(text) | {"security": {"auth": {"selectedType": "gemini-api-key"}}}))
    argv = [npm_program("gemini"), "--model", "gemini-2.5-flash", "--yolo", *flags, "--prompt", prompt]
    return _run(argv, cwd, script, GEMINI_ENV | (env or {}), timeout)


def run_copilot(cwd, script, *flags, prompt=PROMPT, env=None, timeout=120):
    _in_home(".copilot/config.json").write_text(json.dumps({"trustedFolders": [str(_top_of(cwd))]}))
    argv = [npm_program("copilot"), "--allow-all-tools", "--allow-all-paths", *flags, "--prompt", prompt]
    # It unpacks over 200 MB on its first start, so the scratch homes share one copy.
    cache = {"COPILOT_CACHE_HOME": str(Path(os.environ["HOME"]).parent / "copilot-cache")}
    return _run(argv, cwd, script, COPILOT_ENV | cache | (env or {}), timeout)


def run_qwen(cwd, script, *flags, prompt=PROMPT, env=None, timeout=120):
    node = Path(newest_modules()[1], "node")
    argv = [node, npm_program("qwen"), "--auth-type", "openai", "--yolo", *flags, "--prompt", prompt]
    return _run(argv, cwd, script, QWEN_ENV | (env or {}), timeout)


def run_opencode(cwd, script, *flags, prompt=PROMPT, env=None, timeout=120):
    return _run([npm_program("opencode"), "run", *flags, prompt], cwd, script, OPENCODE_ENV | (env or {}), timeout)


def serve_opencode(cwd, script, prompt=PROMPT, timeout=120):
    """Runs until it shows a notice."""
    client = Path(__file__).with_name("opencode_client.py")
    return _run([sys.executable, client, npm_program("opencode"), prompt], cwd, script, OPENCODE_ENV, timeout)


RUNNERS = {"codex": run_codex, "gemini": run_gemini, "copilot": run_copilot, "qwen": run_qwen}


def _run(argv, cwd, script, env, timeout):
    run = run_offline(argv, cwd=cwd, script=script, env=env, timeout=timeout)
    assert run.exit_code == 0, run.stderr + run.stdout[-2000:]
    return run


def _in_home(name):
    path = Path(os.environ["HOME"], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _top_of(folder):
    return next((each for each in (Path(folder), *Path(folder).parents) if (each / ".git").exists()), folder)
