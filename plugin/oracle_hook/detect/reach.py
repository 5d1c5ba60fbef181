"""What a check may read: all that is named by its steps, by its tools' settings, or by the code that its tests run."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache

from oracle_hook.commands.resolve import is_launcher
from oracle_hook.commands.scripts import SCRIPT_RUNNERS
from oracle_hook.commands.workspaces import package_commands
from oracle_hook.config.model import Check
from oracle_hook.detect.mentions import Mentions, mentions_in_code, mentions_in_words
from oracle_hook.folder import UnreadableFile, folders_up, join
from oracle_hook.languages import LANGUAGES, language_of
from oracle_hook.languages.paths import in_test_folder, is_test_code, stem
from oracle_hook.languages.project import Project
from oracle_hook.linters import linter_tools
from oracle_hook.runners import runner_tools
from oracle_hook.settings.edit import GateCalls, ToolCall
from oracle_hook.text import one_line, regex
from oracle_hook.workspace.kinds import is_code, is_worth_reading

# Of the code that one check's tests may run. More would take over a second to search.
MAX_FILES = 4_000
MAX_BYTES = 10_000_000

MANIFEST = regex("|".join(filter(None, (language.referring_manifests for language in LANGUAGES))))
_TASK_FILES = {name for language in LANGUAGES for name in language.task_files}
_TEST_COMMAND = regex("|".join(filter(None, (language.test_command_pattern for language in LANGUAGES))))
_MAY_EMBED = tuple(suffix for language in LANGUAGES if language.embed_pattern for suffix in language.suffixes)
_CHORE_FOLDER = regex(r"docs?|scripts?|tools|website|\..+")
_SHARED_SETTINGS = regex(r".*\.(?:toml|cfg|ini|json)|.*requirements.*\.txt")
_LEAVES_OUT = regex(r"exclude|ignore|omit|norecurse", re.IGNORECASE)
_SHELL_SUFFIXES = (".sh", ".bash", ".zsh", ".bats", ".mk")
# A test that starts one of these reads prose without naming it.
_PROSE_PROGRAMS = {"codespell", "ls-files", "markdownlint", "mkdocs", "pre-commit", "pre_commit", "sphinx-build"}


class MayReadAnything(Exception):
    """Its message finishes the sentence "It covers all prose, because ..."."""


class Reach:
    """Reads each of the project's files at most once, however many checks ask."""

    def __init__(self, project: Project) -> None:
        self._project, self._root = project, project.folder("")
        self._files = [path for path in project.all_files if is_worth_reading(path)]
        self._named_in = cache(lambda path: _mentions_in(path, self._root.glance(path)))
        self._size_of = cache(self._root.size)
        self._settings_of = cache(self._read_settings)
        self._embedded_by = cache(self._read_embedded)

    def of(self, check: Check, folders: tuple[str, ...]) -> Mentions:
        """`folders` hold the check's inputs. Each ends with a slash, but for the project's root, which is empty."""
        calls = self._calls(check)
        files = [path for path in self._files if path.startswith(folders)]
        found = Mentions()
        for call in calls:
            found.add(self._of_call(call))
        if any(map(_runs_tests, calls)):
            self._add_code(found, files)
        compiled = [path for path in files if path.endswith(_MAY_EMBED) and language_of(path)]
        for path in self._within_limits(compiled):
            found.add(self._embedded_by(path))
        return found

    def _calls(self, check: Check) -> list[ToolCall]:
        tools = [*runner_tools(), *linter_tools()]
        wrapped = [*filter(None, map(_wrapped_script, GateCalls(self._root, [check], tools).steps))]
        calls = GateCalls(self._root, [check, *wrapped], tools)
        if calls.unread or calls.is_cut_short or not any(call.does_work for call in calls.steps):
            raise MayReadAnything("what its command reads is not known")
        for call in calls.steps:
            is_known = call.tool or _runs_tests(call) or _wrapped_script(call) in wrapped
            if call.does_work and not (is_known or self._only_fans_out(call)):
                raise MayReadAnything(f"what `{one_line(' '.join(call.words), 40)}` reads is not known")
        return calls.steps

    def _only_fans_out(self, call: ToolCall) -> bool:
        """The scripts that it starts are steps too. A task runner may start others, such as a build."""
        return call.words[0] in SCRIPT_RUNNERS and any(package_commands(self._root, call.context.cwd, call.words))

    def _of_call(self, call: ToolCall) -> Mentions:
        words = [*call.words, *call.context.env.values()]
        if call.tool is None:
            return mentions_in_words(words)
        program = call.tool.name.split()[0]
        texts, found = list(words), Mentions()
        given = set(map(posixpath.basename, words))
        for path in self._settings_around(call):
            name = posixpath.basename(path)
            if _is_named_after(name, program) or name in given:
                texts.append(self._root.glance(path))
                kept = [line for line in texts[-1].splitlines() if not _LEAVES_OUT.search(line)]
                found.add(_mentions_in(path, "\n".join(kept)))
            elif _SHARED_SETTINGS.fullmatch(name) and "lock" not in name:
                texts.append(self._root.glance(path))
                found.add(mentions_in_words(self._settings_of(program, path)))
        if call.tool.reads_prose and re.search(call.tool.reads_prose, "\n".join(texts)):
            raise MayReadAnything(f"{call.tool.name} may read it")
        found.add(mentions_in_words(words))
        if not _runs_tests(call):  # a linter that is given a folder reads only the code in it
            found.names = {name for name in found.names if "." in name}
        return found

    def _settings_around(self, call: ToolCall) -> list[str]:
        """The files in the step's folder and above it, and those that it is given."""
        paths = [join(call.context.cwd, word.rpartition("=")[2]) for word in call.arguments]
        given = [path for path in paths if path in self._project.all_files and is_worth_reading(path)]
        around = [path for folder in folders_up(call.context.cwd) for path in self._project.directly_in(folder)]
        return [*given, *around]

    def _read_settings(self, program: str, path: str) -> list[str]:
        """The tool's own part of a file that many share. What packaging or a release tool names is not read."""
        readers = {"toml": self._root.toml, "json": self._root.json, "cfg": self._root.ini, "ini": self._root.ini}
        read = readers.get(path.rpartition(".")[2])
        if read and program in self._root.glance(path):
            with suppress(UnreadableFile):
                values = _values(read(path))
                return [value for keys, value in values if program in keys and not _LEAVES_OUT.search(keys)]
        return []

    def _add_code(self, found: Mentions, files: Sequence[str]) -> None:
        """Tests may run any source. Scripts and settings count once something that counts has named them."""
        waiting = [path for path in files if is_code(path) or not MANIFEST.fullmatch(posixpath.basename(path))]
        reached = set(self._within_limits(filter(_is_run_by_tests, waiting)))
        while True:
            for path in sorted(reached):
                mentions = self._named_in(path)
                if is_test_code(path) and (programs := mentions.names & _PROSE_PROGRAMS):
                    raise MayReadAnything(f"{one_line(path, 100)} may run {min(programs)}")
                found.add(mentions)
            waiting = [path for path in waiting if path not in reached]
            reached = set(self._within_limits(path for path in waiting if _is_named(path, found)))
            if not reached:
                return

    def _within_limits(self, paths: Iterable[str]) -> list[str]:
        taken, size = [], 0
        for path in paths:
            taken.append(path)
            size += self._size_of(path)
            if len(taken) > MAX_FILES or size > MAX_BYTES:
                raise MayReadAnything("the project has too much code to search")
        return taken

    def _read_embedded(self, path: str) -> Mentions:
        """What the file has its compiler embed."""
        language = language_of(path)
        assert language and language.embed_pattern
        embedded = re.findall(language.embed_pattern, self._root.glance(path))
        # A lone `*` takes prose too.
        return mentions_in_words(re.sub(r"\*(?![.\w])", "*.md *.rst", each) for each in embedded)


