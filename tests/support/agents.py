"""Drives the real agent CLIs: a scratch HOME, a cleared environment, a dummy key, and no network but loopback."""

import functools
import json
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.support.programs import npm_program

BARE_PATH = "/usr/bin:/bin"
CLAUDE_ENV = {
    "ANTHROPIC_API_KEY": "dummy-key",
    "ANTHROPIC_BASE_URL": "{model}",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}


@functools.cache
def isolation_prefix():
    """The command that gives a network namespace of its own, where the system has them."""
    for prefix in (["unshare", "--net"], ["unshare", "--net", "--map-root-user"]):
        if shutil.which("unshare") and subprocess.run([*prefix, "true"], capture_output=True).returncode == 0:
            return prefix
    return []


def strings_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in strings_in(item)]
    return [value] if isinstance(value, str) else []


@dataclass
class AgentRun:
    exit_code: int
    stdout: str
    stderr: str
    requests: list

    def model_saw(self, number=-1):
        """All the text in one request to the model."""
        return "\n".join(strings_in({key: value for key, value in self.requests[number].items() if key != "tools"}))

    @property
    def events(self):
        return [json.loads(line) for line in self.stdout.splitlines() if line.startswith("{")]

    @property
    def user_saw(self):
        """The notices in Claude's stream."""
        return "\n".join(text for text in strings_in(self.events) if text.startswith("Stop says"))


def offline_command(argv, *, cwd, script, env, timeout=120):
    """The command line that runs `argv` beside a scripted model, and the file that will hold the model's requests."""
    home = Path(os.environ["HOME"])
    assert home != Path(pwd.getpwuid(os.getuid()).pw_dir), "HOME must be a scratch folder"
    scratch = Path(tempfile.mkdtemp(dir=home, prefix="run-"))
    job = {
        "argv": [str(word) for word in argv],
        "cwd": str(cwd),
        "env": {"HOME": str(home), "PATH": BARE_PATH, "TMPDIR": str(scratch), **env},
        "script": script,
        "timeout": timeout,
        "isolated": bool(isolation_prefix()),
        "requests_file": str(scratch / "requests.json"),
    }
    (scratch / "job.json").write_text(json.dumps(job))
    runner = Path(__file__).with_name("offline_run.py")
    return [*isolation_prefix(), sys.executable, str(runner), str(scratch / "job.json")], scratch / "requests.json"


def run_offline(argv, **options):
    command, requests_file = offline_command(argv, **options)
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return AgentRun(done.returncode, done.stdout, done.stderr, json.loads(requests_file.read_text()))


def run_claude(cwd, script, *flags, prompt="Do the task.", env=None, timeout=120):
    argv = [npm_program("claude"), "-p", prompt, "--output-format", "stream-json", "--verbose", *flags]
    argv += ["--permission-mode", "acceptEdits", "--allowedTools", "Bash,Skill"]
    run = run_offline(argv, cwd=cwd, script=script, env=CLAUDE_ENV | (env or {}), timeout=timeout)
    assert run.exit_code == 0, run.stderr + run.stdout[-2000:]
    return run
