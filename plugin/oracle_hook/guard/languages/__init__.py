"""One module per language, each with `describe(path, text) -> Module`. None is imported until a file needs it."""

import codecs
import re
from importlib import import_module

from oracle_hook import libraries
from oracle_hook.guard import paths
from oracle_hook.guard.described import Module, Unreadable

MAX_FILE_BYTES = 2 * 1024 * 1024  # a larger file is judged only by which tests ran
_RUST_TEST = re.compile(r"test\]|\(test[,)]|::test\(")


def decode(content: bytes) -> str:
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("latin-1")
    return text.replace("\r\n", "\n")


def may_hold_tests(path: str, *contents: bytes | None) -> bool:
    language = paths.language(path)
    if language == "rust" and any(_RUST_TEST.search(decode(content)) for content in contents if content):
        return True
    return language is not None and paths.is_test_code(path)


def describe(path: str, content: bytes | None) -> Module | None:
    """None for a file that cannot be read as its language."""
    if not content:
        return Module()
    if len(content) > MAX_FILE_BYTES:
        return None
    language = paths.language(path)
    if language != "python":
        libraries.enable()
    try:
        module: Module = import_module(f"{__name__}.{language}").describe(path, decode(content))
    except (Unreadable, RecursionError, MemoryError):
        return None
    return module
