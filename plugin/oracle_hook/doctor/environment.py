"""The environment of a host that was started from a desktop launcher."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

BARE_PATH = "/usr/bin:/bin"


@contextmanager
def variable_set(name: str, value: str) -> Iterator[None]:
    """For asking the product's own functions, which read the environment, what they would say in another."""
    old = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if old is None:
            del os.environ[name]
        else:
            os.environ[name] = old
