"""CircleCI: the jobs that a workflow starts for a branch, with the project's own commands."""

from collections.abc import Iterator
from typing import Any

from oracle_hook.detect.sources.base import UNKNOWN, Documents, Job, Step, text_of
from oracle_hook.folder import Table, as_list, dig, join, section, sections
from oracle_hook.text import regex

_PATH = ".circleci/config.yml"
_PARAMETER = regex(r"<< ?(?:parameters\.)?([\w.-]{1,100}) ?>>")
_OPTIONAL = regex(r"<< ?[#^][^<>]{1,100}>>[^<]{0,500}<< ?/[^<>]{1,100}>>")
_CHECKOUT = regex(r"^(?:~|/home/\w+|/\w+)/[^/]*/?")
_DEEPEST = 4


def read_jobs(documents: Documents) -> Iterator[Job]:
    config = documents[_PATH]
    started = [
        _named(entry)
        for workflow in section(config, "workflows").values()
        if "triggers" not in section(workflow)
        for entry in as_list(dig(workflow, "jobs"))
    ]
    for name, given in started if "workflows" in config else [("build", {})]:
        job = section(config, "jobs", name)
        if "/" in name and documents.has_room():  # an orb's
            yield Job(_PATH, name, [Step(name, is_foreign=True)])
        if not job or dig(given, "filters", "branches", "ignore") == "/.*/" or not documents.has_room():
            continue
        executor = {**section(config, "executors", _named(job.get("executor"))[0]), **job}
        images = [text_of(container.get("image")) for container in sections(executor.get("docker"))]
        outer = Step("", _folder_of(executor), _variables(executor))
        steps = list(_steps(documents, job, given, outer, 0))
        yield Job(_PATH, name, steps, images[1:], is_on_linux="macos" not in executor)


def _steps(documents: Documents, owner: Table, given: Table, outer: Step, depth: int) -> Iterator[Step]:
    values = {name: dig(each, "default") for name, each in section(owner, "parameters").items()} | dict(given)
    for written in as_list(owner.get("steps")):
        name, body = _named(written)
        if not documents.has_room():
            return
        if name == "run":
            text = _OPTIONAL.sub("", text_of(body.get("command") or dig(written, "run")))
            text = _PARAMETER.sub(lambda found: text_of(values.get(found[1], UNKNOWN)), text)
            yield Step(text, _folder_of(body) or outer.folder, {**outer.env, **_variables(body)})
        elif "/" in name:
            yield Step(name, outer.folder, is_foreign=True)
        elif depth < _DEEPEST:
            yield from _steps(documents, section(documents[_PATH], "commands", name), body, outer, depth + 1)


def _named(entry: Any) -> tuple[str, Table]:
    """A name alone, or a table that gives one its parameters."""
    name = text_of(entry) or text_of(dig(entry, "name")) or str(next(iter(section(entry)), ""))
    return name, section(entry, name)


def _folder_of(owner: Table) -> str:
    return join("", _CHECKOUT.sub("", text_of(owner.get("working_directory"))))


def _variables(owner: Table) -> dict[str, str]:
    return {str(name): text_of(value) for name, value in section(owner, "environment").items()}
