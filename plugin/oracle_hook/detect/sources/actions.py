"""The commands that other repositories' GitHub actions stand for, as far as their names and inputs tell."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import replace

from oracle_hook.detect.sources.base import Step, arguments_for, in_project
from oracle_hook.detect.sources.images import commands_of_tests, dockerfiles_of
from oracle_hook.folder import ProjectFiles, join
from oracle_hook.linters import checker_of, command_of_action, command_of_hook
from oracle_hook.text import regex

Inputs = Mapping[str, str]

# Actions that only start what their inputs say: a pattern for the name, the program, and the inputs that follow it.
_STARTERS = (
    (r"^docker://", "", "entrypoint", "args"),
    (r"vmactions/|cross-platform|ssh|docker|run-on-arch|cargo-(?:deny|audit|machete|udeps)", ""),  # not a shell's
    (r"clippy", "cargo clippy", "args"),
    (r"cargo|rust-cross", "cargo", "command", "args"),
    (r"gradle", "./gradlew", "arguments"),
    (r"actions-yarn", "yarn", "cmd"),
    (r"php-actions/composer", "composer", "command", "args"),
    (r"tox-github-action", "tox -e", "tox_env"),
    (r"run-cmake", "ctest --preset", "testPreset"),
    (r"emulator", "", "script"),
    (r"", "", "command", "run", "coverageCommand", "test-command", "test-script"),
)
_SUITES = {
    "cypress-io/github-action": "cypress run",
    "php-actions/phpunit": "vendor/bin/phpunit",
    "pavelzw/pytest-action": "pytest",
    "robherley/go-test-action": "go test ./...",
}
_GIVES_A_DISPLAY = regex(r"xvfb|headless-gui")
_PATH_INPUTS = ("src", "source", "check-path", "path", "paths", "scandir")
_EXCLUDING_INPUTS = ("exclude", "ignore", "ignore-format", "ignore_paths", "exclude-regex")
_ARGUMENT_INPUT = regex(r"(?!reviewdog|install|npm|pip)(?:[\w-]+[_-])?(?:args|arguments|options|flags)")
_FOLDER_INPUTS = ("working-directory", "working_directory", "workdir", "dir")
_PLAIN_PATH = regex(r"[\w./*-]+")
_BUILD_IMAGES = ("docker/bake-action", "docker/build-push-action")
_BUNDLE = regex(r"super-linter|megalinter")
# The linters of such a bundle, by the end of the variable that switches each on or off.
_BUNDLED = {
    **{name.upper(): name for name in ("black", "flake8", "isort", "mypy", "pylint", "ruff", "prettier", "phpstan")},
    **{"RUFF_FORMAT": "ruff format", "_ES": "eslint", "_GO": "golangci-lint", "GO_MODULES": "golangci-lint"},
    **{"GOLANGCI_LINT": "golangci-lint", "RUBY": "rubocop", "RUBOCOP": "rubocop", "CLIPPY": "cargo clippy"},
}


def steps_of_action(action: str, inputs: Inputs, step: Step, root: ProjectFiles) -> list[Step]:
    """`step` has what they inherit."""
    name = action.partition("@")[0]
    folder = next((inputs[key] for key in _FOLDER_INPUTS if key in inputs), "")
    step = replace(step, folder=in_project(folder))
    foreign = replace(step, text=name, is_foreign=True)
    if name.startswith("docker://") and command_of_action(image := re.sub(r":[\w.-]+$", "", name)):
        return [_linter_step(image, inputs, step) or foreign]
    if "docker-run" in name and inputs.get("image") and inputs.get("run"):
        script = shlex.join([inputs.get("shell", "sh"), "-c", inputs["run"].strip()])
        options = inputs.get("options", "").replace("\\\n", " ").split()
        return [replace(step, text=" ".join(["docker run", *options, inputs["image"], script]))]
    if name.startswith(_BUILD_IMAGES):
        return _steps_of_image(inputs, foreign, root)
    if command := _started_by(name.lower(), inputs):
        started = replace(step, text=command, needs_device="emulator" in name)
        return [foreign, started] if name.startswith("docker://") else [started]  # the image tells what it needs
    if name in _SUITES and inputs.get("runTests") != "false":
        return [replace(step, text=_SUITES[name])]
    if _BUNDLE.search(name):
        return [replace(foreign, text=f"{name} ({', '.join(_bundled_linters(step.env))})".removesuffix(" ()"))]
    if name == "wearerequired/lint-action":
        return _steps_of_lint_action(inputs, step) or [foreign]
    return [_linter_step(name, inputs, step) or foreign]


def _started_by(name: str, inputs: Inputs) -> str:
    program, *keys = next(starter[1:] for starter in _STARTERS if re.search(starter[0], name))
    given = [inputs[key] for key in keys if key in inputs]
    command = " ".join([program, *given]).strip() if given else ""
    if _GIVES_A_DISPLAY.search(name):  # each line is a command of its own
        return "\n".join(f"xvfb-run {line.strip()}" for line in command.split("\n") if line.strip())
    return command


def _linter_step(name: str, inputs: Inputs, step: Step) -> Step | None:
    command = command_of_action(name)
    if name == "cpp-linter/cpp-linter-action" and inputs.get("style"):
        command = "clang-format"
    arguments = " ".join(word for key in filter(_ARGUMENT_INPUT.fullmatch, inputs) for word in inputs[key].split())
    if command is None or "--version" in arguments or arguments == "false" or inputs.get("install-only") == "true":
        return None
    only_new = inputs.get("only-new-issues") == "true"
    if name.startswith("reviewdog/"):
        fails = inputs.get("fail_on_error") == "true" or inputs.get("fail_level", "none") != "none"
        only_new = inputs.get("filter_mode") != "nofilter"
        step = replace(step, may_fail=step.may_fail or not fails)
    program = command.split()[0]
    if only_new and program == "golangci-lint":
        arguments += " --new-from-rev=HEAD"
    elif only_new and not step.may_fail:
        return None  # the old code may never have passed, so only the project's settings can speak for the tool
    first = arguments.strip().partition(" ")[0]
    if first.isalpha() and (first in command.split() or checker_of([program, first]) != checker_of([program])):
        command = program  # the arguments start with a subcommand
    sources = [join("", path) or "." for key in _PATH_INPUTS for path in inputs.get(key, "").split()]
    if sources or (first and not first.startswith("-")):
        command = command.removesuffix(" .")
    files: list[str] = []
    if sources or "$(" in "".join(arguments_for(command)):
        suffixes = re.findall(r"[\w+]+", inputs.get("extensions", ""))
        excluded = (path for key in _EXCLUDING_INPUTS for path in re.split(r"[\s|,]+", inputs.get(key, "")))
        plain = [join("", path) for path in excluded if _PLAIN_PATH.fullmatch(path)]
        files = arguments_for(command, sources, suffixes=suffixes, excluded=list(filter(None, plain)))
    return replace(step, text=f"{command} {arguments}", files=files)


def _bundled_linters(env: Mapping[str, str]) -> list[str]:
    """Either some are switched on, or all run but those that are switched off."""
    switches = {name: value.lower() for name, value in env.items() if re.match("VALIDATE_(?!ALL_CODEBASE)", name)}
    on = [name for name in switches if switches[name] == "true"] + re.findall(r"\w+", env.get("ENABLE_LINTERS", ""))
    off = [name for name in switches if switches[name] == "false"] + re.findall(r"\w+", env.get("DISABLE_LINTERS", ""))
    named = {tool for end, tool in _BUNDLED.items() if any(name.endswith(end) for name in on or off)}
    return sorted(named if on else set(_BUNDLED.values()) - named)


def _steps_of_image(inputs: Inputs, foreign: Step, root: ProjectFiles) -> list[Step]:
    """The build, with the linters that it names if its target is one that checks, and its stages of tests."""
    targets = re.findall(r"[\w-]+", f"{inputs.get('target', '')} {inputs.get('targets', '')}")
    text = dockerfiles_of(root, inputs.get("file", "Dockerfile")) if targets else ""
    linters = sorted({tool for tool in _BUNDLED.values() if re.search(rf"\b{tool}\b", text)})
    tests = [replace(foreign, text=run, is_foreign=False) for run in commands_of_tests(root, text, targets)]
    if linters and re.search(r"lint|valid|check", " ".join(targets)):
        foreign = replace(foreign, text=f"{foreign.text} ({', '.join(linters)})")
    return [foreign, *tests]


def _steps_of_lint_action(inputs: Inputs, step: Step) -> list[Step]:
    """It has an input for each linter, and more for that one's folder and arguments."""
    steps = []
    for key in (key for key in inputs if inputs[key] == "true"):
        if command := command_of_hook(key.replace("_", "-")):
            text, folder = f"{command} {inputs.get(f'{key}_args', '')}", in_project(inputs.get(f"{key}_dir", ""))
            steps.append(replace(step, text=text, folder=folder, files=arguments_for(command)))
    return steps
