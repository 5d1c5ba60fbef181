"""Our own work in one iteration of `oracle-hook loop`, beyond the agent and the checks."""

import json
import os
import shlex
import sys
from functools import partial
from pathlib import Path

from benchmarks.speed.measure import Timed, header, interleaved, row, timed
from benchmarks.speed.rig import expect

ROUNDS = 9
FEW, MANY = 2, 42
CHECK = "echo 'error: not yet'; exit 1"
RESULT = {"type": "result", "subtype": "success", "is_error": False, "num_turns": 1, "result": "Done."}
# It edits a file in each of the runner's turns, so that the guard has something to read.
AGENT = f"""#!/bin/sh
case "$*" in *--version*) echo 2.1.358; exit ;; *"--agent runner"*) echo "VALUE = $$" > package_0/file_0.py ;; esac
echo '{json.dumps(RESULT)}'
"""


def own_work_per_iteration(scratch: Path) -> None:
    """The difference between a long run and a short one, less what the stand-in agent and check take by themselves."""
    (scratch / "claude").write_text(AGENT)
    (scratch / "claude").chmod(0o755)
    (scratch / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n")
    env = {"HOME": str(scratch), "PATH": os.pathsep.join([str(scratch), str(Path(sys.executable).parent), os.defpath])}
    python = shlex.quote(sys.executable)
    header("Files", "Our work per iteration", "In starts of `python -c pass`", "In starts of `python -I -S -c pass`")
    for files in (100, 1000, 10_000):
        run = partial(timed, cwd=_project(scratch / f"tree-{files}", files, env), env=env)
        cases = {
            "few": partial(run, _loop(FEW)),
            "many": partial(run, _loop(MANY)),
            "theirs": partial(run, _repeated(f"claude; sh -c {shlex.quote(CHECK)}")),
            "usual": partial(run, _repeated(f"{python} -c pass")),
            "barest": partial(run, _repeated(f"{python} -I -S -c pass")),
        }
        few, many, theirs, usual, barest = interleaved(cases, ROUNDS).values()
        expect((_iterations(few), _iterations(many)) == (FEW, MANY), "every iteration ran")
        ours = many.seconds - few.seconds - theirs.seconds
        ratios = (f"{ours / each.seconds:.1f}" for each in (usual, barest))
        row(f"{files:,}", f"{ours / (MANY - FEW) * 1000:.0f} ms", *ratios)


def _project(root: Path, files: int, env: dict[str, str]) -> Path:
    for number in range(files):
        path = root / f"package_{number // 50}/file_{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"VALUE = {number}\n" * 20)
    init = f"oracle-hook init --no-run --check tests={shlex.quote(CHECK)}"
    # git rereads every file that is as new as its index.
    made = timed(f"git init -q && {init} && sleep 1 && git add -A && git commit -qm start", root, env)
    expect(made.exit_code == 0, "the project was set up")
    return root


def _loop(iterations: int) -> str:
    return f"oracle-hook loop --driver loop --prompt Fix --allow-dirty --plateau-window 0 --max-iterations {iterations}"


def _repeated(command: str) -> str:
    return "; ".join([command] * (MANY - FEW))


def _iterations(run: Timed) -> int:
    return int(json.loads(run.output.splitlines()[-1])["iterations_completed"])
