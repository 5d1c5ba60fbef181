"""A project's content at one moment, taken without writing to the project or its repository.

A snapshot is the commit that each repository is at, plus the id of every file that may differ from it.
`git status` names those files, so a snapshot costs little more than that command. Without git,
every file is listed.

What git would pass over is listed too: files that it was told not to look at, files that it sees only through a filter,
and files that it ignores by a rule which is no older than they are.
"""

import os
import stat
import time

from oracle_hook.store.files import make_private_dirs, remove_if_present, write_atomically
from oracle_hook.store.records import Record, project_dir, read_or_none, write_if_possible
from oracle_hook.workspace import kinds
from oracle_hook.workspace.git import Git, GitFailed, without_filters
from oracle_hook.workspace.kinds import is_worth_reading
from oracle_hook.workspace.locate import Worktree, find_worktree, worktree_at

ABSENT = ""
MAX_FILE_BYTES = 1 << 20
MAX_COPIES = 5000
MAX_COPIED_BYTES = 32 << 20
# Past either limit a file's size and time stand for its content.
MAX_HASHED_FILE_BYTES = 8 << 20
MAX_HASHED_BYTES = 128 << 20
_SECOND = 10**9
_CLOCK_TICK = 0.004  # seconds by which a file's time may lag the clock
MAX_LOOSE_FILES = 200_000  # that no commit holds
_STATUS = ("status", "--porcelain=v2", "-z", "-uall", "--branch", "--no-ahead-behind", "--no-renames")
# All files but those that git stores as they are, and those of Git LFS, which are large and lose nothing.
_CONVERTED = (":(exclude,attr:!filter !ident !working-tree-encoding)", ":(exclude,attr:filter=lfs)")


class Snapshot:
    """Paths are relative to the project. A content id is git's id of the bytes, with `x` added for an executable."""

    def __init__(self) -> None:
        self.heads: dict[str, str] = {}  # "" or "sub/module/" -> the commit there; none outside git
        self.files: dict[str, str] = {}  # path -> content id, or ABSENT
        self.committed: dict[str, str] = {}  # the id in the commit, or ABSENT, for those of `files` that git tracks
        self.stamps: dict[str, str] = {}  # while a file's stamp holds, so does its id

    def to_record(self) -> Record:
        return dict(vars(self))

    @staticmethod
    def from_record(record: object) -> "Snapshot | None":
        tree = Snapshot()
        for name in vars(tree):
            part = record.get(name) if isinstance(record, dict) else None
            if not isinstance(part, dict) or set(map(type, part.values())) - {str}:
                return None
            setattr(tree, name, part)
        return tree


def committed_id(mode: str, object_id: str) -> str:
    """From git's mode and object id. A submodule is not a file: its own files stand for it."""
    return ABSENT if mode in ("000000", "160000") else object_id + ("x" if mode == "100755" else "")


