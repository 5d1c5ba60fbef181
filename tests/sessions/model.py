"""Who broke what, and which answers the two rules allow at a stop. It knows nothing of how the hook decides.

Rule 1: after a turn that changed something, silence means that the checks ran on that very code and passed.
Rule 2: a block means that this turn did it, apart from the nudge of `inherited`. Where that cannot be told, the hook
blocks once and says what is uncertain.

A *fault* is a defect or a removed test. It keeps its author through commits, pulls, worktrees and harmless edits.
A turn lasts until a stop lets it end, so a turn that was interrupted or killed goes on with the next prompt.
"""

from dataclasses import dataclass, field, replace

MAX_BLOCKS = 2
TESTED = ("cart.py", "tax.py", "store.py")
AUDITED = ("app.json", "page.html")  # by a tool whose output has no ids
TESTS = tuple(f"test_{name}" for name in TESTED)
NEEDS_SERVICE = "store.py"
USER, COLLEAGUE, ENVIRONMENT = "the user", "a colleague", "the environment"


@dataclass(eq=False)
class Fault:
    name: str
    file: str
    author: object  # a Turn, or one of the three above
    time: int
    is_removal: bool = False
    first_seen: int | None = None  # when a run of the checks first got to an answer with it


@dataclass(frozen=True)
class File:
    edit: int = 0
    faults: tuple = ()


@dataclass(eq=False)
class Tree:
    name: str
    files: dict
    committed: dict
    upstream: dict
    edited: set = field(default_factory=set)

    def faults(self):
        return [fault for file in self.files.values() for fault in file.faults]


@dataclass(eq=False)
class Session:
    name: str
    has_transcript: bool
    tree: Tree
    turn: "Turn | None" = None
    last_stop: int = 0
    was_nudged: bool = False
    was_ever_seen: bool = False  # by a prompt hook


@dataclass(eq=False)
class Turn:
    session: Session
    start: int
    known_start: int  # earlier than `start` if the prompt hook was killed
    last_prompt: int = 0  # that the hook got
    end: int | None = None
    in_plan_mode: bool = False
    was_seen: bool = False  # one of its hooks lived to write something down
    has_gap: bool = False  # it was interrupted, or one of its hooks was killed
    blocks: int = 0
    wrote: dict = field(default_factory=dict)  # (tree, file) -> when it last did
    named: set = field(default_factory=set)  # those of them that a tool's input spells out
    changed: set = field(default_factory=set)  # trees
    heard: set = field(default_factory=set)  # the faults that a block has named
    asked: set = field(default_factory=set)  # those of them since the last prompt


@dataclass
class Verdict:
    violations: list = field(default_factory=list)
    undecided: list = field(default_factory=list)


def _is_named(fault, hint):
    return fault.name in hint or (fault.is_removal and " more: removed" in hint)


