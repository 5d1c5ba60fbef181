"""JavaScript and TypeScript."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from posixpath import dirname
from typing import TYPE_CHECKING

from oracle_hook.languages.base import Language, folders_up_to, module_names

if TYPE_CHECKING:
    from oracle_hook.languages.model import Module
    from oracle_hook.languages.outline import Span
    from oracle_hook.languages.project import FoundCheck, Project

_COLLECTED = r"(?:[._-](?:test|spec)|(?:^|/)test(?:-[^/]*)?)\.\w+$|(?:^|/)(?:__tests__|test)/"
_IMPORT = r"""(?:from|import|require|mock)[ (]{0,3}["']([^"'\n]{1,300})"""


class JavaScript(Language):
    name = "javascript"
    suffixes = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
    test_code_pattern = r"""^[ \t]*(?:[xf]?(?:describe|it|test)|suite|context|specify)[\w.]*\(["'`\[\n]|\bexpect\("""
    has_test_names = False  # a title is a value, which only running the file tells for certain
    shared_inputs = (
        r"package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-.*\.yaml|(yarn|bun)\.lockb?|[tj]sconfig.*\.json"
        r"|.*\.(config|setup|workspace|shared|base)\.\w+|\.\w+rc(\.\w+)?|(biome|turbo|nx)\.jsonc?"
    )
    missing_tool_messages = (
        # yarn and pnpm. Each script on the way out then adds a line or two.
        r"(?:error|\s?ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL\s) Command \"(?P<name>[^\"]+)\" not found.*(?:\n.*){0,8}",
        r"npm (?:error|ERR!) npx canceled due to missing packages[^\[]*\[\"(?P<name>[^\"]+)\"(?:.*\n?){1,4}",
    )
    referring_manifests = r"package\.json|[tj]sconfig.*\.json|.*\.config\.\w+"

    def find_checks(self, project: Project) -> list[FoundCheck]:
        from oracle_hook.languages.javascript.checks import find_checks

        return find_checks(project)

    def tool_folders(self, root: Path, cwd: Path) -> list[Path]:
        folders = [folder / "node_modules/.bin" for folder in folders_up_to(root, cwd)]
        return [folder for folder in folders if folder.is_dir()]

    def is_test_file(self, path: str) -> bool:
        """No runner collects all of `tests/` by default, but projects often point one there."""
        return bool(re.search(_COLLECTED, path)) or "/tests/" in f"/{path}"

    def describe_tests(self, path: str, text: str) -> Module:
        from oracle_hook.languages.javascript.source import describe_tests

        return describe_tests(path, text, is_collected=bool(re.search(_COLLECTED, path)))

    def outline(self, path: str, text: str) -> Iterable[Span]:
        from oracle_hook.languages.javascript.source import outline

        return outline(path, text)

    def imports(self, path: str, text: str) -> set[str]:
        specifiers = re.findall(_IMPORT, text)
        names = {*re.findall(r"[\w-]+", " ".join(specifiers)), f"{dirname(path)}/"}
        if ".." in specifiers or "../" in specifiers:
            names.add(f"{dirname(dirname(path))}/")
        return names

    def import_names(self, path: str) -> list[str]:
        return module_names(path, ("index", "mod", "lib"))
