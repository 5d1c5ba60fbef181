"""The files of instructions for agents. A command in them may confirm or rank a check, but never adds one."""

import re
from collections.abc import Sequence
from dataclasses import replace

from oracle_hook.detect.runs import Candidate, Run
from oracle_hook.languages.project import FoundCheck, Project

NOT_IN_CI = "CI does not seem to run it, so it may never have passed"


class Guides:
    def __init__(self, project: Project) -> None:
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
        means_the_root = check.folder and any(not run.folder and run.tool == check.tool for run in runs_of_ci)
        if (guide := self.naming(check)) and not means_the_root:
            origin = check.origin or f"the files in {check.folder or 'the project'}"
            return replace(candidate, check=replace(check, origin=f"{origin}, and {guide} names it"))
        return candidate.left_out(NOT_IN_CI) if candidate.is_on else candidate
