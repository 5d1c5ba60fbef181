"""Ruby."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from posixpath import basename, join
from typing import TYPE_CHECKING

from oracle_hook.languages.base import Language

if TYPE_CHECKING:
    from oracle_hook.folder import Folder
    from oracle_hook.languages.project import LighterForm, Project


class Ruby(Language):
    name = "ruby"
    suffixes = (".rb",)
    checks_module = f"{__name__}.checks"
    shared_inputs = r"Gemfile(\.lock)?|\.ruby-version|\.rubocop.*\.yml"
    referring_manifests = r"Gemfile|.*\.gemspec"
    launcher_pattern = r"bundle exec +"
    test_command_pattern = r"cucumber(?!\S)"
    test_support_files = ("spec_helper.rb", "rails_helper.rb", "test_helper.rb")
    test_switch_pattern = r"\b(?:skip|pending|focus|[xf](?:it|describe|context)|filter_run\w*)\b"
    runner_pattern = r"defined\?[ (]*(?:::)?(?:RSpec|Minitest)\b|\$(?:0|PROGRAM_NAME).*(?:rspec|test)"
    caller_pattern = r"\bcaller(?:_locations)?[.(\[]"
    fake_patterns = (
        r"\bto receive\(:(?P<name>\w+)\)(?:\.with\(.*\))?(?:\.and_return| \{)",
        r"\.stubs?[ (]:(?P<name>\w+)",
    )
    unwritten_pattern = r"uninitialized constant|undefined (?:local variable or )?method|cannot load such file"
    missing_tool_messages = (r"bundler: command not found: (?P<name>\S+)(?:\n.*)?",)
    missing_module_messages = (
        r"Could not find (?:gem ')?(?P<name>[\w.-]+?)(?:-\d|'| \().* in (?:locally|any of the)",
        r"cannot load such file -- (?P<name>\w[\w.-]*)",
    )
    install_command = "bundle install"

    def plain_form(self, project: Project, folder: str, words: Sequence[str]) -> tuple[str, Sequence[str]]:
        """Rails hands the project's own tasks to Rake."""
        if words[1:] and basename(words[-2]) == "rails" and re.search("lint|rubocop|standard", words[-1]):
            return folder, ["bundle", "exec", "rake", words[-1]]
        return folder, words

    def lighter_forms(self, project: Project, folder: str, words: Sequence[str]) -> list[LighterForm]:
        from oracle_hook.languages.project import END_TO_END, LighterForm

        if words[-1] == "test:all" and project.has_folder(join(folder, "test/system")):
            return [LighterForm([*words[:-1], "test"], END_TO_END)]
        return []

    def prepare_environment(self, root: Path, cwd: Path, variables: dict[str, str]) -> None:
        """Rails's preloader would outlive the check, and may serve code that it loaded earlier."""
        if (cwd / "bin/spring").is_file():
            variables.setdefault("DISABLE_SPRING", "1")

    def is_test_file(self, path: str) -> bool:
        name = basename(path)
        is_named = name.endswith(("_spec.rb", "_test.rb")) or name.startswith("test_")
        return is_named and name not in self.test_support_files

    def uninstalled_dependency(self, folders: Sequence[Folder], module: str) -> tuple[str, str] | None:
        """The lock file also has the gems that other gems need."""
        name = "[-_]".join(map(re.escape, re.split("[-_]", module)))
        declaration = re.compile(rf"""(?m)^(?: +{name} \(|[ \t]*(?:gem|\w+\.add_\w*dependency)[ (]+["']{name}["'])""")
        for folder in folders:
            own = folder.glob("*.gemspec")
            if f"{module}.gemspec" in own:
                return None  # the lock file lists the project's own gem too
            if any(declaration.search(folder.glance(file)) for file in ("Gemfile", "Gemfile.lock", *own)):
                return module, self.install_command
        return None
