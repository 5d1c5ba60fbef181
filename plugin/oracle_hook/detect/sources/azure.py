"""Azure Pipelines: the jobs that a change starts, with their local templates, once for each entry of their matrix."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

from oracle_hook.detect.sources.base import ROOT, UNKNOWN, Documents, Job, Step, as_for_sh, in_project, text_of
from oracle_hook.folder import Table, dig, join, section, sections
from oracle_hook.text import regex

_MAIN_FILES = ("azure-pipelines.y*ml", ".azure-pipelines.y*ml", ".vsts-ci.yml")
# These may as well be templates, or pipelines that a person starts.
_OTHER_FILES = (
    *("azure-pipelines?*.y*ml", "*/azure-pipelines*.y*ml", ".azure*/*.y*ml", ".azure*/pipelines/*.y*ml"),
    *("*pipelines/*.y*ml", ".pipelines/*.y*ml", "eng/pipelines/*.y*ml", ".ado/*.y*ml", ".azdo/*.y*ml"),
)
_MOST_ENTRIES = 16
_DEEPEST = 6
_LONGEST_VALUE = 2000
_REFERENCE = regex(r"\$\{\{ *+(?:variables\.)?([^{}]{1,200}?) *+\}\}|\$\(([\w.-]{1,100})\)")
_COMPARISON = regex(r"\b(eq|ne)\( *+(?:variables\['([\w.]++)'\]|(?:variables\.)?([\w.]++)), *+'?([\w./ -]*+)'?\)")
_OTHER_SYSTEM = regex(r"windows|macos|\bwin|vs20", re.IGNORECASE)
_CHECKOUT = dict.fromkeys(
    ("build.sourcesdirectory", "system.defaultworkingdirectory", "build.repository.localpath"), ROOT
)
_SCRIPTS = ("script", "bash", "pwsh", "powershell")
# By task, its command. Each name in braces is an input, and may have a default.
_TASKS = {
    "dotnetcorecli": "dotnet {command:build} {custom} {projects} {arguments}",
    "maven": "mvn {options} {goals:package}",
    "gradle": "./gradlew {options} {tasks:build}",
    "npm": "npm {command:install} {customcommand}",
    "cmdline": "{script}",
    **dict.fromkeys(("bash", "powershell"), "{script} {filepath} {arguments}"),
}
_FOLDER_INPUTS = ("workingdirectory", "workingdir", "cwd")


@dataclass(frozen=True)
class _Scope:
    path: str
    values: Mapping[str, Any] = field(default_factory=dict)  # variables and `parameters.NAME`, in lower case
    image: str = ""
    depth: int = 0

    def with_values(self, values: Mapping[str, Any]) -> "_Scope":
        return replace(self, values={**self.values, **{str(name).lower(): each for name, each in values.items()}})

    def filled(self, written: Any) -> str:
        text = text_of(written)
        for _ in range(2):
            text = _REFERENCE.sub(self._value, text[: 10 * _LONGEST_VALUE])
        return text

    def _value(self, reference: re.Match[str]) -> str:
        name = reference[1] or reference[2]
        value = self.values.get(name.lower())
        if isinstance(value, str) and len(value) < _LONGEST_VALUE and "$[" not in value:
            return value
        return reference[0] if reference[2] in ("pwd", "nproc") else UNKNOWN

    def truth_of(self, condition: str) -> bool | None:
        """Only comparisons that must all hold are looked at."""
        if re.search(r"\b(?:or|not)\(", condition):
            return None
        truths = []
        for operator, quoted, bare, expected in _COMPARISON.findall(condition):
            value = self.values.get((quoted or bare).lower())
            is_known = isinstance(value, str) and "$" not in value
            truths.append((str(value).lower() == expected.lower()) == (operator == "eq") if is_known else None)
        if False in truths or condition.startswith("failed("):
            return False
        return True if truths == [True] and condition.count("(") == 1 else None


def read_jobs(documents: Documents) -> Iterator[Job]:
    main = [path for pattern in _MAIN_FILES for path in documents.root.glob(pattern)]
    others = [path for pattern in _OTHER_FILES for path in documents.root.glob(pattern)]
    for path in dict.fromkeys([*main, *others]):
        pipeline = documents[path]
        triggers = [pipeline.get(key, "all" if path in main else "none") for key in ("pr", "trigger")]
        if triggers != ["none", "none"]:
            scope = _Scope(path, _CHECKOUT).with_values(_parameters(pipeline))
            yield from _Pipeline(documents).jobs(pipeline, scope)


class _Pipeline:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents

    def jobs(self, owner: Table, scope: _Scope) -> Iterator[Job]:
        """`owner` is a pipeline, a stage or a job."""
        if scope.truth_of(text_of(owner.get("condition"))) is False or "deployment" in owner:
            return
        scope = self._with_variables(owner, scope)
        scope = replace(scope, image=text_of(dig(owner, "pool", "vmImage")) or scope.image)
        if "extends" in owner and (template := self._template(section(owner, "extends"), scope)):
            yield from self.jobs(*template)
        for key in ("stages", "jobs"):
            for inner, its_scope in self._items(owner.get(key), key, scope):
                yield from self.jobs(inner, its_scope)
        if "steps" in owner:
            entries = list(section(owner, "strategy", "matrix").values()) or [{}]
            jobs = [self._job(owner, scope.with_values(section(entry))) for entry in entries[: 4 * _MOST_ENTRIES]]
            yield from ([job for job in jobs if job.is_on_linux] or jobs)[:_MOST_ENTRIES]

    def _job(self, job: Table, scope: _Scope) -> Job:
        other_system = _OTHER_SYSTEM.search(scope.filled(scope.image))
        scope = scope.with_values({"agent.os": "Linux"} if not other_system else {})
        files = self._documents.all_files
        steps = [_step(written, inner, files) for written, inner in self._items(job["steps"], "steps", scope)]
        if other_system and other_system[0].lower() != "macos":
            steps = list(map(as_for_sh, steps))
        if job.get("continueOnError") == "true":
            steps = [replace(step, may_fail=True) for step in steps]
        name, services = scope.filled(job.get("job")) or "steps", list(map(str, section(job, "services")))
        return Job(scope.path, name, [step for step in steps if step.text], services, is_on_linux=not other_system)

    def _items(self, written: Any, key: str, scope: _Scope) -> Iterator[tuple[Table, _Scope]]:
        """The entries of a list, with those of its templates and conditions in their place."""
        if parameter := _REFERENCE.fullmatch(text_of(written)):
            written = scope.values.get(str(parameter[1]).lower())
        was_taken = False
        for item in written if isinstance(written, list) else []:
            if scope.depth > _DEEPEST or not self._documents.has_room():
                return
            first = str(next(iter(section(item)), ""))
            if isinstance(item, str):
                yield from self._items(item, key, replace(scope, depth=scope.depth + 1))
            elif first.startswith("${{"):
                was_taken &= first.strip("${ ").startswith("else")
                truth = not was_taken and scope.truth_of(first)
                was_taken |= bool(truth)
                yield from self._items(item[first], key, scope) if truth is not False else ()
            elif "template" in section(item):
                template, inner = self._template(item, scope) or ({}, scope)
                listed = template.get(key)
                yield from self._items(_as_entries(listed) if key == "variables" else listed, key, inner)
            elif first and scope.truth_of(text_of(item.get("condition"))) is not False:
                yield item, scope

    def _template(self, call: Table, scope: _Scope) -> tuple[Table, _Scope] | None:
        name = scope.filled(call.get("template")).removesuffix("@self")
        if "@" in name or scope.depth >= _DEEPEST:
            return None
        path = join("" if name.startswith("/") else posixpath.dirname(scope.path), name.lstrip("/"))
        template = self._documents[path]
        given = {name: scope.filled(each) or each for name, each in _parameters(call).items()}
        return template, replace(scope, path=path, depth=scope.depth + 1).with_values(_parameters(template) | given)

    def _with_variables(self, owner: Table, scope: _Scope) -> _Scope:
        entries = self._items(_as_entries(owner.get("variables")), "variables", scope)
        return scope.with_values({text_of(entry.get("name")): entry.get("value") for entry, _ in entries})


def _as_entries(variables: Any) -> Any:
    return [{"name": name, "value": value} for name, value in section(variables).items()] or variables


def _parameters(owner: Table) -> dict[str, Any]:
    written = owner.get("parameters")
    values = section(written) or {text_of(each.get("name")): each.get("default") for each in sections(written)}
    return {f"parameters.{name}": value for name, value in values.items()}


def _step(written: Table, scope: _Scope, files: Collection[str]) -> Step:
    inputs = {str(name).lower(): scope.filled(value) for name, value in section(written, "inputs").items()}
    folders = [scope.filled(written.get("workingDirectory")), *(inputs.get(name, "") for name in _FOLDER_INPUTS)]
    folders.append(posixpath.dirname(inputs.get("mavenpomfile", "")))
    task, projects = text_of(written.get("task")), _projects(inputs, files)
    commands = (_command_of(task, {**inputs, "projects": project}) for project in projects)
    text = "".join(scope.filled(written.get(key)) for key in _SCRIPTS) or "\n".join(commands)
    # Each variable is in the environment too, but most only serve the pipeline.
    named = (name for name in ("TOXENV", *re.findall(r"\$\{?([A-Z_]+)", text)) if name.lower() in scope.values)
    env = {name: scope.filled(f"$({name})") for name in named}
    env |= {str(name): scope.filled(value) for name, value in section(written, "env").items()}
    folder, name = in_project(next(filter(None, folders), "")), text_of(written.get("displayName"))
    return Step(text, folder, env, name, may_fail=written.get("continueOnError") == "true")


def _projects(inputs: Mapping[str, str], files: Collection[str]) -> list[str]:
    """Those that the task's patterns choose. An empty name stands for the solution, where that has the same tests."""
    written = inputs.get("projects", "").strip()
    if not re.search(r"[*\n]|\$UNKNOWN", written):
        return [written]
    endings = (".sln", ".slnx", "proj") if inputs.get("command") == "test" else (".sln", ".slnx")
    projects = [file for file in files if file.endswith(endings)]
    chosen: set[str] = set()
    for line in written.replace("\\", "/").split("\n")[:_MOST_ENTRIES]:
        pattern = in_project(line.strip().lstrip("!")).replace("**/", "*").lower()
        matching = {project for project in projects if fnmatchcase(project.lower(), pattern)}
        chosen = chosen - matching if line.strip().startswith("!") else chosen | matching
    has_solution = any("/" not in project and ".sln" in project for project in projects)
    tests = {project for project in projects if "test" in posixpath.basename(project).lower()}
    if not chosen or (has_solution and tests <= chosen):
        return [""]
    return list(map(shlex.quote, sorted(chosen & tests or chosen)[:_MOST_ENTRIES]))


def _command_of(task: str, inputs: Mapping[str, str]) -> str:
    def value(place: re.Match[str]) -> str:
        given = inputs.get(place[1], place[2] or "")
        return "" if (place[1], given) == ("command", "custom") else given

    return re.sub(r"\{(\w+)(?::(\w+))?\}", value, _TASKS.get(task.partition("@")[0].lower(), "")).strip()
