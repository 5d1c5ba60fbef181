"""What the doctor looks at, and what it says."""

import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from oracle_hook.hosts.base import STOP, Host
from oracle_hook.install.direct import read_direct_call
from oracle_hook.install.place import FILE, PLUGIN, USER, Place, shown


@dataclass(frozen=True)
class Finding:
    code: str  # stable; schemas/doctor.schema.json lists them
    message: str
    fix: str
    host: str | None = None  # None: it concerns every host
    is_note: bool = False  # worth knowing, but no fault


@dataclass(frozen=True)
class Entry:
    """One of our entries, and where it sits under its event."""

    values: dict[str, Any]
    command: str
    group: dict[str, Any]
    position: tuple[int, int]  # of the group, and in the group


@dataclass(frozen=True)
class Plugin:
    """One host's installed copy."""

    name: str  # NAME@MARKETPLACE
    folder: Path
    data_folder: Path
    is_enabled: bool


@dataclass
class Hook:
    """One registration with one host."""

    place: Place
    plugin: Plugin | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    entries: dict[str, list[Entry]] = field(default_factory=dict)  # by handler; none of the lists is empty
    unreadable: str | None = None  # why the host cannot parse the file

    @property
    def host(self) -> Host:
        return self.place.host

    @property
    def file(self) -> Path:
        return self.plugin.folder / "hooks/hooks.json" if self.plugin else self.place.path

    @property
    def name(self) -> str:
        return f"the plugin {self.plugin.name}" if self.plugin else self.show(self.file)

    @property
    def stop(self) -> Entry | None:
        return self.entries[STOP][0] if STOP in self.entries else None

    @property
    def workflow_flags(self) -> dict[str, str]:
        """Empty unless it asks for a receipt instead of running the gate."""
        entry = self.stop or next((entries[0] for entries in self.entries.values()), None)
        call = read_direct_call(entry.command) if entry else None
        return call.workflow_flags if call and "--workflow" in call.workflow_flags else {}

    def show(self, file: Path) -> str:
        return shown(self.place.root, file)

    def finding(self, code: str, message: str, fix: str) -> Finding:
        return Finding(code, message, fix, self.host.name)

    def dropped(self, cause: str) -> Finding:
        message = f"{self.host.title} ignores all of {self.name}, our hook included: {cause}."
        return self.finding("settings_dropped", message, f"Correct that in {self.show(self.file)}.")

    def switched_off(self, setting: str, file: Path) -> Finding:
        message = f"{self.host.title} does not run our hook, because {setting} in {self.show(file)}."
        return self.finding("hooks_disabled", message, f"Remove that setting from {self.show(file)}.")

    def untrusted_folder(self, program: str) -> Finding:
        message = f"{self.host.title} does not trust this folder, so it does not run the hooks in {self.name}."
        return self.finding("project_untrusted", message, f"Start `{program}` in the project, and trust the folder.")

    def command(self, verb: str) -> str:
        """What a user in the project's folder types to act on this registration."""
        scope, words = self.place.scope, ["oracle-hook", verb]
        if self.host.name != "claude":
            words += ["--host", self.host.name]
        if scope != "project":
            words += ["--settings", str(self.file)] if scope == FILE else ["--scope", scope]
        if verb == "install" and self.workflow_flags:
            words += ["--workflow", self.workflow_flags["--workflow"]]
            reviewer = self.workflow_flags.get("--claude", "")
            words += ["--claude", reviewer] if os.path.isfile(reviewer) else []
        return f"`{shlex.join(words + ['--apply'] * (scope in (USER, FILE)))}`"

    @property
    def reinstall(self) -> str:
        if self.place.scope == PLUGIN:
            return f"Install the plugin again in {self.host.title}, then run {self.command('install')}."
        return f"Run {self.command('install')}."
