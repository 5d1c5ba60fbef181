"""Who we run as, and what the system allows us."""

import os
import pwd
import resource


def user_and_group() -> str:
    return f"{os.getuid()}:{os.getgid()}"


def login_shell() -> str:
    """Empty for a user whom the system does not list."""
    try:
        return pwd.getpwuid(os.getuid()).pw_shell
    except KeyError:
        return ""


def within_our_limit(name: str, wanted: int) -> int:
    """`name` is as `ulimit` has it in a container's flags: nofile or nproc."""
    ours = resource.getrlimit(getattr(resource, f"RLIMIT_{name.upper()}"))[1]
    return wanted if ours == resource.RLIM_INFINITY else min(ours, wanted)
