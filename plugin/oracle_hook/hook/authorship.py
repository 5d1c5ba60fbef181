"""Who changed each file, and whose change a new failure follows from.

Three kinds of change are not the turn's: those made before it began but after the checks last ran, those that came with
other people's commits, and those that the user or another session made meanwhile. git tells the second kind apart. For
the third, the session's transcript says which files its tools edited and when its commands ran, and a file that changed
at another time is someone else's. Where that cannot be told, the file is the turn's, but *in doubt*.
"""

import os
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path

from oracle_hook.commands import shell
from oracle_hook.commands.hazards import hazard_of
from oracle_hook.commands.resolve import CommandStep, Resolver, StepContext, program_of
from oracle_hook.config import CONFIG_FILE, SERVO_ORACLE
from oracle_hook.config.model import Check
from oracle_hook.folder import Folder
from oracle_hook.gate.history import TurnHistory, last_changed
from oracle_hook.gate.memory import Memory, inputs_among, installed_paths
from oracle_hook.gate.pin import Change, Pin
from oracle_hook.hook.observation import CLOCK_TICK, Stop
from oracle_hook.hosts import HOST_NAMES, load_host
from oracle_hook.hosts.transcripts import NEVER, Action
from oracle_hook.languages import language_of, paths
from oracle_hook.languages.base import Language
from oracle_hook.likely.nearest import Sources
from oracle_hook.linters import checker_of, linter_tools
from oracle_hook.process.deadline import OutOfTime, in_time
from oracle_hook.results import Failure
from oracle_hook.runners import runner_tools
from oracle_hook.store.records import project_dir, read_or_none, results_file
from oracle_hook.text import one_line, regex
from oracle_hook.workspace.contents import list_files
from oracle_hook.workspace.kinds import is_code
from oracle_hook.workspace.locate import folded

BEFORE = "changed before this turn"
IMPORTED = "changed by commits that this turn did not write"
MEANWHILE = "changed during this turn by the user or another session"
_ANOTHER_SESSION = "another session was at work in the same folder"
_INTERRUPTED = "the user may have edited files while the turn was interrupted"
_UNDER_A_RUN = "code also changed while checks were running"
_UNSEEN = "the start of an earlier turn was not seen"
_NOT_BY_ITS_TOOLS = "some files also changed while none of the agent's tools was running"
_IN_BACKGROUND = "some files changed while only a background command of the agent's was running"
_WHILE_CHECKING = "code changed while the agent was only running checks"
_FROM_A_STASH = "some changes came from a stash that is older than this turn"
_REWRITTEN = "git rewrote some files in a pull or rebase, which hides who had edited them"
_FORGOTTEN_SECONDS = 2 * 3600  # a turn that has been open for longer is taken to be dead
_ONLY_READS = regex(
    r"(?:cat|head|tail|less|ls|tree|grep|rg|wc|pwd|cd|echo|printf|sleep|which|stat|file|diff|cut|date|true|test|\[\[?)"
    r"(?: .*)?|git (?:status|diff|log|show|blame|grep|ls-files|rev-parse)(?: .*)?|sed -n (?!.*-i).*"
    r"|find (?!.*-(?:exec|delete|ok|fprint)).*",
    re.DOTALL,
)
_REBASES = regex(r"\bgit (?:pull|rebase)\b(?! [^;&|]*--(?:no-rebase|ff-only))")
_CATCHES_UP = regex(
    r"git (?:fetch|pull|rebase)(?: (?:-q|--(?:no-)?(?:quiet|rebase|autostash|edit|ff|ff-only)|[^- ]\S*))*"
)
_HARMLESS_REDIRECTION = regex(r"\d?>\s*(?:&\d|/dev/null)")
_STASH = regex(r"\bgit (?:-C \S+ )?stash\b(?! +(?:list|show|drop|clear)\b)(?P<restores> +(?:pop|apply|branch)\b)?")


