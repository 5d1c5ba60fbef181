"""Sends a prompt and a Stop through a hook's entries, as its host would, and sees whether our handlers got them.

They use a scratch data folder, so no real session, baseline or log is touched. In that folder the project is paused
before the Stop, so no check runs even if the tree changes meanwhile.
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

from oracle_hook.doctor.environment import BARE_PATH, variable_set
from oracle_hook.doctor.hosts import RULES
from oracle_hook.doctor.model import Entry, Finding, Hook
from oracle_hook.doctor.settings import dig
from oracle_hook.doctor.timing import host_seconds
from oracle_hook.hook.workflow_stop import PURPOSE
from oracle_hook.hosts.base import OWN_AGENT_VARIABLE, STOP, TURN_START, Payload
from oracle_hook.install.commands import SCRIPT
from oracle_hook.install.script import Script
from oracle_hook.process.runner import run
from oracle_hook.store.journal import read_entries
from oracle_hook.store.paths import data_dir, session_dir
from oracle_hook.store.switches import PAUSED, set_switch
from oracle_hook.text import one_line

MAX_SECONDS = 30
_MAX_OUTPUT_BYTES = 1 << 16
_NOT_INHERITED = ("ORACLE_HOOK_OFF", OWN_AGENT_VARIABLE, "CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_", "PLUGIN_")
# Two sessions, since a pause holds only for a turn that had not begun.
_SESSIONS = {TURN_START: "doctor-prompt", STOP: "doctor-stop"}
_NOWHERE = "/nonexistent/oracle-hook-doctor"
_NOT_REACHED = "the payload did not reach the tool"


def probe(hook: Hook) -> Finding | None:
    real, root = Path(data_dir()), str(hook.place.root)
    with tempfile.TemporaryDirectory(prefix="oracle-hook-doctor-") as scratch:
        _lend_to_launchers(real, Path(scratch))
        with variable_set("ORACLE_HOOK_DATA_DIR", scratch):
            at_prompt = None
            if TURN_START in hook.entries:
                at_prompt = _send(hook, TURN_START, root)
                at_prompt = at_prompt or (None if _has_arrived(hook, TURN_START) else _NOT_REACHED)
            set_switch(root, PAUSED, True)
            # Only at a Stop do the launchers say what is wrong. But a script that lost the prompt may have sent it
            # to the real data folder, where the project is not paused, so that Stop is about no project.
            at_stop = _send(hook, STOP, _NOWHERE if at_prompt else root)
            at_stop = at_stop or (None if at_prompt or _has_arrived(hook, STOP) else _NOT_REACHED)
    handler, problem = (STOP, at_stop) if at_stop else (TURN_START, at_prompt)
    return _finding(hook, handler, problem) if problem else None


def _has_arrived(hook: Hook, handler: str) -> bool:
    root, host, session = str(hook.place.root), hook.host.name, _SESSIONS[handler]
    if hook.workflow_flags:  # it keeps only a counter
        return os.path.isdir(session_dir(root, host + PURPOSE, session))
    if handler == STOP:
        return bool(read_entries(root))
    return os.path.isfile(os.path.join(session_dir(root, host, session), "turn.json"))


def _lend_to_launchers(real: Path, scratch: Path) -> None:
    for name in ("location", "opted-in"):
        if (real / name).is_file() and os.access(real / name, os.R_OK):
            shutil.copy(real / name, scratch / name)
    (scratch / "plugin").symlink_to(real / "plugin")  # the plugin's own environment


def _send(hook: Hook, handler: str, cwd: str) -> str | None:
    """What is wrong with the answer."""
    entry = hook.entries[handler][0]
    output, errors = bytearray(), bytearray()
    seconds = min(host_seconds(hook, entry), MAX_SECONDS)
    try:
        finished = run(
            _argv(hook, entry),
            stdin=json.dumps(_payload(hook, handler) | {"cwd": cwd}).encode() + b"\n",
            cwd=hook.place.root,
            env=_environment(hook),
            timeout=seconds,
            output=lambda chunk: output.extend(chunk[: _MAX_OUTPUT_BYTES - len(output)]),
            errors=lambda chunk: errors.extend(chunk[: _MAX_OUTPUT_BYTES - len(errors)]),
        )
    except (OSError, ValueError) as error:
        return f"it could not be started ({error})"
    if finished.timed_out:
        return f"there was no answer in {seconds:g} s"
    if finished.exit_code:
        return f"it exited with {finished.exit_code}: {one_line(errors.decode(errors='replace'), 200) or 'no message'}"
    return _reply_problem(hook, output.decode(errors="replace"))


def _reply_problem(hook: Hook, text: str) -> str | None:
    try:
        reply = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError):
        return f'it printed "{one_line(text, 100)}", and with anything but one JSON object the host loses a block'
    if notice := dig(reply, "systemMessage") or dig(reply, "message"):
        return f'it answered "{one_line(str(notice), 300)}"'
    # For a paused project, the one right answer is silence.
    return None if reply == {} else f"it answered {one_line(text, 100)}, which is not our reply"


def _finding(hook: Hook, handler: str, problem: str) -> Finding:
    if "not found, so nothing was checked" in problem:
        message = f"Under PATH={BARE_PATH}, the hook in {hook.name} does not find oracle-hook."
        return hook.finding("tool_missing", message, f"Run {hook.command('install')}, which records where it is.")
    fix = hook.reinstall
    if hook.place.is_in_project and Script(hook.place.root).is_edited:
        fix = f"Correct your edits to {SCRIPT}, or delete it and run {hook.command('install')}."
    message = f"A test {hook.host.event_names[handler]} through {hook.name} failed: {problem}."
    return hook.finding("probe_failed", message, fix)


def _argv(hook: Hook, entry: Entry) -> list[str]:
    words = entry.values.get("args")
    if hook.host.has_exec_form and isinstance(words, list):
        words = [entry.values["command"], *words]
        return [str(word).replace("${CLAUDE_PROJECT_DIR}", str(hook.place.root)) for word in words]
    return [RULES[hook.host.name].shell(), "-c", entry.command]


def _environment(hook: Hook) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    environment |= {"PATH": BARE_PATH, "PWD": str(hook.place.root)}
    if hook.host.name != "codex":
        environment["CLAUDE_PROJECT_DIR"] = str(hook.place.root)
    if hook.plugin:
        environment["CLAUDE_PLUGIN_ROOT"] = str(hook.plugin.folder)
        environment["CLAUDE_PLUGIN_DATA"] = str(hook.plugin.data_folder)
    return environment


def _payload(hook: Hook, handler: str) -> Payload:
    payload = RULES[hook.host.name].payload_fields(_SESSIONS[handler])
    if hook.host.name != "copilot":
        payload["hook_event_name"] = hook.host.event_names[handler]
    return payload | ({"stop_hook_active": False} if handler == STOP else {"prompt": "A test by `oracle-hook doctor`."})
