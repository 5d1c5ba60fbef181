"""Woodpecker and Drone: the steps that a push or a pull request starts. Each has a container of its own."""

from collections.abc import Iterator
from typing import Any

from oracle_hook.detect.sources.base import SECRET, Documents, Job, Step, text_of, texts_in
from oracle_hook.folder import Table, dig, section, sections

_FILES = (".woodpecker.y*ml", ".woodpecker/*.y*ml", ".drone.yml")
_EVENTS = {"push", "pull_request"}


def read_jobs(documents: Documents) -> Iterator[Job]:
    for path in (path for pattern in _FILES for path in documents.root.glob(pattern)):
        pipeline = documents[path]
        # Of several pipelines in a file only the last is read, which would pass for all that CI runs.
        if not _runs(pipeline) or f"\n{documents.root.glance(path)}".count("\nkind:") > 1:
            continue
        services = [text_of(service.get("image")) for service in _named(pipeline.get("services"))]
        for written in _named(pipeline.get("steps") or pipeline.get("pipeline")):
            text = "\n".join(texts_in(written.get("commands"))).replace("$$", "$")
            if text and _runs(written) and documents.has_room():
                given = section(written, "environment").items()
                env = {str(name): SECRET if section(value) else text_of(value) for name, value in given}
                step = Step(text, env=env, may_fail=written.get("failure") == "ignore")
                yield Job(path, text_of(written.get("name")), [step], services)


def _named(written: Any) -> list[Table]:
    """A list of tables, or a table of them by name."""
    return [{"name": name, **section(each)} for name, each in section(written).items()] or sections(written)


def _runs(owner: Table) -> bool:
    conditions = sections(owner.get("when") or owner.get("trigger")) or [{}]
    events = (texts_in(dig(each, "event", "include") or each.get("event")) for each in conditions)
    return any(not named or _EVENTS.intersection(named) for named in events)
