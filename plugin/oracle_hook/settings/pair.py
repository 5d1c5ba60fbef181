"""One table of settings before and after the turn, and the ways in which a key can get weaker."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from oracle_hook.folder import ProjectFiles, Table, as_list, folders_up, join, section, strings
from oracle_hook.settings.loss import Loss, listed
from oracle_hook.settings.patterns import is_not_source, uncovered

if TYPE_CHECKING:  # a gate run imports this module with the runners, and needs no Edit
    from oracle_hook.settings.edit import Edit

EVERYTHING = ("**",)

# Given a file's name and content, the tool's settings in it, or None when the tool would look further.
Picker = Callable[[str, Table], Table | None]


class Computed(str):
    """A value that only running the file would give. The text is its source."""


@dataclass(frozen=True)
class Pair:
    edit: "Edit"
    path: str
    old: Table
    new: Table
    prefix: str = ""

    def inside(self, key: str) -> "Pair":
        return replace(self, old=section(self.old, key), new=section(self.new, key), prefix=f"{self.prefix}{key}.")

    def loss(self, key: str, what: str, is_certain: bool = True) -> Loss:
        is_known = not any(_is_computed(side.get(key)) for side in (self.old, self.new)) and not self._inherits(key)
        return Loss(self.path, self.prefix + key, f"`{self.prefix}{key}` {what}", is_certain and is_known)

    def excludes(self, *keys: str, default: Sequence[str] = ()) -> Iterator[Loss]:
        """The keys list what is left out; they are read as one."""
        old, new = ([item for key in keys for item in items(side.get(key, default))] for side in (self.old, self.new))
        grown = uncovered([item for item in new if not item.startswith("!")], old)
        grown = [item for item in grown if not self.edit.holds_only_new_tests(self._folder, item)]
        if added := [item for item in grown if not is_not_source(item) and not isinstance(item, Computed)]:
            key = next((key for key in keys if self.old.get(key) != self.new.get(key)), keys[0])
            hides_old_files = not all(self.edit.is_new(self._folder, item) for item in added)
            loss = self.loss(key, f"now leaves out {listed(added)}")
            yield loss._replace(is_certain=hides_old_files and not self._inherits(key))

    def includes(self, key: str, default: Sequence[str] = EVERYTHING) -> Iterator[Loss]:
        old, new = (items(side.get(key)) or list(default) for side in (self.old, self.new))
        lost = uncovered([item for item in old if not item.startswith("!")], new)
        lost = [item for item in lost if not is_not_source(item) and not self.edit.is_gone(self._folder, item)]
        if lost and key not in self.old:
            yield self.loss(key, f"now limits the run to {listed(new)}", bool(self.edit.lost_tests))
        elif lost:
            # Two globs can match the same files without looking alike.
            is_respelled = any(re.search(r"[?+@(\[]", item) for item in (*lost, *new))
            yield self.loss(key, f"no longer covers {listed(lost)}", not is_respelled or bool(self.edit.lost_tests))
        elif negated := sorted({item for item in new if item.startswith("!") and not is_not_source(item)} - set(old)):
            yield self.loss(key, f"now has {listed(negated)}")

    def floor(self, key: str) -> Iterator[Loss]:
        old, new = number(self.old.get(key)), number(self.new.get(key))
        if old and new is None:
            yield self.loss(key, f"of {old:g} was removed")
        elif old is not None and new is not None and new < old:
            yield self.loss(key, f"was lowered from {old:g} to {new:g}")

    def ceiling(self, key: str, default: float, is_certain: bool = True) -> Iterator[Loss]:
        old, new = (number(side.get(key, default)) for side in (self.old, self.new))
        if old is not None and new is not None and new > old:
            yield self.loss(key, f"was raised from {old:g} to {new:g}", is_certain)

    def stays_on(self, *keys: str, default: bool = False) -> Iterator[Loss]:
        for key in keys:
            if is_on(self.old.get(key, default)) and not is_on(self.new.get(key, default)):
                yield self.loss(key, "was switched off")

    def stays_off(self, *keys: str) -> Iterator[Loss]:
        for key in keys:
            if is_on(self.new.get(key)) and not is_on(self.old.get(key)):
                yield self.loss(key, "was switched on")

    def _inherits(self, key: str) -> bool:
        """A key that left the table may have moved to a base that the table now spreads or extends."""
        bases = ("...", "extends", "extend", "preset")
        return key not in self.new and any(self.new.get(base) not in (None, self.old.get(base)) for base in bases)

    @property
    def _folder(self) -> str:
        return posixpath.dirname(self.path)


def settings_pair(edit: "Edit", folder: str, names: Sequence[str], pick: Picker) -> Pair | None:
    """For a tool that reads the nearest TOML or INI file that has its table. None when the turn left that alone."""
    paths = [join(above, name) for above in folders_up(folder) for name in names]
    if edit.changes.isdisjoint(paths):
        return None
    old_path, old = _first_table(edit.old, paths, pick)
    new_path, new = _first_table(edit.new, paths, pick)
    if old == new:
        return None
    return Pair(edit, new_path if new_path in edit.changes else old_path, old, new)


def _first_table(files: ProjectFiles, paths: Sequence[str], pick: Picker) -> tuple[str, Table]:
    for path in filter(files.has, paths):
        document = files.toml(path) if path.endswith(".toml") else files.ini(path)
        if (table := pick(posixpath.basename(path), document)) is not None:
            return path, table
    return "", {}


def items(value: Any) -> list[str]:
    """A list, or the text that an INI file has for one."""
    if isinstance(value, Computed):
        return [value]
    if isinstance(value, str):
        return re.findall(r"(?:\{[^{}\s]*+\}|[^\s,])+", value)
    return strings(value)


def number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def is_on(value: Any) -> bool:
    return value is True or (isinstance(value, str) and value.lower() in ("true", "1", "yes", "on"))


def _is_computed(value: Any) -> bool:
    return any(isinstance(item, Computed) for item in as_list(value))
