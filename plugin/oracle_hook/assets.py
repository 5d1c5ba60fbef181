"""Finds the files that ship beside the code: schemas, the script template and the manifest."""

import json
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def asset(name: str) -> Path:
    # A wheel holds a copy inside the package; a checkout, installed editable or not, has the originals.
    bundled = PACKAGE / "_assets"
    return (bundled if bundled.is_dir() else PACKAGE.parent.parent) / name


def version() -> str:
    return str(json.loads(asset("plugin.json").read_bytes())["version"])
