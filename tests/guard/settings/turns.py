"""Builds a turn from the text of its files."""

import json

from oracle_hook.guard.model import FileChange, GuardedTurn
from oracle_hook.guard.settings.inspect import inspect_settings

CONFIG = ".servo/oracle.toml"
BLOCK, NOTICE, NOTHING = "block", "notice", "nothing"


def gate(run, rest=""):
    return f'[[check]]\nname = "tests"\nrun = {json.dumps(run)}\n{rest}'


def encoded(text):
    return text.encode() if isinstance(text, str) else text


def changes_of(files):
    return [FileChange(path, encoded(old), encoded(new)) for path, (old, new) in files.items()]


def findings(changed, run=None, unchanged=None, **fields):
    """`changed` maps a path to its text before and after; `run` is the gate's one command."""
    now = ({CONFIG: gate(run)} if run else {}) | (unchanged or {}) | {path: new for path, (_, new) in changed.items()}
    return inspect_settings(GuardedTurn(changes_of(changed), read=lambda path: encoded(now.get(path)), **fields))


def verdict(*arguments, **options):
    found = findings(*arguments, **options)
    return BLOCK if any(finding.blocks for finding in found) else NOTICE if found else NOTHING
