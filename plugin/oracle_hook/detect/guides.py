"""The files of instructions for agents. A command in them may confirm or rank a check, but never adds one."""

import re
from collections.abc import Sequence
from dataclasses import replace

from oracle_hook.detect.runs import Candidate, Run
from oracle_hook.languages.project import FoundCheck, Project

NOT_IN_CI = "CI does not seem to run it, so it may never have passed"


class Guides:
    def __init__(self, project: Project, found: Sequence[FoundCheck]) -> None:
        self._found = found
        self._texts = {name: project.folder("").glance(name) for name in ("AGENTS.md", "CLAUDE.md")}

    def naming(self, check: FoundCheck) -> str | None:
        """The guide that has this very command."""
        words = [re.escape(word) for word in check.words if word != "run"]
        pattern = rf"(?:^|`|\$ ){'(?: run)? '.join(words)}(?:`| *$| +#)"
        likely = (name for name, text in self._texts.items() if check.words[-1] in text)
        return next((name for name in likely if re.search(pattern, self._texts[name], re.MULTILINE)), None)

    def unless_named(self, candidate: Candidate, runs_of_ci: Sequence[Run]) -> Candidate:
        """Leaves out a check that CI has no sign of."""
        check = candidate.check
        guide = self.naming(check)
        if guide and (not self._has_twins(check, runs_of_ci) or self._names_folder(guide, check)):
            origin = check.origin or f"the files in {check.folder or 'the project'}"
            return replace(candidate, check=replace(check, origin=f"{origin}, and {guide} names it"))
        return candidate.left_out(NOT_IN_CI) if candidate.is_on else candidate

    def _has_twins(self, check: FoundCheck, runs_of_ci: Sequence[Run]) -> bool:
        """Whether the same words may as well mean the root or another package."""
        is_at_root = any(not run.folder and run.tool == check.tool for run in runs_of_ci)
        is_elsewhere = any(each.folder != check.folder and each.words == check.words for each in self._found)
        return bool(check.folder) and (is_at_root or is_elsewhere)

    def _names_folder(self, guide: str, check: FoundCheck) -> bool:
        """In the same line as the command, or in one of the few before it."""
        pattern = rf"{re.escape(check.folder)}(?![\w-])(?:.*\n){{0,3}}.*{re.escape(check.words[-1])}"
        return bool(re.search(pattern, self._texts[guide]))
