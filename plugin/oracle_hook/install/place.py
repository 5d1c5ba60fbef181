"""One host's settings file, for one project: where it really is, and what it holds."""

import os
import shlex
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from oracle_hook.errors import Refusal
from oracle_hook.hosts.base import Host
from oracle_hook.install.json_tree import Malformed
from oracle_hook.store.opt_ins import opt_in_file

MAX_SETTINGS_BYTES = 1 << 20
BACKUP_SUFFIX = ".servo-bak"
USER, FILE, PLUGIN = "user", "file", "plugin"  # the scopes outside the project; FILE is --settings


@dataclass(frozen=True)
class Place:
    root: Path  # a real path
    host: Host
    scope: str
    given_file: Path | None = None

    @property
    def is_in_project(self) -> bool:
        return self.scope in self.host.settings_files

    @property
    def name(self) -> str:
        return self.host.settings_files[self.scope] if self.is_in_project else str(self.path)

    @property
    def path(self) -> Path:
        if self.is_in_project:
            return self.root / self.name
        if self.scope == PLUGIN:
            return Path(opt_in_file())
        file = self.given_file or Path(self.host.home, self.host.user_file)
        return Path(os.path.realpath(file.parent), file.name)

    @property
    def owner(self) -> Path:
        """What the record of the file's origin is kept under. A user's file serves many projects."""
        return self.root if self.is_in_project else self.path

    @property
    def is_personal(self) -> bool:
        return self.scope == "local"

    def real_file(self) -> Path:
        if self.is_in_project:
            return real_path_inside(self.root, self.name)
        if self.path.is_symlink():
            real = shlex.quote(os.path.realpath(self.path))
            raise Refusal(
                "settings_symlink",
                f"{self.name} is a link; to edit its target, pass --host {self.host.name} --settings {real} instead",
            )
        if self.path.is_relative_to(self.root):
            raise Refusal(
                "settings_in_workspace",
                f"{self.name} is inside {self.root}, where the agent can edit it; give a file outside, or use "
                "`--scope project`.",
            )
        return self.path

    def backup(self) -> Path:
        folder = real_path_inside(self.root, os.path.dirname(self.name)) if self.is_in_project else self.path.parent
        return folder / (self.path.name + BACKUP_SUFFIX)

    def read(self) -> bytes | None:
        data = read_file(self.path, self.name)
        self.check_size(data)
        return data

    def check_size(self, data: bytes | None) -> None:
        if data and len(data) > MAX_SETTINGS_BYTES:
            raise Refusal("settings_malformed", f"{self.name} is too big, as the limit is 1 MiB; make it smaller.")

    @contextmanager
    def refusing_malformed(self) -> Iterator[None]:
        try:
            yield
        except Malformed as problem:
            raise Refusal("settings_malformed", f"{self.name} {problem}.") from None


def real_path_inside(root: Path, name: str) -> Path:
    """Follows links, but a repository that someone else wrote must not steer our writes out of it."""
    real = Path(os.path.realpath(root / name))
    if not real.is_relative_to(root):
        raise Refusal(
            "settings_symlink",
            f"{name} leads through a link to {real}, outside the project; replace the link with a copy.",
        )
    if real.is_symlink():
        raise Refusal("settings_symlink", f"{name} is a link that leads back to itself; remove it.")
    return real


def read_file(path: Path, name: str) -> bytes | None:
    """None when there is no file. Stops one byte past the size limit."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise Refusal(
                "settings_unwritable",
                f"{name} is not a regular file; name the settings file itself, or move that away.",
            )
        with open(path, "rb") as file:
            return file.read(MAX_SETTINGS_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise Refusal("settings_unwritable", f"{name} cannot be read ({error.strerror}); fix that first.") from None


def shown(root: Path, path: Path) -> str:
    return str(path.relative_to(root) if root in path.parents else path)
