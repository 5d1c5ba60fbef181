"""Readers of the files in which a project says what it runs. Each gives jobs, and none starts anything."""

from functools import lru_cache

from oracle_hook.detect.sources import azure, circleci, github, gitlab, hooks, rails, travis, woodpecker
from oracle_hook.detect.sources.base import Documents, Job
from oracle_hook.languages.project import Project

# Of two commands that do the same, the earlier reader's is taken.
_READERS = (github.read_jobs, gitlab.read_jobs, circleci.read_jobs, azure.read_jobs, woodpecker.read_jobs)


@lru_cache(maxsize=1)  # a language may ask for them before the checks are chosen
def read_jobs(project: Project) -> list[Job]:
    documents = Documents(project)
    jobs = [job for read in _READERS for job in read(documents)]
    # Beside another CI, Travis's file is most often left over.
    if all(step.is_foreign for job in jobs for step in job.steps):
        jobs += travis.read_jobs(documents)
    jobs += rails.read_jobs(documents, jobs)
    return [*jobs, *hooks.read_pre_commit(documents), *hooks.read_lefthook(documents)]
