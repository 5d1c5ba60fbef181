import re
import subprocess
import sys

import pytest

from tests.support.programs import REPOSITORY


@pytest.mark.slow
def test_the_demo_shows_a_block_and_then_silence(home):
    output = subprocess.check_output([sys.executable, REPOSITORY / "docs/demo.py"], text=True)
    assert output.index("blocks the stop") < output.index("assert 39.75 == 30") < output.index("The hook is silent")
    assert [path.name for path in home.iterdir()] == [".gitconfig"]
    [shown] = re.findall(r"```text\n(.*?)```", (REPOSITORY / "docs/getting-started.md").read_text(), re.DOTALL)
    assert [line for line in shown.splitlines() if line not in output] == []
