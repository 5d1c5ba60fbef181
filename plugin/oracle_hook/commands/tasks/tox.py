"""tox: the commands of its environments, from tox.ini, setup.cfg, tox.toml or pyproject.toml."""

import posixpath
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from oracle_hook.commands.tasks.base import (
    MAX_TEXT,
    UNKNOWN,
    Arguments,
    Line,
    NoSuchTask,
    Plan,
    TaskRunner,
    scalar,
    split_words,
    way_to,
)
from oracle_hook.folder import (
    ProjectFiles,
    Table,
    UnreadableFile,
    as_list,
    dig,
    folders_up,
    is_inside,
    join,
    parse_ini,
    section,
    strings,
)
from oracle_hook.text import regex

NAMES = ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml")
_VALUED = ("-e", "-c", "--conf", "-m", "-f", "-x", "--override", "--workdir", "--installpkg", "--result-json")
_RUNS_NOTHING = ("-l", "-a", "--listenvs", "--notest", "-n", "--version", "-h", "--help", "--showconfig", "--devenv")
_RUNNING = ("r", "run", "p", "run-parallel", "auto", "all", "true", "false")  # with the values of some options
_MAX_ENVIRONMENTS = 200
_PYTHON = regex(r"py(py)?[\d.]*t?|\d\.\d+t?")
_CONDITION = regex(r"([\w!{},.-]++(?:(?<=,) [\w!{},.-]++)*+)[ \t]*+:(?:\s+|$)(.*)")
_INNERMOST = regex(r"(?<!\\)\{([^{}]*)\}")


class Tox(TaskRunner):
    files = NAMES
    words = ("tox", "-e")
    scope = "environments"

    def plan(self, files: ProjectFiles, cwd: str, arguments: Sequence[str]) -> Plan:
        call = Arguments(arguments, _VALUED)
        if call.has(*_RUNS_NOTHING) or any(name not in _RUNNING and not name.isdigit() for name in call.names):
            raise NoSuchTask
        settings = _find(files, cwd, call.value("-c", "--conf"))
        plan = Plan(settings.path)
        plan.is_partial = call.has("-m", "-f", "-x", "--override")
        names = [name for value in call.values("-e") for name in _expanded(value)]
        names = names or settings.chosen(call.values("-m"), call.values("-f")) or settings.listed() or ["py"]
        runs = []
        for name in names:
            lines = list(_Environment(settings, name, call.passed).lines())
            if lines not in runs:  # most differ only in their Python
                runs.append(lines)
                for line in lines:
                    plan.add(line)
        return plan


class _Settings:
    """Either format, with the sections named as in an INI file."""

    def __init__(self, path: str, sections: Table) -> None:
        self.path, self.sections = path, sections
        self.core = section(sections, "tox") or section(sections, "tox:tox")
        self.environments = {
            name: section(sections, heading)
            for heading in sections
            if heading.startswith("testenv:")
            for name in _expanded(heading.removeprefix("testenv:"))
        }

    def listed(self) -> list[str]:
        written = self.core.get("env_list") or self.core.get("envlist")
        return _expanded(",".join(strings(as_list(written))))

    def chosen(self, labels: Sequence[str], factors: Sequence[str]) -> list[str]:
        """The environments that `-m` and `-f` ask for."""
        names = [name for label in labels for name in _mapping(self.core.get("labels")).get(label, [])]
        for name in dict.fromkeys([*self.listed(), *self.environments]):
            own = _expanded(",".join(strings(as_list(self.environments.get(name, {}).get("labels")))))
            if set(labels).intersection(own) or _has_any(name, factors):
                names.append(name)
        return names


def environments_on_github(files: ProjectFiles, cwd: str, python: str) -> list[str]:
    """Those to which the plugins tox-gh and tox-gh-actions narrow a bare `tox` under that version of Python."""
    try:
        settings = _find(files, cwd, "")
    except (NoSuchTask, UnreadableFile):
        return []
    version = ".".join(python.split(".")[:2])
    if named := _mapping(dig(settings.sections, "gh", "python")).get(version):
        return named
    factors = _mapping(dig(settings.sections, "gh-actions", "python"))
    return [name for name in settings.listed() if _has_any(name, factors.get(version) or factors.get(version[:1], []))]


def _has_any(name: str, factors: Sequence[str]) -> bool:
    return any(set(each.split("-")).issubset(name.split("-")) for each in factors)


def _mapping(written: Any) -> dict[str, list[str]]:
    """A table of lists of names, or the same as lines such as `3.12: py312, lint`."""
    if isinstance(written, str):
        written = dict(re.findall(r"(?m)^([\w.-]++) *+[:=](.*)", written))
    return {key: _expanded(",".join(strings(as_list(names)))) for key, names in section(written).items()}


def _find(files: ProjectFiles, cwd: str, given: str) -> _Settings:
    paths = [join(folder, name) for folder in folders_up(cwd) for name in NAMES]
    if given:
        paths = [join(cwd, given), *(join(join(cwd, given), name) for name in NAMES)]
    for path in filter(files.has, filter(is_inside, paths)):
        if not path.endswith(".toml"):
            if not path.endswith("setup.cfg") or "[tox:tox]" in files.text(path):
                return _Settings(path, files.ini(path))
            continue
        table = section(files.toml(path), "tool", "tox") if path.endswith("pyproject.toml") else files.toml(path)
        if legacy := table.get("legacy_tox_ini"):
            try:
                return _Settings(path, parse_ini(str(legacy)))
            except ValueError as error:
                raise UnreadableFile(path, f"has a legacy_tox_ini that is not valid ({error})") from None
        if table:
            environments = {f"testenv:{name}": each for name, each in section(table, "env").items()}
            shared = {"tox": table, "testenv": section(table, "env_run_base"), "gh": section(table, "gh")}
            return _Settings(path, shared | environments)
    raise NoSuchTask


