"""The steps of Rails's `bin/ci`, which config/ci.rb lists."""

from collections.abc import Sequence

from oracle_hook.detect.sources.base import Documents, Job, Step
from oracle_hook.text import regex

_FILE = "config/ci.rb"
_STEP = regex(r"""(?m)^[ \t]*step[ (]+(["'])(.{0,200}?)\1, *(["'])((?:(?!\3|#\{).){1,1000})\3\)?[ \t]*$""")
_MOST_STEPS = 100


def read_jobs(documents: Documents, others: Sequence[Job]) -> list[Job]:
    """Every new application has the file, so beside another CI it counts only where that starts it."""
    written = _STEP.findall(documents.root.glance(_FILE))[:_MOST_STEPS]
    steps = [Step(text, name=name) for _, name, _, text in written]
    callers = [job for job in others if any("bin/ci" in step.text.replace("./", "").split() for step in job.steps)]
    runs_rails = any("rails" in step.text or "rspec" in step.text for job in others for step in job.steps)
    if not steps or (runs_rails and not callers):
        return []
    return [Job(_FILE, "ci", steps, [service for job in callers for service in job.services])]
