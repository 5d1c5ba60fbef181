"""A real project in a scratch folder, and the real command run on it."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import tomlkit

from oracle_hook.validation import schema_problem
from tests.support.in_process import call_main, can_call_main

TOOL = str(Path(sys.executable).parent / "oracle-hook")


def run_tool(*words, cwd, stdin="", env=None, own_process=False):
    """`env` is added to the test's environment. Ask for `own_process` when the test is about the process."""
    argv, environment = [TOOL, *map(str, words)], os.environ | (env or {})
    if own_process or not can_call_main(environment):
        return subprocess.run(argv, cwd=cwd, input=stdin, env=environment, capture_output=True, text=True, timeout=300)
    return call_main(argv, cwd, stdin, environment)


def assert_refused(result, reason):
    """The shape that the interface promises for every refusal. Returns the sentence."""
    assert result.returncode == 2, result
    assert result.stdout.splitlines()[-1] == f"oracle-hook: status=env_error reason={reason}", result
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def assert_valid(schema_name, document):
    assert schema_problem(schema_name, document) is None
    return document


class Project:
    def __init__(self, root):
        self.root = Path(root).resolve()

    @classmethod
    def create(cls, root, git=True):
        root.mkdir(parents=True)
        project = cls(root)
        if git:
            project.git("init", "-q", "--template=")  # copying the sample hooks is most of its time
            for folder in ("hooks", "info"):
                (root / ".git" / folder).mkdir()
        return project

    def write(self, name, content="", executable=False):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        if executable:
            path.chmod(0o755)
        return path

    def read(self, name):
        return (self.root / name).read_text()

    def configure(self, *checks, **top):
        """Each check is a table, or only its command."""
        tables = [check if isinstance(check, dict) else {"name": "tests", "run": check} for check in checks]
        self.write(".servo/oracle.toml", tomlkit.dumps({"schema_version": 1, **top, "check": tables}).encode())

    def make_servo(self, script):
        self.write(".servo/install.json", '{"servo_version": "0.1.0", "components": ["pytest"]}')
        self.write("oracle.sh", f"#!/bin/sh\n{script}\n".encode(), executable=True)

    def git(self, *words):
        return subprocess.run(["git", *words], cwd=self.root, check=True, capture_output=True, text=True).stdout

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "change")

    def tool(self, *words, **options):
        return run_tool(*words, cwd=self.root, **options)

    def check(self, *words, **options):
        result = self.tool("check", "--json", *words, **options)
        answer = assert_valid("check-result", json.loads(result.stdout))
        assert result.returncode == answer["exit_code"]
        return answer
