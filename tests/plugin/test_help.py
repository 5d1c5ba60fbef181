"""`--version`, `--help` and shell completion."""

import json
import shlex
import subprocess

import pytest

from oracle_hook.cli.main import COMMANDS, build_parser
from tests.support.programs import REPOSITORY, system_program
from tests.support.project import assert_refused, run_tool

# What readline does on Tab.
PRESS_TAB = """
source "$1"; shift
COMP_WORDS=(oracle-hook "$@") COMP_CWORD=$#
handler=$(complete -p oracle-hook); handler=${handler#*-F }
${handler%% *}
printf '%s\\n' "${COMPREPLY[@]}"
"""


def test_the_version_is_the_plugins(tmp_path):
    version = json.loads((REPOSITORY / "plugin.json").read_text())["version"]
    assert run_tool("--version", cwd=tmp_path).stdout == f"oracle-hook {version}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_that_parse(command, capsys):
    parser = build_parser([command])
    with pytest.raises(SystemExit):
        parser.parse_args([command, "--help"])
    examples = capsys.readouterr().out.partition("\nexamples:\n")[2].splitlines()
    assert examples, "add some to _EXAMPLES in cli/main.py"
    for example in examples:
        words = shlex.split(example, comments=True)
        assert words[:2] == ["oracle-hook", command]
        parser.parse_args(words[1:])


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_loads_in_a_fresh_process(command, tmp_path):
    """Other tests call it with every module imported already, which would hide a cycle of imports."""
    done = run_tool(command, "--help", cwd=tmp_path, own_process=True)
    assert done.returncode == 0 and done.stdout.startswith(f"usage: oracle-hook {command}"), done


def test_completion_in_bash(tmp_path):
    script = tmp_path / "completion.bash"
    script.write_text(run_tool("completion", "bash", cwd=tmp_path).stdout)
    (tmp_path / "code").mkdir()

    def offered(*words):
        argv = [system_program("bash"), "-c", PRESS_TAB, "bash", script, *words]
        return set(subprocess.check_output(argv, cwd=tmp_path, text=True).split())

    assert offered("") >= COMMANDS.keys()
    assert offered("un") == {"uninstall", "until-green"}
    assert offered("install", "--s") == {"--scope", "--settings"}
    assert offered("install", "--host", "co") == {"codex", "copilot"}
    assert offered("until-green", "") == {"start", "stop"}
    assert offered("check", "co") == {"code"}
    assert offered("install", "--settings", "com") == {"completion.bash"}


@pytest.mark.parametrize(("shell", "mark"), [("zsh", "#compdef oracle-hook"), ("fish", "complete -c oracle-hook")])
def test_the_other_shells_scripts_know_every_command(tmp_path, shell, mark):
    script = run_tool("completion", shell, cwd=tmp_path).stdout
    assert mark in script and all(command in script for command in COMMANDS)


def test_an_unknown_shell_is_refused(tmp_path):
    assert "fish" in assert_refused(run_tool("completion", "csh", cwd=tmp_path), "usage")
