"""What the JavaScript runners share: how they print an error, choose tests, and keep their settings."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from oracle_hook.evidence.model import Details, Frame, path_of
from oracle_hook.folder import ProjectFiles, Table, join, section
from oracle_hook.runners.base import Runner, Selection, any_of
from oracle_hook.settings import Loss, Pair

if TYPE_CHECKING:
    from oracle_hook.settings.edit import Edit

CONFIG_ENDINGS = ("ts", "mts", "cts", "js", "mjs", "cjs")
NARROWING_OPTIONS = (
    "-t= --testNamePattern= --testPathPattern= --testPathPatterns= --testPathIgnorePatterns= --exclude= --shard= "
    "--passWithNoTests --onlyChanged -o --changed --changedSince= --findRelatedTests --lastCommit -u --update "
    "--updateSnapshot --listTests --selectProjects= --project= --dangerouslyIgnoreUnhandledErrors --testMatch= --retry="
)
_POSITION = re.compile(r":(\d{1,9}):\d{1,9}\)?(?: \{)?$")
_CODE_FRAME = re.compile(r" *(?:> *)?\d* *\|")


def read_frame(details: Details, frame: str) -> bool:
    """`frame` is `name (path:1:2)` or `path:1:2`."""
    if place := position(frame):
        details.add_frame(*place)
    return place is not None


def position(frame: str) -> Frame | None:
    if not (found := _POSITION.search(frame)):
        return None
    path = frame[: found.start()].strip()
    path = path.partition(" (")[2] if ")" in found[0] else path.removeprefix("async ")
    return path_of(path), int(found[1])


def is_source_line(line: str) -> bool:
    return "|" in line[:16] and _CODE_FRAME.match(line[:16]) is not None


class JavaScriptRunner(Runner):
    language = "javascript"
    switches = ("--test", "--run", "--ci", "--runInBand", r"--experimental-[\w-]+")
    valued_options = (
        *("-c", "--config", "--reporter", "--reporters", "--project", "--selectProjects", "--env", "--environment"),
        *("--import", "--require", "--loader", "--test-reporter", "-t", "--testNamePattern", "--exclude"),
    )
    filter_options = ("--testPathPattern", "--findRelatedTests", "--onlyChanged", "--changed", "--shard")

    def select(self, words: list[str], selection: Selection) -> list[str]:
        """As jest does it, whose options the others have copied."""
        words += files_of(selection)
        if titles := titles_of(selection):
            words += ["-t", f"^ ?{any_of(' '.join(title) for title in titles)}$"]
        return words


def files_of(selection: Selection) -> list[str]:
    files = [*(test.file for test in selection.tests), *selection.files]
    return list(dict.fromkeys(map(selection.argument, files)))


def titles_of(selection: Selection) -> list[tuple[str, ...]]:
    """Each test's suites and name. Empty when some file is wanted whole, since a pattern applies to every file."""
    if selection.files or not all(test.name for test in selection.tests):
        return []
    return [(*test.suites, test.name) for test in selection.tests]


def config_pairs(
    edit: "Edit", tool: str, name_pattern: str, names: Sequence[str], pick: Callable[[str, Table], Table | None]
) -> Iterator[Pair]:
    """For each folder whose settings changed. They are what `pick` takes from the first of the `names` that exists."""
    changed = {posixpath.dirname(path): path for path in edit.changed(name_pattern)}
    if not changed or not edit.may_run(tool):
        return
    from oracle_hook.settings.js_values import exported

    def read(files: ProjectFiles, folder: str) -> tuple[str, Table]:
        name = next((name for name in names if files.has(join(folder, name))), None)
        table = pick(name, section(exported(files, join(folder, name)))) if name else None
        return (join(folder, name), table) if name and table is not None else ("", {})

    for folder, changed_path in changed.items():
        (_, old), (path, new) = read(edit.old, folder), read(edit.new, folder)
        is_dropped = not path and not edit.runs(tool)  # the project moved to another runner, or lost a package
        if old != new and not is_dropped and (old or folder in edit.folders):
            yield Pair(edit, path if path in edit.changes else changed_path, old, new)


def name_filter_losses(pair: Pair) -> Iterator[Loss]:
    if pair.new.get("testNamePattern") not in (None, pair.old.get("testNamePattern")):
        yield pair.loss("testNamePattern", f"is now `{pair.new['testNamePattern']}`")


def coverage_losses(pair: Pair) -> Iterator[Loss]:
    for measure in ("lines", "statements", "functions", "branches"):
        yield from pair.floor(measure)
