"""Makes up one session from a seed, plays it against the real hook, and has the model judge every stop."""

import os
import random
import shlex
import subprocess
import traceback
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

from tests.sessions.model import AUDITED, COLLEAGUE, TESTED, TESTS, USER, Model, Session
from tests.sessions.world import World, cases_left, text_of
from tests.support.agent import Agent, let_time_pass
from tests.support.environment import scratch_environment

FEATURES = ("worktrees", "pulls", "formatter", "kills", "company", "user", "plan", "old", "removals", "service")
DEFECTS = [f"{size}-{kind}" for size in ("big", "odd", "sly", "wee") for kind in ("ant", "bee", "fly", "moth", "wasp")]
DAMAGE = (None, b"", b'{"schema_version": 1, "blo', b"[]", b'{"schema_version": 1}', b"\xff\0")
PULLS = ("git pull -q --no-rebase --no-edit origin main", "git pull -q --rebase --autostash origin main")


@dataclass
class Outcome:
    seed: int
    tally: Counter
    violations: list
    script: list

    def __str__(self):
        problems = [f"VIOLATION {kind}: {detail}" for kind, detail in self.violations]
        return "\n".join([f"python -m tests.sessions --replay {self.seed}", *self.script, *problems])


@contextmanager
def scratch_world(folder):
    world = World(folder.resolve())
    with patch.dict(os.environ, scratch_environment(world.home), clear=True):
        yield world


def play(world, seed):
    game = Game(world, seed)
    try:
        game.play()
    except Exception:  # an exit code other than 0, a reply outside the schema, or a fault of this harness
        game.outcome.violations.append(("crash", traceback.format_exc()))
    game.outcome.tally.update(f"violation: {kind}" for kind, _ in game.outcome.violations)
    return game.outcome


