"""Keeps a worktree's cargo to its own crates, and to what it has built itself."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from oracle_hook.folder import Folder, Table, UnreadableFile, dig, strings
from oracle_hook.languages.base import Isolation, folders_up_to

_MANIFEST = "Cargo.toml"
_BUILD_FOLDERS = {
    "target-dir": ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"),
    "build-dir": ("CARGO_BUILD_BUILD_DIR",),
}


def isolate(check: Isolation) -> str | None:
    checkout = check.checkout
    manifests = checkout.files_named(_MANIFEST)
    if not manifests:
        return None
    homes = [folder / ".cargo" for folder in (check.cwd, *check.cwd.parents)]
    homes.append(Path(check.variables.get("CARGO_HOME") or os.path.expanduser("~/.cargo")))
    configs = [home / name for home in homes for name in ("config", "config.toml") if os.path.isfile(home / name)]
    _build_apart(check, configs)

    above = (folder / _MANIFEST for folder in (check.cwd, *check.cwd.parents))
    workspace = next((file for file in above if "workspace" in _read(file)), None)
    if workspace and workspace not in manifests and _is_member(check, workspace):
        manifests = [*manifests, workspace]
    paths = [(file, file.parent / path) for file in manifests for _, path in _paths(_read(file))]
    settings: dict[tuple[str, ...], tuple[Path, Path]] = {}
    for file in configs:  # the nearest one's key wins, but lists are joined
        document = _read(file)
        paths += [(file, file.parent.parent / path) for path in strings(document.get("paths"))]
        for key, path in _paths(document.get("patch")):
            settings.setdefault(key, (file, file.parent.parent / path))
    for file, crate in [*paths, *settings.values()]:
        if checkout.twin(crate):
            remedy = "make that path relative, and keep it in a file of this checkout"
            return f"{file} takes a crate from {os.path.normpath(crate)}, in another checkout; {remedy}"
    return None


def lacking(check: Isolation, output: str, program: str | None) -> str | None:
    for line in output.splitlines() if "believes it's in a workspace when it's not" in output else ():
        workspace = Path(line.removeprefix("workspace:").strip())
        if line.startswith("workspace:") and check.checkout.owner(workspace) != check.checkout.top:
            return f"cargo takes it for a part of {workspace}; add this worktree to `workspace.exclude` there"
    return None


def _is_member(check: Isolation, workspace: Path) -> bool:
    """Of a workspace outside the worktree. Cargo refuses a package that is neither listed nor excluded."""
    members = strings(dig(_read(workspace), "workspace", "members"))
    ours = folders_up_to(check.checkout.top, check.cwd)
    return any(workspace.parent / found in ours for each in members for found in Folder(workspace.parent).glob(each))


def _build_apart(check: Isolation, configs: list[Path]) -> None:
    """Cargo knows a build by its path within the workspace and its time, and so would run another checkout's."""
    checkout, variables = check.checkout, check.variables
    usual = [folder / "target" for folder in folders_up_to(checkout.top, check.cwd) if (folder / "target").is_symlink()]
    for key, names in _BUILD_FOLDERS.items():
        chosen = [check.cwd / variables[name] for name in names if variables.get(name)]
        chosen += [
            file.parent.parent / value for file in configs if isinstance(value := dig(_read(file), "build", key), str)
        ]
        chosen += usual if key == "target-dir" else []
        if not chosen or "{" in str(chosen[0]):  # a template, which cargo fills in for each workspace
            continue
        # The others can reach ours by the same absolute name.
        is_absolute = any(os.path.isabs(variables.get(name, "")) for name in names)
        if is_absolute or checkout.owner(chosen[0]) != checkout.top:
            own = "checkout-" + hashlib.sha256(os.fsencode(checkout.top)).hexdigest()[:8]
            variables[names[0]] = os.path.realpath(chosen[0] / own)


def _paths(table: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each `path`, with the keys that lead to it."""
    for key, value in table.items() if isinstance(table, Mapping) else ():
        if key == "path" and isinstance(value, str):
            yield keys, value
        elif key != "metadata":
            yield from _paths(value, (*keys, key))


def _read(file: Path) -> Table:
    with suppress(UnreadableFile):  # cargo will say so
        return Folder(file.parent).toml(file.name)
    return {}
