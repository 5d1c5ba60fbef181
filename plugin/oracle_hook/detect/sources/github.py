"""GitHub Actions, also on Forgejo and Gitea: the jobs that a change starts, once for each entry of their matrix."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, product
from typing import Any

from oracle_hook.commands.tasks.tox import environments_on_github
from oracle_hook.detect.sources.actions import steps_of_action
from oracle_hook.detect.sources.base import ROOT, Documents, Job, Step, as_for_sh, in_project, text_of, texts_in
from oracle_hook.detect.sources.carried import carried_after, with_carried
from oracle_hook.detect.sources.expressions import Contexts, filled, truth_of
from oracle_hook.folder import Table, dig, join, section, sections
from oracle_hook.text import regex

_FOLDERS = (".github", ".forgejo", ".gitea")
_EVENTS = ("pull_request", "push", "merge_group", "pull_request_target")
_NEW_CODE = {"opened", "synchronize", "reopened", "ready_for_review"}  # the other types are labels, edits and the like
_UNLABELLED = {"label": {"name": ""}, "pull_request": {"labels": {"*": {"name": ""}}}}
_OTHER_SYSTEM = regex(r"windows|macos|\bwin\b|\bosx\b|darwin", re.IGNORECASE)
_HOLDS_A_SUITE_APART = regex(r"e2e|end-to-end|integration|acceptance|browser|playwright|cypress|system-?test")
_TESTS = regex(r"(?<!la)test|gradlew |mvnw? ")
_CHECKS = regex(r"(?<!\S)(?<!-x )(?<!--exclude-task )(?:(?:py)?test|[\w-]{0,20}lint)(?![\w./-])(?! -[a-z] )")
_TRIES_OUT = regex(r"experiment|nightly|beta|canary|head|edge|next|future|optional|allow|unstable|flaky|-ea\b", re.I)
_MOST_ENTRIES = 16
_MOST_COMBINATIONS = 256  # GitHub's own limit
_DEEPEST = 4
_OWN = ("./", "$/")  # how the name of a workflow or an action of the same repository starts
_OTHER_SHELLS = ("python", "node", "perl", "ruby")
_BARE_TOX = regex(r"(?m)^[ \t]*+(?:python[\d.]* -m |uvx |\w+ run )?tox(?: (?!-- |-[emfc])[\w=-]++)*+(?= -- |[ \t]*$)")


def read_jobs(documents: Documents) -> list[Job]:
    paths = [path for folder in _FOLDERS for path in documents.root.glob(f"{folder}/workflows/*")]
    paths = [path for path in paths if path.endswith((".yml", ".yaml"))]
    events = {path: _events_of(documents[path]) for path in paths}
    # A pull request has to pass its checks, while a push may as well start a release.
    paths.sort(key=lambda path: "pull_request" not in events[path])
    jobs = [job for path in paths if events[path] for job in _Workflow(documents, path, events[path]).jobs({}, 0)]
    read = {job.file for job in jobs}
    for path in paths:
        if path not in read and _HOLDS_A_SUITE_APART.search(path):
            occasional = _Workflow(documents, path, ["workflow_dispatch"]).jobs({}, 0)
            jobs += [replace(job, is_occasional=True) for job in occasional]
    return jobs


def _events_of(workflow: Table) -> list[str]:
    triggers = workflow.get("on")
    named = set(section(triggers) or texts_in(triggers))
    push = section(triggers, "push")
    if "tags" in push and not {"branches", "branches-ignore"} & push.keys():
        named.discard("push")
    # A chore that runs on a schedule is often tried out when its own file changes.
    paths = texts_in(push.get("paths"))
    if "schedule" in named and paths and all(path.startswith(".github/") for path in paths):
        named.discard("push")
    for event in ("pull_request", "pull_request_target"):
        if _NEW_CODE.isdisjoint(texts_in(dig(triggers, event, "types")) or _NEW_CODE):
            named.discard(event)
    if "pull_request_target" in named and "pull_request.head." not in str(workflow):  # it does not see the new code
        named.discard("pull_request_target")
    return [event for event in _EVENTS if event in named]


class _Workflow:
    def __init__(self, documents: Documents, path: str, events: list[str]) -> None:
        self._documents, self._path, self._events = documents, path, events
        self._workflow = documents[path]
        # Of the job that is being read: the folder that it has the project in, and the version that it has set up.
        self._checkout = self._python = ""
        self._carried: Mapping[str, str] = {}

    def jobs(self, given: Mapping[str, str], depth: int) -> Iterator[Job]:
        inputs = _defaults(section(self._workflow, "on", "workflow_call")) | dict(given)
        for name in section(self._workflow, "jobs"):
            job = section(self._workflow, "jobs", name)
            seen: list[list[Job]] = []
            entries = _matrix_entries(dig(job, "strategy", "matrix"))
            for entry in [each for each in entries if not _OTHER_SYSTEM.search(str(each))] or entries:
                contexts = {"matrix": entry, "inputs": inputs, "runner": {"os": "Linux", "arch": "X64"}}
                contexts["github"] = {"workspace": ROOT, "ref_type": "branch"}
                if len(seen) < _MOST_ENTRIES and self._documents.has_room() and self._runs(job, contexts):
                    found = list(self._job(str(name), job, contexts, depth))
                    if not self._runs(job, {**contexts, "github": {**contexts["github"], "event": _UNLABELLED}}):
                        found = [replace(each, is_occasional=True) for each in found]
                    if found and found not in seen:
                        seen.append(found)
                        yield from found

    def _job(self, name: str, job: Table, contexts: Contexts, depth: int) -> Iterator[Job]:
        if called := text_of(job.get("uses")):
            name_of_file = called.partition("@")[0]
            # A project may also call a workflow of its own by its full name.
            path = join("", name_of_file[2:] if called.startswith(_OWN) else name_of_file.split("/", 2)[-1])
            if path == self._path or "workflow_call" not in str(self._documents[path].get("on")):
                yield Job(self._path, name, [Step(name_of_file, name=name, is_foreign=True)])
            elif depth < _DEEPEST:
                workflow = _Workflow(self._documents, path, self._events)
                yield from workflow.jobs(_filled_table(job, "with", contexts), depth + 1)
            return
        other_system = _OTHER_SYSTEM.search(filled(" ".join(texts_in(job.get("runs-on"))), contexts))
        env = _filled_table(self._workflow, "env", contexts)
        env |= _filled_table(job, "env", {**contexts, "env": env})
        folders = (text_of(dig(each, "defaults", "run", "working-directory")) for each in (job, self._workflow))
        folder = filled(next(filter(None, folders), ""), {**contexts, "env": env})
        may_fail = _may_fail(job, contexts) and not self._is_the_main_matrix(name, job, contexts)
        outer = Step("", in_project(folder), env, may_fail=may_fail)
        if len(section(self._workflow, "jobs")) > 1:
            outer = replace(outer, shared_variables=frozenset(env.keys() - section(job, "env").keys()))
        images = [dig(service, "image") or key for key, service in section(job, "services").items()]
        services = [image for each in images if (image := filled(str(each), contexts))]
        self._checkout, self._python = _checkout_of(job, {**contexts, "env": env}), ""
        self._carried = {}
        steps = list(self._steps(job, outer, contexts, 0))
        if any("codeql-action/analyze" in step.text for step in steps) and not (steps := _beside_codeql(steps)):
            return
        if other_system and other_system[0].lower().startswith("win"):
            steps = list(map(as_for_sh, steps))
        yield Job(self._path, name, steps, services, is_on_linux=not other_system)

    def _steps(self, owner: Table, outer: Step, contexts: Contexts, depth: int) -> Iterator[Step]:
        """`outer` has what the steps inherit."""
        for written in sections(owner.get("steps")):
            env = {**outer.env, **_filled_table(written, "env", {**contexts, "env": outer.env})}
            carried = {name: value for name, value in self._carried.items() if name not in section(written, "env")}
            own = {**contexts, "env": {**env, **carried}}
            if not self._documents.has_room() or not self._runs(written, own):
                continue
            may_fail = outer.may_fail or _may_fail(written, own)
            step = replace(outer, env=env, name=text_of(written.get("name")), may_fail=may_fail)
            step = replace(step, shared_variables=outer.shared_variables.difference(section(written, "env")))
            if folder := text_of(written.get("working-directory")):
                step = replace(step, folder=in_project(filled(folder, own)))
            action, inputs = text_of(written.get("uses")), _filled_table(written, "with", own)
            self._python = inputs.get("python-version", self._python)
            if "parallel" in written:
                yield from self._steps({"steps": written["parallel"]}, step, own, depth)
            elif action.startswith(_OWN) and depth < _DEEPEST:
                folder = action[2:].removeprefix(f"{self._checkout}/")
                path = self._documents.root.first_of(join(folder, "action.yml"), join(folder, "action.yaml"))
                local = self._documents[path] if path else {}
                github = {**own["github"], "action_path": f"{ROOT}/{folder}".rstrip("/")}
                inner = {**own, "inputs": _defaults(local) | inputs, "github": github}
                yield from self._steps(section(local, "runs"), replace(step, folder=""), inner, depth + 1)
            elif action:
                yield from map(
                    self._from_root,
                    steps_of_action(re.sub("^https://[^/]*/", "", action), inputs, step, self._documents.root),
                )
            elif not text_of(written.get("shell")).startswith(_OTHER_SHELLS):
                text = with_carried(filled(text_of(written.get("run")), own), carried)
                if self._runs(written, own, surely=True):
                    self._carried = carried_after(text, self._carried)
                yield self._with_tox_environments(self._from_root(replace(step, text=text)))

    def _from_root(self, step: Step) -> Step:
        """The step as it would be if the project were checked out at the top of the workspace."""
        if not self._checkout or step.is_foreign:
            return step
        name = re.escape(self._checkout)
        text = re.sub(rf"(\$CI_PROJECT_DIR|\$\{{?GITHUB_WORKSPACE\}}?)/{name}(?![\w.-])", r"\1", step.text)
        if step.folder:
            return replace(step, text=text, folder=join("", re.sub(rf"^{name}(?:/|$)", "", step.folder)))
        return replace(
            step, text=re.sub(rf"(?<![\w./-])(?:\./)?{name}(?=/)|(?<=\bcd )(?:\./)?{name}(?![\w.-])", ".", text)
        )

    def _with_tox_environments(self, step: Step) -> Step:
        if not self._python or "TOXENV" in step.env or "tox" not in step.text or not _BARE_TOX.search(step.text):
            return step
        names = ",".join(environments_on_github(self._documents.root, step.folder, self._python))
        return replace(step, text=_BARE_TOX.sub(lambda tox: f"{tox[0]} -e {names}", step.text)) if names else step

    def _runs(self, owner: Table, contexts: Contexts, *, surely: bool = False) -> bool:
        condition = text_of(owner.get("if"))
        if not condition:
            return True
        runs = ({**contexts, "github": {**contexts["github"], "event_name": event}} for event in self._events)
        truths = [truth_of(condition, run) for run in runs]
        return all(truths) if surely else any(truth is not False for truth in truths)

    def _is_the_main_matrix(self, name: str, job: Table, contexts: Contexts) -> bool:
        """On the matrix that has the only tests, `continue-on-error: true` is meant to let the other entries finish."""
        if job.get("continue-on-error") != "true" or not dig(job, "strategy", "matrix"):
            return False
        jobs = section(self._workflow, "jobs").values()
        testing = [each for each in jobs if _TESTS.search(str(dig(each, "steps")))]
        return testing == [job] and not _TRIES_OUT.search(f"{self._path} {name} {job.get('name')} {contexts['matrix']}")


def _beside_codeql(steps: list[Step]) -> list[Step]:
    """Less the build that is only there for the scanner to watch. Empty if the job checks nothing else."""
    kept, is_watched = [], False
    for step in steps:
        if "codeql-action/" in step.text:
            is_watched = "codeql-action/analyze" not in step.text
        elif not is_watched or _CHECKS.search(step.text):
            kept.append(step)
    return kept if any(_CHECKS.search(step.text) for step in kept) else []


def _checkout_of(job: Table, contexts: Contexts) -> str:
    """Where the job first checks the project out, unless it also does so at the top."""
    checkouts = [step for step in sections(job.get("steps")) if "actions/checkout" in text_of(step.get("uses"))]
    own = [step for step in checkouts if "github." in (text_of(dig(step, "with", "repository")) or "github.")]
    paths = [in_project(filled(text_of(dig(step, "with", "path")), contexts)) for step in own]
    return paths[0] if paths and all(paths) else ""


def _matrix_entries(matrix: Any) -> list[Any]:
    """An entry is None where the matrix is computed."""
    if isinstance(matrix, str):
        return [None]
    axes = {key: values for key, values in section(matrix).items() if key not in ("include", "exclude")}
    choices = [values if isinstance(values, list) else [None] for values in axes.values()]
    entries = [dict(zip(axes, values, strict=True)) for values in islice(product(*choices), _MOST_COMBINATIONS)]
    for excluded in sections(dig(matrix, "exclude"))[:_MOST_COMBINATIONS]:
        entries = [entry for entry in entries if any(entry.get(key) != value for key, value in excluded.items())]
    added = []
    for included in sections(dig(matrix, "include"))[:_MOST_COMBINATIONS]:
        shared = included.keys() & axes.keys()
        matching = [entry for entry in entries if axes and all(entry[key] == included[key] for key in shared)]
        for entry in matching:
            entry.update(included)
        if not matching:
            added.append(included)
    if not axes and isinstance(dig(matrix, "include"), str):
        return [None]
    return [*filter(None, entries), *added] or [{}]


def _defaults(owner: Table) -> dict[str, str]:
    return {key: text_of(dig(value, "default")) for key, value in section(owner, "inputs").items()}


def _filled_table(owner: Table, name: str, contexts: Contexts) -> dict[str, str]:
    return {str(key): filled(text_of(value), contexts) for key, value in section(owner, name).items()}


def _may_fail(owner: Table, contexts: Contexts) -> bool:
    # A step with an id is let through so that a later one can look at its outcome.
    return "id" not in owner and bool(truth_of(text_of(owner.get("continue-on-error")) or "false", contexts))
