"""The content of a project at one moment, held as commits plus the files that differ from them."""

from oracle_hook.store.records import Record

ABSENT = ""


class Tree:
    """Paths are relative to the project. A content id is git's id of the bytes, with `x` added for an executable."""

    def __init__(self) -> None:
        self.heads: dict[str, str] = {}  # "" or "sub/module/" -> the commit there; none outside git
        self.files: dict[str, str] = {}  # path -> content id, or ABSENT
        self.committed: dict[str, str] = {}  # the id in the commit, for those of `files` that it has
        self.stamps: dict[str, str] = {}  # while a file's stamp holds, so does its id

    def to_record(self) -> Record:
        return dict(vars(self))

    @staticmethod
    def from_record(record: object) -> "Tree | None":
        tree = Tree()
        for name in vars(tree):
            part = record.get(name) if isinstance(record, dict) else None
            if not isinstance(part, dict) or set(map(type, part.values())) - {str}:
                return None
            setattr(tree, name, part)
        return tree


def committed_id(mode: str, object_id: str) -> str:
    """From git's mode and object id. A submodule is not a file: its own files stand for it."""
    return ABSENT if mode in ("000000", "160000") else object_id + ("x" if mode == "100755" else "")
