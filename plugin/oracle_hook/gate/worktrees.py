"""A check in one of several worktrees must judge that worktree's code, and no other's.

Before it runs, `isolate` bends back to this worktree whatever points to another: inherited variables here, and each
language's own ways in its module. Where that cannot be done, the check does not run. After it has failed, `lacking`
tells whether that is only because a new worktree has nothing installed or built.

A tool may also collect the files of a worktree that lies inside this one. The languages prevent that where they can,
and `leave_out_nested` takes out of the evidence what is left.
"""

import os
import re
import shlex
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from oracle_hook.commands.resolve import Resolver, StepContext, program_of
from oracle_hook.evidence.model import Evidence
from oracle_hook.folder import Folder, join
from oracle_hook.languages import LANGUAGES
from oracle_hook.languages.base import Isolation, Language, prepend_paths
from oracle_hook.results import Counts, Failure
from oracle_hook.runners.base import Command
from oracle_hook.workspace.checkouts import Checkout

_SEARCH_PATH = re.compile(r"\w+PATH|RUBYLIB|PERL5LIB")
# These name a place to work in, and no code. Sharing a build folder is its language's matter.
_LEFT_ALONE = re.compile(r"HOME|TMPDIR|(OLD)?PWD|GOPATH|GOWORK|_|(GIT|XDG|CARGO|ORACLE_HOOK)_\w+")


class IsolatedCheck:
    def __init__(
        self,
        checkout: Checkout,
        root: Path,
        cwd: Path,
        command: Command,
        variables: dict[str, str],
        usual: Mapping[str, str],
    ) -> None:
        """`usual` has the variables as a `Rerun:` line sets them in any case."""
        self._usual = usual
        resolver = Resolver(Folder(root))
        text = command if isinstance(command, str) else shlex.join(command)
        resolver.follow(text, StepContext(cwd=join(os.path.relpath(cwd, root), "")))
        steps = [step for step in resolver.steps if step.does_work]
        settings = [f"{name}={value}" for step in steps for name, value in step.context.env.items()]
        text = "\n".join([*resolver.texts, *settings])
        self._check = Isolation(checkout, root.resolve(), cwd.resolve(), text, variables)
        self._is_spoiled = False  # by a nested worktree
        self._has_one_step = len(steps) == 1
        self.words = [word for step in resolver.steps for word in step.words]
        # The steps leave out what only leads to them, such as the `pnpm` of `pnpm lint`.
        self.programs = [*self.words, *text.split()]
        programs = {program_of(word) for word in text.split()}
        self._languages = [each for each in LANGUAGES if any(_is_of(each, program) for program in programs)]
        # A program that we do not know may start any.
        if not all(any(_is_of(each, program_of(word)) for each in LANGUAGES for word in step.words) for step in steps):
            self._languages = list(LANGUAGES)

    def isolate(self) -> str | None:
        """Changes the variables. Returns what stands in the way, and the remedy."""
        checkout, variables = self._check.checkout, self._check.variables
        for name, value in variables.items():
            if "/" in value and not _LEFT_ALONE.fullmatch(name):
                variables[name] = os.pathsep.join(_own_places(checkout, name, value))
        for word in self.words:
            twin = checkout.twin(Path(word)) if word.startswith("/") else None
            if twin and os.path.exists(twin) and ".venv" not in twin.parts:
                return f"it names {word}, in another checkout; make that path relative"
        for language in LANGUAGES:
            try:
                obstacle = language.isolate(self._check._replace(is_started=language in self._languages))
            except OSError as error:
                obstacle = f"{error.filename} cannot be set up for this worktree ({error.strerror}); fix that"
            if obstacle and language in self._languages:
                return obstacle
        # Links that were made just now may have brought tools.
        path = variables["PATH"].split(os.pathsep)
        tools = [folder for each in LANGUAGES for folder in each.tool_folders(self._check.root, self._check.cwd)]
        prepend_paths(variables, "PATH", [folder for folder in tools if str(folder) not in path])
        return None

    def lacking(self, output: str, program: str | None) -> str | None:
        """What a failed check needed and this worktree has not got yet, and the remedy."""
        if not self._check.checkout.is_linked:
            return None
        return next(filter(None, (each.lacking(self._check, output, program) for each in self._languages)), None)

    def leave_out_nested(self, evidence: Evidence, output: str) -> str | None:
        """Returns the worktree whose files failed the check, if any did."""
        culprit = None
        for top in self._check.checkout.nested:
            folder = f"{os.path.relpath(top, self._check.root)}/"
            own = [each for each in evidence.failures if not _is_about(each, folder)]
            theirs = [test for test in evidence.tests if test.startswith(folder)]
            outcomes: Counter[str] = Counter(evidence.tests.pop(test) for test in theirs)
            if evidence.counts and evidence.names_all_tests:
                evidence.counts = Counts(**Counter(vars(evidence.counts)) - outcomes)
            elif theirs or folder in output:
                evidence.counts = None  # there is no telling how many were ours
            if len(own) < len(evidence.failures):
                culprit = folder
                # Such as a module that is now there twice. The file that names it has gone unchecked.
                self._is_spoiled |= any(_is_about(e, folder) and not _is_in(e, folder) for e in evidence.failures)
                evidence.failures = own
        return culprit

    def has_judged_the_rest(self, evidence: Evidence) -> bool:
        """Whether the failures that were left out kept nothing of ours from being checked."""
        is_whole = evidence.ran_to_end or not evidence.runner
        return self._has_one_step and is_whole and not (self._is_spoiled or evidence.cut_off)

    def exports(self) -> dict[str, str]:
        return _exports(self._check.variables, self._usual, self._check.cwd)


