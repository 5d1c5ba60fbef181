"""Who we run as, and what the system allows us: for a container that should have no more."""

import os
import resource


def user_and_group() -> str:
    return f"{os.getuid()}:{os.getgid()}"


def most_open_files(wanted: int) -> int:
    return _within_our_limit(resource.RLIMIT_NOFILE, wanted)


def most_processes(wanted: int) -> int:
    return _within_our_limit(resource.RLIMIT_NPROC, wanted)


def _within_our_limit(kind: int, wanted: int) -> int:
    ours = resource.getrlimit(kind)[1]
    return wanted if ours == resource.RLIM_INFINITY else min(ours, wanted)
