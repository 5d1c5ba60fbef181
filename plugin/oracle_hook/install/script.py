"""The project's `meta-judge.sh`, which we may replace or remove only while nobody has edited it."""

import hashlib
import os
import re
from pathlib import Path

from oracle_hook.assets import asset
from oracle_hook.hosts.settings import read_file
from oracle_hook.install.changes import PlannedChange, mode_of, real_path_inside
from oracle_hook.install.entries import SCRIPT
from oracle_hook.process.runner import capture

# The `fingerprint` of each version of hooks/meta-judge.sh. Add a line when it changes, and never remove one.
OUR_VERSIONS = (
    "f8a853a2586ee6a548515bc42942ec5a23cdd313805896df63151eaa35b8205b",
    "e8278a112a2eb55d3848a9671632e422acd2405107269a98e3dab06b7e4d53dc",
)
SERVO_VERSIONS = (
    "2ab1e98d4a37d73a967f5b4d68faec3ff9c11b05b196fcb2678e0cd252e8b1e6",
    "406e6c17c6cec6c3bb2f669f74249c4928780a317ef6a92ddd84f8070de0780c",
)


def template() -> bytes:
    return asset("hooks/meta-judge.sh").read_bytes()


def fingerprint(script: bytes) -> str:
    """Blind to the line endings that git or an editor converts, and to the path that servo fills in."""
    script = re.sub(rb"(SERVO_GATE_PY:-)[^\n}]{0,4096}gate\.py", rb"\1__GATE_PY__", script.replace(b"\r\n", b"\n"))
    return hashlib.sha256(script).hexdigest()


class HookScript:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._path = root / SCRIPT
        self.content = read_file(self._path, SCRIPT)

    @property
    def is_edited(self) -> bool:
        """A link counts too: we never make one."""
        if os.path.islink(self._path):
            return True
        known = (fingerprint(template()), *OUR_VERSIONS, *SERVO_VERSIONS)
        return self.content is not None and fingerprint(self.content) not in known

    def problems(self) -> list[str]:
        """What is wrong with an edited script, which we leave alone."""
        if not self.is_edited:
            return []
        if self.content is None:
            return [f"{SCRIPT} is a broken link; delete it and install again."]
        if b"\r\n" in self.content:
            return [f"{SCRIPT} has CRLF line endings, which a shell cannot run; save it with LF."]
        # Only a plain `sh` script can be told without running it.
        if self.content.startswith(b"#!/bin/sh\n") and capture(["/bin/sh", "-n"], stdin=self.content).exit_code != 0:
            return [f"{SCRIPT} has a syntax error, so nothing is checked; correct it, or delete it and install again."]
        return []

    def refresh(self) -> PlannedChange | None:
        """What makes it present, current and executable, as far as we may."""
        if os.path.islink(self._path):
            return None
        mode = mode_of(self._path)
        new = self.content if self.is_edited else template()
        new_mode = 0o755 if mode is None else mode
        if not new_mode & 0o100:
            new_mode |= 0o100 | (new_mode & 0o044) >> 2  # whoever may read it may run it
        if (new, new_mode) == (self.content, mode):
            return None
        return PlannedChange(real_path_inside(self._root, SCRIPT), self.content, new, mode, new_mode)

    def removal(self) -> PlannedChange:
        return PlannedChange(real_path_inside(self._root, SCRIPT), self.content, None, mode_of(self._path))
