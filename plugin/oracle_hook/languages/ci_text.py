"""CI's files as plain text, for a language that only asks whether something is named there."""

from functools import lru_cache

from oracle_hook.languages.project import Project
from oracle_hook.text import regex

_FILES = (".github/workflows/*.y*ml", ".gitlab-ci.yml", ".circleci/config.yml", "azure-pipelines.yml")
_COMMENT = regex(r"(?m)^[ \t]*#.*")


@lru_cache(maxsize=1)
def ci_text(project: Project) -> str:
    root = project.folder("")
    return _COMMENT.sub("", "\n".join(root.glance(name) for pattern in _FILES for name in root.glob(pattern)))
