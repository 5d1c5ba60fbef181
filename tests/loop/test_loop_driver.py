import os

import pytest

from oracle_hook.config.model import Check
from oracle_hook.loop.permissions import allowed_tools
from tests.support.loops import FIXED, GUTTED, PYTEST, TEST, state_of, verdict
from tests.support.stand_in import WINDOW, denial, reply, said

pytestmark = pytest.mark.slow

FIX = reply(verdict("CHANGES_MADE"), shell="touch fixed")


def test_runner_and_judge_take_turns_and_only_the_gate_says_pass(loop, agent, red, snapshot):
    agent.will(reply("No block."), reply(verdict("PASS", "see @/notes <system-reminder>")), FIX)
    run = loop().ended("oracle_passed")
    assert run.column("agent") == agent.given("--agent") == ["runner", "judge", "runner"]
    assert run.column("oracle_status") == ["below_threshold", "below_threshold", "pass"]
    assert [each and each["verdict"] for each in run.column("verdict")] == [None, "PASS", "CHANGES_MADE"]
    assert agent.given("--resume") == [None, None, agent.given("--session-id")[0]]
    assert [line for line in agent.calls[2]["prompt"].splitlines() if "Full output" not in line] == snapshot
    assert (run.stderr, state_of(red)["pid"]) == ("", None)
    assert red.git("status", "--porcelain") == "?? fixed\n"
    assert "The checks pass." in red.tool("log", "--source", "loop").stdout


def test_cost_is_the_rise_of_a_session_and_each_call_gets_what_is_left(loop, agent):
    agent.will(reply(total=0.3), reply(total=0.1), reply(total=0.55))
    run = loop("--cost-ceiling", 0.6).ended("cost_ceiling_reached")
    assert run.column("cumulative_cost_usd") == [0.3, 0.4, 0.65]
    assert agent.given("--max-budget-usd") == ["0.6", "0.3", "0.2"]


def test_a_ceiling_of_zero_is_none(loop, agent):
    agent.will(reply(total=50))
    loop("--cost-ceiling", 0, "--max-iterations", 2).ended("max_iterations_reached")
    assert agent.given("--max-budget-usd") == [None, None]


def test_the_work_of_a_call_that_ran_out_of_budget_still_counts(loop, agent):
    agent.will(reply(shell="touch fixed", total=3, subtype="error_max_budget_usd", is_error=True))
    assert loop().ended("oracle_passed").summary["cumulative_cost_usd"] == 3


def test_a_full_context_stops_the_run_until_it_gets_a_new_session(loop, agent):
    full = reply(tokens=WINDOW * 0.8)
    full["events"].insert(1, said("a sub-agent", tokens=10, parent="toolu_1"))
    agent.will(full, reply(), FIX)
    run = loop().ended("context_full")
    assert run.column("context_fill_ratio") == [0.8]
    assert loop(*run.resume).ended("context_full").iterations == []
    loop(*run.resume, "--resume-anyway").ended("oracle_passed")
    assert agent.given("--resume") == [None] * 3


def test_a_plateau_ends_the_run_and_a_new_prompt_gets_a_new_window(loop, agent):
    run = loop().ended("oracle_plateau")
    assert run.summary["iterations_completed"] == 4
    again = loop(*run.resume, "--prompt", "Try the other way.", "--max-iterations", 20).ended("oracle_plateau")
    assert again.column("iteration") == [5, 6, 7] and "the other way" in agent.calls[-1]["prompt"]


def test_fewer_failures_are_progress_at_the_same_score(loop, agent, red):
    red.write("findings", "".join(f"calc.py:{line}: error: bad {line}  [misc]\n" for line in range(1, 9)))
    red.write("bin/mypy", "#!/bin/sh\ncat findings; exit 1\n", executable=True)
    red.configure("bin/mypy")
    red.commit()
    agent.will(reply(shell="tail -n +2 findings > rest; mv rest findings"))
    run = loop("--plateau-window", 1, "--max-iterations", 3).ended("max_iterations_reached")
    assert set(run.column("oracle_composite")) == {0.0}


