"""GitLab CI: the jobs that run by themselves, with their local includes, `extends` and `!reference`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from oracle_hook.detect.sources.base import Documents, Job, Step, text_of, texts_in
from oracle_hook.folder import Table, as_list, dig, join, section, sections
from oracle_hook.text import regex
from oracle_hook.yaml_text import Tagged

_FILE = ".gitlab-ci.yml"
_DEEPEST = 10
_INHERITED = ("before_script", "services")
_OTHER_SYSTEM = regex(r"windows|macos", re.IGNORECASE)
_RARE_EVENT = regex(r"\$CI_COMMIT_TAG(?: =~ \S+)?|\$CI_PIPELINE_SOURCE == .(?:schedule|web|trigger|api).")


def read_jobs(documents: Documents) -> Iterator[Job]:
    pipeline = _Pipeline(documents)
    for name, path in pipeline.files.items():
        job = pipeline.extended(name, 0)
        if name.startswith(".") or "script" not in job or not _runs(job):
            continue
        for key in _INHERITED:
            job.setdefault(key, dig(pipeline.entries, "default", key) or pipeline.entries.get(key))
        variables = {**section(pipeline.entries, "variables"), **section(job, "variables")}
        first_entry = next(iter(sections(dig(job, "parallel", "matrix"))), {})
        variables |= {key: next(iter(texts_in(values)), "") for key, values in first_entry.items()}
        env = {str(key): text_of(dig(value, "value") or value) for key, value in variables.items()}
        # All the lines share one shell.
        lines = texts_in(list(pipeline.resolved([job["before_script"], job["script"]], 0)))
        services = [text_of(dig(each, "name") or each) for each in pipeline.resolved(job["services"], 0)]
        step = Step("\n".join(lines), env=env, may_fail=job.get("allow_failure") == "true")
        yield Job(path, name, [step], list(filter(None, services)))
    for path in pipeline.foreign:
        yield Job(_FILE, "include", [Step(path, is_foreign=True)])


class _Pipeline:
    def __init__(self, documents: Documents) -> None:
        self.entries: Table = {}
        self.files: dict[str, str] = {}  # where each entry was last defined
        self.foreign: list[str] = []
        self._documents = documents
        self._included: set[str] = set()
        self._include(_FILE)

    def _include(self, path: str) -> None:
        if path in self._included:
            return
        self._included.add(path)
        document = self._documents[path]
        for entry in as_list(document.get("include") or []):
            local = text_of(dig(entry, "local") or entry)
            if not local or "://" in local:
                self.foreign += texts_in([local or None, *map(section(entry).get, ("file", "remote", "component"))])
            elif ".." not in local and local.isprintable():
                for included in self._documents.root.glob(join("", local.lstrip("/"))):
                    self._include(included)
        self.entries = _merged(self.entries, document)
        self.files |= {name: path for name in document if isinstance(name, str)}

    def extended(self, name: str, depth: int) -> dict[str, Any]:
        job = section(self.entries, name)
        inherited: Table = {}
        if depth < _DEEPEST and self._documents.has_room():
            for parent in texts_in(job.get("extends")):
                inherited = _merged(inherited, self.extended(parent, depth + 1))
        return _merged(inherited, job)

    def resolved(self, value: Any, depth: int) -> Iterator[Any]:
        """The items of a list at any depth, with those that its references lead to."""
        if isinstance(value, Tagged):
            name, *keys = texts_in(value) or [""]
            if depth < _DEEPEST:
                yield from self.resolved(dig(self.extended(name, 0), *keys), depth + 1)
        elif isinstance(value, list):
            for item in value:
                if self._documents.has_room():
                    yield from self.resolved(item, depth)
        elif value:
            yield value


def _merged(base: Table, own: Table) -> dict[str, Any]:
    merged = {**base, **own}
    for key in base.keys() & own.keys():
        if isinstance(base[key], Mapping) and isinstance(own[key], Mapping):
            merged[key] = _merged(base[key], own[key])
    return merged


def _runs(job: Table) -> bool:
    """False for a deployment, for another system, and for what only a person, a tag or a schedule starts."""
    only = texts_in(job.get("only"))
    if "environment" in job or (only and {"tags", "schedules", "web"}.issuperset(only)):
        return False
    if _OTHER_SYSTEM.search(" ".join(texts_in([job.get("tags"), job.get("image")]))):
        return False
    return any(
        rule.get("when", job.get("when")) not in ("manual", "never")
        and not _RARE_EVENT.fullmatch(text_of(rule.get("if")))
        for rule in sections(job.get("rules")) or [{}]
    )
