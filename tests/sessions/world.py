"""The real side of a session: a repository whose checks log the code that they saw, and a hook that can be killed."""

import itertools
import os
import pickle
import shutil
import signal
import sys

from tests.sessions.model import AUDITED, MAX_BLOCKS, NEEDS_SERVICE, TESTED, TESTS, File
from tests.support.project import Project

CASES = (1, 2, 3)
# Both checks use only the shell's builtins, and strip the space from the end of an untidy file before they judge it.
_READ = """#!/bin/sh
code=0 seen=
look() {
  IFS= read -r line <$1
  case $line in *' ') line=${line% }; echo "$line" >$1;; esac
  seen="$seen$line|" defect=${line#*defect*: \\"}; defect=${defect%%\\"*}
}
"""
_TESTS = f"""{_READ}n=0
echo 'TAP version 13'
for file in {" ".join(TESTED)}; do
  look $file; problem=
  [ -n "$defect" ] && problem="AssertionError: got $defect"
  [ $file = {NEEDS_SERVICE} -a -e "$HOME/outage" ] && problem='ConnectionRefusedError: [Errno 111] Connection refused'
  while read -r word name; do
    [ "$word" = def ] || continue
    n=$((n+1)) name=${{name%%(*}}; seen="$seen$name|"
    [ -z "$problem" ] && echo "ok $n - $name" && continue
    code=1; printf 'not ok %s - %s\\n  ---\\n  message: "%s"\\n  at: %s:1\\n  ...\\n' $n $name "$problem" $file
  done <test_$file
done
echo 1..$n; echo "$code $PWD $seen" >>"$HOME/seen"; exit $code
"""
_AUDIT = f"""{_READ}for file in {" ".join(AUDITED)}; do
  look $file
  [ -n "$defect" ] && code=1 && echo "!! $file has a $defect in it"
done
echo "audit took 0.$$ s"; echo "$code $PWD $seen" >>"$HOME/seen"; exit $code
"""
_STEPS_OF_A_HOOK = ("os.rename", "os.remove", "subprocess.Popen", "os.posix_spawn")


def cases_left(name, file):
    gone = {fault.name for fault in file.faults}
    return [case for number in CASES if (case := f"{name.removesuffix('.py')}_{number}") not in gone]


def text_of(name, file):
    if name in TESTS:
        module = name.removeprefix("test_").removesuffix(".py")
        tests = [f"\n\ndef {case}():\n    assert {module}.part({case[-1]}) == 1\n" for case in cases_left(name, file)]
        return f"import {module}\n{''.join(tests)}"
    data = f'{{"defect": "{file.faults[0].name if file.faults else ""}", "edit": {file.edit}}}'
    return f"part = {data}.get\n" if name in TESTED else f"{data}\n"


class World:
    """Sessions play in `folder`, one after another, each on a fresh copy of a template."""

    def __init__(self, folder):
        self.folder, self.live = folder, folder / "live"
        self.home, self.root, self.origin = self.live / "home", self.live / "shop", self.live / "origin"
        self.home.mkdir(parents=True)
        self.last_kill_left_a_trace = False

    def reset(self, inherited):
        template = self.folder / inherited
        if not template.exists():
            self._make(inherited)
            shutil.copytree(self.live, template)
        shutil.rmtree(self.live)
        shutil.copytree(template, self.live, copy_function=shutil.copyfile)
        return Project(self.root)

    def _make(self, inherited):
        git_config = (self.home / ".gitconfig").read_text()
        shutil.rmtree(self.live)
        for folder in (self.home, self.origin):
            folder.mkdir(parents=True)
        (self.home / ".gitconfig").write_text(git_config)
        origin = Project(self.origin)
        origin.git("init", "-q", "--template=")
        for name in TESTED + AUDITED + TESTS:
            origin.write(name, text_of(name, File()))
        origin.write(".gitignore", ".claude/worktrees/\n")
        # Outside the project, or the guard would spend a third of our time on reading them.
        tools = {"tests": _TESTS, "audit": _AUDIT}
        paths = {name: Project(self.folder).write(f"bin/{name}", text, executable=True) for name, text in tools.items()}
        checks = [{"name": name, "run": [str(path)]} for name, path in paths.items()]
        origin.configure(*checks, hook={"max_blocks": MAX_BLOCKS, "inherited": inherited})
        origin.commit()
        origin.git("repack", "-qadn")
        origin.git("clone", "-q", "--template=", ".", str(self.root))
        assert Project(self.root).check()["exit_code"] == 0

    def runs(self):
        return (self.home / "seen").read_text().splitlines()

    def records(self):
        return {path: path.stat().st_mtime_ns for path in (self.home / ".local").rglob("*.json")}

    def has_passed(self, tree):
        """Whether each check has passed on just this code, in whichever folder."""
        lines = {name: text_of(name, tree.files[name]).strip() for name in TESTED + AUDITED}
        tested = [[lines[name], *cases_left(test, tree.files[test])] for name, test in zip(TESTED, TESTS, strict=True)]
        views = (itertools.chain(*tested), [lines[name] for name in AUDITED])
        passes = [run for run in self.runs() if run.startswith("0 ")]
        endings = [" " + "|".join(view) + "|" for view in views]
        return all(any(run.endswith(ending) for run in passes) for ending in endings)

    def call_and_kill(self, call, step):
        """Calls the hook in a process that gets SIGKILL at that step. Returns the answer if it never came so far."""
        answer = self.live / "answer"
        answer.unlink(missing_ok=True)
        records = self.records()
        if child := os.fork():
            _, status = os.waitpid(child, 0)
            if os.waitstatus_to_exitcode(status) == -signal.SIGKILL:
                self.last_kill_left_a_trace = self.records() != records
                return None
            assert answer.exists(), "the hook failed"
            return pickle.loads(answer.read_bytes())
        steps = itertools.count()

        def count(event, _):
            if event in _STEPS_OF_A_HOOK and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(count)
            answer.write_bytes(pickle.dumps(call()))
        finally:
            os._exit(0)
