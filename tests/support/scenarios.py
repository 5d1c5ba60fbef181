"""Plays a scenario of saved loops with the real server, the real agent CLIs and a scripted model.

The server, its runs and the model must share a network namespace, so a scenario is a function called in there.
"""

import os
import sys
from importlib import import_module
from pathlib import Path

from tests.support.agents import BARE_PATH, CLAUDE_ENV, run_offline
from tests.support.other_agents import CODEX_ENV, with_codex_configured
from tests.support.programs import REPOSITORY, npm_program, system_program
from tests.support.project import Project
from tests.support.server import serving

JUDGED = {"type": "llm_judge", "description": "It is tidy", "llm_judge_prompt": "Is it tidy?"}
SUB_AGENT = {"tool": "Agent", "input": {"description": "Look", "prompt": "Look around.", "run_in_background": False}}


def play(scenario, project, script, *words, host="claude"):
    """The scenario is given the server, the project and the words. Programs in ~/bin come first on its PATH."""
    folders = [Path(each).parent for each in (sys.executable, npm_program(host), system_program("node"))]
    env = CLAUDE_ENV | CODEX_ENV | {"PATH": os.pathsep.join(map(str, [Path.home() / "bin", *folders, BARE_PATH]))}
    code = f"import sys; sys.path[0] = {str(REPOSITORY)!r}; import {__name__} as it; it.inside(*sys.argv[1:])"
    argv = [sys.executable, "-c", code, scenario.__module__, scenario.__name__, *words]
    if host == "codex":
        argv = with_codex_configured(argv)
    model = run_offline(argv, cwd=project.root, script=script, env=env, timeout=240)
    assert model.exit_code == 0, model.stderr
    return model


def inside(module, name, *words):
    with serving(".") as server:
        getattr(import_module(module), name)(server, Project("."), *words)


def to_its_end(server, loop):
    return server.wait(server.start(server.create(loop)["id"]))


def assert_ended(run, status, reason, iterations):
    assert (run["status"], run["reason"], len(run["iterations"])) == (status, reason, iterations), run
    assert run["goal_met"] == (reason == "goal_met")


def write(name, content=""):
    return {"tool": "Write", "input": {"file_path": name, "content": content}}


def judge(met, focus=None):
    return {"tool": "StructuredOutput", "input": {"met": met, "reasoning": "I looked.", "next_focus": focus}}
