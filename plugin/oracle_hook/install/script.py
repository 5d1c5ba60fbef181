"""The project's `meta-judge.sh`, which we may replace or remove only while nobody has edited it."""

import hashlib
import os
import re
from pathlib import Path

from oracle_hook.assets import asset
from oracle_hook.install.changes import Change, mode_of
from oracle_hook.install.commands import SCRIPT
from oracle_hook.install.place import read_file, real_path_inside

# The `fingerprint` of each version of hooks/meta-judge.sh. Add a line when it changes, and never remove one.
OUR_VERSIONS = ("f8a853a2586ee6a548515bc42942ec5a23cdd313805896df63151eaa35b8205b",)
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


class Script:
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

    def refresh(self) -> Change | None:
        """What makes it present, current and executable, as far as we may."""
        if os.path.islink(self._path):
            return None
        mode = mode_of(self._path)
        new = self.content if self.is_edited else template()
        new_mode = 0o755 if mode is None else mode if mode & 0o100 else mode | 0o100 | (mode & 0o044) >> 2
        if (new, new_mode) == (self.content, mode):
            return None
        return Change(real_path_inside(self._root, SCRIPT), self.content, new, mode, new_mode)

    def removal(self) -> Change:
        return Change(real_path_inside(self._root, SCRIPT), self.content, None, mode_of(self._path))