class Copies:
    """Uncommitted files, by content id, so that the guard can later see what they were."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._files = self._bytes = 0

    def keep(self, content_id: str, data: bytes) -> None:
        """Past a limit, or on a full disk, the file is still compared; only its old content is unknown."""
        if len(data) > MAX_FILE_BYTES or self._files >= MAX_COPIES or self._bytes >= MAX_COPIED_BYTES:
            return
        self._files += 1
        self._bytes += len(data)
        path = os.path.join(self._folder, content_id)
        try:
            if not os.path.exists(path):
                make_private_dirs(self._folder)
                write_atomically(path, data, mode=0o600)
        except OSError:
            pass

    def read(self, content_id: str) -> bytes | None:
        try:
            with open(os.path.join(self._folder, content_id), "rb") as file:
                return file.read()
        except OSError:
            return None

    def keep_only(self, content_ids: set[str]) -> None:
        if os.path.isdir(self._folder):
            for name in set(os.listdir(self._folder)) - content_ids:
                remove_if_present(os.path.join(self._folder, name))


class Hasher:
    """Gives a working file the id that git would, reading as little as it can."""

    def __init__(self, root: str, known: Snapshot | None, copies: Copies | None, algorithm: str = "sha1") -> None:
        self._root, self._known, self._copies, self._algorithm = root, known or Snapshot(), copies, algorithm
        self._bytes_left = MAX_HASHED_BYTES
        self._began = time.time_ns()

    def identify(self, path: str) -> tuple[str, str | None]:
        """The content id, and the stamp under which it may be trusted next time."""
        try:
            status = os.lstat(f"{self._root}/{path}")
        except OSError:
            return ABSENT, None
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            return ABSENT, None
        stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}-{status.st_ino}"
        if self._known.stamps.get(path) == stamp and path in self._known.files:
            return self._known.files[path], stamp
        content_id = self._read(path, status) or f"size-{status.st_size}-time-{status.st_mtime_ns}"
        # A second write within one tick of the file system's clock would leave the same stamp.
        tick = _SECOND // 50 if status.st_ctime_ns % _SECOND else 2 * _SECOND
        return content_id, stamp if status.st_ctime_ns + tick < self._began else None

    def _read(self, path: str, status: os.stat_result) -> str | None:
        if status.st_size > min(MAX_HASHED_FILE_BYTES, self._bytes_left):
            return None
        self._bytes_left -= status.st_size
        is_link = stat.S_ISLNK(status.st_mode)
        try:
            if is_link:
                data = os.fsencode(os.readlink(f"{self._root}/{path}"))
            else:
                with open(f"{self._root}/{path}", "rb") as file:
                    data = file.read(MAX_HASHED_FILE_BYTES + 1)
        except OSError:
            return None
        import hashlib  # a quiet turn reads no file, and should not pay for this

        digest = hashlib.new(self._algorithm, b"blob %d\0" % len(data), usedforsecurity=False)
        digest.update(data)
        content_id = digest.hexdigest() + ("x" if status.st_mode & 0o100 and not is_link else "")
        if self._copies and is_worth_reading(path):
            self._copies.keep(content_id, data)
        return content_id


def read_index(root: str, prefix: str, worktree: Worktree) -> Record:
    """What `git status` passes over: `submodules`, and `hidden` files (path -> id) whose edits it may not see.

    Listing them is slow, so the answer is kept.
    """
    cache_path = os.path.join(project_dir(root), "index.json")
    cache = read_or_none(cache_path) or {}
    try:
        status = os.stat(os.path.join(worktree.git_dir, "index"))
    except FileNotFoundError:
        return _summary(b"", (), [])
    stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}-{status.st_ino}"
    answer = cache.get(f"/{prefix}")
    if isinstance(answer, dict) and answer.get("stamp") == stamp:
        return answer
    folder = os.path.join(root, prefix)
    listing = Git(folder, "ls-files", "-z", "--stage", "-v")
    try:
        converted = _converted_files(folder, worktree)
    finally:
        entries = listing.output()
    # A sparse checkout marks each file that it leaves out with S, and git clears the mark of one that appears.
    is_sparse = os.path.exists(os.path.join(worktree.git_dir, "info/sparse-checkout"))
    if is_sparse:  # that file stays when it is switched off
        is_sparse = Git(folder, "config", "--bool", "--default=false", "core.sparseCheckout").output() == b"true\n"
    answer = _summary(entries, (b"h", b"s") if is_sparse else (b"h", b"s", b"S"), converted)
    answer |= {"stamp": stamp, "is_sparse": is_sparse}
    write_if_possible(cache_path, cache | {f"/{prefix}": answer})
    return answer


def _converted_files(folder: str, worktree: Worktree) -> list[tuple[str, str, str]]:
    """Asked at the top, since git before 2.42 looks up the wrong attributes from a subfolder."""
    listing = Git(worktree.top, "--no-literal-pathspecs", "ls-files", "-z", "--stage", "-v", "--", *_CONVERTED).output()
    inside = folder[len(worktree.top) :].lstrip("/")
    found = _starting_with(b"\0" + listing, b"H 100")
    return [(mode, object_id, path[len(inside) :]) for mode, object_id, path in found if path.startswith(inside)]


def _summary(listing: bytes, hidden_tags: tuple[bytes, ...], converted: list[tuple[str, str, str]]) -> Record:
    entries = b"\0" + listing
    hidden = converted + [entry for tag in hidden_tags for entry in _starting_with(entries, tag + b" ")]
    return {
        "is_empty": not listing,
        "is_sparse": False,
        "hidden": {path: committed_id(mode, object_id) for mode, object_id, path in hidden if mode != "160000"},
        "submodules": [path for mode, _, path in hidden + _starting_with(entries, b"H 160000") if mode == "160000"],
    }


def _starting_with(entries: bytes, opening: bytes) -> list[tuple[str, str, str]]:
    """Mode, id and path. Searches instead of splitting, since few of 100,000 entries match."""
    found = []
    end = 0
    while (start := entries.find(b"\0" + opening, end)) >= 0:
        end = entries.index(b"\0", start + 1)
        fields, _, path = os.fsdecode(entries[start + 1 : end]).partition("\t")
        _, mode, object_id, _ = fields.split(" ")
        found.append((mode, object_id, path))
    return found


class _TooManyFiles(Exception):
    pass


def has_changed_since(path: str, since: float) -> bool:
    try:
        return os.lstat(path).st_ctime >= since - _CLOCK_TICK
    except OSError:
        return False


def take_snapshot(
    root: str, known: Snapshot | None = None, copies: Copies | None = None, since: float = 0, runs_filters: bool = True
) -> Snapshot | None:
    """None past the limit. `known` is an earlier tree: its unchanged files are neither read nor copied again.

    Given `since`, the time of `known`, an ignore rule that was written after it hides no file that was too.
    Without `runs_filters`, git starts no program that the repository's own config names.
    """
    scan = _Scan(root, known or Snapshot(), since, runs_filters)
    try:
        scan.folder("", scan.home)
    except _TooManyFiles:
        return None
    tree = scan.tree
    hasher = Hasher(root, known, copies, "sha256" if len(tree.heads.get("", "")) == 64 else "sha1")
    for path in sorted(scan.paths, key=_urgency):
        tree.files[path], stamp = hasher.identify(path)
        if stamp:
            tree.stamps[path] = stamp
    return tree


def _urgency(path: str) -> tuple[bool, bool, str]:
    """The room for reading and for copies is limited, and the guard needs tests and top-level settings most."""
    return not kinds.is_worth_reading(path), "/" in path and "test" not in path and "spec" not in path, path


class _Scan:
    """Collects the commits, and the paths that may differ from them."""

    def __init__(self, root: str, known: Snapshot, since: float, runs_filters: bool) -> None:
        self.root, self.known, self.since, self.runs_filters = root, known, since, runs_filters
        self.home = find_worktree(root)
        self.tree = Snapshot()
        self.paths: set[str] = set()

    def folder(self, prefix: str, worktree: Worktree | None) -> None:
        try:
            if worktree and self._ask_git(prefix, worktree):
                return
        except GitFailed:
            pass  # git is absent, or refuses this repository
        self._walk(prefix)

    def _ask_git(self, prefix: str, worktree: Worktree) -> bool:
        """False for a folder of which git knows nothing, because the repository around it ignores it."""
        folder = os.path.join(self.root, prefix)
        inside = folder[len(worktree.top) :].lstrip("/")  # git's paths start at its own top
        words = [f"--work-tree={worktree.top}", *_STATUS, "--ignore-submodules=all"]
        if self.since:
            words.append("--ignored=matching")
        if inside:
            words += ["--", "."]
        # A nested repository may be a stranger's.
        settings = without_filters(worktree) if prefix or not self.runs_filters else {}
        if not os.access(f"{worktree.git_dir}/HEAD", os.X_OK):  # some file systems call every file executable
            settings["core.fileMode"] = "true"
        status = Git(folder, *words, settings=settings)
        try:
            index = read_index(self.root, prefix, worktree)
        finally:
            head, tracked, untracked, ignored = _read_status(status.output(), len(inside))
        if inside and index["is_empty"] and not tracked and not untracked:
            return False
        if head:
            self.tree.heads[prefix] = head
        for path, content_id in (index["hidden"] | tracked).items():
            if self._add(prefix + path):
                self.tree.committed[prefix + path] = content_id
        if index["is_sparse"]:  # a change of its patterns takes files away, and git says nothing of that
            self._add(os.path.relpath(f"{worktree.git_dir}/info/sparse-checkout", self.root))
        if ignored and self._may_have_new_rules(prefix, worktree, [*tracked, *untracked, *ignored]):
            from oracle_hook.workspace.ignored import newly_ignored

            untracked += newly_ignored(folder, worktree.top, ignored, self.since, self.known.heads.get(prefix))
        marked = tuple(
            path.rpartition("/")[0] + "/" for path in untracked if path.rpartition("/")[2] in kinds.TOOL_FOLDER_MARKS
        )
        nested = [f"{path}/" for path in index["submodules"]]
        for path in untracked:
            if not (path.startswith(marked) or kinds.is_in_tool_folder(path)):
                nested.append(path) if path.endswith("/") else self._add(prefix + path)
        for path in nested:
            self._nested(prefix + path)
        return True

    def _may_have_new_rules(self, prefix: str, worktree: Worktree, listed: list[str]) -> bool:
        if self.tree.heads.get(prefix) != self.known.heads.get(prefix):
            return True
        own = [prefix + path for path in listed if path.endswith(".gitignore")]
        sources = [
            f"{self.root}/{path}" for path in own if not (kinds.is_bookkeeping(path) or kinds.is_in_tool_folder(path))
        ]
        sources += [
            f"{worktree.top}/.gitignore",
            f"{worktree.common_dir}/info/exclude",
            f"{worktree.common_dir}/config",
        ]
        sources.append(f"{os.environ.get('XDG_CONFIG_HOME') or os.path.expanduser('~/.config')}/git/ignore")
        return any(has_changed_since(path, self.since) for path in sources)

    def _nested(self, prefix: str) -> None:
        worktree = worktree_at(os.path.join(self.root, prefix[:-1]))
        # Another worktree of this repository is another session's workspace.
        is_worktree = worktree and self.home and worktree.common_dir == self.home.common_dir
        if not is_worktree and not kinds.is_bookkeeping(prefix):
            self.folder(prefix, worktree)

    def _walk(self, top: str) -> None:
        pending = [top]
        while pending:
            prefix = pending.pop()
            try:
                entries = {entry.name: entry for entry in os.scandir(os.path.join(self.root, prefix))}
            except OSError:
                continue
            if prefix != top and any(mark in entries for mark in kinds.TOOL_FOLDER_MARKS):
                continue
            if prefix != top and ".git" in entries:
                self._nested(prefix)
                continue
            for name, entry in entries.items():
                if name in kinds.TOOL_FOLDERS:
                    continue
                if not entry.is_dir(follow_symlinks=False):
                    self._add(prefix + name)
                elif not kinds.is_bookkeeping(f"{prefix}{name}/"):
                    pending.append(f"{prefix}{name}/")

    def _add(self, path: str) -> bool:
        if kinds.is_bookkeeping(path):
            return False
        self.paths.add(path)
        if len(self.paths) > MAX_LOOSE_FILES:
            raise _TooManyFiles
        return True


def _read_status(output: bytes, skip: int) -> tuple[str | None, dict[str, str], list[str], list[str]]:
    """The commit; each changed path with its id in that commit; the untracked paths; and the ignored ones."""
    head, tracked, untracked, ignored = None, {}, [], []
    for line in os.fsdecode(output).split("\0"):
        if line.startswith("? "):
            untracked.append(line[2 + skip :])
        elif line.startswith("! "):
            ignored.append(line[2 + skip :])
        elif line.startswith("1 "):
            fields = line.split(" ", 8)
            tracked[fields[8][skip:]] = committed_id(fields[3], fields[6])
        elif line.startswith("u "):
            fields = line.split(" ", 10)
            tracked[fields[10][skip:]] = committed_id(fields[4], fields[8])
        elif line.startswith("# branch.oid ") and not line.endswith("(initial)"):
            head = line.rpartition(" ")[2]
    return head, tracked, untracked, ignored
