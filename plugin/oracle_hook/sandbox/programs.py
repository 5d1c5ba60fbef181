"""What a sandbox must show for the programs that a command names, where those are not the system's."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from oracle_hook.folder import Folder

SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_SYSTEM = ("usr", "bin", "sbin", "lib", "lib64", "etc")
# Never the whole of what is above `bin`: in ~/.local or ~/.cargo, that holds credentials too.
_PARTS = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")
_INTERPRETER = re.compile(rb"#! *(?:\S*/env +(?:-S +)?)?(\S+)")


def find_programs(words: Iterable[str], path: str, environments: Sequence[Path], hidden: Sequence[Path]) -> list[Path]:
    """Follows each through its links and its `#!` line. Nothing in a `hidden` folder is shown, or above one."""
    names = [word for word in words if re.fullmatch(r"[\w.+-]+", word)]
    pending = [*names, *(str(each / "bin/python") for each in environments)]
    seen, shown = set(), set()
    while pending:
        found = shutil.which(pending.pop(), path=path)
        if found is None or found in seen or not os.path.isabs(found):
            continue
        seen.add(found)
        program = Path(os.path.normpath(found))
        if program.is_symlink():
            pending.append(str(program.parent.resolve() / program.readlink()))
        with suppress(OSError), program.open("rb") as file:
            if line := _INTERPRETER.match(file.read(300)):
                pending.append(os.fsdecode(line[1]))
        if program.parent.match("node_modules/.bin"):  # a Node program loads the packages beside it
            shown.add(program.parent.parent)
            continue
        if program.parent.name != "bin":
            shown.add(program)
            continue
        prefix = program.parent.parent
        shown.update(prefix / part for part in _PARTS if (prefix / part).exists())
        # An environment may hold a copy of its Python, which still needs the original's library.
        for home in re.findall(r"(?m)^home *= *(/.+)$", Folder(prefix).glance("pyvenv.cfg")):
            pending.append(f"{home}/python3")
    return sorted(
        each
        for each in shown
        if each.parts[1] not in _SYSTEM
        and shown.isdisjoint(each.parents)
        and not any(each.is_relative_to(folder) or folder.is_relative_to(each) for folder in hidden)
    )