@dataclass
class Authorship:
    change: Change  # the turn's own part of it
    others: dict[str, str] = field(default_factory=dict)  # path -> BEFORE, IMPORTED or MEANWHILE
    doubts: dict[str, str] = field(default_factory=dict)  # one of the turn's paths -> why it may not be the turn's

    @property
    def certainly_own(self) -> list[str]:
        return [path for path in self.change.paths or () if path not in self.doubts]

    @property
    def imported_or_foreign(self) -> set[str]:
        """The changed files in which the turn had no part."""
        return self.others.keys() - (self.change.paths or {}).keys()

    @property
    def doubt_about_checks(self) -> str | None:
        """Why an edit of a test or a setting may not be the turn's."""
        doubts = (why for path, why in self.doubts.items() if not (language_of(path) and paths.is_source(path)))
        return next(doubts, None)


def find_authorship(stop: Stop, known_as_own: Collection[str], known_until: float) -> Authorship:
    """`known_as_own` is from the turn's last stop, whose checks may have touched those files until `known_until`."""
    whole, pin, since = stop.change, stop.change.pin, stop.turn.started
    if not whole.paths or not pin.snapshot or not whole.now or not since:
        return Authorship(whole)
    others = [each.root for each in stop.workspace.worktrees if each.root not in stop.observation.roots]
    siblings = [root for root in stop.observation.roots if root != pin.root]
    history = TurnHistory(pin.root, pin.snapshot, whole.now, since, pin.copies, siblings, others)
    own = history.without_imports(whole.paths)
    authorship = Authorship(Change(pin, whole.now, own, whole.set_up))
    authorship.others = {path: IMPORTED for path, old in whole.paths.items() if own.get(path) != old}
    settled = {path for path in known_as_own if last_changed(pin.root, path) <= known_until}
    _leave_out_edits_of_others(stop, authorship, [path for path in own if path not in settled], known_as_own)
    for name in (CONFIG_FILE, SERVO_ORACLE):
        if name in whole.paths and name not in own:  # the turn is judged by the config that it was handed
            authorship.change.pin = Pin(pin.root, pin.config_root, pin.snapshot, whole.set_up, pin.copies)
    return authorship


def _leave_out_edits_of_others(
    stop: Stop, authorship: Authorship, undecided: list[str], once_own: Collection[str]
) -> None:
    root, own = stop.workspace.root, authorship.change.paths or {}
    if not undecided:
        return
    rivals = _rival_actions(stop)
    if stop.observation.actions is None:
        if rivals or stop.turn.was_interrupted:
            authorship.doubts = dict.fromkeys(undecided, _ANOTHER_SESSION if rivals else _INTERRUPTED)
        return
    actions = stop.observation.actions
    is_here = partial(stop.observation.may_be_about, root)
    ours = _Activity([*actions, Action(0, root)] if stop.call.event.has_background_command else actions, is_here)
    attended = _Activity(action for action in actions if _was_waited_for(action, stop.turn.started))
    unstashing = _Activity(_restoring_older_stashes(actions))
    theirs = [_Activity(actions, is_here) for actions in rivals if actions is not None]
    last_run = Memory.read(results_file(root))
    for path in undecided:
        full, when = os.path.join(root, path), last_changed(root, path)
        if not ours.was_running(when):  # another session's checks may have formatted it since
            when = last_run.last_edited(root, path)
        is_named, was_running = ours.apart_from_checks.names(path), ours.was_running(when)
        if ours.has_edited(full) or path in once_own or (is_named and was_running):
            if any(each.has_edited(full) or each.apart_from_checks.names(path) for each in theirs):
                authorship.doubts[path] = _ANOTHER_SESSION
            elif not was_running:
                authorship.doubts[path] = _NOT_BY_ITS_TOOLS
            continue
        # A removal's time is known only as its folder's, which later work there moves on.
        may_have_removed = not os.path.lexists(full) and ours.had_run_a_command(when)
        has_their_edit = any(each.has_edited(full) for each in theirs)
        were_running = any(each.was_running(when) for each in theirs)
        is_theirs = has_their_edit and (were_running or not was_running)  # else a script of ours wrote it after them
        # A rebase writes everybody's edits anew. Where both sides changed the file, it may have left a conflict.
        was_rewritten = not is_named and any(
            each.pulls.was_running(when) for each in ([ours] if was_running else theirs)
        )
        if was_rewritten:
            may_be_ours = ours.may_have_written(path, when) or (was_running and path in authorship.others)
        else:
            may_be_ours = was_running or may_have_removed
        if not is_named and (is_theirs or not may_be_ours):
            del own[path]
            authorship.others.setdefault(path, MEANWHILE)
        elif was_rewritten:
            authorship.doubts[path] = _REWRITTEN
        elif not was_running and not (is_named and may_have_removed):
            authorship.doubts[path] = _NOT_BY_ITS_TOOLS
        elif not is_named and (len(theirs) < len(rivals) or were_running or has_their_edit):
            authorship.doubts[path] = _ANOTHER_SESSION
        elif not (is_named or attended.was_running(when)):
            authorship.doubts[path] = _IN_BACKGROUND
        elif not is_named and unstashing.was_running(when):
            authorship.doubts[path] = _FROM_A_STASH
        elif is_code(path) and not (is_named or may_have_removed or ours.apart_from_checks.was_running(when)):
            authorship.doubts[path] = _WHILE_CHECKING


