"""PHP."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from oracle_hook.languages.base import Language

if TYPE_CHECKING:
    from oracle_hook.languages.project import Project


class Php(Language):
    name = "php"
    suffixes = (".php",)
    checks_module = f"{__name__}.checks"
    shared_inputs = r"composer\.(json|lock)"
    referring_manifests = r"composer\.json|phpunit(\.dist)?\.xml(\.dist)?"
    launcher_pattern = r"(php +)?(\S*/)?"
    test_command_pattern = r"(?:codecept run|phpspec run|behat|kahlan|atoum)(?!\S)"
    test_support_files = ("TestCase.php", "Pest.php")
    test_switch_pattern = r"markTest(?:Skipped|Incomplete)|@(?:test|requires|group)\b|#\[(?:Test|Requires|Group)"
    runner_pattern = r"PHPUNIT_\w+|class_exists\(.*PHPUnit"
    caller_pattern = r"\bdebug_backtrace\("
    unwritten_pattern = r"(?:Class|Interface|Trait) \S+ not found|Call to undefined|Failed opening required"
    missing_tool_messages = (
        r"Could not open input file: (?P<name>\S*vendor/\S+)",
        r".*Failed opening required '\S*?(?P<name>vendor/autoload\.php)'.*(?:\n.*){0,12}",
    )

    def plain_form(self, project: Project, folder: str, words: Sequence[str]) -> tuple[str, Sequence[str]]:
        """Symfony's launcher would point the tests at the services that it finds running."""
        return folder, words[1:] if words[0] == "symfony" and list(words[1:2]) in (["php"], ["composer"]) else words

    def is_test_file(self, path: str) -> bool:
        return path.endswith(("Test.php", ".phpt"))
