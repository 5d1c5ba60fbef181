"""Makes a check run only some of its tests."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from oracle_hook.config.model import Check
from oracle_hook.evidence.runners.pytest_probe import SELECTION_VARIABLE
from oracle_hook.evidence.runners.tally import without_repeat
from oracle_hook.results import CheckResult

_MAX_COMMAND = 20_000
_SPECIAL = re.compile(r"[\\^$.*+?()\[\]{}|/]")
_GO_ID = re.compile(r"(.+?)\.((?:Test|Example|Fuzz)\w*)(?:/.*)?")


@dataclass(frozen=True)
class Narrowing:
    run: str | Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)  # added as it is, with no ${NAME} filled in
    shown: str | None = None  # for a command that is not the check's own


@dataclass(frozen=True)
class Haste:
    """Asks the runner, where it can, to stop at the first failure that is not `known`, or at the time `ends`."""

    ends: float
    known: Sequence[str]


def narrow(
    check: Check,
    result: CheckResult,
    tests: Sequence[str] = (),
    files: Sequence[str] = (),
    runs: int | None = None,
    haste: Haste | None = None,
) -> Narrowing | None:
    """How to run just these tests and whole files, or None. `result` is from any earlier run of the check.

    Where a command runs pytest several times, `runs` narrows only that many, and the later ones run in full.
    """
    if result.runner == "pytest" and (tests or files):
        ids = [without_repeat(id) for id in tests]
        wanted = list(dict.fromkeys([*(id.partition("::")[0] for id in ids), *files]))
        ids = [id for id in ids if id.partition("::")[0] not in files]
        selection = {"tests": ids, "files": wanted, "runs": runs, "haste": haste and vars(haste)}
        return Narrowing(check.run, {SELECTION_VARIABLE: json.dumps(selection)})
    words = narrowed_words(check, result, tests, files)
    if words and haste and not haste.known and result.runner == "unittest":
        words.append("--failfast")
    return Narrowing(words) if words and sum(map(len, words)) < _MAX_COMMAND else None


def narrowed_words(
    check: Check, result: CheckResult, tests: Sequence[str] = (), files: Sequence[str] = ()
) -> list[str] | None:
    """The same as a command, to run in the check's folder."""
    if not result.runner_command or result.runner not in _SELECTORS or not (tests or files):
        return None
    wanted = _Wanted(check.cwd, list(dict.fromkeys(map(without_repeat, tests))), list(dict.fromkeys(files)))
    return _SELECTORS[result.runner](list(result.runner_command), wanted)


@dataclass(frozen=True)
class _Wanted:
    cwd: str
    tests: list[str]
    files: list[str]

    def path(self, file: str) -> str:
        path = os.path.relpath(f"/{file}" if file else "/", f"/{self.cwd}")
        return f"./{path}" if path.startswith("-") else path

    def js_files(self) -> list[str]:
        return list(dict.fromkeys(self.path(id.partition(" > ")[0]) for id in (*self.tests, *self.files)))

    def js_titles(self) -> list[list[str]]:
        """Empty when some file is wanted whole, since a name pattern applies to every file."""
        titles = [id.split(" > ")[1:] for id in self.tests]
        return titles if all(titles) and not self.files else []


def _any_of(names: Sequence[str]) -> str:
    return "(" + "|".join(_SPECIAL.sub(r"\\\g<0>", name) for name in dict.fromkeys(names)) + ")"


def _pytest(words: list[str], wanted: _Wanted) -> list[str]:
    parts = [id.partition("::") for id in (*wanted.tests, *wanted.files)]
    return [*words, *(wanted.path(file) + separator + name for file, separator, name in parts)]


def _unittest(words: list[str], wanted: _Wanted) -> list[str] | None:
    if wanted.files or "-k" in words:
        return None
    return [*words, *(word for id in wanted.tests for word in ("-k", f"*{id}"))]


def _jest_or_vitest(words: list[str], wanted: _Wanted) -> list[str]:
    titles = [" ".join(title) for title in wanted.js_titles()]
    return [*words, *wanted.js_files(), *(["-t", f"^ ?{_any_of(titles)}$"] if titles else [])]


def _node(words: list[str], wanted: _Wanted) -> list[str]:
    # A subtest runs only if its parent does, so each level is named.
    names = [name for title in wanted.js_titles() for name in title]
    return [*words, *([f"--test-name-pattern=^{_any_of(names)}$"] if names else []), *wanted.js_files()]


def _go(words: list[str], wanted: _Wanted) -> list[str] | None:
    parts = [match for id in wanted.tests if (match := _GO_ID.fullmatch(id))]
    if len(parts) < len(wanted.tests) or "-args" in words:
        return None
    packages = [match[1] for match in parts] + [f"./{wanted.path(os.path.dirname(file))}" for file in wanted.files]
    selection = [] if wanted.files else ["-run", f"^{_any_of([match[2] for match in parts])}$"]
    return [*words, *selection, *dict.fromkeys(packages)]


def _cargo(words: list[str], wanted: _Wanted) -> list[str] | None:
    if wanted.files or any(id.endswith(" (doc)") for id in wanted.tests):
        return None
    names = [id.rpartition(".rs::")[2] for id in wanted.tests]
    # A bare name, without its file, may be in any module.
    exact = ["--exact"] if "--exact" not in words and all(".rs::" in id for id in wanted.tests) else []
    return [*words, *([] if "--" in words else ["--"]), *exact, *names]


_SELECTORS: dict[str | None, Callable[[list[str], _Wanted], list[str] | None]] = {
    "pytest": _pytest,
    "unittest": _unittest,
    "jest": _jest_or_vitest,
    "vitest": _jest_or_vitest,
    "node": _node,
    "go": _go,
    "cargo": _cargo,
}
