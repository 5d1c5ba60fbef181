"""Our side of the pytest plugin: switches it on for one command, and reads what it wrote."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from oracle_hook.evidence.model import Evidence, Where
from oracle_hook.evidence.runners.places import Places
from oracle_hook.evidence.runners.tally import MAX_FAILURES, Tally
from oracle_hook.results import Failure, Outcome

SELECTION_VARIABLE = "ORACLE_HOOK_PYTEST_SELECTION"  # moved into a file, since a variable's size is limited
_FOLDER_VARIABLE = "ORACLE_HOOK_PYTEST"
_PLUGIN_FOLDER = Path(__file__).parent / "pytest_plugin"
_PLUGIN = "pydoc_data"
_NO_FIXTURE = re.compile(r"(fixture '\w+' not found)\n[> ]*available fixtures")
_ENDED_NORMALLY = (0, 1, 5)
_FRAMES = ([str, int], [str, type(None)])


class PytestProbe:
    """Run the command with `env`, then `read`, then `close`."""

    def __init__(self, where: Where, env: Mapping[str, str], is_portable: bool = False) -> None:
        """`is_portable` puts the plugin in `folder` too, so that a sandbox has to show nothing else."""
        self._places = Places(where)
        self.folder: Path | None = None
        self.env = dict(env)
        selection = json.loads(self.env.pop(SELECTION_VARIABLE, "{}"))
        settings = {"root": str(where.root.resolve()), "tests": [], "files": [], "runs": None} | selection
        with suppress(OSError):  # with nowhere to write, pytest's text is read instead
            self.folder = Path(tempfile.mkdtemp(prefix="oracle-hook-"))
            (self.folder / "runs").mkdir()
            (self.folder / "settings.json").write_text(json.dumps(settings))
            plugin = shutil.copytree(_PLUGIN_FOLDER, self.folder / "plugin") if is_portable else _PLUGIN_FOLDER
            self.env[_FOLDER_VARIABLE] = str(self.folder)
            self._append("PYTEST_PLUGINS", ",", _PLUGIN)
            self._append("PYTHONPATH", os.pathsep, str(plugin))

    def _append(self, name: str, separator: str, value: str) -> None:
        self.env[name] = separator.join(filter(None, [self.env.get(name), value]))

    def read(self) -> list[Evidence]:
        """One for each time that the command ran pytest."""
        files = sorted(self.folder.glob("runs/*")) if self.folder else []
        return [evidence for file in files if (evidence := _Run(self._places).read(file))]

    def close(self) -> None:
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)


class _Run:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._root = self._prefix = ""
        self._outcomes: dict[str, Outcome | None] = {}  # None while the test runs
        self._failures: dict[str, Failure] = {}
        self._errors: dict[str, Failure] = {}
        self._files: dict[str, str] = {}  # from the runner's root -> from the project's

    def read(self, file: Path) -> Evidence | None:
        finish = None
        for kind, subject, *rest in _records(file):
            if kind == "start":
                self._outcomes.setdefault(subject, None)
            elif kind in ("passed", "skipped"):
                self._outcomes[subject] = self._outcomes.get(subject) or kind
            elif kind == "failed":
                self._outcomes[subject] = "failed"
                if subject not in self._failures and len(self._failures) < MAX_FAILURES:
                    self._failures[subject] = self._failure(subject, *rest)
            elif kind == "error":
                self._errors[subject] = replace(self._failure(subject, *rest), kind="error")
            elif kind == "session":
                self._root = subject
                self._prefix = os.path.relpath(subject, self._places.where.root.resolve())
            elif kind == "finish":
                finish = subject, *rest
        exit_code, collected, only_lists = finish or (None, 0, False)
        if not self._root or (only_lists and not self._errors):
            return None
        evidence = self._evidence(exit_code in _ENDED_NORMALLY and len(self._outcomes) >= collected)
        running = next((node for node, outcome in self._outcomes.items() if outcome is None), None)
        if running:
            evidence.cut_off = self._failure(running, "pytest ended in the middle of this test", [], None)
        elif finish is None or (exit_code == 0 and len(self._outcomes) < collected):
            evidence.cut_off = Failure(None, "pytest ended before it had run its tests")
        return evidence

    def _evidence(self, reached_end: bool) -> Evidence:
        tally = Tally("pytest")
        for error in self._errors.values():
            tally.add_error(error)
            tally.counted["failed"] += 1
        for node, outcome in self._outcomes.items():
            if outcome == "failed":
                tally.add(self._id(node), outcome, self._failures.get(node) or Failure(None, "failed", kind="test"))
            elif outcome:
                tally.add(self._id(node), outcome)
        complete = reached_end and not self._errors and None not in self._outcomes.values()
        return tally.evidence(names_all_tests=True, ran_to_end=complete)

    def _id(self, node: str) -> str:
        if self._prefix == ".":
            return node
        file, separator, name = node.partition("::")
        if file not in self._files:
            self._files[file] = os.path.relpath(os.path.join(self._root, file), self._places.where.root.resolve())
        return self._files[file] + separator + name

    def _failure(self, node: str, message: str, frames: list[Any], line: int | None) -> Failure:
        if absent := _NO_FIXTURE.search(message):  # the rest lists every other fixture
            message = absent[1]
        definition = (os.path.join(self._root, node.partition("::")[0]), line)
        innermost_first = [*((file, number) for file, number in reversed(frames)), definition]
        return self._places.failure(self._id(node) or None, message, innermost_first, "test")


def _records(file: Path) -> Iterator[list[Any]]:
    with suppress(OSError), file.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):  # the last line of a run that was killed
                continue
            if _is_record(record):
                yield record


def _is_record(record: Any) -> bool:
    """The tests run in the process that writes the file, and may write to it by mistake."""
    match record:
        case ["start" | "passed" | "skipped", str()] | ["finish", int(), int(), _]:
            return True
        case ["session", str(root)]:
            return bool(root)
        case ["failed" | "error", str(), str(), list(frames), int() | None]:
            return all(isinstance(frame, list) and list(map(type, frame)) in _FRAMES for frame in frames)
    return False
