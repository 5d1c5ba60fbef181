"""Runs `oracle-hook` in this process, as if it were a process of its own, which would cost 0.3 s more."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
from unittest.mock import patch

from oracle_hook.__main__ import main
from tests.support.environment import PYTHON_SETTINGS


def can_call_main(environment):
    """False where the call would not show what a process of its own shows."""
    # Threads share the working folder, the environment and the streams, so only one may swap them.
    if threading.current_thread() is not threading.main_thread():
        return False
    read_at_start = {name: value for name, value in environment.items() if name.startswith(("PYTHON", "LANG", "LC_"))}
    return read_at_start == PYTHON_SETTINGS


def call_main(argv, cwd, stdin, environment):
    with _scratch_file() as given, _scratch_file() as output, _scratch_file() as errors:
        given.write(stdin)
        given.seek(0)
        with (
            contextlib.chdir(cwd),
            patch.dict(os.environ, environment),
            patch.object(sys, "argv", argv),
            patch("oracle_hook.hook.entry.Watch", lambda *_: contextlib.nullcontext()),  # it would end pytest
            _standard_stream("stdin", 0, "r", given),
            _standard_stream("stdout", 1, "w", output),
            _standard_stream("stderr", 2, "w", errors),
        ):
            try:
                exit_code = main()
            except SystemExit as request:  # argparse's, after --help and --version
                exit_code = request.code
        output.seek(0)
        errors.seek(0)
        return subprocess.CompletedProcess(argv, exit_code, output.read(), errors.read())


def _scratch_file():
    return tempfile.TemporaryFile("w+", encoding="utf-8")


@contextlib.contextmanager
def _standard_stream(name, descriptor, mode, file):
    """Swaps the descriptor too, since the hook and child processes do not go through `sys`."""
    saved = os.dup(descriptor)
    os.dup2(file.fileno(), descriptor)
    try:
        with open(descriptor, mode, encoding="utf-8", closefd=False) as stream, patch.object(sys, name, stream):
            yield
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)