def _runs_tests(call: ToolCall) -> bool:
    if call.tool:
        return call.tool.job == "tests"
    if _TEST_COMMAND.search(" ".join(call.words)):
        return True
    script = call.words[1] if is_launcher(call.words[0]) and call.arguments else ""
    return bool(language_of(script)) and is_test_code(script)


def _wrapped_script(call: ToolCall) -> Check | None:
    """The package script in a step such as `nyc npm test`."""
    if call.tool is None and is_launcher(call.words[0]) and call.words[0] not in SCRIPT_RUNNERS:
        for index, word in enumerate(call.words):
            if word in SCRIPT_RUNNERS:
                return Check(word, call.words[index:], cwd=call.context.cwd)
    return None


def _mentions_in(path: str, text: str) -> Mentions:
    if is_code(path) and not path.endswith(_SHELL_SUFFIXES):
        return mentions_in_code(text)
    return mentions_in_words([text])


def _is_named_after(name: str, program: str) -> bool:
    """As `.eslintrc` is after eslint, and `vite.config.ts` after vitest."""
    first = name.lstrip(".").partition(".")[0]
    return first in (program, f"{program}rc") or (".config." in name and program.startswith(first))


def _values(value: object, keys: str = "") -> Iterator[tuple[str, str]]:
    """Each text in a document, after all the keys that lead to it."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _values(inner, f"{keys} {key}")
    elif isinstance(value, list):
        for inner in value:
            yield from _values(inner, keys)
    elif isinstance(value, str):
        yield keys, value


@lru_cache(maxsize=2 * MAX_FILES)
def _is_run_by_tests(path: str) -> bool:
    if in_test_folder(path) or (is_code(path) and is_test_code(path)):
        return True
    name = posixpath.basename(path)
    is_task = name in _TASK_FILES or name.startswith(".") or ".config." in name or name.endswith(_SHELL_SUFFIXES)
    return is_code(path) and not is_task and not _chore_folder(path)


def _chore_folder(path: str) -> str | None:
    """Only at the top, since a package may well have a `tools` of its own."""
    folder, slash, _ = path.partition("/")
    return folder if slash and _CHORE_FOLDER.fullmatch(folder) else None


def _is_named(path: str, found: Mentions) -> bool:
    if posixpath.basename(path).lower() in found.names:
        return True
    if not is_code(path):
        return False
    if folder := _chore_folder(path):
        return folder in found.names or folder in found.modules
    return stem(path).lower() in found.modules or (".config." in path and stem(path).lower() in found.names)
