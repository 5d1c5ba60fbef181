"""Sends a prompt and a Stop through a hook's entries, as its host would, and sees whether our handlers got them.

They use a scratch data folder, so no real session, baseline or log is touched. In that folder the project is paused
before the Stop, so no check runs even if the tree changes meanwhile.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oracle_hook.folder import dig
from oracle_hook.hook.workflow_stop import PURPOSE
from oracle_hook.hosts import all_hosts
from oracle_hook.hosts.base import OWN_AGENT_VARIABLE, STOP, TURN_START
from oracle_hook.hosts.rules import PLUGIN_VARIABLES, DoctorFinding, InstalledHook, load_rules
from oracle_hook.hosts.settings import HookEntry
from oracle_hook.install.entries import SCRIPT
from oracle_hook.install.script import HookScript
from oracle_hook.process.runner import run
from oracle_hook.store.journal import read_entries
from oracle_hook.store.records import data_dir, session_dir
from oracle_hook.store.switches import set_paused
from oracle_hook.text import one_line

MAX_SECONDS = 30
_MAX_OUTPUT_BYTES = 1 << 16
# Two sessions, since a pause holds only for a turn that had not begun.
_SESSIONS = {TURN_START: "doctor-prompt", STOP: "doctor-stop"}
_NOWHERE = "/nonexistent/oracle-hook-doctor"
BARE_PATH = "/usr/bin:/bin"  # that of a host which was started from a desktop launcher


def probe(hook: InstalledHook) -> DoctorFinding | None:
    real, root = Path(data_dir()), str(hook.root)
    with tempfile.TemporaryDirectory(prefix="oracle-hook-doctor-") as scratch:
        for name in ("location", "opted-in"):  # the launchers need these
            if (real / name).is_file() and os.access(real / name, os.R_OK):
                shutil.copy(real / name, Path(scratch, name))
        Path(scratch, "plugin").symlink_to(real / "plugin")  # the plugin's own environment
        with variable_set("ORACLE_HOOK_DATA_DIR", scratch):
            at_prompt = _round_trip(hook, TURN_START) if TURN_START in hook.entries else None
            set_paused(root, True)
            # Only at a Stop do the launchers say what is wrong. But a script that lost the prompt may have sent it
            # to the real data folder, where the project is not paused, so that Stop is about no project.
            at_stop = _send(hook, STOP, _NOWHERE) if at_prompt else _round_trip(hook, STOP)
    if at_stop:
        return _finding(hook, STOP, at_stop)
    if at_prompt:
        return _finding(hook, TURN_START, at_prompt)
    return None


def _round_trip(hook: InstalledHook, handler: str) -> str | None:
    """What went wrong."""
    root, host, session = str(hook.root), hook.host.name, _SESSIONS[handler]
    if problem := _send(hook, handler, root):
        return problem
    if hook.workflow_flags:  # it keeps only a counter
        has_arrived = os.path.isdir(session_dir(root, host + PURPOSE, session))
    elif handler == STOP:
        has_arrived = bool(read_entries(root))
    else:
        has_arrived = os.path.isfile(os.path.join(session_dir(root, host, session), "turn.json"))
    return None if has_arrived else "the payload did not reach the tool"


def _send(hook: InstalledHook, handler: str, cwd: str) -> str | None:
    """What is wrong with the answer."""
    entry = hook.entries[handler][0]
    payload = load_rules(hook.host).sample_payload(handler, _SESSIONS[handler], cwd)
    output, errors = bytearray(), bytearray()
    seconds = min(hook.host.seconds_allowed(entry.values), MAX_SECONDS)
    try:
        finished = run(
            _argv(hook, entry),
            stdin=json.dumps(payload).encode() + b"\n",
            cwd=hook.root,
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


def _reply_problem(hook: InstalledHook, text: str) -> str | None:
    try:
        reply = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError):
        return f'it printed "{one_line(text, 100)}", and with anything but one JSON object the host loses a block'
    if notice := dig(reply, "systemMessage") or dig(reply, "message"):
        return f'it answered "{one_line(str(notice), 300)}"'
    # For a paused project, the one right answer is silence.
    return None if reply == {} else f"it answered {one_line(text, 100)}, which is not our reply"


def _finding(hook: InstalledHook, handler: str, problem: str) -> DoctorFinding:
    if "not found, so nothing was checked" in problem:
        message = f"Under PATH={BARE_PATH}, the hook in {hook.name} does not find oracle-hook."
        return hook.finding("tool_missing", message, f"Run {hook.command('install')}, which records where it is.")
    fix = hook.reinstall
    if hook.file.is_in_project and HookScript(hook.root).is_edited:
        fix = f"Correct your edits to {SCRIPT}, or delete it and run {hook.command('install')}."
    message = f"A test {hook.host.event_names[handler]} through {hook.name} failed: {problem}."
    return hook.finding("probe_failed", message, fix)


def _argv(hook: InstalledHook, entry: HookEntry) -> list[str]:
    host, arguments = hook.host, entry.values.get("args")
    if host.has_exec_form and isinstance(arguments, list):
        words = [entry.values[host.command_key], *arguments]
        return [str(word).replace(f"${{{host.project_variable}}}", str(hook.root)) for word in words]
    return [load_rules(host).shell(), "-c", entry.command]


def _environment(hook: InstalledHook) -> dict[str, str]:
    """Without what the host that runs `doctor` has set."""
    dropped = ["ORACLE_HOOK_OFF", OWN_AGENT_VARIABLE, *PLUGIN_VARIABLES]
    dropped += [host.project_variable for host in all_hosts() if host.project_variable]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(tuple(dropped))}
    environment |= {"PATH": BARE_PATH, "PWD": str(hook.root)}
    if hook.host.project_variable:
        environment[hook.host.project_variable] = str(hook.root)
    if hook.plugin:
        environment |= hook.plugin.variables
    return environment


@contextmanager
def variable_set(name: str, value: str) -> Iterator[None]:
    """For asking the product's own functions, which read the environment, what they would say in another."""
    old = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if old is None:
            del os.environ[name]
        else:
            os.environ[name] = old
