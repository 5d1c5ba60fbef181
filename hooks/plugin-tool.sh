#!/bin/sh
# Runs oracle-hook for the plugin's slash commands. If it is missing or outdated, builds it from the plugin first.
# usage: plugin-tool.sh PLUGIN_DATA_FOLDER COMMAND [ARGUMENT...]

hooks=$(cd "${0%/*}" && pwd) || exit 2
# A host that does not fill in the folder leaves it empty.
case ${1:-} in /*) plugin_data=$1 ;; *) plugin_data='' ;; esac
[ $# -gt 0 ] && shift
. "$hooks/plugin-find.sh"

refuse() {
  printf 'oracle-hook: %s\n' "$2" >&2
  echo "oracle-hook: status=env_error reason=$1"
  exit 2
}

build() {
  for base in python3 python3.14 python3.13 python3.12 python3.11 ''; do
    [ -n "$base" ] && "$base" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
  done
  [ -n "$base" ] || refuse python_missing "The plugin needs Python 3.11 or later on PATH; install it, and try again."
  mkdir -p "${venv%/*}" || refuse plugin_build_failed "${venv%/*} cannot be made; fix that, and try again."
  log=${venv%/*}/build.log
  echo "oracle-hook: building the tool in $venv, which takes a minute at most ..." >&2
  # In place, so that the paths in installed entries stay right, and a failed update leaves the old tool working.
  {
    { "$venv/bin/python" -I -m pip --version || "$base" -I -m venv --clear "$venv"; } &&
      echo unfinished >"$venv/built-from" &&
      "$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check "${hooks%/*}"
  } >"$log" 2>&1 || refuse plugin_build_failed "The tool could not be built, as $log explains; it needs Python's \
venv module (python3-venv on Debian) and a way to download packages."
  plugin_version >"$venv/built-from"
  tool=$venv/bin/oracle-hook python=''
}

if ! find_tool || is_outdated; then build; fi
run_tool "$@"