def _is_of(language: Language, program: str) -> bool:
    return bool(re.fullmatch(language.program_pattern, program))


def _is_in(failure: Failure, folder: str) -> bool:
    return (failure.id or failure.file or "").startswith(folder)


def _is_about(failure: Failure, folder: str) -> bool:
    return _is_in(failure, folder) or (
        failure.kind != "test" and f"/{folder}" in re.sub("[ '\"`]", "/", failure.message)
    )


def _own_places(checkout: Checkout, name: str, value: str) -> list[str]:
    places = []
    for place in value.split(os.pathsep):
        twin = checkout.twin(Path(place)) if place.startswith("/") else None
        if twin is None:
            places.append(place)
        elif name == "PATH":  # the other's folder may also hold tools that git ignores
            places += [str(twin), place]
        else:
            places.append(str(twin) if _SEARCH_PATH.fullmatch(name) or os.path.exists(twin) else place)
    return places


def _exports(variables: Mapping[str, str], usual: Mapping[str, str], cwd: Path) -> dict[str, str]:
    """For a shell in `cwd`, the words that give it those variables that differ from the `usual` ones."""
    words = {}
    for name, value in variables.items():
        old = usual.get(name, "").split(os.pathsep)
        if value.startswith("--") and value != usual.get(name):  # options, put before the usual ones
            words[name] = shlex.quote(value.removesuffix(usual.get(name, ""))) + f'"${name}"' * (name in usual)
            continue
        added = [place for place in value.split(os.pathsep) if place not in old and place.startswith("/")]
        if added and name not in ("PWD", "VIRTUAL_ENV"):
            parts = [min(shlex.quote(place), _from_here(place, cwd), key=len) for place in dict.fromkeys(added)]
            is_list = name == "PATH" or (name in usual and not set(old).isdisjoint(value.split(os.pathsep)))
            words[name] = ":".join(parts) + (f':"${name}"' if is_list else "")
    return words


def _from_here(place: str, cwd: Path) -> str:
    return f'"$PWD"/{shlex.quote(os.path.relpath(place, cwd.resolve()))}'