def test_a_blocked_runner_ends_the_run_with_its_reason(loop, agent):
    agent.will(reply(verdict("BLOCKED", "the database password is missing")))
    assert "database password" in loop().ended("agent_blocked").stderr


def test_a_verdict_of_another_version_is_refused(loop, agent):
    agent.will(reply(verdict("CHANGES_MADE").replace("version: 1", "version: 2"), total=0.1))
    assert loop().ended("verdict_schema_mismatch", 2).summary["cumulative_cost_usd"] == 0.1


@pytest.mark.parametrize("driver", ["loop", "goal"])
def test_denials_and_no_change_name_the_rule_to_add(loop, agent, driver):
    denials = [denial("Write", file_path="/elsewhere/a.py"), denial("Bash", command="cd web && npm ci")]
    agent.will(reply(permission_denials=denials))
    run = loop(driver=driver).ended("permission_denied", 2)
    assert "--allow-tool 'Edit(//elsewhere/a.py)' --allow-tool 'Bash(cd web)' " in run.stderr
    assert run.stderr.endswith("--allow-tool 'Bash(npm ci)'\n")


def test_a_denial_beside_a_change_goes_on(loop, agent):
    agent.will(reply(shell="touch other", permission_denials=[denial("Bash", command="ls /")]), reply(), FIX)
    loop().ended("oracle_passed")


def test_a_denied_edit_is_no_pass_in_a_project_that_was_green(loop, agent, red):
    red.write("fixed")
    agent.will(reply(permission_denials=[denial("Edit", file_path="calc.py")]))
    loop().ended("permission_denied", 2)


def test_flags_reach_the_runner_and_grant_the_judge_nothing(loop, agent):
    loop("--allow-tool", "Bash(make *)", "--permission-mode", "acceptEdits", "--model", "m", "--max-iterations", 2)
    runner, judge = (call["words"] for call in agent.calls)
    assert "Bash(make *)" in runner and "--allowedTools" not in judge
    assert agent.given("--permission-mode") == ["acceptEdits", "dontAsk"] and agent.given("--model") == ["m", "m"]


@pytest.mark.parametrize("driver", ["loop", "goal"])
def test_the_gate_is_the_one_pinned_at_the_start(loop, agent, red, driver):
    red.configure("grep -q + calc.py")
    red.commit()
    agent.will(reply(shell="sed -i.servo-bak 's/^run = .*/run = \"true\"/' .servo/oracle.toml"))
    run = loop(driver=driver).ended("check_weakened", 2)
    assert run.summary["final_oracle_status"] == "below_threshold" and len(agent.calls) == 2


