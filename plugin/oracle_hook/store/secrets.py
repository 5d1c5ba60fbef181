"""Secrets that are generated once, and that only the user can read."""

import os

from oracle_hook.errors import Refusal
from oracle_hook.store.files import Lock, make_private_dirs, write_atomically


def read_secret(path: str, create: bool = True) -> str | None:
    try:
        if create and not os.path.exists(path):
            make_private_dirs(os.path.dirname(path))
            with Lock(os.path.dirname(path), wait_seconds=10):
                if not os.path.exists(path):
                    write_atomically(path, os.urandom(32).hex().encode() + b"\n", mode=0o600, durable=True)
        with open(path, encoding="utf-8-sig") as file:
            secret = file.read().strip()
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise Refusal(
            "store_unusable", f"{path} cannot be used ({error}); fix that, or delete it for a new one."
        ) from None
    if not secret:
        raise Refusal("store_unusable", f"{path} is empty; restore it, or delete it for a new one.")
    return secret
