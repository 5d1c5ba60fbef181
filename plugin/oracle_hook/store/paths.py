"""The user's data folder, and each project's place in it."""

import os
import sys
import zlib

from oracle_hook import libraries

_UNDER_HOME = {"linux": ".local/share", "darwin": "Library/Application Support"}


def data_dir() -> str:
    if override := os.environ.get("ORACLE_HOOK_DATA_DIR"):
        return os.path.abspath(override)
    # Importing platformdirs costs several interpreter starts, so its two everyday answers are spelled out here.
    # A test holds them to the library's.
    xdg, home = os.environ.get("XDG_DATA_HOME", ""), os.environ.get("HOME")
    if sys.platform == "linux" and os.path.isabs(xdg):
        return os.path.join(xdg, "oracle-hook")
    if home and not xdg and sys.platform in _UNDER_HOME:
        return os.path.join(home, _UNDER_HOME[sys.platform], "oracle-hook")
    libraries.enable()
    import platformdirs

    return platformdirs.user_data_dir("oracle-hook")


def file_name_for(label: str, identity: str) -> str:
    """A safe file name that a person can recognise by `label`, and that differs for each `identity`."""
    readable = "".join(char if char.isascii() and char.isalnum() else "-" for char in label[:48])
    data = identity.encode("utf-8", "surrogatepass")
    return f"{readable}-{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def project_dir(root: str | os.PathLike[str]) -> str:
    """Outside the project, so that neither `git clean` nor the agent's edits reach it."""
    real = os.path.realpath(root)
    return os.path.join(data_dir(), "projects", file_name_for(os.path.basename(real), real))


def results_file(root: str | os.PathLike[str]) -> str:
    return os.path.join(project_dir(root), "results.json")


def session_dir(root: str | os.PathLike[str], host: str, session: str) -> str:
    identity = f"{host}-{session}"
    return os.path.join(project_dir(root), "sessions", file_name_for(identity, identity))


def cycle_file(root: str) -> str:
    """In one folder for all projects, so that the plugin's launcher sees at a glance whether until-green is armed."""
    return os.path.join(data_dir(), "until-green", os.path.basename(project_dir(root)))
