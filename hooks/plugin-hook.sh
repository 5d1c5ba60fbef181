#!/bin/sh
# The plugin's hook, which fires in every folder. It always exits 0, and never builds anything.
# Where no project can be involved it starts no program. The tool makes the final decision (hook/plugin.py).

[ "${ORACLE_HOOK_OFF:-}" = 1 ] && exit 0
event=${1:-stop}
hooks=${0%/*}
plugin_data=${CLAUDE_PLUGIN_DATA:-}
. "$hooks/plugin-find.sh"
cd -P . || exit 0

opted_in='' may_apply=''
if [ -r "$data/opted-in" ]; then
  while IFS= read -r project; do
    case $PWD/ in "$project"/*) opted_in=1 ;; esac
    # The agent may have changed to another folder since it worked there.
    case ${CLAUDE_PROJECT_DIR:-}/ in "$project"/*) may_apply=1 ;; esac
  done <"$data/opted-in"
fi
folder=$PWD
while [ -n "$folder" ]; do
  # A worktree of an opted-in project has a .git file, and may lie anywhere.
  { [ -d "$folder/.servo" ] || { [ -f "$folder/.git" ] && [ -r "$data/opted-in" ]; }; } && may_apply=1
  folder=${folder%/*}
done
for armed in "$data"/until-green/*; do [ -f "$armed" ] && may_apply=1; done
[ -n "$opted_in$may_apply" ] || exit 0

notify() {
  [ -n "$opted_in" ] && [ "$event" = stop ] && printf '{"systemMessage": "oracle-hook: %s"}\n' "$1"
  exit 0
}

find_tool || notify "the tool was not found, so nothing was checked. Run /oracle-hook:doctor, which installs it."
[ "$event" = stop ] && is_outdated && export ORACLE_HOOK_PLUGIN_OUTDATED=1
run_tool "$event" --scope plugin --host-timeout 600 2>/dev/null
# Exit 1 is a payload that is not for us.
[ $? -le 1 ] || notify "the tool did not start or was killed, so nothing was checked. Run /oracle-hook:doctor."
exit 0
