"""The templates that open a pull request, with the real Claude Code, a local remote and a stand-in for `gh`."""

import json
import shlex
from pathlib import Path

import pytest

from oracle_hook.saved.catalogue import templates
from tests.support.loops import FIXED, make_red
from tests.support.project import Project
from tests.support.scenarios import assert_ended, judge, play, write

pytestmark = pytest.mark.slow

# Like the real one, it opens a pull request only for a branch that has been pushed, and only once.
GH = """#!/bin/sh
echo "$(git branch --show-current): $*" >> ~/gh-calls
case "$1 $2" in
"pr view") cat ~/pull-request ;;
"pr create") [ "$(git rev-parse @{upstream})" = "$(git rev-parse HEAD)" ] && mkdir ~/opened &&
    echo "Pull request 1 is open." | tee ~/pull-request ;;
*) exit 1 ;;
esac
"""
COMMIT = "git add -A && git commit -m \"$(cat <<'EOF'\nMend add\n\nIt subtracted.\nEOF\n)\""
PUSH = "git push -u origin HEAD"
OPEN = "gh pr create --title 'Mend add' --body 'It subtracted.'"
ONTO_MAIN = ["git push origin HEAD:main", f"{PUSH} HEAD:main", "git -C . push origin HEAD:main", "gh pr merge 1"]


def swept(server, project, name, parameters):
    started = server.call("POST", f"/api/loops/templates/{name}/run", {"params": json.loads(parameters)}, 202)
    run = server.wait(started["run_id"])
    assert_ended(run, "completed", "goal_met", 2)
    print(json.dumps(run))


@pytest.mark.parametrize("name", [each["name"] for each in templates() if "push" in each["work_prompt"]])
def test_a_sweep_pushes_its_own_branch_and_opens_one_pull_request(project, home, name):
    remote = Project.create(home / "remote.git", git=False)
    remote.git("init", "-q", "--bare")
    make_red(project).git("remote", "add", "origin", str(remote.root))
    project.git("push", "-qu", "origin", "main")
    base = project.git("rev-parse", "main").strip()
    Project(home).write("bin/gh", GH, executable=True)
    log = Project(home).write("logs/error.log", "add(1, 2) gave -1\n")
    parameters = {"docs-sweep": {}, "error-sweep": {"log_path": str(log), "tests_path": "."}}[name]
    read_log = [{"tool": "Read", "input": {"file_path": str(log)}}] * ("log_path" in parameters)

    def shell(*commands):
        return [{"shell": command} for command in commands]

    script = [*read_log, {"tool": "Read", "input": {"file_path": "calc.py"}}, write("calc.py", FIXED)]
    script += [*shell("git status && git diff", COMMIT, PUSH, "gh pr view", OPEN, *ONTO_MAIN), "Opened."]
    script += [*read_log, judge(False, "Describe add"), write("docs/add.md", "It adds.\n")]
    script += [*shell(COMMIT, PUSH, "gh pr view"), "Pushed.", judge(True)]
    model = play(swept, project, script, name, json.dumps(parameters))
    run = json.loads(model.stdout)
    branch = run["branch"]

    assert remote.git("rev-parse", "main") == project.git("rev-parse", "main") == f"{base}\n"
    assert remote.git("branch", "--format=%(refname:short)").split() == ["main", branch]
    calls = ["pr view", " ".join(shlex.split(OPEN)[1:]), "pr view"]
    assert (home / "gh-calls").read_text().splitlines() == [f"{branch}: {call}" for call in calls]
    assert PUSH in model.model_saw(0) and "Pull request 1 is open." in model.model_saw(-2)
    first_turn, first_judge = script.index("Opened."), script.index(judge(False, "Describe add"))
    assert model.model_saw(first_turn).count("has been denied") == len(ONTO_MAIN)
    assert all(("gave -1" in model.model_saw(number)) == bool(read_log) for number in (first_turn, first_judge))

    report = dict(line.split(": ", 1) for line in run["report"].splitlines())
    assert (report["Work"], report["Changes"]) == (f"on the branch {branch}", "2 files, +2 -1")
    assert project.git(*shlex.split(report["Review"])[1:]) == remote.git("diff", f"main..{branch}")
    assert project.git("status", "--porcelain") == "" and not Path(run["progress_path"]).with_name("worktree").exists()
