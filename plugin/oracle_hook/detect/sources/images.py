"""What the stages of a Dockerfile run, where CI builds an image in order to test."""

import re
from collections.abc import Iterator, Sequence

from oracle_hook.folder import ProjectFiles, is_inside, join
from oracle_hook.text import regex

_BAKE_FILE = "docker-bake.hcl"
_MOST_DOCKERFILES = 20
_GROUP = regex(r'group "([\w-]++)" *+\{\s*+targets *+= *+\[([^\]]{0,2000})')
_STAGE_OF_TESTS = regex(r"(?:unit-?|run-)?(?:tests?|phpunit|pytest|rspec)(?:-unit)?")
_STAGE = regex(r"(?im)^FROM .* AS ([\w-]++)")
_RUN = regex(r"(?m)^RUN(?:[ \t]++--\S++)*+[ \t]++(?:<<-?\W?(\w++).*+\n((?:.*+\n){0,200}?)\1$|(.++))")


def dockerfiles_of(root: ProjectFiles, named: str) -> str:
    """The text of that one, and of those that bake builds."""
    baked = re.findall(r'\bdockerfile *+= *+"([^"\n]++)"', root.glance(_BAKE_FILE))
    paths = list(dict.fromkeys(join("", path) for path in [named, *baked]))
    return "\n".join(map(root.glance, filter(is_inside, paths[:_MOST_DOCKERFILES])))


def commands_of_tests(root: ProjectFiles, dockerfiles: str, targets: Sequence[str]) -> Iterator[str]:
    """Those of the stages that are named for tests, among the targets and the members of bake's groups."""
    groups = dict(_GROUP.findall(root.glance(_BAKE_FILE)))
    names = {name for target in targets for name in re.findall(r"[\w-]+", groups.get(target, target))}
    for stage in re.split(r"(?m)^(?=FROM )", dockerfiles.replace("\\\n", " ")):
        named = _STAGE.match(stage)
        # Outside the image, a command is of use only if it starts at the top of the project.
        if named and named[1] in names and _STAGE_OF_TESTS.fullmatch(named[1]) and "\nWORKDIR " not in stage:
            yield from (run[2] or run[3] or "" for run in _RUN.finditer(stage))
