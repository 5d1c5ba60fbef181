"""Runs one command beside a scripted model. It is a program of its own, so that both share a network namespace.

Usage: offline_run.py JOB.json. The job's `requests_file` gets what the model was sent.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
from pathlib import Path

from scripted_model import ScriptedModel

MODEL_URL = "{model}"


def bring_loopback_up():
    set_interface_flags, up_and_running = 0x8914, 0x41
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_flags, struct.pack("16sH22x", b"lo", up_and_running))


def main():
    job = json.loads(Path(sys.argv[1]).read_text())
    if job["isolated"]:
        bring_loopback_up()
    model = ScriptedModel(job["script"])
    argv = [word.replace(MODEL_URL, model.url) for word in job["argv"]]
    env = {name: value.replace(MODEL_URL, model.url) for name, value in job["env"].items()}
    try:
        return subprocess.run(argv, cwd=job["cwd"], env=env, timeout=job["timeout"]).returncode
    finally:
        Path(job["requests_file"]).write_text(json.dumps(model.requests))


if __name__ == "__main__":
    sys.exit(main())
