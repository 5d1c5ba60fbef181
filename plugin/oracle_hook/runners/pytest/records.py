"""Our side of the pytest plugin: switches it on for one command, and reads what it wrote.

The plugin goes into a temporary folder at the end of PYTHONPATH, beside metadata that declares a `pytest11` entry
point. pytest finds it as it finds any installed plugin, and misses nothing if a wrapper clears the path. A check may
list the installed packages, so the metadata lies in a wheel, which pip passes over, and the plugin takes that off
`sys.path` before the tests load.

pytest dies when it cannot import a module that PYTEST_PLUGINS names, so the plugin is named there only when autoloading
is off and the command, followed through its Makefiles and scripts, is seen to keep the path.
"""

import json
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from oracle_hook.evidence.model import MAX_FAILURES, Evidence, RunReader, Where
from oracle_hook.process.runner import Finished
from oracle_hook.results import Failure, Outcome
from oracle_hook.runners.base import Launch, Preparation, Selection

_FOLDER_VARIABLE = "ORACLE_HOOK_PYTEST"
_MODULE = "oracle_hook_pytest"
_METADATA = {
    "METADATA": "Metadata-Version: 2.1\nName: oracle-hook-pytest\nVersion: 1\n",
    "RECORD": f"{_MODULE}-1.dist-info/METADATA,,\n",
    "entry_points.txt": f"[pytest11]\n{_MODULE} = {_MODULE}\n",
}
_NO_FIXTURE = re.compile(r"(fixture '\w+' not found)\n[> ]*available fixtures")
_ENDED_EARLY = Failure(None, "pytest ended before it had run its tests")
_ENDED_NORMALLY = (0, 1, 5)
_FRAMES = ([str, int], [str, type(None)])


class PluginPreparation(Preparation):
    def __init__(self, launch: Launch, is_only_pytest: bool = False, names_plugin: bool = False) -> None:
        self._launch = launch
        self._is_only_pytest = is_only_pytest
        with suppress(OSError):  # with nowhere to write, pytest's text is read instead
            folder = Path(tempfile.mkdtemp(prefix="oracle-hook-"))
            self.folders = [folder]
            (folder / "runs").mkdir()
            (folder / "settings.json").write_text(json.dumps(_settings(launch)))
            entries = _install_plugin(folder / "plugin")
            path = filter(None, [launch.env.get("PYTHONPATH"), *entries])
            self.env = {_FOLDER_VARIABLE: str(folder), "PYTHONPATH": os.pathsep.join(path)}
            if names_plugin:
                plugins = filter(None, [launch.env.get("PYTEST_PLUGINS"), _MODULE])
                self.env["PYTEST_PLUGINS"] = ",".join(plugins)

    def read(self) -> list[Evidence]:
        """One for each time that the command ran pytest."""
        files = sorted(file for folder in self.folders for file in folder.glob("runs/*"))
        return [evidence for file in files if (evidence := RecordedSession(self._launch.where).read(file))]

    def revise(self, printed: list[Evidence], finished: Finished, output_end: str) -> list[Evidence]:
        """pytest's text matters only for a run that the plugin did not reach."""
        recorded = self.read()
        if not recorded:
            if finished.exit_code == 0 and self._ended_early(output_end):
                return [*printed, Evidence(runner="pytest", cut_off=_ENDED_EARLY)]
            return printed
        is_explained = finished.exit_code == 0 or any(part.failures for part in recorded)
        return recorded + [part for part in printed if part.runner != "pytest" or (part.failures and not is_explained)]

    def _ended_early(self, output: str) -> bool:
        """Whether pytest's text shows that the code under test ended it, as `os._exit(0)` does."""
        _, header, session = output.rpartition("= test session starts =")
        last_line = output.rpartition("\n")[2]
        if not self._is_only_pytest:  # a pipe may have dropped the summary, but would not have left half a line
            return bool(header) and re.fullmatch(r"\S+\.py(::.*)? [.sxX]*", last_line) is not None
        if re.search(r"^!+ _pytest\.outcomes\.Exit\b", session, re.MULTILINE):
            return True
        if header:
            return not re.search(r" in [\d.]+s|^Results \(", session, re.MULTILINE)
        return re.fullmatch(r"[.sxX]+", last_line) is not None

    def close(self) -> None:
        for folder in self.folders:
            shutil.rmtree(folder, ignore_errors=True)