class _Environment:
    def __init__(self, settings: _Settings, name: str, passed: Sequence[str]) -> None:
        self._settings, self._name, self._passed = settings, name, passed
        self._factors = {*name.split("-"), sys.platform}
        self._folder = self._cwd = posixpath.dirname(settings.path)
        self._room = 500  # for substitutions
        self._env: dict[str, str] = {}
        if not self._is_defined():
            raise NoSuchTask

    def _is_defined(self) -> bool:
        base = "\n".join(strings(list(section(self._settings.sections, "testenv").values())))
        conditions = [found[1] for line in base.split("\n") if (found := _CONDITION.fullmatch(line))]
        names = [*self._settings.listed(), *conditions]
        known = {factor for name in names for factor in re.findall(r"[\w.]+", name)}
        is_composed = all(_PYTHON.fullmatch(each) or each in known or "$" in each for each in self._name.split("-"))
        return is_composed or self._name in self._settings.environments

    def lines(self) -> Iterator[Line]:
        self._cwd = join(self._folder, self._filled(scalar(self._value("change_dir", "changedir"))))
        written = self._value("set_env", "setenv")
        if isinstance(written, str):
            pairs = (line.partition("=") for line in self._lines(written) if "=" in line)
            written = {name.strip(): value.strip() for name, _, value in pairs}
        self._env = {name: self._filled(scalar(value)) for name, value in section(written).items()}
        overlooks_all = scalar(self._value("ignore_outcome")).lower() == "true"
        for key in ("commands_pre", "commands", "commands_post"):
            for words in filter(None, self._commands(self._value(key))):
                is_overlooked = overlooks_all or words[0].startswith("-")
                text = shlex.join(filter(None, [words[0].lstrip("-!"), *words[1:]]))
                yield Line(text, self._settings.path, self._cwd, self._env, is_overlooked=is_overlooked)

    def _value(self, *keys: str) -> Any:
        tables = (self._settings.environments.get(self._name, {}), section(self._settings.sections, "testenv"))
        return next((table[key] for table in tables for key in keys if key in table), None)

    def _commands(self, written: Any) -> list[list[str]]:
        if isinstance(written, str):
            return [split_words(line) for line in self._lines(written)]
        return [self._words(command) for command in as_list(written or [])]

    def _words(self, command: Any) -> list[str]:
        words: list[str] = []
        for item in as_list(command):
            if section(item).get("replace") == "posargs":
                words += self._passed or self._words(item.get("default", []))
            elif isinstance(item, str) and item.startswith("{posargs"):
                words += split_words(self._filled(item))
            else:
                words.append(self._filled(scalar(item)))
        return words

    def _lines(self, text: str) -> list[str]:
        """Those of an INI value that are for this environment."""
        kept = []
        for whole in re.split(r"(?<!\\)\n", re.sub(r"(?m)(^|\s)#.*", "", text)):
            kept += self._filled(" ".join(self._parts_of(whole))).split("\n")
        return [line.strip() for line in kept if line.strip()]

    def _parts_of(self, whole: str) -> Iterator[str]:
        """Each part of a continued line may have a condition. Those without one go with the line's start."""
        has_started = False
        for number, part in enumerate(whole.split("\\\n")):
            condition = _CONDITION.fullmatch(part.strip())
            if condition and any(map(self._has_factors, _expanded(condition[1]))):
                has_started = True
                yield condition[2]
            elif not condition and (has_started or not number):
                has_started = True
                yield part

    def _has_factors(self, condition: str) -> bool:
        return all((each.lstrip("!") in self._factors) != each.startswith("!") for each in condition.split("-"))

    def _filled(self, text: str) -> str:
        for _ in range(3):
            text = _INNERMOST.sub(self._substitution, text[:MAX_TEXT])
        return re.sub(r"\\([{}])", r"\1", text[:MAX_TEXT])

    def _substitution(self, found: re.Match[str]) -> str:
        self._room -= 1
        if self._room < 0:
            return UNKNOWN
        kind, _, rest = found[1].partition(":")
        if reference := re.fullmatch(r"\[(.+)\](\w+)", found[1]):
            return "\n".join(self._lines(scalar(section(self._settings.sections, reference[1]).get(reference[2]))))
        if kind == "posargs":
            return shlex.join(self._passed) or rest
        if kind == "env":
            name, _, default = rest.partition(":")
            return self._env.get(name, default)
        if kind == "tty":
            return rest.partition(":")[2]
        root = way_to(self._folder, self._cwd)
        known = {"toxinidir": root, "toxroot": root, "envpython": "python", "envname": self._name, "/": "/", ":": ":"}
        return known.get(found[1].replace("_", ""), UNKNOWN)


def _expanded(text: str) -> list[str]:
    """`py{311,312}-a, lint` is three names."""
    names: list[str] = []
    waiting = re.findall(r"(?:\{[^{}]*+\}|[^\s,{}])++", re.sub(r"#.*", "", text[:MAX_TEXT]))
    while waiting and len(names) + len(waiting) < _MAX_ENVIRONMENTS:
        name = waiting.pop(0)
        if group := re.search(r"\{([^{}]*)\}", name):
            parts = [re.sub(r"^(\d+)-\d*$", r"\1", part.strip()) for part in group[1].split(",")]  # of a range, one
            waiting[:0] = [name.replace(group[0], part, 1) for part in parts]
        else:
            names.append(name)
    return names


RUNNER = Tox()
