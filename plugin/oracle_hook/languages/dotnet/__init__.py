"""C#, F# and Visual Basic."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from oracle_hook.languages.base import Language

if TYPE_CHECKING:
    from oracle_hook.folder import Folder
    from oracle_hook.languages.project import Project


class Dotnet(Language):
    name = "dotnet"
    suffixes = (".cs", ".fs", ".vb")
    checks_module = f"{__name__}.checks"
    shared_inputs = r"Directory\.\w+\.(props|targets)|global\.json|[Nn]u[Gg]et\.[Cc]onfig|\.editorconfig"
    finds_needs = True
    test_switch_pattern = r"\bSkip\w* ?=|\b(?:Ignore|Explicit|Inconclusive)\b|^#if"
    runner_pattern = r'(?i)"(?:xunit|nunit|testhost)'
    caller_pattern = r"\bnew Stack(?:Trace|Frame)\(|\bEnvironment\.StackTrace"
    unwritten_pattern = r"\b(?:CS0103|CS0117|CS0234|CS0246|CS1061|FS0039|BC30451|BC30456|BC30002)\b"
    missing_module_messages = (
        r"NU110[12]: Unable to find package (?P<name>[\w.-]*\w)",
        r"NU1301: Failed to retrieve information about '(?P<name>[\w.-]+)'",
    )
    missing_tool_messages = (r"(?:A compatible (?P<name>\.NET SDK) was not found)(?:.*\n?){1,30}",)

    def plain_form(self, project: Project, folder: str, words: Sequence[str]) -> tuple[str, Sequence[str]]:
        if words[0] not in ("dotnet", "dotnet-cake", "nuke"):
            return folder, words
        from oracle_hook.languages.dotnet import checks

        return checks.plain_form(project, folder, words)

    def uninstalled_dependency(self, folders: Sequence[Folder], module: str) -> tuple[str, str] | None:
        for folder in folders:
            names = (*folder.glob("*.??proj"), *folder.glob("Directory.*.props"))
            if any(f'"{module}"'.lower() in folder.glance(name).lower() for name in names):
                return module, "dotnet restore"
        return None

    def is_test_file(self, path: str) -> bool:
        return bool(re.search(r"(?:Test|Spec|Fact)s?\d*\.\w+$", path))
