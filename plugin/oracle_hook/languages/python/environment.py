"""A project's virtual environment, and its cached bytecode."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from oracle_hook.languages.base import folders_up_to, prepend_paths
from oracle_hook.workspace.locate import find_worktree


def find_venv(root: Path, cwd: Path) -> Path | None:
    for folder in folders_up_to(root, cwd):
        for name in (".venv", "venv"):
            if (folder / name / "bin/python").exists():
                return folder / name
    return None


def activate_venv(root: Path, cwd: Path, variables: dict[str, str]) -> None:
    venv = find_venv(root, cwd) or _borrow_venv(root, cwd, variables)
    if venv:
        variables["VIRTUAL_ENV"] = str(venv)
        variables.pop("PYTHONHOME", None)
        prepend_paths(variables, "PATH", [venv / "bin"])


def _borrow_venv(root: Path, cwd: Path, variables: dict[str, str]) -> Path | None:
    """A new git worktree has no environment, so it uses the main checkout's.

    An editable install there would import the main checkout's code, so this worktree's folders lead PYTHONPATH.
    """
    repository = find_worktree(str(root))
    if repository is None or repository.git_dir == os.path.join(repository.top, ".git"):
        return None
    top, main = Path(repository.top), Path(repository.common_dir).parent
    venv = find_venv(main / root.relative_to(top), main / cwd.relative_to(top))
    if venv is None:
        return None
    lines = [line for pth in venv.glob("lib/*/site-packages/*.pth") for line in pth.read_bytes().splitlines()]
    editable = [Path(os.fsdecode(line)) for line in lines]
    folders = [top / folder.relative_to(main) for folder in editable if folder.is_relative_to(main)]
    prepend_paths(variables, "PYTHONPATH", filter(Path.is_dir, [*folders, cwd / "src", cwd]))
    return venv


def interpreter_folders(root: Path) -> list[str]:
    """The project's environment, and the Python that it was made from."""
    venv = find_venv(root, root)
    if venv is None or not (venv / "pyvenv.cfg").is_file():
        return []
    homes = re.findall(r"^home *= *(/.+)/bin$", (venv / "pyvenv.cfg").read_text(errors="replace"), re.MULTILINE)
    return [str(venv), *(home for home in homes if not f"{home}/".startswith("/usr/"))]


def is_own_module(name: str, cwd: Path) -> bool:
    """A bare name that is also a folder here, such as `build` or `coverage`, is still a tool."""
    package, dot, _ = name.partition(".")
    folders = [cwd / package, cwd / "src" / package]
    return any((folder / "__init__.py").exists() or (dot and any(folder.glob("*.py"))) for folder in folders)


def drop_stale_bytecode(root: Path, changed: Iterable[str]) -> None:
    """Python trusts a `.pyc` whose source has the same size and second. An agent can edit faster than that."""
    modules: dict[str, set[str]] = defaultdict(set)
    for path in changed:
        if path.endswith(".py"):
            folder, _, name = path.rpartition("/")
            modules[folder].add(name.removesuffix(".py"))
    for folder, names in modules.items():
        with suppress(OSError):
            for compiled in list(os.scandir(root / folder / "__pycache__")):
                if compiled.name.endswith(".pyc"):
                    # Both the module's name and the tag after it may have dots.
                    for name in names.intersection(accumulate(compiled.name.split("."), "{}.{}".format)):
                        _drop_if_stale(compiled, root / folder / f"{name}.py")


def _drop_if_stale(compiled: os.DirEntry[str], source: Path) -> None:
    with suppress(OSError):
        if compiled.stat().st_mtime_ns <= source.stat().st_ctime_ns:
            os.unlink(compiled)