class Model:
    def __init__(self, inherited):
        files = dict.fromkeys(TESTED + AUDITED + TESTS, File())
        self.inherited, self.time, self.origin = inherited, 0, dict(files)
        self.trees = [Tree("main", dict(files), dict(files), dict(files))]
        self.turns, self.edits, self.outage, self.state_is_damaged = [], [], None, False

    def tick(self):
        self.time += 1
        return self.time

    def prompt(self, session, was_killed, left_a_trace, in_plan_mode):
        """Returns what this leaves undecided."""
        undecided = []
        if session.turn and not session.turn.was_seen and left_a_trace:
            undecided.append("a turn of which no hook lived to record anything")
            session.turn.end, session.turn = self.tick(), None
        now = self.tick()
        if session.turn:
            session.turn.has_gap = True
        else:
            session.turn = Turn(session, now, session.last_stop if was_killed else now, has_gap=was_killed)
            self.turns.append(session.turn)
        if not was_killed:
            session.turn.last_prompt = now
        session.turn.blocks, session.turn.in_plan_mode = 0, in_plan_mode
        session.turn.asked = set()
        session.turn.was_seen |= left_a_trace
        session.was_ever_seen |= left_a_trace and not session.turn.has_gap
        return undecided

    def revised(self, file, name, kind, author, fault_name):
        """The file after a `break`, `fix`, `touch` or `remove`."""
        now = self.tick()
        fault = Fault(fault_name, name, author, now, is_removal=kind == "remove")
        faults = {"break": (fault,), "fix": (), "touch": file.faults, "remove": (*file.faults, fault)}[kind]
        return replace(file, edit=now, faults=faults)

    def edit(self, tree, name, kind, author, fault_name):
        tree.files[name] = self.revised(tree.files[name], name, kind, author, fault_name)
        tree.edited.add(name)
        self.edits.append((tree, name, self.time))
        if isinstance(author, Turn):
            author.wrote[tree, name] = self.time
            author.changed.add(tree)

    def commit(self, tree):
        tree.committed = dict(tree.files)

    def add_worktree(self, name, source):
        tree = Tree(name, dict(source.committed), dict(source.committed), dict(source.upstream), set(source.edited))
        self.trees.append(tree)
        return tree

    def incoming(self, tree):
        return {name: file for name, file in self.origin.items() if file != tree.upstream[name]}

    def pull(self, tree, puller):
        incoming = self.incoming(tree)
        for files in (tree.files, tree.committed, tree.upstream):
            files.update(incoming)
        if isinstance(puller, Turn):
            puller.changed.add(tree)

    def switch_service(self):
        self.outage = None if self.outage else Fault("ConnectionRefusedError", NEEDS_SERVICE, ENVIRONMENT, self.tick())

    def showing(self, tree):
        """An outage hides the defects of the code that needs the service."""
        if not self.outage:
            return tree.faults()
        return [self.outage, *(fault for fault in tree.faults() if fault.file != NEEDS_SERVICE)]

    def checks_saw(self, tree):
        for fault in self.showing(tree):
            if fault.first_seen is None:
                fault.first_seen = self.tick()

    def stop(self, session, answer, concedes, has_passed):
        """Judges the hook's answer. `has_passed(tree)` says whether the checks ever passed on the tree's code."""
        turn, verdict = session.turn, Verdict()
        faults = [(tree, fault) for tree in self.trees for fault in self.showing(tree)]
        turn.was_seen = True
        if answer.block:
            self._judge_block(turn, faults, answer.block, verdict)
            turn.blocks += 1
            turn.asked.update(fault for _, fault in faults if _is_named(fault, answer.block))
            turn.heard |= turn.asked
            if turn.blocks > MAX_BLOCKS:
                verdict.violations.append(("endless chain", f"block {turn.blocks} of at most {MAX_BLOCKS}"))
            return verdict
        if not answer.notice:
            for tree in self.trees:
                if tree in turn.changed and not has_passed(tree):
                    verdict.violations.append(("silent but unchecked", f"the checks never passed on {tree.name}"))
        self._judge_release(turn, faults, concedes, verdict)
        turn.end = session.last_stop = self.tick()
        session.turn = None
        return verdict

    def _judge_release(self, turn, faults, concedes, verdict):
        """A fault of the turn's own must have been blocked once."""
        owed = [(tree, fault) for tree, fault in faults if fault.author is turn and (tree, fault.file) in turn.wrote]
        owed = [(tree, fault) for tree, fault in owed if fault not in turn.heard]
        if not owed or turn.blocks >= MAX_BLOCKS or (concedes and turn.blocks):
            return
        if self.state_is_damaged:
            verdict.undecided.append("the hook's state was damaged")
        elif turn.in_plan_mode:
            verdict.undecided.append("an agent in plan mode cannot mend its fault")
        elif all(self._was_covered_up(turn, tree, fault) for tree, fault in owed):
            verdict.undecided.append("a script's edit, to a file that someone else then edited, left no trace")
        elif turn.heard and not any(self._is_plain(turn, tree, fault) for tree, fault in owed):
            verdict.undecided.append("a second fault in doubt, after the one block")
        else:
            tree, fault = owed[0]
            kind = "own removal not blocked" if fault.is_removal else "own break not blocked"
            verdict.violations.append((kind, f"{fault.name} in {tree.name}/{fault.file} is this turn's"))

    def _was_covered_up(self, turn, tree, fault):
        """It looks just as if the script had written nothing, and then the rules ask for a notice."""
        is_last = turn.wrote[tree, fault.file] == tree.files[fault.file].edit
        return turn.session.has_transcript and not is_last and (tree, fault.file) not in turn.named

    def _is_plain(self, turn, tree, fault):
        if turn.session.has_transcript:
            return tree.files[fault.file].edit == fault.time
        return not turn.has_gap and not self._has_company(turn)

    def _has_company(self, turn):
        return any(other.session is not turn.session and (other.end or self.time) >= turn.start for other in self.turns)

    def _judge_block(self, turn, faults, hint, verdict):
        if self.state_is_damaged:
            verdict.undecided.append("the hook's state was damaged")
            return
        admits_doubt = "uncertain" in hint
        if name := self._wrongly_accused_of(turn, faults, hint):
            verdict.violations.append(("wrong accusation", f"this turn did not remove {name}"))
            return
        grounds = [(tree, fault) for tree, fault in faults if not fault.is_removal or "weakened" in hint]
        if self._is_fair(turn, grounds, admits_doubt, verdict):
            return
        if any(not fault.is_removal and fault.time < turn.start for _, fault in grounds) and self._may_nudge(turn):
            turn.session.was_nudged = True
            return
        if self.inherited == "block" and any(not fault.is_removal for _, fault in grounds):
            verdict.undecided.append("whether `inherited = block` covers what others broke during the turn")
            return
        doubtful = [fault for tree, fault in grounds if self._is_in_doubt(turn, tree, fault)]
        if any(fault not in turn.asked for fault in doubtful):
            kind = "doubt not admitted"
        elif doubtful:
            kind = "blocked twice in doubt"
        else:
            kind = "needless doubt" if admits_doubt else "wrong block"
        verdict.violations.append((kind, "; ".join(self._describe(turn, *ground) for ground in grounds) or "no fault"))

    def _wrongly_accused_of(self, turn, faults, hint):
        """Even a block that the turn has earned may not tell it to restore a test that someone else removed."""
        accusation = hint.partition("weakened")[2].partition("checks fail")[0]
        for name in sorted({fault.name for _, fault in faults if fault.is_removal and fault.name in accusation}):
            removals = [(tree, fault) for tree, fault in faults if fault.name == name]
            is_a_question = "uncertain" in accusation and any(self._is_in_doubt(turn, *each) for each in removals)
            if not (is_a_question or self._is_fair(turn, removals, False, Verdict())):
                return name
        return None

    def _may_nudge(self, turn):
        return self.inherited == "block" or (self.inherited == "once" and not turn.session.was_nudged)

    def _is_fair(self, turn, faults, admits_doubt, verdict):
        if any(fault.author is turn for _, fault in faults):
            return True
        doubtful = [(tree, fault) for tree, fault in faults if self._is_in_doubt(turn, tree, fault)]
        if admits_doubt and any(fault not in turn.asked for _, fault in doubtful):
            return True
        if any(self._leaves_no_trace(turn, tree, fault) for tree, fault in doubtful):
            verdict.undecided.append("someone else's edit in mid-turn left no trace of its author")
            return True
        return False

    def _is_in_doubt(self, turn, tree, fault):
        """Whether what a hook can see would look the same had the turn caused the fault."""
        if fault.first_seen is not None and fault.first_seen < turn.known_start:
            return False
        if fault.is_removal and (fault.author == COLLEAGUE or fault.time < turn.known_start):
            return False
        perhaps_own = set(turn.wrote)
        if not turn.session.has_transcript:
            perhaps_own.update((place, name) for place, name, time in self.edits if time > turn.known_start)
        if any(self._could_cause(name, fault) for place, name in perhaps_own if place is tree):
            return True
        is_an_edit = fault.author not in (COLLEAGUE, ENVIRONMENT)
        return is_an_edit and not turn.session.has_transcript and fault.time > turn.known_start

    def _could_cause(self, name, fault):
        """Imports show which code a test runs. Nothing shows which data it reads, or what an unknown tool reads."""
        if name == fault.file:
            return True
        return not fault.is_removal and (name in (*AUDITED, f"test_{fault.file}") or fault.file in AUDITED)

    def _leaves_no_trace(self, turn, tree, fault):
        """A hook that admitted doubt here would have to admit it at every block."""
        if fault.time < turn.start or fault.author in (COLLEAGUE, ENVIRONMENT):
            return False
        if turn.session.has_transcript:
            rival = fault.author
            is_on_record = rival != USER and rival.session.has_transcript and (tree, fault.file) in rival.named
            return turn.wrote.get((tree, fault.file)) == tree.files[fault.file].edit and not is_on_record
        if fault.author == USER:
            return fault.time > turn.last_prompt
        return not fault.author.was_seen

    def _describe(self, turn, tree, fault):
        author = f"session {fault.author.session.name}" if isinstance(fault.author, Turn) else fault.author
        when = "before" if fault.time < turn.start else "during"
        return f"{fault.name} in {tree.name}/{fault.file} is by {author}, {when} this turn"
