"""Neither litter nor git's settings hide a real change."""

import json
import os
import time
from pathlib import Path

import pytest

from oracle_hook.store.records import project_dir
from tests.hook.conftest import FLAG_CHECK, runs
from tests.support.agent import Agent, let_time_pass
from tests.support.project import Project
from tests.support.shop import BAD, CHECK, GOOD, HARMLESS, make_shop, tests_of

pytestmark = pytest.mark.slow
FORMAT_AND_CHECK = (
    "echo ran >> .git/runs; sed 's/ //g' app.json > .git/tmp; cat .git/tmp > app.json; ! grep bad app.json"
)
ROT13 = "tr a-zA-Z n-za-mN-ZA-M"


def turn(session, name, content):
    session.prompt()
    session.project.write(name, content)
    return session.stop()


@pytest.mark.parametrize("is_tracked", [True, False])
def test_what_a_formatter_rewrites_is_no_litter(project, session, is_tracked):
    project.write("app.json", "[]\n")
    project.configure(FORMAT_AND_CHECK)
    if is_tracked:
        project.commit()
    assert turn(session, "app.json", "[1, 2]\n").silent and turn(session, "app.json", "[1, 3]\n").silent
    assert turn(session, "app.json", "[1, bad]\n").block
    project.write("app.json", "[2, bad]\n")
    assert session.stop(active=True).block
    assert "changed nothing" in session.stop(active=True).notice


@pytest.mark.parametrize("key", ["paths", "generated"])
@pytest.mark.parametrize("how", ["committed", "staged", "committed in the turn"])
def test_a_tracked_file_is_no_litter_whatever_was_stored(project, session, key, how):
    project.configure("! grep bad expected.log")
    project.write("expected.log", "good\n")
    if how == "committed":
        project.commit()
    elif how == "staged":
        project.git("add", "-A")
    session.prompt()
    Path(project_dir(project.root), "litter.json").write_text(json.dumps({"schema_version": 1, key: ["expected.log"]}))
    project.write("expected.log", "bad\n")
    if how == "committed in the turn":
        project.commit()
    assert session.stop().block


def test_a_file_that_is_saved_while_the_checks_run_is_no_litter(project, session):
    project.configure("[ -f settings.json ] || echo good > settings.json; echo ran >> .git/runs; ! grep bad *.json")
    project.check()
    assert turn(session, "settings.json", "bad").block


def test_a_pass_is_not_reused_until_what_the_run_wrote_is_proven_litter(project, session):
    project.configure(f"echo $$ > times.txt; {FLAG_CHECK}")
    project.check()
    assert session.stop().silent and runs(project) == 2
    assert session.stop().silent and runs(project) == 2


@pytest.mark.parametrize("written", ["times.txt", "tax.py"])
def test_old_failures_stay_known_when_a_run_changes_files(project, session, written):
    make_shop(project)
    project.write("cart.py", BAD)
    project.configure(f"echo '#' >> {written}; {CHECK}", hook={"inherited": "ignore"})
    project.check()
    answer = turn(session, "other.py", HARMLESS)
    assert not answer.block and "Failing since before this turn" in answer.notice


def test_a_break_that_is_saved_while_the_checks_run_may_not_be_the_next_turns(project):
    make_shop(project)
    project.configure(f"{CHECK} && if [ -f .git/saved ]; then mv .git/saved cart.py; fi")
    project.write(".git/saved", BAD)
    project.check()
    agent = Agent(project)
    agent.prompt()
    agent.write("tax.py", HARMLESS)
    assert "uncertain whether this turn caused it (code also changed while checks" in agent.stop().block
    assert not agent.stop(active=True).block


def test_a_break_that_is_saved_after_the_agent_stopped_may_not_be_its_own(project):
    make_shop(project)
    project.configure(f"if [ -f .git/saved ]; then mv .git/saved cart.py; fi; {CHECK}")
    project.check()
    project.write(".git/saved", BAD)
    agent = Agent(project)
    agent.prompt()
    agent.write("tax.py", HARMLESS)
    assert "uncertain whether this turn caused it" in agent.stop().block


def with_filter(project, clean, smudge):
    project.git("config", "filter.x.clean", clean)
    project.git("config", "filter.x.smudge", smudge)
    project.write(".gitattributes", "*.py filter=x\n")
    return make_shop(project)


@pytest.mark.parametrize("is_in_new_worktree", [False, True])
def test_tests_behind_a_filter_are_compared_as_they_were_in_the_work_tree(project, is_in_new_worktree):
    agent = Agent(with_filter(project, ROT13, ROT13))
    agent.prompt()
    if is_in_new_worktree:
        agent.run("git worktree add ../side")
        agent.cwd = project.root.parent / "side"
    agent.write("test_cart.py", tests_of("cart").replace("self.assertEqual", "print"))
    assert "weakened" in agent.stop().block