def _install_plugin(folder: Path) -> list[str]:
    """Gives the entries for PYTHONPATH."""
    folder.mkdir()
    shutil.copyfile(Path(__file__).with_name("plugin.py"), folder / f"{_MODULE}.py")
    wheel = folder / f"{_MODULE}-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, text in _METADATA.items():
            archive.writestr(f"{_MODULE}-1.dist-info/{name}", text)
    return [str(folder), str(wheel)]


def _settings(launch: Launch) -> dict[str, Any]:
    """What the plugin is to do. It goes into a file, since a variable's size is limited."""
    selection = launch.selection or Selection(".")
    return {
        "root": str(launch.where.root.resolve()),
        "tests": [str(test) for test in selection.tests if test.file not in selection.files],
        "files": list(dict.fromkeys([*(test.file for test in selection.tests), *selection.files])),
        "runs": selection.runs,
        "early_stop": selection.early_stop._asdict() if selection.early_stop else None,
    }


class RecordedSession(RunReader):
    """Reads the records of one run of pytest."""

    def __init__(self, where: Where) -> None:
        super().__init__("pytest", where)
        self._root = self._prefix = ""
        self._outcomes: dict[str, Outcome | None] = {}  # None while the test runs
        self._failures: dict[str, Failure] = {}
        self._errors: dict[str, Failure] = {}
        self._files: dict[str, str] = {}  # from the runner's root -> from the project's

    def read(self, file: Path) -> Evidence | None:
        finish, traits = None, set()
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
                self._prefix = os.path.relpath(subject, self.places.where.root.resolve())
            elif kind == "trait":
                traits.add(subject)
            elif kind == "finish":
                finish = subject, *rest
        exit_code, collected, only_lists = finish or (None, 0, False)
        if not self._root or (only_lists and not self._errors):
            return None
        for error in self._errors.values():
            self.add_error(error)
            self.counted["failed"] += 1
        for node, outcome in self._outcomes.items():
            if outcome:
                unexplained = Failure(None, "failed", kind="test") if outcome == "failed" else None
                self.add(self._id(node), outcome, self._failures.get(node, unexplained))

        running = next((node for node, outcome in self._outcomes.items() if outcome is None), None)
        reached_end = exit_code in _ENDED_NORMALLY and len(self._outcomes) >= collected and running is None
        evidence = self.evidence(names_all_tests=True, ran_to_end=reached_end and not self._errors)
        evidence.chooses_tests = "chooses_tests" in traits
        if "measures_coverage" in traits:
            evidence.rerun_options = ["--no-cov"]
        if running:
            evidence.cut_off = self._failure(running, "pytest ended in the middle of this test", [], None)
        elif finish is None or (exit_code == 0 and len(self._outcomes) < collected):
            evidence.cut_off = _ENDED_EARLY
        return evidence

    def _id(self, node: str) -> str:
        if self._prefix == ".":
            return node
        file, separator, name = node.partition("::")
        if file not in self._files:
            self._files[file] = os.path.relpath(os.path.join(self._root, file), self.places.where.root.resolve())
        return self._files[file] + separator + name

    def _failure(self, node: str, message: str, frames: list[Any], line: int | None) -> Failure:
        if absent := _NO_FIXTURE.search(message):  # the rest lists every other fixture
            message = absent[1]
        definition = (os.path.join(self._root, node.partition("::")[0]), line)
        innermost_first = [*((file, number) for file, number in reversed(frames)), definition]
        return self.places.failure(self._id(node) or None, message, innermost_first)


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
        case ["start" | "passed" | "skipped" | "trait", str()] | ["finish", int(), int(), _]:
            return True
        case ["session", str(root)]:
            return bool(root)
        case ["failed" | "error", str(), str(), list(frames), int() | None]:
            return all(isinstance(frame, list) and list(map(type, frame)) in _FRAMES for frame in frames)
    return False