def _restoring_older_stashes(actions: list[Action]) -> Iterator[Action]:
    """What such a stash holds may be the user's work, or the agent's from an earlier turn."""
    own_stashes = 0
    for action in sorted(actions, key=lambda action: action.started):
        for stash in _STASH.finditer(action.command or ""):
            if not stash["restores"]:
                own_stashes += 1
            elif not own_stashes:
                yield action
            elif "apply" not in stash["restores"]:
                own_stashes -= 1


def _was_waited_for(action: Action, since: float) -> bool:
    return since <= action.started and action.ended < NEVER and not action.is_unattended


def _rival_actions(stop: Stop) -> list[list[Action] | None]:
    """For each other session that has had a turn in this workspace since ours began, what it did, if that is known."""
    # Where we are not, another session may have gone since its prompt, just as ours may have.
    workspaces = [stop.workspace] if stop.is_current else stop.workspace.worktrees
    folders = [folder for each in workspaces for folder in Path(project_dir(each.root), "sessions").glob("*")]
    since, rivals = stop.turn.started, []
    for folder in folders:
        path = str(folder / "turn.json")
        record = read_or_none(path)
        if record is None or folder.name == os.path.basename(stop.turn.folder):
            continue
        age = since - os.path.getmtime(path)
        if age <= 0 or (record.get("is_open") and age < _FORGOTTEN_SECONDS):
            host, transcript = record.get("host"), record.get("transcript")
            rivals.append(load_host(host).read_actions(str(transcript), since) if host in HOST_NAMES else None)
    return rivals


class _Activity:
    """What one session's tools may have written."""

    def __init__(self, actions: Iterable[Action], is_here: Callable[[Action], bool] = bool) -> None:
        self._is_here = is_here
        self._actions = [action for action in actions if not (action.command and only_reads(action.command))]
        self._edited = {folded(_real(action.cwd, path)) for action in self._actions for path in action.files}

    @cached_property
    def apart_from_checks(self) -> "_Activity":
        """Tests and linters name files that they only read, and run for long enough that a person may save one."""
        return _Activity((action for action in self._actions if not _only_checks(action)), self._is_here)

    @cached_property
    def pulls(self) -> "_Activity":
        return _Activity(action for action in self._actions if _REBASES.search(action.command or ""))

    @cached_property
    def _other_commands(self) -> "_Activity":
        commands = (action for action in self._actions if action.command != "")
        return _Activity(action for action in commands if not _only_catches_up(action.command or ""))

    def has_edited(self, full_path: str) -> bool:
        return folded(full_path) in self._edited

    def may_have_written(self, path: str, when: float) -> bool:
        """Before a pull, here or in another worktree."""
        ending = folded(f"/{path}")
        return self._other_commands.had_run_a_command(when) or any(each.endswith(ending) for each in self._edited)

    def names(self, path: str) -> bool:
        return folded(os.path.basename(path)) in self._words

    def was_running(self, when: float) -> bool:
        return any(start - CLOCK_TICK <= when <= end + CLOCK_TICK for start, end in self._spans)

    def had_run_a_command(self, when: float) -> bool:
        return any(action.command != "" and action.started - CLOCK_TICK <= when for action in self._actions)

    @cached_property
    def _words(self) -> set[str]:
        commands = (action.command for action in self._actions if action.command and self._is_here(action))
        return {folded(word) for command in commands for word in re.findall(r"[\w.@+-]+", command)}

    @cached_property
    def _spans(self) -> list[tuple[float, float]]:
        spans = []
        for action in self._actions:
            goes_on = any(command.then == "&" for command in shell.parse(action.command or ""))
            spans.append((action.started, NEVER if goes_on else action.ended))
        return spans


