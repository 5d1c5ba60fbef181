"""The shell strings in a project's settings. They hold no path of one machine, and always exit 0."""

import json
import shlex

from oracle_hook.hosts.base import STOP, Host

SCRIPT = ".servo/hooks/meta-judge.sh"

_SCRIPT_FAILED = f"oracle-hook: {SCRIPT} is missing or broken, so nothing was checked. Run `oracle-hook install`."


def script_command(host: Host, handler: str, timeout_seconds: int) -> str:
    """Codex trusts an entry by its hash, so a change here makes every user trust it again."""
    command = _in_sh(host, handler, timeout_seconds)
    if host.expands_variables:  # it would put a user's own `s` in the place of ours
        command = command.replace("$s", "$oracle_hook_script").replace("s=", "oracle_hook_script=", 1)
    # Only Claude Code is known to use sh. Codex uses the login shell, which may be fish.
    return command if host.name == "claude" else f"sh -c {shlex.quote(command)} || true"


def _in_sh(host: Host, handler: str, timeout_seconds: int) -> str:
    go_to_start = "" if host.start_folder == "." else f'cd "{host.start_folder}" 2>/dev/null; '
    # The session may have begun in a subfolder, so climb, but never out of the repository.
    find = f"{go_to_start}s={SCRIPT}; until [ -f $s ] || [ -d .git ] || [ . -ef .. ]; do cd .. || break; done; "
    start = "$([ -x $s ] || echo sh)"
    if handler == STOP:
        notice = shlex.quote(json.dumps(host.stop_reply(None, _SCRIPT_FAILED, as_context=False)))
        arguments = f"stop --host {host.name} --host-timeout {timeout_seconds}"
        return f'{find}{start} $s {arguments} 2>/dev/null || [ "$ORACLE_HOOK_OFF" = 1 ] || echo {notice}'
    # A script that knows only Stop, as servo's does, would answer a prompt with a block, which drops the prompt.
    return f"{find}grep -qs turn-start $s && {start} $s turn-start --host {host.name} 2>/dev/null || true"
