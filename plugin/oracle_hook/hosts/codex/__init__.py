"""Codex. It drops a whole reply that has a key which it does not know."""

import os
import time

from oracle_hook.hosts.base import STOP, TURN_START, Event, Host, Payload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_ID_LENGTH = 36


class CodexHost(Host):
    name = "codex"
    title = "Codex"
    event_names = {STOP: "Stop", TURN_START: "UserPromptSubmit"}
    session_variable = "CODEX_THREAD_ID"
    runs_entries_of = ("claude",)  # the plugin's
    loads_plugin = True
    can_halt = True
    has_reader = True
    silence = "{}"
    turn_key = "turn_id"
    mode_key = "permission_mode"
    message_key = "last_assistant_message"
    credential_prefixes = ("OPENAI", "AZURE_OPENAI", "CODEX")
    settings_files = {"project": ".codex/hooks.json"}
    home_variable, home_folder, user_file = "CODEX_HOME", ".codex", "hooks.json"
    default_seconds = 600
    trusts_each_hook = True
    trust_step = (
        "Codex skips a hook without a word until you trust it: start `codex` in the project, trust the folder, "
        'and accept both hooks under "Hooks need review" or /hooks. Do that again whenever an entry changes.'
    )

    def read_event(self, handler: str, payload: Payload) -> Event:
        event = super().read_event(handler, payload)
        event.is_subagents = bool(payload.get("agent_id"))
        event.leaves_subagent_working = handler == STOP and self.subagent_worked_after(event.transcript, time.time())
        return event

    def is_attended(self, event: Event) -> bool:
        from oracle_hook.hosts.codex.transcript import trigger_of

        # This is asked of the turn, since `codex exec` can resume a terminal's session, and the other way round.
        return trigger_of(event.transcript, event.turn) == "user"

    def has_left(self, session: str) -> bool:
        # One server has the sessions of all terminals. It drops one's lock about a minute after its terminal left it.
        locks = os.path.join(self.home, "thread-writer-locks")
        return os.path.isdir(locks) and not os.path.exists(os.path.join(locks, f"{session}.lock"))

    def may_have_subagents(self, transcript: str) -> bool:
        try:
            return bool(subagent_files(transcript, 0))
        except OSError:
            return False

    def recorded_usage(self, session: str) -> list[Payload]:
        from oracle_hook.hosts.codex.transcript import recorded_usage

        return recorded_usage(self.home, session)

    def shell_environment(self, event: Event, ours: "Mapping[str, str]", folder: str, seconds: float) -> dict[str, str]:
        from oracle_hook.hosts.codex.shell import shell_environment

        return shell_environment(self.home, event.session, ours, folder, seconds)


def thread_of(transcript: str) -> str:
    return transcript.removesuffix(".jsonl")[-_ID_LENGTH:]


def subagent_files(transcript: str, since: float) -> list[str]:
    """They lie among all later sessions' files, in sessions/YEAR/MONTH/DAY, and begin with their session's id."""
    top = transcript.rsplit(os.sep, 4)[0]
    if os.path.basename(top) != "sessions":
        return []
    found, session = [], f'"session_id":"{thread_of(transcript)}"'.encode()
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if os.path.join(folder, name, "~") > transcript]
        for path in (os.path.join(folder, name) for name in names):
            # The names of those that began in the same second are in the order of their ids, which is that of time.
            if path > transcript and os.path.isfile(path) and os.path.getmtime(path) >= since:
                with open(path, "rb") as file:
                    found += [path] if session in file.read(1024) else []
    return found


HOST = CodexHost()