def only_reads(command: str) -> bool:
    return not _hides_a_write(command) and _all_read(step.words for step in shell.parse(command))


def _only_catches_up(command: str) -> bool:
    steps = [step.words for step in shell.parse(command)]
    others = [words for words in steps if not _CATCHES_UP.fullmatch(" ".join(words))]
    return len(others) < len(steps) and not _hides_a_write(command) and _all_read(others)


def _all_read(steps: Iterable[Sequence[str]]) -> bool:
    return all(_ONLY_READS.fullmatch(" ".join(words)) for words in steps)


def _hides_a_write(command: str) -> bool:
    return bool(re.search(r"[>`]|\"[^\"]*\$\(", _HARMLESS_REDIRECTION.sub("", command)))


def _only_checks(action: Action) -> bool:
    if not action.command or _hides_a_write(action.command):
        return False
    resolver = Resolver(Folder(Path(action.cwd)))
    resolver.follow(action.command, StepContext())
    if resolver.is_cut_short or any(map(hazard_of, resolver.texts)):
        return False
    others = [step for step in resolver.steps if not _starts_a_checker(step)]
    return len(others) < len(resolver.steps) and _all_read(step.words for step in others)


def ends_with_its_only_check(action: Action) -> bool:
    """Then whatever the command edited, it edited before it ran the tests."""
    steps = [step.words for step in shell.parse(action.command or "") if not _all_read([step.words])]
    checks = [_only_checks(Action(action.started, action.cwd, shlex.join(words))) for words in steps]
    return len(checks) <= 1 or (checks[-1] and not any(checks[:-1]))


def _starts_a_checker(step: CommandStep) -> bool:
    if (checker := checker_of(step.words)) and checker.may_write:
        return False
    names = [name.split() for tool in (*runner_tools(), *linter_tools()) for name in (tool.name, *tool.aliases)]
    for index in takewhile(step.only_launches, range(len(step.words))):
        words = [program_of(step.words[index]), *step.words[index + 1 :]]
        if any(words[: len(name)] == name for name in names):
            return True
    return False


def _real(cwd: str, path: str) -> str:
    return os.path.realpath(os.path.join(cwd, path).replace("\0", ""))


@dataclass(frozen=True)
class Cause:
    """Why a new failure is not the turn's, or may not be."""

    text: str
    is_certain: bool
    remedy: str = ""  # where the cause lies in the environment


