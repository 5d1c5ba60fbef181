"""One host's settings file in one project: where it really is, and what it holds."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from oracle_hook.errors import Refusal
from oracle_hook.hosts import HOST_NAMES, load_host
from oracle_hook.hosts.base import Host
from oracle_hook.install.json_tree import Malformed

MAX_SETTINGS_BYTES = 1 << 20
BACKUP_SUFFIX = ".servo-bak"


@dataclass(frozen=True)
class Place:
    root: Path  # a real path
    host: Host
    scope: str

    @property
    def name(self) -> str:
        return self.host.settings_files[self.scope]

    @property
    def path(self) -> Path:
        return self.root / self.name

    @property
    def is_personal(self) -> bool:
        return self.scope == "local"

    def real_file(self) -> Path:
        return real_path_inside(self.root, self.name)

    def backup(self) -> Path:
        return real_path_inside(self.root, os.path.dirname(self.name)) / (self.path.name + BACKUP_SUFFIX)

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

    def others(self) -> list["Place"]:
        """The project's other settings files, for every host."""
        places = [Place(self.root, host, scope) for host in map(load_host, HOST_NAMES) for scope in host.settings_files]
        return [place for place in places if place.name != self.name]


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
            raise Refusal("settings_unwritable", f"{name} is not a regular file; move it away.")
        with open(path, "rb") as file:
            return file.read(MAX_SETTINGS_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise Refusal("settings_unwritable", f"{name} cannot be read ({error.strerror}); fix that first.") from None