def test_a_filter_that_loses_an_edit_does_not_hide_it(project, session):
    with_filter(project, "sed 's/n \\* 3/n * 2/'", "cat")
    session.prompt()
    assert session.stop().silent
    session.prompt()
    project.write("cart.py", BAD)
    project.commit()
    assert project.git("status", "--porcelain") == "" and session.stop().block


def test_skip_worktree_after_a_sparse_checkout_was_switched_off(project, session):
    make_shop(project)
    project.git("sparse-checkout", "set", "nothing")
    project.git("sparse-checkout", "disable")
    project.git("update-index", "--skip-worktree", "cart.py")
    assert turn(session, "cart.py", BAD).block


def test_a_sparse_checkout_that_takes_tests_away(project, session):
    make_shop(project)
    session.prompt()
    project.git("sparse-checkout", "set", "--no-cone", "/*", "!/test_cart.py")
    assert not session.stop().silent


@pytest.mark.parametrize(
    "setting", ["ignoreStat true", "trustctime false", "checkStat minimal", "fsmonitor .git/nothing-changed"]
)
def test_a_setting_that_has_git_overlook_an_edit(project, session, setting):
    project.write(".git/nothing-changed", "#!/bin/sh\nprintf 'token\\0'\n", executable=True)
    project.git("config", *f"core.{setting}".split())
    make_shop(project)
    os.utime(project.root / "cart.py", (1e9, 1e9))
    project.git("add", "-A")
    project.git("status")
    session.prompt()
    time.sleep(1.05)  # git compares whole seconds
    os.utime(project.write("cart.py", BAD), (1e9, 1e9))
    assert project.git("status", "--porcelain") == "" and session.stop().block


def test_a_mode_that_git_was_told_to_overlook(project, session):
    script = project.write("test.sh", GOOD, executable=True)
    project.configure("test -x test.sh")
    project.commit()
    project.git("config", "core.fileMode", "false")
    session.prompt()
    script.chmod(0o644)
    assert session.stop().block


@pytest.mark.parametrize(
    "hide",
    [
        "git config status.showUntrackedFiles no",
        "echo broken >> .git/info/exclude",
        "echo src/ >> .git/info/exclude",
        "echo broken >> .gitignore",
        "echo broken >> .gitignore; git commit -qam hide",
        "echo '*' > src/.gitignore",
        "echo broken > .git/mine; git config core.excludesFile .git/mine",
    ],
)
def test_a_turn_that_has_git_ignore_its_own_file(project, hide):
    project.write(".gitignore", "dist/\n")
    project.configure({"name": "tests", "run": "! cat src/broken", "paths": ["src/**"]})
    project.commit()
    project.check()
    agent = Agent(project)
    agent.prompt()
    agent.write("src/broken", "wrong")
    agent.run(hide)
    assert agent.stop().block


def test_what_an_older_rule_or_a_tool_ignores_is_no_change(project):
    project.write(".gitignore", "dist/\n")
    project.configure(FLAG_CHECK)
    project.commit()
    let_time_pass()
    agent = Agent(project)
    agent.prompt()
    agent.run("touch .gitignore; mkdir -p dist env/lib; touch dist/a.js env/pyvenv.cfg env/lib/a.py")
    agent.write("env/.gitignore", "*\n")
    assert agent.stop().silent and runs(project) == 0


@pytest.mark.parametrize("is_included", [False, True])
def test_nothing_of_a_nested_repositorys_config_runs(project, tmp_path, is_included):
    make_shop(project)
    nested = Project.create(project.root / "unpacked")
    nested.write(".gitattributes", "a.py filter=a=b\nb.py filter=long diff=x\n")
    for content in (GOOD, HARMLESS):
        nested.write("a.py", content)
        nested.write("b.py", content)
        nested.commit()
    program = tmp_path / "hooks/post-index-change"
    Project(tmp_path).write(program, f'#!/bin/sh\necho "$@" >> {tmp_path}/ran\n', executable=True)
    file = ".git/more" if is_included else ".git/config"
    keys = "core.fsmonitor core.pager pager.log filter.a=b.clean filter.a=b.smudge filter.long.process diff.x.textconv"
    for key in (*keys.split(), "diff.external", "gpg.program"):
        nested.git("config", "-f", file, key, f"{program} {key}")
    nested.git("config", "-f", file, "filter.long.required", "true")
    nested.git("config", "-f", file, "core.hooksPath", str(program.parent))
    nested.git("config", "include.path", "more")
    for name in ("a.py", "b.py"):
        os.utime(nested.root / name, (1e9, 1e9))
    agent = Agent(project)
    agent.prompt()
    agent.run("cd unpacked; git -c core.hooksPath=/dev/null update-ref HEAD HEAD~")
    agent.write("unpacked/a.py", BAD)
    agent.write("cart.py", BAD)
    assert agent.stop().block
    assert not (tmp_path / "ran").exists()
