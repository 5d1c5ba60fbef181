"""The part of a shell script that one call runs."""

import pytest

from oracle_hook.detect.calls import CallReader
from oracle_hook.detect.registry import list_project
from oracle_hook.detect.script_text import as_called, function_names, spelled_out

FUNCTIONS = "test.unit() {\n  pytest\n}\ndo_lint() {\n  flake8\n}\ndo_clean() {\n  wipe\n}\n"
HELP = "help() {\n  cat <<EOF\ndo_clean: removes all\nEOF\n}\n"
MAIN = 'main() {\n  case "$1" in\n    a)\n      shift; do_lint ;;\n    *) do_clean ;;\n  esac\n}\nmain "$@"\n'
NESTED = "case $1 in\n  b) case $2 in\n    a) do_clean ;;\n  esac ;;\n  a) do_lint ;;\nesac\n"
SCRIPTS = {
    "a function's name": ('cmd=$1\nshift\n"$cmd" "$@"\n', "test.unit", ["pytest"]),
    "the arguments": ('"$@"\n', "test.unit", ["pytest"]),
    "a prefix": ('"do_$1"\n', "lint", ["flake8"]),
    "a prefix and any name": ('"do_$TASK"\n', "", ["flake8", "wipe"]),
    "any name": ("$TASK\n", "", ["pytest", "flake8", "wipe"]),
    "a program in a variable": ("TOOL=mypy\n$TOOL src\ndo_lint\n", "", ["flake8", "mypy src"]),
    "help": (f"{HELP}help\ndo_lint\n", "", ["flake8"]),
    "main": (MAIN, "a", ["flake8"]),
    "a case in a case": (NESTED, "a", ["flake8"]),
    "a later argument": ("shift\ncase $1 in\n  a) do_lint ;;\n  b) do_clean ;;\nesac\n", "a b", ["flake8", "wipe"]),
    "a wrapper": ('run() {\n  wipe\n  "$@"\n}\nrun mypy src\n', "x", ["wipe", "mypy src"]),
    "a wrapper that hides failure": ('run() {\n  "$@" || true\n}\nrun mypy src\n', "", []),
    "a wrapper with a title": (
        'step() {\n  shift\n  if ! "$@"; then exit 1; fi\n}\nstep "A b" mypy src\n',
        "",
        ["mypy src"],
    ),
    "a comparison": ('if [ "$1" = a ]; then\n  do_lint\nelif [ "$1" = b ]; then\n  wipe\nfi\n', "a", ["flake8"]),
    "no argument": ('case "${1:-a}" in\n  a) do_lint ;;\n  b) do_clean ;;\nesac\n', "", ["flake8"]),
    "a default task": ('time "${@:-do_lint}"\n', "", ["flake8"]),
    "an array": ('DIRS=(\n  "src"\n  lib\n)\nmypy "${DIRS[@]}"\n', "", ["mypy src lib"]),
    "a default": (': "${DIR:=src}"\nmypy $DIR\n', "", ["mypy src"]),
}


def test_a_function_keeps_its_folder_to_itself(layout):
    script = 'fetch() {\n  cd "$TOOLS"\n}\ncheck() {\n  pytest\n}\ncheck\nfetch\n'
    (call,) = CallReader(list_project(layout.add({"ci.sh": script}).root), []).read("./ci.sh", "", {})
    assert [leaf.folder for leaf in call.checks] == [""]


def leaves(layout, files, command):
    (call,) = CallReader(list_project(layout.add(files).root), []).read(command, "", {})
    return [leaf.text for leaf in call.leaves if leaf.words[0] in ("pytest", "flake8", "wipe", "mypy")]


@pytest.mark.parametrize(("end", "arguments", "expected"), SCRIPTS.values(), ids=SCRIPTS)
def test_what_a_script_runs(layout, end, arguments, expected):
    assert leaves(layout, {"ci.sh": FUNCTIONS + end}, f"./ci.sh {arguments}") == expected


@pytest.mark.parametrize("start", ["", "#!/bin/sh\n"])
def test_a_script_named_test_is_opened(layout, start):
    assert leaves(layout, {"script/test": f"{start}pytest\n"}, "script/test") == ["pytest"]


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        *(
            ("", each)
            for each in ("a", " ", "\n", "shift ", "a(){\n", "a(){\n}\n", "case $1 in\n", "a|", "a=(", "$(cd ")
        ),
        *(("", each) for each in ("case $1 in\na) b;;\nesac\n", "for a in b;do ", '"$@"\n', "a=b ", "${a[@]}", "; ")),
        *((each, " ") for each in ("function a", "a(){", "a(){ }", "for a in b;do ", "case a in")),
        *((each, "\n") for each in ("for a in b;do ", "a()", "case $1 in")),
        *((each, "a") for each in ("$(cd ", "case ", "$", "echo ", "case $1 in\n")),
    ],
)
def test_the_longest_text_is_read_to_its_end(start, repeated):
    """A pattern that backtracks would take minutes over these."""
    text = 'w() { "$@"; }\n' + start + repeated * (199_000 // len(repeated)) + "\nlast case for := [@]}"
    assert spelled_out(as_called(text, "ci.sh", ["a"])).endswith("last case for := [@]}")
    assert "w" in function_names(text)