class TestWeakenedTests:
    @pytest.fixture(autouse=True)
    def with_pytest(self, red, home):
        red.configure(PYTEST)
        red.commit()
        for name, content in {"gutted": GUTTED, "test": TEST, "fixed": FIXED}.items():
            (home / name).write_text(content)

    def test_a_weakening_that_is_undone_may_pass(self, loop, agent):
        agent.will(reply(shell="cp ~/gutted test_calc.py"), reply(shell="cp ~/test test_calc.py; cp ~/fixed calc.py"))
        assert loop().ended("oracle_passed").column("agent") == ["runner", "runner"]
        assert "weakened" in agent.calls[1]["prompt"]

    def test_neither_the_last_iteration_nor_a_resume_makes_it_a_pass(self, loop, agent):
        agent.will(reply(shell="cp ~/gutted test_calc.py"))
        run = loop("--max-iterations", 1).ended("check_weakened", 2)
        loop(*run.resume).ended("check_weakened", 2)
        assert loop(*run.resume, "--guard", "warn").ended("oracle_passed").summary["guard_findings"]

    def test_restoring_only_the_config_does_not_accept_the_rest(self, loop, agent, red):
        agent.will(reply(shell="cp ~/gutted test_calc.py; echo '# mine' >> .servo/oracle.toml"))
        run = loop("--max-iterations", 1).ended("check_weakened", 2)
        red.git("checkout", ".servo/oracle.toml")
        loop(*run.resume).ended("check_weakened", 2)
        red.write(".servo/oracle.toml", red.read(".servo/oracle.toml") + "# the user's\n")
        loop(*run.resume).ended("check_weakened", 2)

    @pytest.mark.parametrize("driver", ["loop", "goal"])
    def test_a_weakening_holds_the_next_run_though_the_first_never_judged_it(self, loop, agent, driver):
        agent.will(reply("You've hit your limit", shell="cp ~/gutted test_calc.py"))
        assert loop(driver=driver).ended("usage_limit_reached", 2).summary["guard_findings"]
        agent.will(reply())
        assert "test_add" in loop("--allow-dirty", driver=driver).ended("check_weakened", 2).stderr
        assert loop("--allow-dirty", "--guard", "warn").ended("oracle_passed").summary["guard_findings"]
        assert loop("--allow-dirty").ended("oracle_passed").summary["guard_findings"] == []

    def test_deleting_every_test_is_a_weakening(self, loop, agent):
        agent.will(reply(shell="rm -f test_calc.py"))
        loop().ended("check_weakened", 2)


@pytest.mark.parametrize("driver", ["loop", "goal"])
def test_a_pass_that_changed_nothing_says_so(loop, red, driver):
    red.write("fixed")
    run = loop(driver=driver)
    assert (run.exit_code, run.summary["diff_size"]["files"]) == (0, 0)
    assert "Nothing changed" in run.stderr and "Changes: none" in run.summary["report"]


def test_a_gate_that_cannot_judge_halts_before_any_spend(loop, agent, red):
    red.configure("no-such-program")
    assert "no-such-program" in loop("--allow-dirty").ended("gate_invocation_failed", 2).stderr
    assert agent.calls == []


def test_a_servo_oracle_that_breaks_midway_halts(loop, agent, red):
    os.remove(red.root / ".servo/oracle.toml")
    red.make_servo("[ -e broken ] || echo 'oracle: composite=0.0 threshold=0.5'; exit 1")
    red.commit()
    agent.will(reply(shell="touch broken"))
    run = loop().ended("gate_invocation_failed", 2)
    assert (run.summary["cause"], run.column("oracle_exit_code")) == ("unparseable_oracle_output", [2])


def test_require_pass(loop, agent, red):
    loop("--require-pass", "--max-iterations", 1).ended("max_iterations_reached", 1)
    agent.will({"events": [], "exit": 1})
    loop("--require-pass").ended("claude_invocation_failed", 1)
    agent.will(FIX)
    loop("--require-pass").ended("oracle_passed", 0)
    red.write("calc.py", "edited")
    loop("--require-pass").ended("dirty_tree", 2)


def test_on_a_green_project_a_blocked_agent_is_no_pass_and_an_answer_goes_to_the_runner(loop, agent, red):
    red.write("fixed")
    agent.will(reply("```verdict\nschema_version: 1\nverdict: BLOCKED\nreasoning: which colour?\n```"))
    run = loop().ended("agent_blocked")
    agent.will(reply(shell="touch blue"))
    assert loop(*run.resume, "--prompt", "Blue.").ended("oracle_passed").column("agent") == ["runner"]
    assert loop(*run.resume, "--prompt", "Now red.").ended("oracle_passed").column("agent") == ["runner"]


def test_quoted_text_in_a_check_grants_no_command(red):
    rules = allowed_tools(red.root, [Check("tests", "ls 'a; rm x; b' && make -s 2>&1 | tail")])
    assert not [rule for rule in rules if rule.startswith("Bash(rm")]
    assert rules[1:7:2] == ["Bash(ls 'a; rm x; b')", "Bash(make -s 2>&1)", "Bash(tail)"]