class Game:
    def __init__(self, world, seed):
        self.world, self.random = world, random.Random(seed)
        self.outcome = Outcome(seed, Counter(sessions=1), [], [])
        # A few features at a time meet each other more often than all of them would.
        self.features = self.random.sample(FEATURES, self.random.randint(2, 5)) + ["damage"] * self.chance(0.06)
        self.model = Model(self.random.choice(["once", "once", "ignore", "ignore", "block"]))
        self.project, self.main = world.reset(self.model.inherited), self.model.trees[0]
        self.folders, self.defects, self.last_actor = {self.main: world.root}, iter(DEFECTS), None
        names = ["one", "two"] if "company" in self.features else ["one"]
        self.sessions = [Session(name, self.chance(0.65), self.main) for name in names]
        self.agents = {session: Agent(self.project, session.name, session.has_transcript) for session in self.sessions}
        self.known_trees = {session: [self.main] for session in self.sessions}

    def chance(self, probability, feature=None):
        return self.random.random() < probability and (feature is None or feature in self.features)

    def say(self, line):
        self.outcome.script.append(f"  {line}")

    def play(self):
        self.say(f"inherited = {self.model.inherited}")
        for session in self.sessions:
            self.say(f"{session.name} has {'a' if session.has_transcript else 'no'} transcript")
        if "old" in self.features:
            self.user_edits("break")
            if self.chance(0.7):
                self.say("the user runs `check`")
                self.project.tool("check")
                self.model.checks_saw(self.main)
        while self.outcome.tally["stops"] < 2 and not self.outcome.violations:
            self.step(self.random.choice(self.sessions))
        for session in self.sessions:
            while session.turn and not self.outcome.violations:
                self.stop(session)

    def step(self, session):
        if self.chance(0.2, "user"):
            self.user_edits()
        if self.chance(0.15, "service"):
            self.switch_service()
        if self.chance(0.3, "damage"):
            self.damage_state()
        if not session.turn:
            self.prompt(session)
        elif self.chance(0.12, "kills"):
            self.say(f"the user interrupts {session.name}")
            self.resume(session)
        elif session.turn.in_plan_mode or self.chance(0.5 if session.turn.changed else 0.1):
            self.stop(session)
        elif self.chance(0.4, "worktrees"):
            self.use_a_worktree(session)
        elif self.chance(0.35, "pulls"):
            self.pull(session)
        else:
            tree = session.tree if self.chance(0.7) else self.random.choice(self.known_trees[session])
            self.agent_edits(session, tree)

    def acts(self, actor):
        if self.last_actor not in (None, actor):
            let_time_pass()
        self.last_actor = actor

    def prompt(self, session):
        in_plan_mode, agent = self.chance(0.3, "plan"), self.agents[session]
        mode = "plan" if in_plan_mode else "acceptEdits"
        with self.perhaps_killed(agent, self.chance(0.25, "kills"), steps=4):
            was_killed = agent.prompt(permission_mode=mode) is None
        self.last_actor = session
        left_a_trace = not was_killed or self.world.last_kill_left_a_trace
        undecided = self.model.prompt(session, was_killed, left_a_trace, in_plan_mode)
        self.outcome.tally.update(f"undecided: {case}" for case in undecided)
        self.say(f"{session.name} gets a prompt{' in plan mode' * in_plan_mode}{'; the hook is killed' * was_killed}")

    def resume(self, session):
        if self.chance(0.5, "user"):
            self.user_edits()
        self.prompt(session)

    @contextmanager
    def perhaps_killed(self, agent, is_killed, steps):
        step, send = self.random.randrange(steps), agent.send
        if is_killed:
            agent.send = lambda *given: self.world.call_and_kill(lambda: send(*given), step)
        yield
        agent.send = send

    def stop(self, session):
        turn, agent, concedes = session.turn, self.agents[session], self.chance(0.1)
        fields = {"last_assistant_message": "CANNOT PASS: no idea" if concedes else "Done."}
        fields["permission_mode"] = "plan" if turn.in_plan_mode else "acceptEdits"
        self.acts(session)
        earlier_runs = len(self.world.runs())
        with self.perhaps_killed(agent, self.chance(0.2, "kills"), steps=16):
            answer = agent.stop(turn.blocks > 0, **fields)
        if answer is None:
            self.say(f"{session.name} stops; the hook is killed")
            self.outcome.tally["killed stops"] += 1
            turn.was_seen |= self.world.last_kill_left_a_trace
            let_time_pass()
            self.resume(session)
            return
        self.assert_model_matches_disk()
        verdict = self.model.stop(session, answer, concedes, self.world.has_passed)
        for tree, folder in self.folders.items():
            if sum(run[2:].startswith(f"{folder} ") for run in self.world.runs()[earlier_runs:]) >= 2:
                self.model.checks_saw(tree)
        if not (session.has_transcript or session.was_ever_seen):
            self.set_aside_known_gap(verdict)
        self.record(f"{session.name} {'concedes' if concedes else 'stops'}", answer, verdict)
        if answer.block and not verdict.violations and not turn.in_plan_mode:
            self.react(session)

    def set_aside_known_gap(self, verdict):
        """With no prompt on record and no transcript, the hook takes all that it finds where it is for the turn's."""
        gaps = [each for each in verdict.violations if each[0] != "endless chain"]
        verdict.violations = [each for each in verdict.violations if each not in gaps]
        self.outcome.tally.update(f"known gap, with no prompt on record and no transcript: {kind}" for kind, _ in gaps)

    def record(self, event, answer, verdict):
        kind = "silence"
        if answer.block or answer.notice:
            kind = "block" if answer.block else "notice"
        self.say(f"{event}: {kind.upper()}")
        for line in (answer.block or answer.notice or "").replace(f"{self.world.live}/", "").splitlines():
            self.say(f"    | {line}")
        self.outcome.tally.update(["stops", f"{kind}s", *(f"undecided: {case}" for case in verdict.undecided)])
        self.outcome.violations += verdict.violations

    def react(self, session):
        """After a block the agent mends its defects, does something else, or does nothing."""
        if self.chance(0.5):
            for tree in self.known_trees[session]:
                for fault in tree.faults():
                    if fault.author is session.turn and not fault.is_removal:
                        self.agent_edits(session, tree, "fix", fault.file)
        elif self.chance(0.6):
            self.agent_edits(session, session.tree)

    def assert_model_matches_disk(self):
        for tree, folder in self.folders.items():
            for name, file in tree.files.items():
                assert (folder / name).read_text().strip() == text_of(name, file).strip(), f"{tree.name}/{name}"

    def choose_edit(self, files, names, kind=None):
        """Returns the kind of edit, the file, and the name of the fault that it may add."""
        tests = [name for name in TESTS if name in names and len(cases_left(name, files[name])) > 1]
        if not kind and tests and self.chance(0.3, "removals"):
            name = self.random.choice(tests)
            return "remove", name, cases_left(name, files[name])[-1]
        name = self.random.choice([name for name in TESTED + AUDITED if name in names])
        kind = kind or self.random.choice(["break", "touch", "fix" if files[name].faults else "touch"])
        return kind, name, next(self.defects, f"bug-{'z' * self.model.time}") if kind == "break" else ""

    def edit(self, tree, author, kind, name=None):
        """Changes the model. Returns the file's path and text, and a description."""
        kind, name, fault = self.choose_edit(tree.files, [name] if name else tree.files, kind)
        self.model.edit(tree, name, kind, author, fault)
        text, is_untidy = text_of(name, tree.files[name]), name not in TESTS and self.chance(0.7, "formatter")
        description = f"{kind} {tree.name}/{name} {fault}".strip() + ", untidily" * is_untidy
        return self.folders[tree] / name, text.replace("\n", " \n") if is_untidy else text, description

    def user_edits(self, kind=None):
        self.acts(USER)
        tree = self.main if self.chance(0.7) else self.random.choice(self.model.trees)
        path, text, description = self.edit(tree, USER, kind)
        path.write_text(text)
        self.say(f"the user: {description}")
        if self.chance(0.3):
            self.git(tree, "git commit -qam mine")
            self.model.commit(tree)
            self.say("the user commits")

    def agent_edits(self, session, tree, kind=None, name=None, agent=None):
        self.acts(session)
        agent = agent or self.agents[session]
        path, text, description = self.edit(tree, session.turn, kind, name)
        means = self.random.choice(["Write", "Write", "a command", "a script"])
        if means != "a script":
            session.turn.named.add((tree, path.name))
        if means == "Write":
            agent.write(path, text)
        else:
            command = f"printf %s {shlex.quote(text)} > {os.path.relpath(path, agent.cwd)}"
            with agent.tool("Bash", command=command if means == "a command" else "python /opt/codemod.py"):
                path.write_text(text)
        self.say(f"{session.name}: {description}, with {means}")
        if self.chance(0.2):
            self.agent_runs(session, tree, "git commit -qam work", agent)
            self.model.commit(tree)

    def git(self, tree, command):
        subprocess.run(command.split(), cwd=self.folders[tree], check=True, capture_output=True)

    def agent_runs(self, session, tree, command, agent=None):
        self.acts(session)
        agent = agent or self.agents[session]
        move = f"cd {os.path.relpath(self.folders[tree], agent.cwd)} && " * (self.folders[tree] != agent.cwd)
        with agent.tool("Bash", command=move + command):
            self.git(tree, command)
        self.say(f"{session.name} runs `{command}` in {tree.name}")

    def pull(self, session):
        """A colleague changes a file that nobody here has edited, so that the pull has no conflict."""
        tree, model = session.tree, self.model
        untouched = [name for name in tree.files if name not in tree.edited]
        if tree.edited & model.incoming(tree).keys() or not set(untouched) - set(TESTS):
            return
        kind, name, fault = self.choose_edit(model.origin, untouched)
        model.origin[name] = model.revised(model.origin[name], name, kind, COLLEAGUE, fault)
        (self.world.origin / name).write_text(text_of(name, model.origin[name]))
        subprocess.run(["git", "commit", "-qam", "theirs"], cwd=self.world.origin, check=True)
        self.say(f"a colleague pushes: {kind} {name} {fault}")
        self.agent_runs(session, tree, self.random.choice(PULLS))
        model.pull(tree, session.turn)

    def use_a_worktree(self, session):
        self.acts(session)
        agent, name = self.agents[session], f"w{len(self.folders)}"
        how = self.random.choice(["make", "enter", "subagent"])
        if session.tree is not self.main or len(self.folders) > 2:
            session.tree = self.random.choice(self.known_trees[session])
            with agent.tool("Bash", command=f"cd {self.folders[session.tree]}"):
                agent.cwd = self.folders[session.tree]
            self.say(f"{session.name} moves to {session.tree.name}")
            return
        tree = self.model.add_worktree(name, self.main)
        place = f"../{name}" if how == "make" else f".claude/worktrees/{name}"
        self.folders[tree] = (self.world.root / place).resolve()
        self.known_trees[session].append(tree)
        command = f"git worktree add -q {place}"
        if how == "make":
            self.agent_runs(session, self.main, command)
            self.agent_edits(session, tree)
        elif how == "enter":
            self.say(f"{session.name} enters the new worktree {name}")
            with agent.tool("EnterWorktree"):
                self.git(self.main, command)
                session.tree, agent.cwd = tree, self.folders[tree]
        else:
            self.say(f"{session.name} starts a subagent in the new worktree {name}")
            with agent.subagent(self.folders[tree]) as helper:
                self.git(self.main, command)
                self.agent_edits(session, tree, agent=helper)

    def switch_service(self):
        self.model.switch_service()
        flag = self.world.home / "outage"
        flag.touch() if self.model.outage else flag.unlink()
        self.say(f"the service goes {'down' if self.model.outage else 'up'}")

    def damage_state(self):
        files = sorted(path for path in (self.world.home / ".local").rglob("*") if path.is_file())
        place, damage = self.random.random(), self.random.choice(DAMAGE)
        if files:
            path = files[int(place * len(files))]
            path.unlink() if damage is None else path.write_bytes(damage)
            self.model.state_is_damaged = True
            self.say(f"the hook's {path.name} becomes {damage}")
