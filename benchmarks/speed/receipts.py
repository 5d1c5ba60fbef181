"""`oracle-hook workflow verify`, with few and with many receipts stored."""

import json
import os
import shlex
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.speed.measure import header, interleaved, row, timed
from benchmarks.speed.rig import expect
from oracle_hook.workflow.authority import open_authority

ROUNDS = 41
RECIPE = {"schema_version": 1, "backend": "bubblewrap", "command": ["/bin/true"]}
SET_UP = """git init -q -b main && git add -A && git commit -qm start &&
oracle-hook workflow configure --runner tests.json &&
git switch -qc change && echo 1 > file && git add -A && git commit -qm change"""


def verify_among_many(scratch: Path) -> None:
    root, python = scratch / "project", shlex.quote(sys.executable)
    root.mkdir()
    (root / "tests.json").write_text(json.dumps(RECIPE))
    (scratch / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
    env = {
        "HOME": str(scratch),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
        "ORACLE_HOOK_DATA_DIR": str(scratch / "data"),
    }
    run = partial(timed, cwd=root, env=env)
    expect(run(SET_UP).exit_code == 0, "the requirement is configured")
    checked = run("oracle-hook workflow check")
    expect(checked.exit_code == 0, "the change has a receipt")
    cases = {
        "verify": partial(run, "oracle-hook workflow verify . change"),
        "usual": partial(run, f"{python} -c pass"),
        "barest": partial(run, f"{python} -I -S -c pass"),
    }
    header("Receipts", "`verify`", "In starts of `python -c pass`", "In starts of `python -I -S -c pass`")
    for count in (1, 10_000):
        with patch.dict(os.environ, env):
            _store_others(json.loads(checked.output)["tree"], count - 1)
        verify, usual, barest = interleaved(cases, ROUNDS).values()
        expect(verify.exit_code == 0, "the receipt is found")
        ratios = (f"{verify.seconds / start.seconds:.1f}" for start in (usual, barest))
        row(f"{count:,}", f"{verify.seconds * 1000:.0f} ms", *ratios)


def _store_others(tree: str, count: int) -> None:
    """Signed receipts of the same repository, for other trees."""
    with open_authority() as authority, authority.transaction():
        real = authority.receipts(tree)[0]
        assert real
        for _ in range(count):
            other = os.urandom(20).hex()
            subject = replace(real.subject, tree=other)
            authority.save_receipt(replace(real, id=other[:16], subject=subject, own_tree=other))
