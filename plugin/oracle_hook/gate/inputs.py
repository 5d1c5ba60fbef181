"""Whether a change reaches a check's inputs."""

from collections.abc import Iterable

from oracle_hook.config import CONFIG_FILE
from oracle_hook.config.model import Check
from oracle_hook.hosts import all_hosts


def touches_inputs(check: Check, changed: Iterable[str] | None) -> bool:
    """None stands for a change of unknown extent."""
    return changed is None or bool(inputs_among(check, changed))


def inputs_among(check: Check, paths: Iterable[str]) -> list[str]:
    if not check.paths:
        # `install` writes these after `init` has run the checks. The config is compared by its meaning instead.
        never = (CONFIG_FILE, ".servo/hooks/", *(host.settings_files["project"] for host in all_hosts()))
        return [path for path in paths if not path.startswith(never)]
    import pathspec

    try:
        return list(map(str, pathspec.GitIgnoreSpec.from_lines(check.paths).match_files(paths)))
    except ValueError:
        return list(paths)  # a pattern that git would not understand either must not hide a change
