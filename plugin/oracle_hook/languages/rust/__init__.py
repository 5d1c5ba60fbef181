"""Rust."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from oracle_hook.languages.base import Language

if TYPE_CHECKING:
    from oracle_hook.languages.model import Module
    from oracle_hook.languages.outline import Span, Symbol
    from oracle_hook.languages.project import FoundCheck, Project


class Rust(Language):
    name = "rust"
    suffixes = (".rs",)
    has_inline_tests = True
    test_code_pattern = r"test\]|\(test[,)]|::test\("
    shared_inputs = r"Cargo\.(toml|lock)|rust-toolchain(\.toml)?"
    referring_manifests = r"Cargo\.toml"

    def find_checks(self, project: Project) -> list[FoundCheck]:
        from oracle_hook.languages.rust.checks import find_checks

        return find_checks(project)

    def describe_tests(self, path: str, text: str) -> Module:
        from oracle_hook.languages.rust.source import describe_tests

        return describe_tests(path, text)

    def outline(self, path: str, text: str) -> Iterable[Span]:
        from oracle_hook.languages.rust.source import outline

        return outline(text)

    def is_test(self, symbol: Symbol) -> bool:
        attributes = [line for line in symbol.lines if line.startswith("#[")]
        return not symbol.is_container and any("test" in attribute.partition("(")[0] for attribute in attributes)
