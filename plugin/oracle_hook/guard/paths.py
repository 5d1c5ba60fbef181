"""What a file is, going by its path."""

import re
from pathlib import PurePosixPath

_LANGUAGES = {"py": "python", "go": "go", "rs": "rust"} | dict.fromkeys(
    ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), "javascript"
)
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|specs?|__tests__|__snapshots__|__mocks__|testdata|e2e)/", re.IGNORECASE)
_TEST_FILE = re.compile(r"^test(?!ing)|^conftest\.py$|[._-](?:tests?|spec|unittest)\.|[a-z0-9](?:Tests?|Spec)\.")
_NOT_OURS = re.compile(r"(?:^|/)(?:node_modules|site-packages|vendor)/")
_PROSE = {"md", "mdx", "rst", "adoc", "png", "jpg", "jpeg", "gif", "svg", "pdf"}
_PAPERWORK = re.compile(
    r"^docs?/(?!.*\.go$)"  # in Go, that is a package like any other
    r"|(?:^|/)(?:(?:README|LICEN[CS]E|CHANGE(?:S|LOG)|AUTHORS|NOTICE|NOTES|TODO)(?:\.txt)?|\.gitignore)$"
)


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def folder(path: str) -> str:
    return path.rpartition("/")[0]


def stem(path: str) -> str:
    return PurePosixPath(path).stem


def language(path: str) -> str | None:
    return None if _NOT_OURS.search(path) else _LANGUAGES.get(path.rpartition(".")[2])


def in_test_folder(path: str) -> bool:
    return bool(_TEST_FOLDER.search(path))


def is_test_code(path: str) -> bool:
    """Tests, and their helpers and data."""
    return in_test_folder(path) or bool(_TEST_FILE.search(file_name(path)))


def is_source(path: str) -> bool:
    return not (is_test_code(path) or path.rpartition(".")[2].lower() in _PROSE or _PAPERWORK.search(path))
