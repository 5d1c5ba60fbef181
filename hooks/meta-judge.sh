#!/bin/sh
# oracle-hook shim, version 2. The agent host runs it as `stop` and as `turn-start`; it finds the tool and passes
# the payload on. Commit it. You may edit it: `oracle-hook install` never overwrites an edited copy.
# It must exit 0 and print nothing but the tool's reply, because hosts read other exits as "block".

[ "${ORACLE_HOOK_OFF:-}" = 1 ] && exit 0
[ $# -gt 0 ] || set -- stop
event=$1
case " $* " in *" --host copilot "*) notice_key='"type": "progress", "message"' ;; *) notice_key='"systemMessage"' ;; esac
case $0 in */*) here=${0%/*} ;; *) here=. ;; esac
set -- "$@" --workspace "$here/../.."

notify() {
  [ "$event" = stop ] && printf '{%s: "oracle-hook: %s"}\n' "$notice_key" "$1"
  exit 0
}

run() {
  { complaint=$(exec "$@" 2>&1 >&3 3>&-); } 3>&1
  # The tool says so when a payload or a flag is not for it. Any other exit 1 is a crash.
  case $?:$complaint in 0:* | 1:*"oracle-hook stop: "*) exit 0 ;; esac
  notify "the tool did not start or was killed, so nothing was checked. Run \`oracle-hook install\` again."
}

[ -f "${ORACLE_HOOK_BIN:-}" ] && [ -x "$ORACLE_HOOK_BIN" ] && run "$ORACLE_HOOK_BIN" "$@"

for data in "${ORACLE_HOOK_DATA_DIR:-}" "${XDG_DATA_HOME:+$XDG_DATA_HOME/oracle-hook}" \
  "${HOME:+$HOME/.local/share/oracle-hook}" "${HOME:+$HOME/Library/Application Support/oracle-hook}"; do
  [ -n "$data" ] && [ -r "$data/location" ] || continue
  { read -r format; IFS= read -r python; IFS= read -r launcher; } <"$data/location"
  [ "$format" = 1 ] && [ -x "$python" ] && [ -f "$launcher" ] && run "$python" -E -P -S "$launcher" "$@"
done

command -v oracle-hook >/dev/null 2>&1 && run oracle-hook "$@"

for built in "${CLAUDE_CONFIG_DIR:-${HOME:-}/.claude}"/plugins/data/oracle-hook-*/venv/bin/oracle-hook; do
  [ -x "$built" ] && run "$built" "$@"
done

notify "this project uses oracle-hook, which was not found, so nothing was checked. Install it from its repository \
(\`uv tool install PATH_OR_GIT_URL\`), then run \`oracle-hook install\` here. ORACLE_HOOK_OFF=1 hides this notice."
