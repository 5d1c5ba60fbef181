"""The environment that a check runs in: the user's, less the agent host's secrets, plus the project's own tools."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from oracle_hook.commands.shell import simple_words
from oracle_hook.workspace.repository import find_repository

OUR_SECRETS = [f"ORACLE_HOOK_{name}" for name in ("API_KEY", "EVENT_SECRET", "NOTIFY_PUSH", "NOTIFY_SLACK")]
# A check runs code that the agent has just written, and its output goes back to the model.
_HOST_SECRET = re.compile(
    r"(ANTHROPIC|CLAUDE|OPENAI|AZURE_OPENAI|CODEX|GEMINI|COPILOT|CURSOR)_.*(KEY|TOKEN|SECRET|SOCKET|HEADERS).*"
    r"|CLAUDE_CODE_MESSAGING_.*|GOOGLE_API_KEY|AWS_BEARER_TOKEN_BEDROCK|ORACLE_HOOK_NOTIFY_.*|" + "|".join(OUR_SECRETS)
)
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_VENV_NAMES = (".venv", "venv")


def check_environment(root: Path, cwd: Path, wanted: Mapping[str, str]) -> dict[str, str]:
    """`wanted` is the check's `env`. `${NAME}` in it is the hook's own value, which is how to ask for a secret."""
    environment = {name: value for name, value in os.environ.items() if not _HOST_SECRET.fullmatch(name)}
    venv = find_venv(root, cwd)
    if venv is None and (borrowed := _borrow_venv(root, cwd)):
        venv, import_folders = borrowed
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [*import_folders, environment.get("PYTHONPATH")]))
    if venv:
        environment["VIRTUAL_ENV"] = str(venv)
        environment.pop("PYTHONHOME", None)
    path = [str(folder) for folder in _tool_folders(root, cwd, venv)]
    environment["PATH"] = os.pathsep.join([*path, environment.get("PATH") or os.defpath])
    environment["PWD"] = str(cwd)
    known = {**os.environ, **environment}
    return environment | {name: _VARIABLE.sub(lambda m: known.get(m[1], ""), value) for name, value in wanted.items()}


def runner_environment(command: str | Sequence[str], environment: Mapping[str, str]) -> dict[str, str]:
    """Makes a lone `go test` name the tests that pass. Behind a wrapper the flag would reach other go commands."""
    if (simple_words(command) or [])[:2] != ["go", "test"]:
        return {}
    return {"GOFLAGS": f"{environment.get('GOFLAGS') or _saved_go_flags(environment)} -v".strip()}


def _saved_go_flags(environment: Mapping[str, str]) -> str:
    """From `go env -w`. The variable would hide them."""
    home = environment.get("HOME", "")
    folder = environment.get("XDG_CONFIG_HOME") or f"{home}/.config"
    folder = f"{home}/Library/Application Support" if sys.platform == "darwin" else folder
    with suppress(OSError):
        settings = Path(environment.get("GOENV") or f"{folder}/go/env").read_text(errors="replace")
        return " ".join(re.findall(r"^GOFLAGS=(.*)", settings, re.MULTILINE))
    return ""


def tool_folders(root: Path, cwd: Path) -> list[str]:
    """The project's own folders that lead PATH, relative to `cwd`."""
    return [os.path.relpath(folder, cwd) for folder in _tool_folders(root, cwd, find_venv(root, cwd))]


def _tool_folders(root: Path, cwd: Path, venv: Path | None) -> list[Path]:
    folders = [*([venv / "bin"] if venv else []), *(folder / "node_modules/.bin" for folder in _up_to(root, cwd))]
    return [folder for folder in folders if folder.is_dir()]


def find_venv(root: Path, cwd: Path) -> Path | None:
    candidates = (folder / name for folder in _up_to(root, cwd) for name in _VENV_NAMES)
    return next((venv for venv in candidates if (venv / "bin/python").exists()), None)


def _borrow_venv(root: Path, cwd: Path) -> tuple[Path, list[str]] | None:
    """A new git worktree has no environment, so it uses the main checkout's.

    An editable install there would import the main checkout's code, so this worktree's folders must come first.
    """
    repository = find_repository(str(root))
    if repository is None or repository.git_dir == os.path.join(repository.top, ".git"):
        return None
    top, main = Path(repository.top), Path(repository.common_dir).parent
    venv = find_venv(main / root.relative_to(top), main / cwd.relative_to(top))
    if venv is None:
        return None
    lines = [line for pth in venv.glob("lib/*/site-packages/*.pth") for line in pth.read_bytes().splitlines()]
    editable = [Path(os.fsdecode(line)) for line in lines]
    folders = [top / folder.relative_to(main) for folder in editable if folder.is_relative_to(main)]
    return venv, [str(folder) for folder in (*folders, cwd / "src", cwd) if folder.is_dir()]


def _up_to(root: Path, cwd: Path) -> list[Path]:
    return [folder for folder in (cwd, *cwd.parents) if folder.is_relative_to(root)]