class Blame:
    """Traces a new failure to one side's changes, through the files that it names and what they import."""

    def __init__(self, authorship: Authorship, changed_before: Collection[str], is_owed: bool) -> None:
        self._change = authorship.change
        self._own = set(authorship.change.paths or ())
        installed = installed_paths()
        changed_before = [path for path in changed_before if not path.startswith(installed)]
        self._others = dict.fromkeys(changed_before, BEFORE) | authorship.others
        self._doubts = dict(authorship.doubts)
        if is_owed:  # what lies before the pin may be the agent's own, unchecked work
            self._own.update(changed_before)
            self._doubts |= dict.fromkeys(changed_before, _UNSEEN)
        self._sides: dict[str, tuple[_Reach, _Reach]] = {}
        self._causes: dict[tuple[str | None, ...], Cause | None] = {}
        self._single: dict[tuple[str, str], _Reach] = {}

    def doubt(self, changed_under_a_run: Iterable[str]) -> None:
        """A person may have saved these, or a check may have generated them from the turn's own work."""
        if code := set(filter(is_code, changed_under_a_run)) - self._own - self._others.keys():
            self._own |= code
            self._doubts |= dict.fromkeys(code, _UNDER_A_RUN)
            self._sides, self._causes = {}, {}

    def cause_of(self, check: Check, failure: Failure) -> Cause | None:
        """None when it is the turn's."""
        if self._change.paths is None or not (self._others or self._doubts):
            return None
        key = (check.name, failure.file, *failure.trace)
        if key not in self._causes:
            self._causes[key] = self._cause(failure, *self._sides_of(check))
        return self._causes[key]

    def _cause(self, failure: Failure, own: "_Reach", others: "_Reach") -> Cause | None:
        ours, theirs = own.suspects(failure), others.suspects(failure)
        if not theirs and not ours:  # the imports that we can see explain nothing, so any change may be the cause
            ours, theirs = own.changed, others.changed
        if not theirs and not ours:
            ours, theirs = sorted(self._own), sorted(self._others)
        if doubt := next((self._doubts[path] for path in ours if path in self._doubts), None):
            return Cause(doubt, is_certain=False)
        if not theirs:
            return None
        theirs = sorted(theirs, key=lambda path: path not in (failure.file, *failure.trace))
        why = self._others[theirs[0]]
        names = [path for path in theirs if self._others[path] == why]
        more = f" and {len(names) - 2:,} more" if len(names) > 2 else ""
        return Cause(f"{one_line(', '.join(names[:2]), 160)}{more} {why}", is_certain=not ours)

    def turn_reaches(self, check: Check, failure: Failure) -> bool:
        """Whether any change of the turn may have caused it."""
        return self._change.paths is None or bool(self._sides_of(check)[0].suspects(failure))

    def _sides_of(self, check: Check) -> "tuple[_Reach, _Reach]":
        if check.name not in self._sides:
            self._sides[check.name] = self._reach(check, self._own), self._reach(check, self._others)
        return self._sides[check.name]

    def reaches(self, check: Check, path: str, failure: Failure) -> bool:
        """Whether the change of this one file may have caused it."""
        return bool(self._single.setdefault((check.name, path), self._reach(check, [path])).suspects(failure))

    def _reach(self, check: Check, changed: Iterable[str]) -> "_Reach":
        inputs = [path for path in inputs_among(check, changed) if paths.is_source(path) or paths.is_test_code(path)]
        return _Reach(self._change, sorted(inputs))


class _Reach:
    """Which files one side's changes can affect."""

    def __init__(self, change: Change, changed: list[str]) -> None:
        self._change, self.changed = change, changed
        self._by_language: dict[Language, tuple[list[str], Collection[str]]] = {}

    def suspects(self, failure: Failure) -> list[str]:
        """The changed files that may have caused it. Only code in its own language can be ruled out, by imports."""
        files = [path for path in (failure.file, *failure.trace) if path]
        language = language_of(failure.file or "")
        if language is None:
            return self.changed
        if language not in self._by_language:
            self._by_language[language] = self._follow_imports(language)
        others, importers = self._by_language[language]
        return self.changed if any(path in importers for path in files) else others

    def _follow_imports(self, language: Language) -> tuple[list[str], Collection[str]]:
        """The changed files that are not its code, and the files that import one that is."""
        code = {path for path in self.changed if language_of(path) is language and not _serves_all(path)}
        others = [path for path in self.changed if path not in code]
        if not code:
            return others, ()
        root = self._change.pin.root
        files = list_files(root, self._change.now)
        try:
            return others, in_time(lambda: Sources(root, language, files, code).all_reaching(code), share=0.4)
        except OutOfTime:
            return others, files  # none can be ruled out


def _serves_all(path: str) -> bool:
    """A runner loads it without an import."""
    language = language_of(path)
    return language is not None and os.path.basename(path) in language.test_support_files
