"""What `--help` ends with. A test parses every line, and wants some for each command."""

# command -> the words after it -> what they do. "" is the program itself.
EXAMPLES = {
    "": {
        "init": "in the project's folder: find its checks",
        "install": "then register the hook with Claude Code",
        "install --help": "a command's options and examples",
    },
    "init": {
        "": "detect the checks, and run them once",
        "--dry-run": "only print the file",
        "--check 'tests=make test'": "name a check yourself",
    },
    "check": {"": "exit 0 on a pass, 1 on a failure", "--json --timeout 600": "for a script, with ten minutes"},
    "install": {
        "": "Claude Code, for the whole team",
        "--host codex": "Codex, for the whole team",
        "--scope user --apply": "for you alone, outside the project",
        "--scope plugin": "let the plugin guard this project",
    },
    "uninstall": {"--purge": "remove the entries and the script", "--scope user --apply": "remove your own entries"},
    "status": {"": "every place where it is installed", "--host codex --json": "one place, for a script"},
    "doctor": {"": "each finding, with its fix", "--json": "the same, for a script"},
    "pause": {"": "this project", "~/src/app": "another one"},
    "resume": {"": "this project", "~/src/app": "another one"},
    "until-green": {
        "start": "until the project's checks pass",
        "start --command 'make test'": "until this command passes",
        "stop": "end it early",
    },
    "loop": {
        "--prompt 'Make the tests pass'": "up to 5 iterations and $2",
        "--prompt 'Fix the build' --driver loop --require-pass": "resumable; exit 1 without a pass",
        "--resume 20260520T143205-a3f1 --max-iterations 10": "go on with a run",
    },
    "workflow": {
        "configure --runner checks/tests.json": "main requires these tests",
        "check": "run them on the work tree, for a receipt",
        "approve . HEAD": "a person's word",
        "land . HEAD": "move main, if both are current",
    },
    "loops": {
        "create --name green --goal 'The tests pass' --command 'make test' --prompt 'Fix one failure'": "save one",
        "run green --wait": "run it, and print its progress at the end",
        "run --template test-coverage --param coverage_threshold=90": "run a template",
        "pause": "pause the run that is under way",
    },
    "serve": {"": "on 127.0.0.1:8765", "--port 0": "on any free port"},
    "log": {"": "the last 20 decisions", "--limit 1 --json": "the last one, for a script"},
    "completion": {
        "bash": "save to a file that ~/.bashrc sources",
        "zsh": "save as _oracle-hook in a folder of $fpath",
        "fish": "save as ~/.config/fish/completions/oracle-hook.fish",
    },
}


def examples_for(command: str) -> str | None:
    lines = {
        " ".join(filter(None, ["oracle-hook", command, words])): effect
        for words, effect in EXAMPLES.get(command, {}).items()
    }
    if not lines:
        return None
    width = max(map(len, lines))
    return "\n".join(["examples:", *(f"  {line:<{width}}  # {effect}" for line, effect in lines.items())])
