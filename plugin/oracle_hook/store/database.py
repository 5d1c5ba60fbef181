"""Opens one of our SQLite files. Its format version is `user_version`, and each version is one more script."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from oracle_hook.errors import Refusal
from oracle_hook.store.files import make_private_dirs

_WAIT_SECONDS = 30


@contextmanager
def open_database(path: str, versions: Sequence[str], create: bool = True) -> Iterator[sqlite3.Connection]:
    """Without `create`, a file that does not exist reads as empty, and is not made."""
    try:
        if create:
            make_private_dirs(os.path.dirname(path))
        where = path if create or os.path.exists(path) else ":memory:"
        connection = sqlite3.connect(where, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
    except (OSError, sqlite3.Error) as error:
        raise _unusable(path, error) from None
    with closing(connection):
        try:
            _migrate(connection, path, versions)
            yield connection
        except sqlite3.Error as error:
            raise _unusable(path, error) from None


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """Takes the write lock first, so that what it reads still holds when it writes."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def _migrate(connection: sqlite3.Connection, path: str, versions: Sequence[str]) -> None:
    def version() -> int:
        return int(connection.execute("PRAGMA user_version").fetchone()[0])

    if version() > len(versions):
        raise Refusal("store_unusable", f"{path} was written by a later oracle-hook; upgrade this one.")
    if version() < len(versions):
        with transaction(connection):
            for statement in ";".join(versions[version() :]).split(";"):
                connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(versions)}")


def _unusable(path: str, error: Exception) -> Refusal:
    return Refusal("store_unusable", f"{path} cannot be used ({error}); fix that, or restore it from a backup.")
