"""CI's jobs as plain commands, for a language whose check is made of several of them."""

from oracle_hook.detect.calls import CallReader
from oracle_hook.detect.sources import read_jobs
from oracle_hook.languages.project import CiCommand, CiJob, Project


def plain_jobs(project: Project) -> list[CiJob]:
    reader = CallReader(project, [])
    jobs = []
    for job in (job for job in read_jobs(project) if job.runs_in == "ci"):
        steps = (step for step in job.steps if not step.is_foreign)
        calls = (call for step in steps for call in reader.read(step.text, step.folder, step.env))
        commands = [CiCommand(leaf.words, leaf.folder) for call in calls for leaf in call.leaves]
        jobs.append(CiJob(job.origin.rpartition("/")[2], commands, job.is_on_linux and not job.is_occasional))
    return jobs
