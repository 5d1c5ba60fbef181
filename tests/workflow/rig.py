"""A repository whose main branch can be given a requirement, and the `workflow` command run on it."""

import contextlib
import io
import json
import os
import sqlite3
import subprocess
import time
from pathlib import Path

from oracle_hook.cli.main import run_command
from oracle_hook.store.records import data_dir
from tests.support.programs import system_program
from tests.support.project import TOOL, assert_valid
from tests.support.stand_in import result, said

RECIPE = {"schema_version": 1, "backend": "bubblewrap", "command": ["/bin/sh", "test.sh"]}
TEST = 'grep -q good app.txt || { echo "error: app.txt is not good"; exit 1; }\n'
REVIEW = ("--skill", "SKILL.md", "--review-path", "app.txt")


class Flow:
    def __init__(self, project):
        system_program("bwrap")
        self.project, self.root, self.write, self.git = project, project.root, project.write, project.git

    def seeded(self):
        """The work tree is left on a branch called `change`."""
        self.write("tests.json", json.dumps(RECIPE))
        self.write("test.sh", TEST)
        self.write("SKILL.md", "No secrets in the source.\n")
        self.write("app.txt", "good\n")
        self.project.commit()
        self.git("switch", "-qc", "change")
        return self

    def __call__(self, action, *words):
        """In this process, which is much faster."""
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exit_code = run_command(["workflow", action, str(self.root), *map(str, words)])
        answer = assert_valid("workflow-answer", json.loads(printed.getvalue()))
        assert answer["exit_code"] == exit_code
        return answer

    def ok(self, *words):
        answer = self(*words)
        assert answer["exit_code"] == 0, answer
        return answer

    def no(self, reason, *words, exit_code=1):
        answer = self(*words)
        assert (answer["exit_code"], answer["reason"]) == (exit_code, reason) and not answer.get("receipt"), answer
        return answer

    def refused(self, reason, *words):
        return self.no(reason, *words, exit_code=2)["message"]

    def start(self, action, *words):
        argv = [TOOL, "workflow", action, str(self.root), *map(str, words)]
        return subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)

    def configure(self, *words):
        return self.ok("configure", "--runner", "tests.json", *words)

    def definition(self, *steps):
        path = self.root.parent / "definition.json"
        path.write_text(json.dumps({"schema_version": 1, "branch": "main", "steps": steps}))
        return path

    def tip(self, name="main"):
        return self.git("rev-parse", name).strip()

    def commit(self, name="app.txt", content="good, and better\n"):
        self.write(name, content)
        self.project.commit()
        return self.tip("HEAD")

    def commit_on_main(self, name="other.txt", content="other\n"):
        self.git("switch", "-q", "main")
        self.commit(name, content)
        self.git("switch", "-q", "-")

    def approved(self):
        revision = self.ok("check")["revision"]
        self.ok("approve", revision)
        return revision


def command_step(name, script, **more):
    return {"id": name, "type": "command", "recipe": RECIPE | {"command": ["/bin/sh", "-c", script]}, **more}


def review_step(paths=("app.txt",), **more):
    return {"id": "review", "type": "review", "skill": "SKILL.md", "paths": list(paths), **more}


def report(*severities, paths=("app.txt",), model="claude-sonnet-5-6", **fields):
    """One call of the stand-in reviewer."""
    findings = [{"path": "app.txt", "line": 1, "severity": each, "message": f"A {each}."} for each in severities]
    output = {"structured_output": {"reviewed_paths": list(paths), "findings": findings}}
    message = said("Reviewed.")
    message["message"]["model"] = model
    return {"events": [message, result("", 0.01, usage={"input_tokens": 900, "output_tokens": 40}, **output | fields)]}


def answer_of(process):
    return assert_valid("workflow-answer", json.loads(process.communicate(timeout=60)[0]))


def wait_until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def sql(statement, *values):
    with contextlib.closing(sqlite3.connect(os.path.join(data_dir(), "workflow/workflow.db"))) as store, store:
        return store.execute(statement, values).fetchall()


def contents(*folders):
    return {path: path.is_file() and path.read_bytes() for folder in folders for path in Path(folder).rglob("*")}
