"""Travis CI: each job's script, with the variables of each entry of its matrix."""

from collections.abc import Iterator
from typing import Any

from oracle_hook.commands.tasks.base import split_words
from oracle_hook.detect.sources.base import ROOT, Documents, Job, Step, text_of, texts_in
from oracle_hook.folder import Table, as_list, dig, section, sections

_PATH = ".travis.yml"
_MOST_ENTRIES = 16
_DATABASES = ("postgresql", "mariadb")  # which are add-ons, not services


def read_jobs(documents: Documents) -> Iterator[Job]:
    config = documents[_PATH]
    matrix = section(config, "jobs") or section(config, "matrix")
    included = sections(matrix.get("include") or config.get("jobs"))
    env = config.get("env")
    listed = dig(env, "jobs") or dig(env, "matrix") or (None if "global" in section(env) else env)
    entries = [{"env": each} for each in as_list(listed)[:_MOST_ENTRIES]] if listed or not included else []
    if included and not entries and any("script" in entry for entry in included):
        entries = [{"env": None}]
    for entry in [*entries, *(each for each in included if "include" not in each)]:
        job = {**config, "env": None, **entry}
        if texts_in(job.get("script")) in ([], ["skip"]) or "deploy" in entry or not documents.has_room():
            continue
        allowed = sections(matrix.get("allow_failures"))
        may_fail = any(all(entry.get(key) == value for key, value in each.items()) for each in allowed)
        # All the lines share one shell.
        text = "\n".join(texts_in([job.get("before_script"), job["script"]])).replace("travis_retry ", "")
        text = text.replace("$TRAVIS_BUILD_DIR", ROOT)
        variables = _variables(dig(env, "global")) | _variables(job["env"])
        name = text_of(entry.get("name") or entry.get("stage")) or "script"
        is_on_linux = "linux" in (texts_in(job.get("os")) or ["linux"])
        yield Job(_PATH, name, [Step(text, env=variables, may_fail=may_fail)], _services(job), is_on_linux=is_on_linux)


def _variables(written: Any) -> dict[str, str]:
    pairs = [word.split("=", 1) for text in texts_in(written) for word in split_words(text) if "=" in word]
    pairs += [[str(name), text_of(value)] for table in sections(written) for name, value in table.items()]
    return {name: value for name, value in pairs if name != "secure"}


def _services(job: Table) -> list[str]:
    named = [*texts_in(job.get("services")), *(name for name in _DATABASES if name in section(job, "addons"))]
    return [name for name in named if name not in ("docker", "xvfb")]
