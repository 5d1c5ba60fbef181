"""Keeps a worktree's Go to its own modules, whatever a `go.work` or a `replace` names."""

import json
import os
import re
from pathlib import Path

from oracle_hook.folder import Folder
from oracle_hook.languages.base import Isolation, folders_up_to
from oracle_hook.store.files import write_atomically

_FOLDER = r"""(?P<folder>"[./][^"\n]*"|`[./][^`\n]*`|(?:\.|/(?!/))[^\s)]*)"""
_REPLACED = re.compile(rf"=>\s*{_FOLDER}")
_USED_OR_REPLACED = re.compile(rf"(?m)^(?P<lead>\s*(?:use\s*\(?\s*)?|.*=>\s*){_FOLDER}")
_UNDEFINED = re.compile(r"undefined: (?:\w+\.)?(\w+)")
_DECLARED = re.compile(r"(?m)^(?:(?:func|type|var|const) |\t(?=\w+[\w ]* = ))(\w+)")
_NOT_THERE = re.compile(r"(?:provides package |pattern (?=\S+: no matching files)(?:all:)?)([^\s:;]+)")


def isolate(check: Isolation) -> str | None:
    checkout = check.checkout
    modules = checkout.files_named("go.mod")
    if not modules:
        return None
    if workspace := _workspace(check):
        _use_own_workspace(check, workspace)
    for module in modules:
        for replaced in _REPLACED.finditer(re.sub(r"(?m)(^|\s)//.*", "", Folder(module.parent).glance("go.mod"))):
            folder = replaced["folder"].strip('"`')
            if twin := checkout.twin(module.parent / folder):
                relative = os.path.join(".", os.path.relpath(twin, module.parent)).removeprefix("./../")
                advice = relative if relative.startswith("./") else f"../{relative}"
                return f"{module} replaces a module with {folder}, in another checkout; write {advice} there"
    return None


def lacking(check: Isolation, output: str, program: str | None) -> str | None:
    """go fetches what it needs, but generates nothing."""
    checkout = check.checkout
    names, places = set(_UNDEFINED.findall(output)), _NOT_THERE.findall(output)
    for path in checkout.not_generated if names or places else ():
        original = checkout.in_main(path) or path
        text = Folder(original.parent).glance(path.name) if path.suffix == ".go" else ""
        if names.intersection(_DECLARED.findall(text)) or any(path.name in place.split("/") for place in places):
            return f"{path} has not been generated or built; generate it, as in {checkout.main}"
    return None


def _workspace(check: Isolation) -> Path | None:
    """The one that go would find, else one that the main checkout has and git does not track."""
    if chosen := check.variables.get("GOWORK"):
        return Path(chosen) if os.path.isfile(chosen) else None
    files = [folder / "go.work" for folder in (check.cwd, *check.cwd.parents)]
    if found := next(filter(Path.is_file, files), None):
        return found
    ours = [folder / "go.work" for folder in folders_up_to(check.checkout.top, check.cwd)]
    return next((check.checkout.in_main(file) for file in ours if file in check.checkout.not_generated), None)


def _use_own_workspace(check: Isolation, workspace: Path) -> None:
    used: set[Path] = set()
    strays: list[Path] = []

    def ours(entry: re.Match[str]) -> str:
        folder = Path(os.path.normpath(workspace.parent / entry["folder"].strip('"`')))
        if twin := check.checkout.twin(folder):
            strays.append(folder)
            folder = twin
        if "=>" not in entry["lead"]:
            if folder in used or not (folder / "go.mod").is_file():
                return entry["lead"] if "(" in entry["lead"] else ""
            used.add(folder)
        return entry["lead"] + json.dumps(str(folder), ensure_ascii=False)

    files = Folder(workspace.parent)
    text = _USED_OR_REPLACED.sub(ours, files.glance(workspace.name))
    if strays:
        copy = check.checkout.scratch / "go" / check.cwd.relative_to(check.checkout.top) / "go.work"
        write_atomically(copy, text.encode())
        write_atomically(f"{copy}.sum", files.glance(f"{workspace.name}.sum").encode())
        check.variables["GOWORK"] = str(copy)
