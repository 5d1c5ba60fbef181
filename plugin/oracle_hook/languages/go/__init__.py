"""Go."""

from __future__ import annotations

import re
from collections.abc import Iterable
from posixpath import basename, dirname
from typing import TYPE_CHECKING

from oracle_hook.languages.base import Language

if TYPE_CHECKING:
    from oracle_hook.languages.model import Function, Module
    from oracle_hook.languages.outline import Span, Symbol
    from oracle_hook.languages.project import FoundCheck, Project
    from oracle_hook.results import TestId

TEST_NAME = r"(?:Test|Fuzz|Example)(?![a-z])"
_IMPORT = r"(?m)^import (?:\([^)]{0,5000}|.*)"


class Go(Language):
    name = "go"
    suffixes = (".go",)
    test_code_pattern = r"\btesting\.(?:T|TB|B|F|M)\b"
    shared_inputs = r"go\.work(\.sum)?"
    referring_manifests = r"go\.mod"

    def find_checks(self, project: Project) -> list[FoundCheck]:
        from oracle_hook.languages.go.checks import find_checks

        return find_checks(project)

    def is_test_file(self, path: str) -> bool:
        return path.endswith("_test.go")

    def describe_tests(self, path: str, text: str) -> Module:
        from oracle_hook.languages.go.source import describe_tests

        return describe_tests(path, text, self.is_test_file(path))

    def is_id_of(self, test_id: TestId, test: Function) -> bool:
        """The id names a package, whose import path need not match its folder."""
        return "/" in test_id.place or test_id.place.endswith(basename(dirname(test.path)))

    def outline(self, path: str, text: str) -> Iterable[Span]:
        from oracle_hook.languages.go.source import outline

        return outline(text)

    def is_test(self, symbol: Symbol) -> bool:
        return bool(re.match(TEST_NAME, symbol.name))

    def imports(self, path: str, text: str) -> set[str]:
        names = set(re.findall(r"[\w-]+", "\n".join(re.findall(_IMPORT, text))))
        return names | {f"{dirname(path)}/"}  # a file sees its whole folder

    def import_names(self, path: str) -> list[str]:
        return [basename(dirname(path)), f"{dirname(path)}/", basename(path).partition(".")[0]]
